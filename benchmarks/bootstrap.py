"""Bootstraps beside as many fits of a peer, on one worker and on two. Argument: the resamples."""

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from harness import correlation, duration, print_header, print_row, run_r, table

import condgraph as cg


def qgraph_seconds(name, folder):
    matrix, given = correlation(name), folder / "S"
    matrix.tofile(given)
    arguments = given, len(matrix), len(table(name)), folder / "weights", 2
    return run_r("RSCRIPT_QGRAPH", "qgraph.R", *arguments)


def glmnet_seconds(name, folder):
    rows, given = table(name), folder / "table.csv"
    rows.to_csv(given, index=False)
    kinds = ",".join(["binary"] * rows.shape[1])
    return run_r("RSCRIPT_GLMNET", "glmnet.R", given, kinds, folder / "graph")


CASES = [
    ("bfi", "EBIC as in qgraph", cg.GraphicalLasso(select=cg.EBIC(refit=False)), qgraph_seconds),
    ("bfi", "EBIC on refits", cg.GraphicalLasso(select=cg.EBIC()), qgraph_seconds),
    ("bfi", "default", None, qgraph_seconds),
    ("ability", "Ising", cg.NeighborhoodSelection(family="ising"), glmnet_seconds),
]


def seconds(estimator, rows, count, n_jobs):
    """The whole call, with the start of its workers."""
    start = time.perf_counter()
    cg.bootstrap_edges(estimator, rows, count, n_jobs)
    return time.perf_counter() - start


def speed(count):
    print_header("Data", "Fit", "Peer", "One worker", "Two workers", "Two / one", "Two / peer")
    for name, label, estimator, peer in CASES:
        rows = table(name)
        seconds(estimator, rows, 1, 1)  # loads the compiled code
        with tempfile.TemporaryDirectory() as folder:  # taking turns evens out a noisy machine
            rounds = [
                (
                    count * peer(name, Path(folder)),
                    *(seconds(estimator, rows, count, n) for n in (1, 2)),
                )
                for _ in range(3)
            ]
        theirs, one, two = np.median(rounds, axis=0)
        ratios = f"{one / two:.2f}x", f"{theirs / two:.1f}x"
        print_row(name, label, *map(duration, (theirs, one, two)), *ratios)


def memory(count):
    print_header("Resamples of stocks", "Peak memory", "The draws as dense matrices")
    rows = table("stocks")
    for resamples in (max(count // 10, 1), count):
        tracemalloc.start()
        cg.bootstrap_edges(cg.GraphicalLasso(0.3), rows, resamples, n_jobs=1)
        sizes = tracemalloc.get_traced_memory()[1], 8 * resamples * rows.shape[1] ** 2
        tracemalloc.stop()
        print_row(f"{resamples:,}", *(f"{size / 1e6:,.0f} MB" for size in sizes))


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1000
    speed(count)
    memory(count)
