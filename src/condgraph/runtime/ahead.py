"""Compiling some kernels on another core, while this process compiles the others.

Numba compiles one function at a time, so that takes a second process. Each rehearses its steps on a
small problem, which leaves the kernels in the cache on disk.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias

from condgraph.runtime.dispatchers import Kernel
from condgraph.runtime.jit import on_compile
from condgraph.runtime.parallel import usable_cores

Rehearsal: TypeAlias = Callable[[], object]

_rehearsed: set[bytes] = set()


@contextmanager
def compiling_ahead(here: Rehearsal, elsewhere: Rehearsal, package: str) -> Iterator[None]:
    """Rehearse `here` and, if that or the block has to compile, `elsewhere` in another process.

    Both must be picklable, and a pair is rehearsed only once. The kernels of `package` wait for
    that process, and should it fail they are compiled here as usual.
    """
    key = pickle.dumps((here, elsewhere))
    if key in _rehearsed or usable_cores() < 2 or getattr(sys, "frozen", not sys.executable):
        yield
        return
    _rehearsed.add(key)
    started: list[subprocess.Popen[bytes]] = []

    def start(kernel: Any) -> None:
        is_saved = isinstance(kernel, Kernel) and kernel.stats.cache_path
        if is_saved and not started and not kernel.__module__.startswith(package):
            with suppress(OSError):
                started.append(_in_new_process(elsewhere))
                Kernel.awaited[package] = started[0]

    try:
        with on_compile(start):
            here()
            yield
    finally:
        for process in started:
            Kernel.awaited.pop(package, None)
            process.kill()  # the cache's files are written whole or not at all
            process.wait()


def _in_new_process(rehearsal: Rehearsal) -> "subprocess.Popen[bytes]":
    code = f"import pickle; pickle.loads({pickle.dumps(rehearsal)!r})()"
    environment, quiet = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}, subprocess.DEVNULL
    command = [sys.executable, "-P", "-c", code]
    return subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, env=environment)
