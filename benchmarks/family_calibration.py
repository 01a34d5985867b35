"""Gaps and p-values in the Ising, Potts, Poisson and mixed families, on known graphs.

python benchmarks/family_calibration.py gaps 20
python benchmarks/family_calibration.py pvalues 30
"""

import sys
import warnings

import numpy as np
import pandas as pd

import condgraph as cg

FAMILIES = ("ising", "potts", "poisson", "mixed")
FIRST_SEED = 100


def simulated(family, graph, size, n_rows, seed, **options):
    """A table, its true graph, and the options that read it as it was drawn."""
    made = getattr(cg.simulate, family)(graph, size, n_rows, random_state=seed, **options)
    kinds = {"kinds": dict(made.network.info["kinds"])} if family == "mixed" else {}
    return made.data, made.network.weights.toarray() != 0, {"family": family, **kinds}


def hidden(table, share, rng):
    """The table with this share of gaps or, with None, gaps that depend on the column before."""
    chances = np.full(table.shape, share or 0.0)
    for j in range(1, table.shape[1], 2) if share is None else ():
        before = pd.factorize(table.iloc[:, j - 1], sort=True)[0] + rng.random(len(table)) / 2
        chances[:, j] = np.where(before > np.median(before), 0.55, 0.05)
    return table.mask(rng.random(table.shape) < chances)


def show(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def gaps(seeds):
    show("Family", "Gaps", "False edges", "Without gaps", "Missed", "Weights, over those without")
    show(*["---"] * 6)
    for family in FAMILIES:
        strength = {"weights": 1.0} if family == "ising" else {}
        for name, share in [("10%", 0.1), ("30%", 0.3), ("By a neighbour", None)]:
            found = []
            for seed in seeds:
                table, truth, options = simulated(family, "chain", 10, 2000, seed, **strength)
                whole, gappy = (
                    cg.learn_network(x, method="neighborhood", **options).weights.toarray()
                    for x in (table, hidden(table, share, np.random.default_rng(seed)))
                )
                false = [np.count_nonzero(x[~truth]) / 2 for x in (gappy, whole)]
                both = truth & (whole != 0) & (gappy != 0)
                missed = np.sum(gappy[truth] == 0) / 2
                found.append([*false, missed, np.mean(gappy[both] / whole[both])])
            show(family, name, *(f"{x:.2f}" for x in np.mean(found, axis=0)))


def pvalues(seeds):
    show("Table", "Non-edges with p < 0.05", "With p < 0.001", "FDR", "Power")
    show(*["---"] * 5)
    designs = [("random", 20, 500, 0), ("chain", 40, 100, 0), ("chain", 15, 1000, 0.25)]
    for family in FAMILIES:
        for graph, size, n_rows, share in designs:
            cases = (simulated(family, graph, size, n_rows, seed) for seed in seeds)
            name = f"{family}, {graph}, {n_rows:,} x {size}" + f", {share:.0%} gaps" * (share > 0)
            calibration(name, cases, share)
    for name, shares in [
        ("3%", [0.97, 0.03]),
        ("0.5% to 3%", [0.5, 0.44, 0.03, 0.015, 0.01, 0.005]),
    ]:
        levels = list("abcdef")[: len(shares)]
        cells = (np.random.default_rng(seed).choice(levels, (300, 20), p=shares) for seed in seeds)
        cases = ((pd.DataFrame(x).add_prefix("x"), np.zeros((20, 20), bool), {}) for x in cells)
        calibration(f"No edges, levels of {name}, 300 x 20", cases, 0)


def calibration(name, cases, share):
    nulls, rates, rng = [], [], np.random.default_rng(0)
    for table, truth, options in cases:
        tests = cg.edge_pvalues(hidden(table, share, rng), **options)
        is_edge = truth[tuple(table.columns.get_indexer(tests[x]) for x in ("source", "target"))]
        passed = tests["qvalue"].to_numpy() <= 0.1
        nulls.extend(tests["pvalue"][~is_edge].dropna())
        power = passed[is_edge].mean() if is_edge.any() else np.nan
        rates.append([passed[~is_edge].sum() / max(passed.sum(), 1), power])
    fdr, power = np.mean(rates, axis=0)
    levels = [f"{np.mean(np.array(nulls) < level):.2%}" for level in (0.05, 0.001)]
    show(name, *levels, f"{fdr:.1%}", "" if np.isnan(power) else f"{power:.0%}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", cg.AdviceWarning)
    {"gaps": gaps, "pvalues": pvalues}[sys.argv[1]](
        range(FIRST_SEED, FIRST_SEED + int(sys.argv[2]))
    )
