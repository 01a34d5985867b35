"""The one parallel map, and the limits on cores and BLAS threads that it obeys.

Only one level is parallel at a time: inside a worker, maps are serial and BLAS has one thread.
"""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, partial
from itertools import islice, takewhile
from numbers import Integral
from queue import SimpleQueue
from typing import Any, TypeVar

from condgraph.core.errors import InputError
from condgraph.runtime import processes, progress

Item = TypeVar("Item")
Result = TypeVar("Result")

# Threaded LAPACK gains little on smaller matrices, and is hundreds of times slower on them when
# another process has one of the cores.
_THREADED_FROM = 1500
_THREADED_PRODUCT_FROM = 5e8  # multiplications; a product needs little coordination
_MOST_AHEAD = 4  # each result takes memory, and the caller's share of the work is serial

_cores: ContextVar[int | None] = ContextVar("cores", default=None)


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    n_jobs: int | None = None,
    *,
    activity: str | None = None,
    all_cores: bool = False,
    threads_only: bool = False,
    process_bytes: int | None = None,
) -> Iterator[Result]:
    """Apply `function` to each item, and yield the results in order.

    The work runs on threads, since kernels release the GIL, unless a backend such as Dask has
    been chosen with `joblib.parallel_config`. Nothing runs until the first result is asked for.

    Parameters
    ----------
    function, items
        As for the built-in `map`.
    n_jobs : int, optional
        The most workers, as in joblib: -1 is every core. None stands for as many as an enclosing
        `using_cores` allows, else for the number in `joblib.parallel_config`, else for one.
    activity : str, optional
        Report progress under this name, and silence the reports of `function` itself.
    all_cores : bool
        Where `n_jobs` is None and nothing else gives a number, use every core instead of one.
    threads_only : bool
        Ignore joblib's backend: for work that takes less time than sending its data would.
    process_bytes : int, optional
        Prefer processes, as many as have room for this many bytes each: for many similar calls
        that spend their time in Python. The first calls are timed here, and processes start only
        if the rest repays them. Every call gets one core and is silent, wherever it runs.

    Raises
    ------
    InputError
        If `n_jobs` is no number of cores, or if a worker process is killed.
    """
    items = items if isinstance(items, Sequence) else list(items)
    backend = None if threads_only else processes.configured_backend()
    workers = min(_worker_count(n_jobs, all_cores, backend), len(items))
    if workers <= 1 and process_bytes is None:
        call = partial(_silently, function) if activity else function
        yield from _reported((call(item) for item in items), len(items), activity)
        return
    alone = partial(_on_one_core, function)
    shared_memory = getattr(backend, "uses_threads", False)
    if process_bytes is not None and (workers <= 1 or not shared_memory):
        results = processes.map_in_batches(alone, items, workers, process_bytes)
    elif backend is None or shared_memory:
        results = _map_on_threads(alone, items, workers)
    else:
        results = processes.map_on_joblib(alone, items, workers)
    # With the BLAS limit set here, the single calls need not set and lift it.
    with progress.keeping_interrupts(), one_blas_thread(), closing(results):
        yield from _reported(results, len(items), activity)


