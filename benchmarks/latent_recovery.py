"""Recovery of the rank and the graph under hidden factors, with every penalty selected.

python benchmarks/latent_recovery.py [seeds]
"""

import sys
from itertools import product

import numpy as np
from harness import print_header, print_row

import condgraph as cg

KINDS = ["chain", "grid", "random", "hub", "scale-free", "block"]
SIZES = [(30, 2000), (100, 500), (100, 5000), (200, 150)]


def trial(kind, size, n_rows, rank, seed):
    truth = cg.simulate.gaussian(
        kind, size, n_rows, hidden=rank, negative=0.5, least_eigenvalue=0.5, random_state=seed
    )
    models = [cg.LatentGraphicalLasso(), cg.GraphicalLasso()]
    models += [cg.LatentThresholding()] * (n_rows > size + 2)
    scores = [cg.diagnostics.recovery(model.fit(truth.data), truth).matthews for model in models]
    return [models[0].rank_ == rank, *scores, np.nan][:4]


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 2)
    print_header("p", "n", "Factors", "Rank right", "Convex", "Thresholding", "Graphical lasso")
    for (size, n_rows), rank in product(SIZES, range(4)):
        runs = np.array([trial(k, size, n_rows, rank, seed) for k, seed in product(KINDS, seeds)])
        _, convex, plain, two_step = (f"{mean:.2f}".replace("nan", "") for mean in runs.mean(0))
        right = f"{runs[:, 0].sum():.0f} of {len(runs)}"
        print_row(size, f"{n_rows:,}", rank, right, convex, two_step, plain)
