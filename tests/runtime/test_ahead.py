"""A second process compiles the kernels that are needed later."""

import cProfile
import importlib
import os
import pstats
import subprocess
import sys

import pytest

from condgraph.fitting.rehearsals import REHEARSALS
from condgraph.runtime import ahead
from condgraph.runtime.dispatchers import Kernel

SOURCE = """
from condgraph.runtime.jit import kernel
@kernel
def double(x):
    return 2 * x
"""
REHEARSAL = "import later_step; later_step.double(1)"


@pytest.fixture
def steps(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(ahead, "_rehearsed", set())
    monkeypatch.setattr(ahead, "usable_cores", lambda: 2)
    names = ["first_step", "later_step"]
    for name in names:
        (tmp_path / f"{name}.py").write_text(SOURCE)
    yield [importlib.import_module(name).double for name in names]
    for name in names:
        del sys.modules[name]


@pytest.mark.parametrize(("rehearsal", "hits"), [(REHEARSAL, 1), ("raise SystemExit(1)", 0)])
def test_the_later_kernel_is_read_from_the_cache_unless_the_rehearsal_fails(steps, rehearsal, hits):
    with ahead.compiling_ahead("later_step", rehearsal):
        assert [step(2) for step in steps] == [4, 4]
    assert [step.stats.cache_hits.total() for step in steps] == [0, hits]
    assert not Kernel.awaited


def test_no_process_starts_on_one_core_or_with_nothing_to_compile(steps, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", pytest.fail)
    steps[0](2)
    with ahead.compiling_ahead("later_step", REHEARSAL):
        assert steps[0](3) == 6
        monkeypatch.setattr(ahead, "usable_cores", lambda: 1)
        assert steps[1](3) == 6


def test_the_process_ends_with_the_block(steps):
    with ahead.compiling_ahead("later_step", "import time; time.sleep(100)"):
        steps[0](2)
        process = Kernel.awaited["later_step"]
    assert process.returncode


@pytest.mark.parametrize(("package", "rehearsal"), REHEARSALS.values(), ids=list(REHEARSALS))
def test_each_rehearsal_reaches_its_solver(package, rehearsal):
    profile = cProfile.Profile()
    profile.runctx(rehearsal, {}, {})
    files = {name.replace(os.sep, ".") for name, _, _ in pstats.Stats(profile).stats}
    assert any(package in name for name in files)
