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
    here, elsewhere = sys.modules["first_step"].rehearse, sys.modules["later_step"]
    return ahead.compiling_ahead(here, getattr(elsewhere, function), "later_step")


@pytest.mark.parametrize(("rehearsal", "hits"), [("rehearse", 1), ("fail", 0)])
def test_the_later_kernel_is_read_from_the_cache_unless_the_rehearsal_fails(steps, rehearsal, hits):
    with compiling_ahead(rehearsal):
        assert [step(2) for step in steps] == [4, 4]
    assert [step.stats.cache_hits.total() for step in steps] == [0, hits]
    assert not Kernel.awaited


def test_no_process_starts_on_one_core_or_with_nothing_to_compile(steps, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", pytest.fail)
    with monkeypatch.context() as one_core:
        one_core.setattr(ahead, "usable_cores", lambda: 1)
        with compiling_ahead("rehearse"):
            assert steps[0](3) == 6
    with compiling_ahead("rehearse"):
        assert steps[0](3) == 6
        assert steps[1](3) == 6  # its own package has nothing to do meanwhile


def test_the_process_ends_with_the_block(steps):
    before = set(psutil.Process().children())
    with compiling_ahead("hang"):
        (process,) = set(psutil.Process().children()) - before
    assert not process.is_running()


def test_the_rehearsals_solve_something():
    assert rehearsals.regressions().network.n_edges >= 3
    for size in (3, 64):
        assert rehearsals.graphical_lasso(size).sweeps
        for rehearsal in (rehearsals.survey_and_sampler, rehearsals.block_sampler):
            assert rehearsal(size).probabilities.max() < 0.5
