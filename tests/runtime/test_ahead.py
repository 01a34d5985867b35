"""A second process compiles the kernels that are needed later."""

import importlib
import subprocess
import sys

import psutil
import pytest

from condgraph.fitting import rehearsals
from condgraph.runtime import ahead
from condgraph.runtime.dispatchers import Kernel

SOURCE = """
from condgraph.runtime.jit import kernel
@kernel
def double(x):
    return 2 * x
def rehearse(): __import__("time").sleep(0.5), double(1)
def fail(): raise ValueError
def hang(): __import__("time").sleep(100)
"""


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


@pytest.mark.parametrize(("rehearsal", "hits"), [("rehearse", 1), ("fail", 0)])
def test_the_later_kernel_is_read_from_the_cache_unless_the_rehearsal_fails(steps, rehearsal, hits):
    calls, rehearsal = [], getattr(sys.modules["later_step"], rehearsal)
    with ahead.compiling_ahead("later_step", rehearsal, lambda: calls.append("meanwhile")):
        assert [step(2) for step in steps] == [4, 4]
    assert [step.stats.cache_hits.total() for step in steps] == [0, hits]
    assert calls == ["meanwhile"] or not hits
    assert not Kernel.awaited


def test_no_process_starts_on_one_core_or_with_nothing_to_compile(steps, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", pytest.fail)
    steps[0](2)
    with ahead.compiling_ahead("later_step", sys.modules["later_step"].rehearse):
        assert steps[0](3) == 6
        monkeypatch.setattr(ahead, "usable_cores", lambda: 1)
        assert steps[1](3) == 6


def test_the_process_ends_with_the_block(steps):
    before = set(psutil.Process().children())
    with ahead.compiling_ahead("later_step", sys.modules["later_step"].hang):
        steps[0](2)
        (process,) = set(psutil.Process().children()) - before
    assert not process.is_running()


def test_the_rehearsals_solve_something():
    for rehearsal in (rehearsals.graphical_lasso, rehearsals.regressions):
        assert rehearsal().network.n_edges >= 5
    for has_levels in (False, True):
        assert rehearsals.sampler(has_levels).probabilities.max() < 0.5
