"""EBIC over qgraph's 100 penalties, beside qgraph. Name data sets to run only those."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import correlation, duration, print_header, print_row, run_r, seconds, table

import condgraph as cg

TABLES = ["bfi", "ptsd_armour", "fmri_rest68", "amgut", "big5", "stocks"]


def compare(name):
    rows, matrix = table(name), correlation(name)
    if len(rows) <= len(matrix):  # qgraph refuses a singular matrix
        return
    model = cg.GraphicalLasso(select=cg.EBIC(gamma=0.5, refit=False))
    from_table = seconds(lambda: model.fit(rows))
    ours = seconds(lambda: model.fit_covariance(matrix, len(rows)))
    with tempfile.TemporaryDirectory() as folder:
        given, result = Path(folder, "S"), Path(folder, "weights")
        matrix.tofile(given)
        theirs = run_r("RSCRIPT_QGRAPH", "qgraph.R", given, len(matrix), len(rows), result, 2)
        difference = np.abs(np.fromfile(result) - model.network_.weights.toarray().ravel()).max()
    times = duration(theirs), duration(ours), f"{theirs / ours:.1f}x", duration(from_table)
    scored = len(model.network_.info["selection"]["alphas"])
    print_row(name, len(matrix), *times, scored, f"{difference:.0e}")


if __name__ == "__main__":
    print_header("Data", "p", "qgraph", "condgraph", "Ratio", "From rows", "Scored", "Difference")
    for name in sys.argv[1:] or TABLES:
        compare(name)
