"""Error rates of the tests, the bootstrap and the comparison on untidy rows.

Arguments: "pvalues", "bootstrap" or "comparison", the tables per case, then any case names. Every
table is simulated from a ring of partial correlations of 0.3, and no option says what its flaw is.
With gaps or items, the bootstrap and the comparison are slow, and run only if the case is named.
"""

import sys

import numpy as np
import pandas as pd
from harness import print_header, print_row
from scipy import signal

import condgraph as cg

LEVEL = 0.05
# A given penalty is much the quickest fit. These options have it read a table as the default does.
CORRECTED = {"face_value": False, "correlation": "auto"}


def ring(size, strength=0.3):
    step = np.roll(np.eye(size), 1, axis=1)
    return np.eye(size) - strength * (step + step.T)


def draw(rng, precision, n_rows):
    """Independent Gaussian rows, in columns of variance 1."""
    covariance = np.linalg.inv(precision)
    rows = rng.normal(size=(n_rows, len(precision))) @ np.linalg.cholesky(covariance).T
    return pd.DataFrame(rows / np.sqrt(covariance.diagonal())).add_prefix("x")


def like(table, values):
    return pd.DataFrame(values, columns=table.columns)


def serial(table, memory=0.8):
    return like(table, signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], table, axis=0))


def band_passed(table):
    """As fMRI series are. The filter's start and end are cut off."""
    band = signal.butter(4, [0.02, 0.25], "bandpass", output="sos")
    return like(table, signal.sosfiltfilt(band, table, axis=0)[100:-100])


def items(table):
    return like(table, 1.0 + np.digitize(table, [-1.2, -0.4, 0.4, 1.2]))


def gaps(table, rng, code=np.nan, share=0.1):
    return table.mask(rng.random(table.shape) < share, code)


def of_subjects(table, rng, count):
    """Each subject has their own means. The column that names them is left in."""
    who = np.arange(len(table)) * count // len(table)
    return (table + rng.normal(size=(count, table.shape[1]))[who]).assign(subject=who + 100)


def shifted(table, rng, share, change):
    table, rows = table.copy(), rng.choice(len(table), round(share * len(table)), replace=False)
    table.iloc[rows] = change(table.iloc[rows])
    return table


# Each case spoils the rows that `new(n)` draws.
CASES = {
    "clean": lambda new, rng: new(400),
    "autocorrelated": lambda new, rng: serial(new(1500)),
    "short series": lambda new, rng: serial(new(250), 0.7),
    "band-passed": lambda new, rng: band_passed(new(1700)),
    "prices": lambda new, rng: 100 * np.exp(0.01 * new(400).cumsum()),
    "25 subjects": lambda new, rng: of_subjects(new(400), rng, 25),
    "3 rows a subject": lambda new, rng: of_subjects(new(450), rng, 150),
    "diaries": lambda new, rng: of_subjects(serial(new(720), 0.5), rng, 12),
    "repeated rows": lambda new, rng: pd.concat([new(400)] * 3).sample(frac=1, random_state=rng),
    "shared volatility": lambda new, rng: new(400) / np.sqrt(rng.chisquare(3, (400, 1))),
    "outlying rows": lambda new, rng: shifted(new(400), rng, 0.02, lambda rows: rows + 8),
}
SLOW_CASES = {
    "series with gaps": lambda new, rng: gaps(serial(new(1000), 0.7), rng),
    "clean items": lambda new, rng: items(new(600)),
    "series of items": lambda new, rng: items(serial(new(1500), 0.7)),
    "straight-liners": lambda new, rng: shifted(items(new(600)), rng, 0.03, lambda rows: 5),
    "missing codes": lambda new, rng: gaps(items(new(600)), rng, -99, 0.03),
}
ALL_CASES = CASES | SLOW_CASES


def untidy(name, rng, precision):
    return ALL_CASES[name](lambda n_rows: draw(rng, precision, n_rows), rng).reset_index(drop=True)


def truth_of(table, precision):
    j, k = (table[end].str[1:].astype(int) for end in ("source", "target"))
    return -precision[j, k]


def pvalues(name, rng):
    """On 16 variables."""
    precision = ring(16)
    table = cg.edge_pvalues(untidy(name, rng, precision))
    real, found = truth_of(table, precision), table["qvalue"] <= LEVEL
    covered = (table["partial_low"] <= real) & (real <= table["partial_high"])
    return {
        "Non-edges with p < 0.05": (table["pvalue"][real == 0] < LEVEL).mean(),
        "FDR": (found & (real == 0)).sum() / max(found.sum(), 1),
        "Power": found[real != 0].mean(),
        "Covers edges": covered[real != 0].mean(),
    }


def bootstrap(name, rng):
    """On 8 variables, with so small a penalty that the intervals should cover the truth."""
    precision, options = ring(8), {"alpha": 1e-4, "measures": []} | CORRECTED
    table = cg.bootstrap_edges(None, untidy(name, rng, precision), 200, 1, **options)
    real = truth_of(table := table.edges(), precision)
    return {"Covers pairs": ((table["low"] <= real) & (real <= table["high"])).mean()}


def comparison(name, rng):
    """Two tables of 8 variables and one network, of which the second has other means and units."""
    first, second = (untidy(name, rng, ring(8)) for _ in range(2))
    if not (first.dropna() % 1 == 0).all(axis=None):
        own = second.columns[:8]
        second[own] = (second[own] + (name != "prices")) * rng.uniform(0.5, 3, 8)
    # The level does not depend on the number of permutations, and 19 are the fewest that reject.
    seed = int(rng.integers(2**31))
    options = {"n_permutations": 19, "n_jobs": 1, "random_state": seed} | CORRECTED
    result = cg.compare_networks(first, second, alpha=0.1, **options)
    return (result.tests["pvalue"] <= LEVEL).rename(str.capitalize).to_dict()


def main():
    parts = {"pvalues": pvalues, "bootstrap": bootstrap, "comparison": comparison}
    if len(sys.argv) < 3 or sys.argv[1] not in parts or not set(sys.argv[3:]) <= ALL_CASES.keys():
        sys.exit(f"{__doc__}\nCases: {', '.join(ALL_CASES)}")
    measure, count = parts[sys.argv[1]], int(sys.argv[2])
    names = sys.argv[3:] or list(ALL_CASES if measure is pvalues else CASES)
    for name in names:
        rngs = (np.random.default_rng([seed, *name.encode()]) for seed in range(count))
        means = pd.DataFrame([measure(name, rng) for rng in rngs]).mean()
        if name == names[0]:
            print_header("Rows", *means.index)
        print_row(name, *(f"{mean:.1%}" for mean in means))


if __name__ == "__main__":
    main()