def map_ahead(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """The built-in `map`, with a few results prepared on threads while the caller uses the last.

    It is for a stream of large items, such as a file's blocks. The first comes without reading
    ahead, since many callers want no more. An error from `items` is raised in its turn.
    """
    items, workers = iter(items), min(_worker_count(None, True, None), _MOST_AHEAD)
    yield from map(function, items if workers == 1 else islice(items, 1))
    running: deque[tuple[threading.Thread, list[Any]]] = deque()
    failure: Exception | None = None

    def work(item: Item, outcome: list[Any]) -> None:
        try:
            outcome += [function(item), None]
        except BaseException as error:
            outcome += [None, error]

    def start(count: int) -> None:
        nonlocal failure
        try:
            for item in islice(items, 0 if failure else count):
                outcome: list[Any] = []
                thread = threading.Thread(None, work, "condgraph", (item, outcome), daemon=True)
                thread.start()
                running.append((thread, outcome))
        except Exception as error:
            failure = error

    try:
        start(workers)
        while running:
            running[0][0].join()
            result, error = running.popleft()[1]
            if error is not None:
                raise error
            start(1)
            yield result
        if failure:
            raise failure
    finally:
        for thread, _ in running:
            thread.join()


def _reported(results: Iterator[Result], total: int, activity: str | None) -> Iterator[Result]:
    if activity:
        progress.report(activity, 0)
    for done, result in enumerate(results, 1):
        if activity:
            progress.report(activity, done / total)
        yield result


@contextmanager
def using_cores(n_jobs: int | None) -> Iterator[None]:
    """Cap every `parallel_map`, and BLAS, at `n_jobs` cores. With None, change nothing.

    An inner block can lower the cap but not raise it. A number that is not whole, or is zero,
    raises an InputError.
    """
    if n_jobs is None:
        yield
        return
    # Counted from the top, as -1 is, the number depends on a cluster's size.
    from_top = isinstance(n_jobs, Integral) and n_jobs < 0
    cores = _worker_count(n_jobs, False, processes.configured_backend() if from_top else None)
    token = _cores.set(cores)
    try:
        with _blas_limit(cores):
            yield
    finally:
        _cores.reset(token)


def usable_cores() -> int:
    """The cores of this machine, as far as `using_cores` allows them."""
    return _worker_count(None, True, None)


def _worker_count(n_jobs: int | None, all_cores: bool, backend: Any) -> int:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs or --jobs is {n_jobs!r}. Give a number of cores, or -1 for all.")
    cap = _cores.get()
    if 1 in (n_jobs, cap):
        return 1
    import joblib

    n_jobs = n_jobs or (-1 if cap else processes.configured_jobs()) or (-1 if all_cores else None)
    if backend is not None:
        count = joblib.effective_n_jobs(n_jobs)  # a cluster has its own number of cores
    else:
        count = max(joblib.cpu_count() + 1 + n_jobs, 1) if n_jobs and n_jobs < 0 else n_jobs or 1
    return int(min(count, cap or count))


def _map_on_threads(
    function: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Generator[Result, None, None]:
    # joblib polls for results every 10 ms, which is longer than many of our jobs, and Ctrl-C can
    # leave a lock of ThreadPoolExecutor's held for ever. A SimpleQueue has no such lock.
    abandoned, tasks = threading.Event(), iter(list(enumerate(items)))
    finished: SimpleQueue[tuple[int, Any, BaseException | None]] = SimpleQueue()

    def work() -> None:
        progress.cancel_when(abandoned)
        for index, item in takewhile(lambda _: not abandoned.is_set(), tasks):
            try:
                finished.put((index, function(item), None))
            except BaseException as error:
                finished.put((index, None, error))

    threads, early = [], {}
    try:
        for _ in range(workers):
            (thread := threading.Thread(target=work, name="condgraph", daemon=True)).start()
            threads.append(thread)
        for index in range(len(items)):
            while index not in early:
                outcome = finished.get()
                early[outcome[0]] = outcome
            _, result, error = early.pop(index)
            if error is not None:
                raise error
            yield result
    finally:
        abandoned.set()
        for thread in threads:
            thread.join()


def _on_one_core(function: Callable[[Item], Result], item: Item) -> Result:
    with using_cores(1):
        return _silently(function, item)


def _silently(function: Callable[[Item], Result], item: Item) -> Result:
    with progress.listening(None):
        return function(item)


def one_blas_thread() -> AbstractContextManager[None]:
    """Keep BLAS and LAPACK to one thread for the length of a block."""
    return _blas_limit(1)


def blas_threads_for(n_variables: int, n_rows: int | None = None) -> AbstractContextManager[None]:
    """One thread for linear algebra on p x p matrices, or on n x p ones, unless they are large."""
    if n_rows is None:
        return one_blas_thread() if n_variables < _THREADED_FROM else nullcontext()
    return one_blas_thread() if n_rows * n_variables**2 < _THREADED_PRODUCT_FROM else nullcontext()


class _BlasLimits:
    """Holds some BLAS libraries to the lowest limit that any open block asks for.

    Blocks on different threads end in any order, so none can simply restore what it found.
    """

    def __init__(self, controller: Any) -> None:
        self._controller = controller
        self._lock = threading.RLock()  # collecting a generator can end a block at any moment
        self._requests: dict[object, int] = {}
        self._lowest: int | None = None
        self._original: list[int] = []

    def request(self, block: object, threads: int | None) -> None:
        """Record a block's limit, or with None its end."""
        libraries = self._controller.lib_controllers
        if not libraries:
            return
        with self._lock:
            if threads is None:
                self._requests.pop(block, None)
            else:
                self._requests[block] = threads
            if (lowest := min(self._requests.values(), default=None)) == self._lowest:
                return
            if self._lowest is None:
                self._original = [library.num_threads or 1 for library in libraries]
            self._lowest = lowest
            for library, original in zip(libraries, self._original, strict=True):
                library.set_num_threads(min(original, lowest or original))
            # threadpoolctl ignores all other threads once one has set OpenBLAS's limit, until
            # that thread leaves a `with` block of threadpoolctl's.
            with self._controller.limit(limits=None):
                pass


@cache
def _blas_libraries() -> tuple[_BlasLimits, Any]:
    """The limits that the whole process shares, and the libraries with a limit for each thread."""
    import scipy.linalg  # noqa: F401  (the controller sees only the libraries already loaded)
    from threadpoolctl import ThreadpoolController

    blas = ThreadpoolController().select(user_api="blas")
    # threadpoolctl sets MKL's limit, and OpenBLAS's under OpenMP, for the calling thread only.
    paths: dict[bool, list[str]] = {False: [], True: []}
    for library in blas.info():
        kind = library["internal_api"], library.get("threading_layer")
        paths[kind[0] == "mkl" or kind == ("openblas", "openmp")].append(library["filepath"])
    return _BlasLimits(blas.select(filepath=paths[False])), blas.select(filepath=paths[True])


_first_use, _this_thread = threading.RLock(), threading.local()


@contextmanager
def _blas_limit(threads: int) -> Iterator[None]:
    if not hasattr(_this_thread, "limits"):
        with _first_use:  # `cache` alone would let two threads make one each
            shared, per_thread = _blas_libraries()
        _this_thread.limits = shared, _BlasLimits(per_thread)
    block, scopes = object(), _this_thread.limits
    try:
        for scope in scopes:
            scope.request(block, threads)
        yield
    finally:
        for scope in scopes:
            scope.request(block, None)
