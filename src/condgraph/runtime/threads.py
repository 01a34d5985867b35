# mypy: ignore-errors
from typing import Any

from condgraph.runtime import parallel, progress
from condgraph.runtime.parallel import blas_threads_for as blas_threads_for  # forwarding
from condgraph.runtime.parallel import one_blas_thread as one_blas_thread  # forwarding


def worker_count(n_jobs, default=None) -> Any:  # forwarding
    return parallel._worker_count(n_jobs, default == -1, None)


def parallel_map(function, items, n_jobs, local=False) -> Any:  # forwarding
    return parallel.parallel_map(function, items, n_jobs, threads_only=local)


def each(function, items, activity, n_jobs) -> Any:  # forwarding
    return parallel.parallel_map(function, items, n_jobs, activity=activity)


def counted(results, total, activity) -> Any:  # forwarding
    progress.report(activity, 0)
    for done, result in enumerate(results, 1):
        progress.report(activity, done / total)
        yield result
