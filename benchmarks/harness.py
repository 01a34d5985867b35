"""What the benchmarks share: the data folder, timing, and running R in its own process."""

import importlib
import os
import statistics
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import condgraph as cg

HERE = Path(__file__).resolve().parent
SHARED = Path(os.environ.get("CONDGRAPH_SHARED", HERE.parent.parent / "shared"))

warnings.simplefilter("ignore", cg.AdviceWarning)


def judge(name):
    """Import one of the independent checks."""
    sys.path.insert(0, str(SHARED / "checks"))
    sys.dont_write_bytecode = True
    return importlib.import_module(name)


def data_path(name):
    return next((SHARED / "data").glob(f"{name}.csv*"))


def table(name):
    """A real table, without its incomplete rows: the peers cannot take gaps."""
    return pd.read_csv(data_path(name)).dropna()


def correlation(name):
    matrix = np.corrcoef(table(name).to_numpy(float), rowvar=False)
    matrix = (matrix + matrix.T) / 2
    np.fill_diagonal(matrix, 1)
    return matrix


def seconds(call, budget=2.0):
    """The median time of `call`, after one untimed run that loads the compiled code."""
    call()
    times = []
    while len(times) < 3 or (sum(times) < budget and len(times) < 200):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def run_r(variable, script, *arguments):
    """Run peers/`script` with the Rscript that the environment names; return its last number."""
    command = [os.environ.get(variable, "Rscript"), script, *map(str, arguments)]
    done = subprocess.run(command, cwd=HERE / "peers", capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{script} failed. Set {variable} as docs/benchmarks.md says.\n{done.stderr}")
    return float(done.stdout.split()[-1])


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def duration(value):
    return f"{value * 1e3:.3g} ms" if value < 1 else f"{value:.3g} s"
