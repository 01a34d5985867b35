"""False discovery rates, power and coverage of `edge_pvalues`.

The arguments are the number of tables per row, and optionally "graphs", "data" or "speed".
"""

import sys
import time
import tracemalloc

import numpy as np
from harness import data_path, judge, print_header, print_row
from scipy import linalg, special

import condgraph as cg

recovery = judge("recovery")

FDR = 0.1
SHAPES = [(500, 30), (100, 50), (100, 150), (200, 250)]
COLUMNS = ["Test", "FDR", "Power", "Covers edges", "Covers non-edges"]


def precision(graph, p, rng):
    if graph == "strong chain":
        return linalg.inv(linalg.toeplitz(0.9 ** np.arange(p))).round(7)
    if graph == "strong blocks":  # correlations of 0.7 within groups of five
        return np.kron(np.eye(p // 5), linalg.inv(0.7 + 0.3 * np.eye(5)))
    if graph == "strong hubs":  # each leaf is its hub plus as much noise
        leaves = np.eye(10)
        leaves[1:, 0] = -1
        return np.kron(np.eye(p // 10), leaves.T @ leaves)
    return np.eye(p) if graph == "empty" else recovery._precision(graph, p, rng)


def with_gaps(rows, rng):
    return np.where(rng.random(rows.shape) < 0.2, np.nan, rows)


def with_dependent_gaps(rows, rng):
    """Each odd column is missing in 40% of the rows, mostly where the one before it is high."""
    causes, rows = rows[:, ::2] / rows[:, ::2].std(axis=0), rows.copy()
    rows[:, 1::2][rng.random(causes.shape) < special.expit(2 * causes - 0.7)] = np.nan
    return rows


def skewed(rows, rng):
    return np.exp(rows / rows.std(axis=0))


def five_levels(rows, rng):
    return np.digitize(rows / rows.std(axis=0), [-0.8, 0, 0.6, 1.3])


DATA = {
    "20% missing": (with_gaps, {}),
    "20% missing, pairwise": (with_gaps, {"missing": "pairwise"}),
    "Gaps that depend on values": (with_dependent_gaps, {}),
    "Log-normal": (skewed, {}),
    "Log-normal, Spearman": (skewed, {"correlation": "spearman"}),
    "Log-normal, Kendall": (skewed, {"correlation": "kendall"}),
    "Five levels": (five_levels, {}),
}


def measure(graph, n, p, seed, spoil=None, options=None):
    rng = np.random.default_rng([seed, n, p, *graph.encode()])
    truth = precision(graph, p, rng)
    rows = recovery.sample(truth, n, rng)
    table = cg.edge_pvalues(spoil(rows, rng) if spoil else rows, **options or {})
    j, k = (table[end].str[1:].astype(int) for end in ("source", "target"))
    partial = -truth[j, k] / np.sqrt(truth[j, j] * truth[k, k])
    edge, found = partial != 0, (table["qvalue"] <= FDR).to_numpy()
    covered = ((table["partial_low"] <= partial) & (partial <= table["partial_high"])).to_numpy()
    power, on_edges = (x[edge].mean() if edge.any() else np.nan for x in (found, covered))
    false = (found & ~edge).sum() / max(found.sum(), 1)
    return table.attrs["test"], false, power, on_edges, covered[~edge].mean()


def summary(results):
    tests, false, *shares = zip(*results, strict=True)
    rate = f"{np.mean(false):.3f} ± {np.std(false) / np.sqrt(len(false)):.3f}"
    means = ["" if np.isnan(mean) else f"{mean:.1%}" for mean in np.mean(shares, axis=1)]
    return " or ".join(sorted(set(tests))), rate, *means


def graphs(repeats, shapes=SHAPES):
    print_header("Graph", "n x p", *COLUMNS)
    for n, p in shapes:
        for graph in [*recovery.GRAPHS, "strong chain", "strong blocks", "strong hubs", "empty"]:
            # With no edges the share of false ones is 0 or 1, so it needs more tables.
            seeds = range(repeats * (5 if graph == "empty" else 1))
            print_row(graph, f"{n} x {p}", *summary(measure(graph, n, p, s) for s in seeds))


def data(repeats, shapes=((500, 20), (100, 120))):
    print_header("Data", "n x p", *COLUMNS)
    for n, p in shapes:
        for name, treatment in DATA.items():
            kinds = [("chain", "hubs", "random")[seed % 3] for seed in range(repeats)]
            results = (measure(graph, n, p, seed, *treatment) for seed, graph in enumerate(kinds))
            print_row(name, f"{n} x {p}", *summary(results))


def speed(repeats):
    measure("chain", 100, 150, 0)  # compiles
    start = time.perf_counter()
    table = cg.edge_pvalues(data_path("gene_khan"))
    seconds = time.perf_counter() - start
    tracemalloc.start()
    cg.edge_pvalues(data_path("gene_khan"))
    peak = tracemalloc.get_traced_memory()[1]
    print(f"gene_khan: {len(table):,} pairs in {seconds:.1f} s and {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    parts = {"graphs": graphs, "data": data, "speed": speed}
    for part in sys.argv[2:] or parts:
        parts[part](int(sys.argv[1]) if sys.argv[1:] else 30)
