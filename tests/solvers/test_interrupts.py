"""Ctrl-C ends any fit with a KeyboardInterrupt, and leaves the interpreter fit for another."""

import ast
import re
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import condgraph as cg
from condgraph.solvers.glm import regression

SIGNALS = 12
FITS = [
    *(f"family={name}" for name in ("ising", "potts", "poisson", "mixed")),
    *(f"method={name}" for name in ("bayesian", "glasso", "neighborhood", "stepwise")),
    *(f"method={name}" for name in ("latent", "latent-thresholding")),
]

# For each line of its input, the child repeats a fit until a signal ends that, again and again.
CHILD = """
import gc, signal, sys, warnings
import numpy as np
import condgraph as cg

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
warnings.simplefilter("ignore")
rng = np.random.default_rng(0)
rows = rng.standard_normal((2000, 6)).cumsum(axis=1) / np.sqrt(np.arange(1, 7))
tables = {
    "ising": rows > 0,
    "potts": np.digitize(rows, [-1, 0, 1]),
    "poisson": rng.poisson(np.exp(1 + rows * (-1) ** np.arange(6) / 2)),
    "mixed": np.c_[rows[:, :3], rows[:, 3:] > 0],
}

def fit(option, name):
    return cg.learn_network(tables.get(name, rows), n_jobs=1, **{option: name}).weights.toarray()

for line in sys.stdin:
    option, name, count = line.replace("=", " ").split()
    before = fit(option, name)
    gc.collect()  # Python discards an exception in a finalizer, and compiling leaves many to run
    for _ in range(int(count)):
        try:
            print("running", flush=True)
            while True:
                fit(option, name)
        except KeyboardInterrupt:
            pass
    print("same" if before.any() and np.array_equal(fit(option, name), before) else "changed")
    sys.stdout.flush()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGINT to one process")
def test_every_signal_raises_keyboard_interrupt_and_later_fits_are_unchanged():
    delays = np.random.default_rng(0).uniform(0.001, 0.03, SIGNALS)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", CHILD], **pipes, text=True) as child:
        try:
            for fit in FITS:
                print(fit, SIGNALS, file=child.stdin, flush=True)
                for delay in delays:
                    assert child.stdout.readline() == "running\n", (fit, child.wait(60))
                    time.sleep(delay)
                    child.send_signal(signal.SIGINT)
                    # A lost signal would leave the child looping, and this test waiting.
                    assert select.select([child.stdout], [], [], 120)[0], fit
                assert child.stdout.readline() == "same\n", fit
        finally:
            child.kill()


def test_kernels_return_only_numbers():
    """To return anything else Numba runs Python code, and crashes if a signal makes that raise."""
    numbers = {"None", "bool", "int", "float", "np", "float32", "tuple"}
    returns = {
        f"{path.name}: {node.name}": ast.unparse(node.returns)
        for path in Path(cg.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.FunctionDef)
        and {"kernel", "allocating_kernel"} & set(map(ast.unparse, node.decorator_list))
    }
    assert len(returns) > 50
    assert not {name for name, kind in returns.items() if set(re.findall(r"\w+", kind)) - numbers}


@pytest.mark.parametrize("family", ["ising", "potts"])
def test_the_interpreted_loops_of_large_regressions_give_the_same_fit(family, monkeypatch):
    rows = np.random.default_rng(0).standard_normal((500, 5)).cumsum(axis=1)
    table = np.digitize(rows, [0] if family == "ising" else [-1, 1])
    compiled = cg.learn_network(table, family=family).weights.toarray()
    monkeypatch.setattr(regression, "_INTERPRETED_FROM", 0)
    assert compiled.any()
    assert_allclose(cg.learn_network(table, family=family).weights.toarray(), compiled, atol=1e-12)
