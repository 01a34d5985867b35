"""Kernels are compiled again when they must be, and only then."""

import gc
import importlib
import sys

import numba
import numpy as np
import pytest

from condgraph.runtime import jit

SOURCES = {
    "__init__": "",
    "inner/__init__": "",
    "inner/constants": "STEP = 1",
    "inner/callee": """
from condgraph.runtime.jit import inlined
from kernels.inner import constants
@inlined
def advance(x):
    return x + constants.STEP
""",
    "plain": "def describe(): return 1",
    "neighbour": "OTHER = 1",
    "caller": """
from condgraph.runtime.jit import kernel
from kernels.inner.callee import (
    advance,  # a comment
)
from kernels.plain import describe
@kernel
def first(values):
    return advance(values[0])
""",
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Write the package, with some files changed, and import its kernel as a new process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "kernels/inner").mkdir(parents=True)

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] == "kernels"]:
            del sys.modules[name]
        for cached in (jit._source, jit._compiled_imports, jit._sources_digest):
            cached.cache_clear()
        importlib.invalidate_caches()

    def load(changes):
        for name, source in changes.items():
            (tmp_path / f"kernels/{name}.py").write_text(source)
        forget()
        return importlib.import_module("kernels.caller").first

    yield load
    forget()


def test_the_cache_follows_imports_of_kernels_and_constants_only(load):
    def result_and_hits(changes):
        first = load(changes)
        return first(np.zeros(1)), first.stats.cache_hits.total()

    assert result_and_hits(SOURCES) == (1, 0)
    assert result_and_hits({"neighbour": "OTHER = 2", "plain": "def describe(): pass"}) == (1, 1)
    assert result_and_hits({"inner/constants": "STEP = 2"}) == (2, 0)


def test_a_kernel_runs_although_it_cannot_be_saved(load):
    resource = pytest.importorskip("resource")
    first, limits = load(SOURCES), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))  # writes fail as on a full disk
    try:
        result = first(np.zeros(1))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result == 1
    first = load({})
    assert (first(np.zeros(1)), first.stats.cache_hits.total()) == (1, 0)


def test_numba_still_obeys_its_undocumented_options(load):
    first = load(SOURCES)
    first(np.zeros(1))
    (code,) = first.inspect_llvm().values()
    assert "cfunc." not in code
    assert "@NRT_incref(" not in code
    assert not first.overloads[first.signatures[0]].target_context.enable_nrt


@jit.kernel
def entry(values, index):
    return values[index]


@jit.kernel
def both_ends(values):
    return entry(values, 0) + entry(values, -1)


def test_a_kernel_that_another_calls_is_compiled_once_and_gets_no_machine_code():
    values = np.arange(1.0, 4)
    assert numba.njit(lambda own: both_ends(own))(values) == 4
    (result,) = entry._part.overloads.values()
    assert not result.library.get_pointer_to_function(result.fndesc.mangled_name)
    assert entry(values, 1) == 2  # from Python it is compiled in full
    assert gc.isenabled()
