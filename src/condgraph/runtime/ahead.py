"""Compiling one step's kernels on another core, while this process compiles the others.

Numba compiles one function at a time, so that takes a second process. It rehearses the step on a
small problem, which leaves the kernels in the cache on disk.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias

from condgraph.runtime.dispatchers import Kernel
from condgraph.runtime.jit import on_compile
from condgraph.runtime.parallel import usable_cores

Rehearsal: TypeAlias = Callable[[], object]

_rehearsed: set[Rehearsal] = set()


@contextmanager
def compiling_ahead(rehearsals: Mapping[str, Rehearsal]) -> Iterator[None]:
    """When a kernel has to be compiled, start the first rehearsal of a package other than its own.

    A rehearsal is a function at the top of a module. Its package's kernels wait for it, and should
    it fail they are compiled here as usual.
    """
    started: dict[str, subprocess.Popen[bytes]] = {}

    def start(kernel: Any) -> None:
        is_saved = isinstance(kernel, Kernel) and kernel.stats.cache_path
        if is_saved and not _rehearsed.issuperset(rehearsals.values()) and usable_cores() > 1:
            _rehearsed.update(rehearsals.values())
            package = next(name for name in rehearsals if not kernel.__module__.startswith(name))
            with suppress(OSError):
                Kernel.awaited[package] = started[package] = _in_new_process(rehearsals[package])

    if getattr(sys, "frozen", False) or not sys.executable:  # there is no Python to start
        yield
        return
    try:
        with on_compile(start):
            yield
    finally:
        for package, process in started.items():
            Kernel.awaited.pop(package, None)
            process.kill()  # the cache's files are written whole or not at all
            process.wait()


def _in_new_process(function: Rehearsal) -> "subprocess.Popen[bytes]":
    code = f"from {function.__module__} import {function.__name__} as run; run()"
    environment, quiet = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}, subprocess.DEVNULL
    command = [sys.executable, "-P", "-c", code]
    return subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, env=environment)
