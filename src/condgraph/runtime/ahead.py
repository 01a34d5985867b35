"""Compiling one step's kernels on another core, while this process compiles the others.

Numba compiles one function at a time, so that takes a second process. It rehearses the step on a
small problem, which leaves the kernels in the cache on disk.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from condgraph.runtime.dispatchers import Kernel
from condgraph.runtime.jit import on_compile
from condgraph.runtime.parallel import usable_cores

_rehearsed: set[str] = set()


@contextmanager
def compiling_ahead(
    package: str, rehearsal: Callable[[], object], meanwhile: Callable[[], object] = object
) -> Iterator[None]:
    """If anything has to be compiled, start `rehearsal`, which uses `package`'s kernels.

    It is a function at the top of a module. Those kernels wait for it, after calling `meanwhile`.
    Should it fail, they are compiled here as usual.
    """
    started: list[subprocess.Popen[bytes]] = []

    def start(kernel: object) -> None:
        is_saved = isinstance(kernel, Kernel) and kernel.stats.cache_path
        if is_saved and package not in _rehearsed and usable_cores() > 1:
            _rehearsed.add(package)
            with suppress(OSError):
                started.append(_in_new_process(rehearsal))
                Kernel.awaited[package] = wait

    def wait() -> None:
        if started[0].poll() is None:
            meanwhile()
            started[0].wait()

    if package in _rehearsed or getattr(sys, "frozen", False) or not sys.executable:
        yield
        return
    try:
        with on_compile(start):
            yield
    finally:
        for process in started:
            del Kernel.awaited[package]
            process.kill()  # the cache's files are written whole or not at all
            process.wait()


def _in_new_process(function: Callable[[], object]) -> "subprocess.Popen[bytes]":
    code = f"from {function.__module__} import {function.__name__} as run; run()"
    environment, quiet = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}, subprocess.DEVNULL
    command = [sys.executable, "-P", "-c", code]
    return subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, env=environment)
