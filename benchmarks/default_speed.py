"""Time and peak memory of `learn_network` with its defaults. Name data sets to run only those."""

import resource
import sys

from harness import duration, judge, print_header, print_row, seconds, table

import condgraph as cg

# In order of size, because the process's peak memory only ever grows.
TABLES = ["bfi", "big5", "stocks", "scrna", "gene_khan", "gene_prostate"]


def report(name, rows):
    edges = []
    elapsed = seconds(lambda: edges.append(cg.learn_network(rows).n_edges))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    size = " x ".join(f"{count:,}" for count in rows.shape)
    print_row(name, size, f"{edges[0]:,}", duration(elapsed), f"{peak:.2f} GB")


if __name__ == "__main__":
    print_header("Data", "Size", "Edges", "Time", "Peak memory")
    for name, rows, _ in () if sys.argv[1:] else judge("recovery").problems(101):
        if rows.shape == (400, 200):
            report(name, rows)
    for name in sys.argv[1:] or TABLES:
        report(name, table(name))
