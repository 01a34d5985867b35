"""The default on counts and censored values: known graphs, and real tables without dependence.

A simulated cell is the mean Matthews correlation with the true graph and, in brackets, the mean
number of edges in the same kind of table when there is no true edge.
"""

import warnings

import numpy as np
from harness import judge, print_header, print_row, table

import condgraph as cg

SEEDS = range(501, 506)
SIZE = 30
ROWS = (200, 2000)


def reads(level, depth=0.8, batch=False, known=False):
    """Poisson counts of log-normal abundances, with the options that their fit is given."""

    def make(z, rng):
        exposure, group = rng.lognormal(0, depth, (len(z), 1)), rng.integers(0, 2, (len(z), 1))
        logs = rng.normal(level, 0.7, SIZE) + z + batch * group * rng.normal(0, 1, SIZE)
        options = {"covariates": group if batch else None, "exposure": exposure[:, 0]}
        return rng.poisson(exposure * np.exp(logs)), options if known else options | {
            "exposure": None
        }

    return make


def censored(low, high):
    """Each column has zeros below a limit, at a quantile between these two."""

    def make(z, rng):
        limits = np.quantile(z, rng.uniform(low, high, SIZE))
        return np.where(z > limits, np.exp(z), 0), {}

    return make


AS_COUNTED = {"face_value": "depth"}
AS_RANKS = {"correlation": "normal-scores"}
CASES = {  # the table, and the options that turn its treatment off
    "High counts": (reads(4), AS_COUNTED),
    "High counts, no depth": (reads(4, depth=0), AS_COUNTED),
    "A third zeros": (reads(0.3), AS_COUNTED),
    "Moderate counts and a batch": (reads(2, batch=True), AS_COUNTED),
    "The same, with the exposure": (
        reads(2, batch=True, known=True),
        AS_COUNTED | {"exposure": None},
    ),
    "60% censored": (censored(0.6, 0.6), AS_RANKS),
    "0% to 90% censored": (censored(0, 0.9), AS_RANKS),
}


def cell(make, n_rows, changes):
    recovery, scores, false = judge("recovery"), [], []
    for seed in SEEDS:
        rng = np.random.default_rng([seed, n_rows])
        z, precision = judge("untidy")._rows(rng, n_rows, False)
        values, options = make(z, rng)
        network = cg.learn_network(values, **options | changes)
        scores.append(recovery.matthews(network.weights.toarray(), precision))
        values, options = make(rng.standard_normal(z.shape), rng)
        false.append(cg.learn_network(values, **options | changes).n_edges)
    return f"{np.mean(scores):.2f} ({np.mean(false):.0f})"


def main():
    warnings.simplefilter("ignore", cg.AdviceWarning)
    print_header("Table", *(f"{n:,} rows{how}" for n in ROWS for how in ("", ", untreated")))
    for name, (make, off) in CASES.items():
        print_row(name, *(cell(make, n, changes) for n in ROWS for changes in ({}, off)))

    shuffled = judge("nulls").shuffled_shares
    print_header("Table", "Edges", "Edges when null, mean", "Most")
    for name in ("amgut", "oaks", "brca_counts", "scrna"):
        real = table(name)
        copies = (shuffled(real, np.random.default_rng(seed)) for seed in SEEDS)
        false = [cg.learn_network(copy).n_edges for copy in copies]
        print_row(name, f"{cg.learn_network(real).n_edges:,}", f"{np.mean(false):.1f}", max(false))


if __name__ == "__main__":
    main()
