"""Workers that are copies of this process: they start at once, with the data and the kernels."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_function: Callable[[Any], Any]  # set in workers only


def can_fork() -> bool:
    """Not where system libraries forbid it, nor while another thread may be holding a lock."""
    return sys.platform == "linux" and threading.active_count() == 1


def forked_map(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """Results in order. However this ends, even by a kill, the workers end with it."""
    context = multiprocessing.get_context("fork")
    watched, held = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, _start, (function, watched, held))
    try:
        with pool, watched, held:
            with warnings.catch_warnings():
                # Python counts native threads too, such as Arrow's, which no worker relies on.
                warnings.filterwarnings("ignore", ".* is multi-threaded", DeprecationWarning)
                tasks = deque(pool.submit(_run, item) for item in items)
            while tasks:  # a finished task must not be kept
                yield tasks.popleft().result()
    except BrokenProcessPool as error:
        raise MemoryError("A worker was killed, probably for memory. Use fewer jobs.") from error


def _start(function: Callable[[Any], Any], watched: Connection, held: Connection) -> None:
    global _function
    _function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    held.close()
    threading.Thread(target=_exit_when_closed, args=(watched,), daemon=True).start()


def _exit_when_closed(watched: Connection) -> None:
    watched.poll(None)
    os._exit(0)


def _run(item: Any) -> Any:
    return _function(item)
