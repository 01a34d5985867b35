"""One level of parallelism at a time."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (the controller sees only the libraries already loaded)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Threaded LAPACK gains little on smaller matrices, and is hundreds of times slower on them when
# another process has one of the cores.
_THREADED_FROM = 1500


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


_one_thread = _OneThread()


def blas_threads_for(n_variables: int) -> AbstractContextManager[None]:
    """Keep linear algebra on one thread, unless the matrices are large."""
    return _one_thread() if n_variables < _THREADED_FROM else nullcontext()


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> Iterator[Result]:
    """Results in order. `n_jobs` is as in joblib; kernels release the GIL, so threads suffice."""
    import joblib

    if joblib.effective_n_jobs(n_jobs) == 1:
        yield from map(function, items)
        return
    with _one_thread():
        run = joblib.Parallel(n_jobs=n_jobs, prefer="threads", return_as="generator")
        yield from run(joblib.delayed(function)(item) for item in items)
