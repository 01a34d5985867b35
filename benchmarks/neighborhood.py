"""Neighbourhood lasso paths of 20 penalties, beside pyhuge. Name data sets to run only those."""

import statistics
import sys

import numpy as np
import pyhuge
from harness import correlation, duration, print_header, print_row, seconds, table

import condgraph as cg

# The smallest penalty, as a share of the largest. The solver was tuned on the first seven.
CASES = {
    "stocks": 0.05,
    "scrna": 0.1,
    "gene_breast_p53": 0.1,
    "gene_hess1400": 0.2,
    "gene_khan": 0.2,
    "gene_riboflavin": 0.2,
    "gene_prostate": 0.2,
    "gene_eye": 0.05,
    "big5": 0.1,
    "fmri_nyu_gordon333": 0.1,
    "brca_counts": 0.1,
}


def compare(name):
    rows, matrix = table(name).to_numpy(float), correlation(name)
    largest = np.abs(matrix - np.eye(len(matrix))).max()
    alphas = np.geomspace(largest, largest * CASES[name], 20)
    results = {}

    def ours():
        results["ours"] = cg.NeighborhoodSelection(rule="or").path(rows, alphas)

    def theirs():
        results["theirs"] = pyhuge.huge_mb(rows, lambda_=alphas, sym="or", verbose=False)

    our_time, their_time = seconds(ours), seconds(theirs)
    last, other = results["ours"][-1], results["theirs"].path[-1] != 0
    differing = ((last.weights != 0) != other).nnz // 2
    residual = max(network.info["certificate"]["kkt_residual"] for network in results["ours"])
    times = duration(their_time), duration(our_time), f"{their_time / our_time:.1f}x"
    print_row(
        name, f"{len(matrix):,}", *times, f"{residual:.0e}", f"{differing} of {last.n_edges:,}"
    )
    return their_time / our_time


if __name__ == "__main__":
    print_header("Data", "p", "pyhuge", "condgraph", "Ratio", "KKT residual", "Edges that differ")
    ratios = [compare(name) for name in sys.argv[1:] or CASES]
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x")
