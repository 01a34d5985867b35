"""Compiling a later step's kernels on another core, while this process compiles the earlier ones.

Numba compiles one function at a time, so that takes a second process. It rehearses the later step
on a small problem, which leaves the kernels in the cache on disk.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from condgraph.runtime.dispatchers import Kernel
from condgraph.runtime.jit import on_compile
from condgraph.runtime.parallel import usable_cores

_rehearsed: set[str] = set()


@contextmanager
def compiling_ahead(package: str, rehearsal: str) -> Iterator[None]:
    """If anything has to be compiled, run the code `rehearsal`, which uses `package`'s kernels.

    Those kernels then wait for it. Should it fail, they are compiled here as usual.
    """
    started: list[subprocess.Popen[bytes]] = []

    def start(kernel: object) -> None:
        if package in _rehearsed or not (isinstance(kernel, Kernel) and kernel.stats.cache_path):
            return
        if usable_cores() < 2 or getattr(sys, "frozen", False) or not sys.executable:
            return
        _rehearsed.add(package)
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command, quiet = [sys.executable, "-P", "-c", rehearsal], subprocess.DEVNULL
        with suppress(OSError):
            process = subprocess.Popen(
                command, stdin=quiet, stdout=quiet, stderr=quiet, env=environment
            )
            started.append(process)
            Kernel.awaited[package] = process

    if package in _rehearsed:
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
