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
def rehearse(): double(1)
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


def compiling_ahead(function):
    names = "first_step", "later_step"
    return ahead.compiling_ahead({name: getattr(sys.modules[name], function) for name in names})


@pytest.mark.parametrize(("rehearsal", "hits"), [("rehearse", 1), ("fail", 0)])
def test_the_later_kernel_is_read_from_the_cache_unless_the_rehearsal_fails(steps, rehearsal, hits):
    with compiling_ahead(rehearsal):
        assert [step(2) for step in steps] == [4, 4]
    assert [step.stats.cache_hits.total() for step in steps] == [0, hits]
    assert not Kernel.awaited


def test_no_process_starts_on_one_core_or_with_nothing_to_compile(steps, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", pytest.fail)
    steps[0](2)
    with compiling_ahead("rehearse"):
        assert steps[0](3) == 6
        monkeypatch.setattr(ahead, "usable_cores", lambda: 1)
        assert steps[1](3) == 6


def test_the_process_ends_with_the_block(steps):
    before = set(psutil.Process().children())
    with compiling_ahead("hang"):
        steps[0](2)
        (process,) = set(psutil.Process().children()) - before
    assert not process.is_running()


def test_the_rehearsals_solve_something():
    for rehearsal in (rehearsals.graphical_lasso, rehearsals.regressions):
        assert rehearsal().network.n_edges >= 5
    for rehearsal in (rehearsals.sampler, rehearsals.block_sampler):
        assert rehearsal().probabilities.max() < 0.5
