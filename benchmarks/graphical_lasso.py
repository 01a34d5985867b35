"""One fit to a gap of 1e-6 per variable, beside glassoFast. Name data sets to run only those."""

import statistics
import sys
import tempfile
import tracemalloc
from functools import cache
from pathlib import Path

import numpy as np
from harness import correlation, duration, judge, print_header, print_row, run_r, seconds, table

import condgraph as cg

GAP = 1e-6
TUNED_ON = [
    ("big5", 0.05),
    ("fmri_nyu_gordon333", 0.1),
    ("stocks", 0.1),
    ("gene_breast_p53", 0.3),
    ("gene_khan", 0.5),
    ("gene_riboflavin", 0.7),
    ("fmri_nyu_gordon333", 0.2),
    ("brca_counts", 0.08),
    ("stocks", 0.2),
    ("scrna", 0.25),
    ("gene_breast_p53", 0.5),
    ("gene_hess1400", 0.5),
    ("gene_khan", 0.6),
]
OTHERS = [
    ("bfi", 0.05),
    ("fmri_rest68", 0.1),
    ("fmri_hcp89", 0.05),
    ("gene_eye", 0.2),
    ("brca_counts", 0.15),
    ("amgut", 0.05),
    ("stocks", 0.3),
    ("gene_hess1400", 0.35),
    ("scrna", 0.1),
    ("gene_prostate", 0.7),
]
NOT_TUNED_ON = [  # these penalties, that is: the tables are among those above
    ("fmri_nyu_gordon333", 0.15),
    ("brca_counts", 0.11),
    ("stocks", 0.15),
    ("scrna", 0.18),
    ("gene_breast_p53", 0.4),
    ("gene_hess1400", 0.42),
    ("gene_khan", 0.55),
]
gap_per_variable = judge("certify").gap_per_variable


def glassofast_seconds(matrix, alpha):
    """Its time at the loosest threshold, among powers of two, that reaches the gap."""
    with tempfile.TemporaryDirectory() as folder:
        given, result = Path(folder, "S"), Path(folder, "K")
        matrix.tofile(given)

        @cache
        def attempt(halvings):
            arguments = given, len(matrix), alpha, 2.0**-halvings, result
            elapsed = run_r("RSCRIPT_GLASSOFAST", "glassofast.R", *arguments)
            precision = np.fromfile(result).reshape(matrix.shape)
            return elapsed if gap_per_variable(matrix, alpha, precision) <= GAP else None

        halvings = 13
        while attempt(halvings) is None:
            halvings += 1
        while halvings > 1 and attempt(halvings - 1) is not None:
            halvings -= 1
        return attempt(halvings)


def compare(name, alpha):
    matrix, n_rows = correlation(name), len(table(name))

    def fit():
        return cg.GraphicalLasso(alpha).fit_covariance(matrix, n_rows)

    ours = seconds(fit)
    tracemalloc.start()
    model = fit()
    matrices = 1 + tracemalloc.get_traced_memory()[1] / matrix.nbytes  # the input counts too
    tracemalloc.stop()
    gap = gap_per_variable(matrix, alpha, model.precision_)
    if gap > GAP:
        sys.exit(f"{name}: the independent gap is {gap:.2g}")
    theirs = glassofast_seconds(matrix, alpha)
    sizes = f"{len(matrix):,}", alpha, f"{model.network_.n_edges:,}"
    times = duration(theirs), duration(ours), f"{theirs / ours:.1f}x"
    print_row(name, *sizes, *times, f"{gap:.0e}", f"{matrices:.1f}")
    return theirs / ours


if __name__ == "__main__":
    print_header("Data", "p", "alpha", "Edges", "glassoFast", "condgraph", "Ratio", "Gap", "Memory")
    cases = TUNED_ON + OTHERS + NOT_TUNED_ON
    ratios = {case: compare(*case) for case in cases if case[0] in sys.argv or len(sys.argv) == 1}
    print()
    for label, group in ("All", cases), ("Not tuned on", NOT_TUNED_ON):
        if own := [ratios[case] for case in group if case in ratios]:
            mean = statistics.geometric_mean(own)
            print(f"{label}: geometric mean {mean:.1f}x, least {min(own):.1f}x")
