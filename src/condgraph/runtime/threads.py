"""One level of parallelism at a time."""

import operator
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from numbers import Integral
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (the controller sees only the libraries already loaded)
from threadpoolctl import ThreadpoolController

from condgraph.core.errors import InputError
from condgraph.runtime import progress
from condgraph.runtime.cluster import sent_once

Item = TypeVar("Item")
Result = TypeVar("Result")

# Threaded LAPACK gains little on smaller matrices, and is hundreds of times slower on them when
# another process has one of the cores.
_THREADED_FROM = 1500
_THREADED_PRODUCT_FROM = 5e8  # multiplications; a product needs little coordination


@cache
def _controller() -> Any:
    return ThreadpoolController().select(user_api="blas")


class _OneThread:
    """The limit belongs to the whole process, so the last user to leave is the one to lift it."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._limit = _controller().limit(limits=1)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.restore_original_limits()


one_blas_thread = _OneThread()
_worker = threading.local()


def blas_threads_for(n_variables: int, n_rows: int | None = None) -> AbstractContextManager[None]:
    """One thread for linear algebra on p x p matrices, or on n x p ones, unless they are large."""
    if n_rows is None:
        return one_blas_thread() if n_variables < _THREADED_FROM else nullcontext()
    return one_blas_thread() if n_rows * n_variables**2 < _THREADED_PRODUCT_FROM else nullcontext()


def worker_count(n_jobs: int | None, default: int | None = None) -> int:
    """`n_jobs` as in joblib, with `default` unless joblib is configured. Inside a worker, 1."""
    import joblib

    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs or --jobs is {n_jobs!r}. Give a number of cores, or -1 for all.")
    if getattr(_worker, "busy", False):
        return 1
    return int(
        joblib.effective_n_jobs(n_jobs or joblib.parallel.get_active_backend()[1] or default)
    )


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    n_jobs: int | None,
    local: bool = False,
) -> Iterator[Result]:
    """Results in order, on threads unless joblib is configured otherwise: kernels release the GIL.

    `local` is for work that would take less time than sending its data to another process.
    """
    import joblib

    if (workers := worker_count(n_jobs)) == 1:
        yield from map(function, items)
        return
    with one_blas_thread():
        backend, _ = joblib.parallel.get_active_backend(prefer="threads")
        if local or isinstance(backend, joblib.parallel.ThreadingBackend):
            # joblib polls for results every 10 ms, which is longer than many of our jobs.
            abandoned = threading.Event()
            with ThreadPoolExecutor(workers, "", _start_worker, (abandoned,)) as pool:
                try:
                    yield from pool.map(function, items)
                finally:
                    abandoned.set()
        else:
            yield from backend_map(function, items, workers)


def backend_map(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """Results in order, from joblib's processes or from the backend that it is configured with."""
    import joblib

    shared = sent_once(partial(alone, function), joblib.parallel.get_active_backend()[0])
    # Large arrays are mapped. Were they read-only, every kernel would compile again.
    run = joblib.Parallel(n_jobs=workers, return_as="generator", mmap_mode="c")
    yield from run(joblib.delayed(operator.call)(shared, item) for item in items)


def each(
    function: Callable[[Item], Result], items: Sequence[Item], activity: str, n_jobs: int | None
) -> Iterator[Result]:
    """Results in order, with progress."""
    results = parallel_map(partial(_quietly, function), items, n_jobs)
    return counted(results, len(items), activity)


def counted(results: Iterable[Result], total: int, activity: str) -> Iterator[Result]:
    """The same results, reported as they come."""
    progress.report(activity, 0)
    for done, result in enumerate(results, 1):
        progress.report(activity, done / total)
        yield result


def alone(function: Callable[[Item], Result], item: Item) -> Result:
    """One call as every worker makes it: on a single thread, without reporting."""
    was_busy, _worker.busy = getattr(_worker, "busy", False), True
    try:
        with one_blas_thread():
            return _quietly(function, item)
    finally:
        _worker.busy = was_busy


def _quietly(function: Callable[[Item], Result], item: Item) -> Result:
    with progress.listening(None):
        return function(item)


def _start_worker(abandoned: threading.Event) -> None:
    _worker.busy = True
    progress.cancel_when(abandoned)
