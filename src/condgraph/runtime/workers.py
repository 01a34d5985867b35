"""Many small fits on processes. Threads would mostly wait for the interpreter."""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from condgraph.runtime import threads
from condgraph.runtime.forks import can_fork, forked_map
from condgraph.runtime.memory import available_bytes

Result = TypeVar("Result")

# Seconds of remaining work that repay the start of a copy of this process, and of a new one.
_REPAYS_FORK, _REPAYS_SPAWN = 0.1, 2.0
_TRIAL_SECONDS = 0.01
# A task must outweigh the cost of sending it, yet leave no worker idle for long at the end.
_FORK_TASK_SECONDS, _TASK_SECONDS, _TASKS_PER_WORKER = 0.04, 1.0, 8


def repeat(
    function: Callable[[int], Result], count: int, activity: str, n_jobs: int | None, size: int
) -> Iterator[Result]:
    """function(0), function(1) and so on, in order and with progress.

    By default it uses every core, as far as there is memory for `size` bytes in each.
    """
    in_a_pool = multiprocessing.current_process().daemon  # such a process may start no others
    workers = threads.worker_count(n_jobs, default=1 if in_a_pool else -1)
    return threads.counted(_results(function, count, workers, size), count, activity)


def _results(
    function: Callable[[int], Result], count: int, workers: int, size: int
) -> Iterator[Result]:
    import joblib

    with threads.one_blas_thread():
        # The first calls are made here. They compile what the workers need, and time the work.
        started, done = time.perf_counter(), 0
        while done < count and time.perf_counter() - started < _TRIAL_SECONDS:
            yield threads.alone(function, done)
            done += 1
        seconds, rest = (time.perf_counter() - started) / max(done, 1), range(done, count)

        # joblib honours this preference only if no backend is configured.
        configured = type(joblib.parallel.get_active_backend(prefer="threads")[0]) is type(
            joblib.parallel.get_active_backend()[0]
        )
        if not configured:
            repaid = seconds * len(rest) > (_REPAYS_FORK if can_fork() else _REPAYS_SPAWN)
            workers = min(workers, len(rest), available_bytes() // size) if repaid else 1
        if workers <= 1 or not rest:
            yield from map(partial(threads.alone, function), rest)
            return
        forking = can_fork() and not configured
        length = (_FORK_TASK_SECONDS if forking else _TASK_SECONDS) / seconds
        length = max(int(min(length, len(rest) / workers / _TASKS_PER_WORKER)), 1)
        batches = [rest[first : first + length] for first in range(0, len(rest), length)]
        run = forked_map if forking else threads.backend_map
        for results in run(partial(_batch, function), batches, workers):
            yield from results


def _batch(function: Callable[[int], Result], indices: range) -> list[Result]:
    return [threads.alone(function, index) for index in indices]
