"""The cost of each correction, and polychoric correlations beside qgraph's `cor_auto`.

Name sizes, such as 500x30, to run only those.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
from harness import duration, judge, print_header, print_row, run_r, seconds, table

import condgraph as cg
from condgraph.covariance import Treatment, sample_covariance
from condgraph.data import as_dataset

recovery = judge("recovery")

SIZES = ["500x30", "20000x50", "400x200", "2000x500"]
FITS = {"default": {}, "EBIC": {"select": "ebic"}, "alpha = 0.15": {"alpha": 0.15}}
ITEMS = ["ptsd_armour", "bfi", "big5"]


def corrections(n, p):
    """For each, the table and the options that correct it. The reference is the clean table."""
    rng = np.random.default_rng(101)
    truth = recovery.weighted_precision(nx.gnm_random_graph(p, 3 * p // 2, seed=101), rng)
    clean = recovery.sample(truth, n, rng)
    clean /= clean.std(axis=0)
    noisy = clean + rng.normal(scale=0.2**0.5, size=clean.shape)
    gaps = np.where(rng.random(clean.shape) < 0.2, np.nan, clean)
    return clean, {
        "Noise": (noisy, {"noise": 0.2}),
        "Gaps, pairwise": (gaps, {"missing": "pairwise"}),
        "Gaps, EM": (gaps, {"missing": "em"}),
    }


def compare_corrections(sizes):
    print_header("Size", "Fit", "Uncorrected", *corrections(10, 10)[1])
    for size in sizes:
        clean, cases = corrections(*map(int, size.split("x")))
        for name, options in FITS.items():
            fit = partial(cg.learn_network, **options)
            plain = seconds(partial(fit, clean), 1)
            times = (seconds(partial(fit, rows, **more), 1) for rows, more in cases.values())
            print_row(size, name, duration(plain), *(f"{time / plain:.1f}x" for time in times))


def compare_polychoric(name):
    rows = table(name)
    treatment = Treatment("polychoric")

    def estimate():
        return sample_covariance(as_dataset(rows), treatment).matrix

    ours = seconds(estimate)
    with tempfile.TemporaryDirectory() as folder:
        given, result = Path(folder, "rows"), Path(folder, "R")
        np.ascontiguousarray(rows, float).tofile(given)
        theirs = run_r("RSCRIPT_QGRAPH", "cor_auto.R", given, rows.shape[1], result)
        difference = np.abs(np.fromfile(result) - estimate().ravel()).max()
    size = " x ".join(f"{count:,}" for count in rows.shape)
    times = duration(theirs), duration(ours), f"{theirs / ours:.0f}x"
    print_row(name, size, *times, f"{difference:.0e}")


if __name__ == "__main__":
    asked = sys.argv[1:] or SIZES + ITEMS
    if sizes := [name for name in asked if name[0].isdigit()]:
        compare_corrections(sizes)
    if names := [name for name in asked if name not in sizes]:
        print_header("Data", "Size", "qgraph", "condgraph", "Ratio", "Difference")
        for name in names:
            compare_polychoric(name)
