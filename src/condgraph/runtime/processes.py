"""Work in other processes: forked copies of this one, joblib's workers, or a Dask cluster.

A small fit spends about half of its time in Python, where threads would wait for each other. So
resamples go to processes, if that repays their start. On Linux, a process with one Python thread is
forked, which shares its data and compiled code. Elsewhere, as in a notebook, joblib's serve.
"""

import multiprocessing
import operator
import os
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, wait
from contextlib import closing, contextmanager
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from condgraph.core.errors import InputError
from condgraph.runtime import memory, progress

Item = TypeVar("Item")
Result = TypeVar("Result")

# Seconds of remaining work that repay the start of a copy of this process, and of a new one.
_REPAYS_FORK, _REPAYS_SPAWN = 0.1, 2.0
_TRIAL_SECONDS = 0.01
# A task must outweigh the cost of sending it, yet leave no worker idle for long at the end.
_FORK_TASK_SECONDS, _TASK_SECONDS, _TASKS_PER_WORKER = 0.04, 1.0, 8
_CONNECT_SECONDS = 10

_inherited: Callable[[Any], Any]  # set in forked workers only


def configured_backend() -> Any:
    """The backend chosen with `joblib.parallel_config`, or None."""
    backend = _joblib_setting("backend")
    return backend if hasattr(backend, "effective_n_jobs") else None


def configured_jobs() -> int | None:
    """The `n_jobs` chosen with `joblib.parallel_config`, or None."""
    n_jobs = _joblib_setting("n_jobs")
    return operator.index(n_jobs) if hasattr(n_jobs, "__index__") else None


def _joblib_setting(name: str) -> Any:
    if "joblib" not in sys.modules:  # then nobody has configured it
        return None
    import joblib

    with joblib.parallel_config() as settings:
        return settings[name]


def map_in_batches(
    function: Callable[[Item], Result], items: Sequence[Item], workers: int, bytes_each: int
) -> Generator[Result, None, None]:
    """Results in order, from as many processes as repay their start and have room in memory."""
    # The first calls are made here. They compile what the workers need, and time the work.
    started, done = time.perf_counter(), 0
    while done < len(items) and time.perf_counter() - started < _TRIAL_SECONDS:
        yield function(items[done])
        done += 1
    seconds, rest = (time.perf_counter() - started) / max(done, 1), items[done:]

    forking = False
    if configured_backend() is None:
        # System libraries forbid a fork elsewhere, and another thread may be holding a lock.
        forking = sys.platform == "linux" and threading.active_count() == 1
        repaid = seconds * len(rest) > (_REPAYS_FORK if forking else _REPAYS_SPAWN)
        allowed = not multiprocessing.current_process().daemon  # as a pool's workers are
        room = memory.available_bytes() // bytes_each if workers > 1 and repaid and allowed else 1
        workers = min(workers, len(rest), room)
    if workers <= 1 or not rest:
        yield from map(function, rest)
        return
    length = (_FORK_TASK_SECONDS if forking else _TASK_SECONDS) / seconds
    length = max(int(min(length, len(rest) / workers / _TASKS_PER_WORKER)), 1)
    batches = [rest[first : first + length] for first in range(0, len(rest), length)]
    run = _map_on_forks if forking else map_on_joblib
    with closing(run(partial(_map_batch, function), batches, workers)) as finished:
        for results in finished:
            yield from results


def _map_batch(function: Callable[[Item], Result], batch: Sequence[Item]) -> list[Result]:
    return [function(item) for item in batch]


def _map_on_forks(
    function: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Generator[Result, None, None]:
    """Results in order. However this ends, even by a kill, the workers end with it."""
    # Not joblib's workers: each needs over a second to import and to load kernels, as long as
    # 1,000 small fits. Not multiprocessing.Pool, which waits for ever for a killed worker.
    # The executor cannot end busy workers, so they end themselves when this pipe closes.
    context = multiprocessing.get_context("fork")
    watched, held = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, _start_fork, (function, watched, held))
    with _explaining_kills(), pool, watched, held:
        with _interrupts_deferred(), warnings.catch_warnings():
            # Python counts native threads too, such as Arrow's, which no worker relies on.
            warnings.filterwarnings("ignore", ".* is multi-threaded", DeprecationWarning)
            tasks = deque(pool.submit(_call_inherited, item) for item in items)
        while tasks:
            progress.stop_if_asked()
            if wait([tasks[0]], timeout=0.2).done:
                yield tasks.popleft().result()  # a finished task must not be kept


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Hold Ctrl-C back: a half-started pool cannot be shut down, and new workers would print it."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is None:  # not Python's to handle
        yield
        return
    received: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, _: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if received:
            signal.raise_signal(signal.SIGINT)


def _start_fork(function: Callable[[Any], Any], watched: Connection, held: Connection) -> None:
    global _inherited
    _inherited = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    held.close()
    threading.Thread(target=_exit_when_closed, args=(watched,), daemon=True).start()


def _exit_when_closed(watched: Connection) -> None:
    watched.poll(None)
    os._exit(0)


def _call_inherited(item: Any) -> Any:
    return _inherited(item)


def map_on_joblib(
    function: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Generator[Result, None, None]:
    """Results in order, from joblib's processes or from the backend that it is configured with."""
    import joblib

    backend = configured_backend()
    streams = backend is None or backend.supports_return_generator
    if hasattr(backend, "client"):
        function = _send_once(function, backend.client)
    elif not streams:  # "multiprocessing", which also cannot pickle a closure by itself
        function = joblib.wrap_non_picklable_objects(function, keep_wrapper=False)
    # Large arrays are mapped. Were they read-only, every kernel would compile again.
    run = joblib.Parallel(workers, return_as="generator" if streams else "list", mmap_mode="c")
    with _explaining_kills():
        yield from run(joblib.delayed(operator.call)(function, item) for item in items)


@contextmanager
def _explaining_kills() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # A pool that broke for another reason gives that as the cause. KilledWorker is Dask's.
        broken = isinstance(error, BrokenExecutor) and error.__cause__ is None
        if not broken and type(error).__name__ != "KilledWorker":
            raise
        raise InputError(
            "A worker process was killed, most likely by the system for lack of memory. "
            "Use fewer workers, with n_jobs or --jobs."
        ) from error


def _send_once(function: Any, client: Any) -> Any:
    """A reference to a function and its data on a Dask cluster, for tasks to carry in their place.

    The function is the result of a task, not scattered, so it outlives any worker that holds it.
    """
    import cloudpickle  # type: ignore[import-untyped]

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(cloudpickle.loads, cloudpickle.dumps(function), pure=False)


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Send parallel work to the Dask scheduler at `address`. With None, change nothing."""
    if address is None:
        yield
        return
    import joblib

    with _connect(address) as client, joblib.parallel_config("dask", client=client):
        try:
            joblib.effective_n_jobs()  # waits for the first worker
        except TimeoutError:
            raise InputError(
                f"The Dask scheduler at {address!r} has no workers. Start some with `dask worker`."
            ) from None
        yield


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs Dask. Install condgraph[dask].") from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(
            f"There is no Dask scheduler at {address!r}: {error}. Give the address that "
            "`dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from error
