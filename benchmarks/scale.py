"""Very wide and very tall tables. Each job runs in its own process, to measure its peak memory.

scale.py wide | connected | default | tall
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import duration, print_header, print_row

import condgraph as cg

TALL_ROWS, TALL_BLOCK = 10_000_000, 250_000


def chains(size, n_rows=200):
    """Chains of 50 variables, with correlations of 0.5 between neighbours."""
    rows = np.random.default_rng(0).normal(size=(size, n_rows))
    for j in range(size):
        if j % 50:
            rows[j] = 0.5 * rows[j - 1] + 0.75**0.5 * rows[j]
    return rows.T


def modules(size, n_rows=200):
    """As in gene expression: five weak global factors, and a strong one per module of 100."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(size, n_rows))
    rows += rng.normal(scale=0.2, size=(size, 5)) @ rng.normal(size=(5, n_rows))
    for module in np.split(rows, size // 100):
        module += np.outer(rng.uniform(0, 1.5, 100), rng.normal(size=n_rows))
    return rows.T


def _descendants(size, n_rows, parents_of):
    """Each variable is noise plus 0.65 times each of its parents, which are earlier variables."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(size, n_rows))
    for j in range(1, size):
        parents = parents_of(j, rng)
        rows[j] += rng.choice([-0.65, 0.65], len(parents)) @ rows[parents]
        rows[j] /= rows[j].std()
    return rows.T


def random_graph(size, n_rows=200):
    """Two parents each, drawn evenly."""
    return _descendants(size, n_rows, lambda j, rng: rng.integers(j, size=2))


def hubs(size, n_rows=200):
    """A tree grown by preferential attachment."""
    ends = [0]

    def attach(j, rng):
        ends.extend([j, ends[rng.integers(len(ends))]])
        return ends[-1:]

    return _descendants(size, n_rows, attach)


def grid(size, n_rows=200):
    """The parents are the neighbours to the left and above."""
    return _descendants(size, n_rows, lambda j, _: [j - 1, max(j - int(size**0.5), 0)])


def one_pass(rows):
    """X'X in single precision, a band at a time."""
    single = np.ascontiguousarray(rows.T, np.float32)
    band = np.empty((1000, len(single)), np.float32)
    for first in range(0, len(single), len(band)):
        np.matmul(single[first : first + len(band)], single.T, out=band)


def glasso(alpha):
    return lambda rows: cg.GraphicalLasso(alpha).fit(rows).network_


def refusal(rows):
    try:
        cg.GraphicalLasso(0.2).fit(rows)
    except cg.NoOptimumError as error:
        return f"refused; {error.working_alpha} fits"
    raise SystemExit("The component was expected not to fit.")


TABLES = {"chains": chains, "modules": modules, "random": random_graph, "hubs": hubs, "grid": grid}
# Penalties at which most of the variables are connected.
CONNECTED = [
    *[("chains", 0.36), ("chains", 0.28), ("modules", 0.38)],
    *[("random", 0.36), ("hubs", 0.36), ("grid", 0.36)],
]
WIDE = {
    "one pass of X'X": one_pass,
    "neighbourhood lasso, 0.35": lambda x: cg.NeighborhoodSelection(0.35).fit(x).network_,
    "neighbourhood lasso, 0.25": lambda x: cg.NeighborhoodSelection(0.25).fit(x).network_,
    "graphical lasso, 0.45": glasso(0.45),
    "graphical lasso, 0.2": refusal,
}
JOBS = WIDE | {"default": cg.learn_network}
JOBS |= {f"graphical lasso, {alpha}": glasso(alpha) for _, alpha in CONNECTED}


def measure(job, source, size):
    data = TABLES[source](int(size)) if int(size) else source
    start = time.perf_counter()
    result = JOBS[job](data)
    elapsed, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    outcome = f"{result.n_edges:,} edges" if isinstance(result, cg.Network) else result or ""
    print_row(job, Path(source).name, outcome, duration(elapsed), f"{peak * 1024 / 1e9:.2f} GB")


def write_tall(path):
    import pyarrow as pa
    from pyarrow import csv, parquet

    names, rng = [f"x{j}" for j in range(100)], np.random.default_rng(0)
    blocks = (
        rng.normal(size=(TALL_BLOCK, 100)).cumsum(axis=1).round(3)
        for _ in range(TALL_ROWS // TALL_BLOCK)
    )
    if path.suffix == ".npy":
        with path.open("wb") as file:
            header = {"descr": "<f8", "fortran_order": False, "shape": (TALL_ROWS, 100)}
            np.lib.format.write_array_header_1_0(file, header)
            for block in blocks:
                block.tofile(file)
        return
    writer = parquet.ParquetWriter if path.suffix == ".parquet" else csv.CSVWriter
    with writer(path, pa.schema((name, pa.float64()) for name in names)) as out:
        for block in blocks:
            out.write_table(pa.table(list(block.T), names))


def apart(*arguments):
    subprocess.run([sys.executable, __file__, *map(str, arguments)], check=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["measure", *arguments]:
            measure(*arguments)
        case ["write", path]:
            write_tall(Path(path))
        case parts:
            print_header("Job", "Data", "Result", "Time", "Peak memory")
            for source in ("chains", "modules"):
                for job in list(WIDE)[source != "chains" :] if "wide" in parts or not parts else ():
                    apart("measure", job, source, 100_000)
                if "default" in parts or not parts:
                    apart("measure", "default", source, 20_000)
            for source, alpha in CONNECTED if "connected" in parts or not parts else ():
                apart("measure", f"graphical lasso, {alpha}", source, 100_000)
            for suffix in (".npy", ".parquet", ".csv") if "tall" in parts or not parts else ():
                with tempfile.TemporaryDirectory() as folder:
                    apart("write", Path(folder, f"tall{suffix}"))
                    apart("measure", "default", Path(folder, f"tall{suffix}"), 0)
