"""How often the comparison test rejects at the 5% level. Arguments: replicates, then case names.

The level of a permutation test does not depend on the number of permutations, so the cases with no
difference use the fewest that can reject. Power does, a little.
"""

import sys
from functools import partial

import numpy as np
from harness import print_header, print_row
from scipy.signal import lfilter
from scipy.special import softmax

import condgraph as cg
from condgraph.runtime.parallel import parallel_map

SIZE = 8
RING = np.roll(np.eye(SIZE), 1, axis=1) + np.roll(np.eye(SIZE), -1, axis=1)
FIXED = {"alpha": 0.1}


def normal(rng, n_rows, change=0.0):
    """A ring of partial correlations of 0.3, one of which is less by `change`."""
    precision = np.eye(SIZE) - 0.3 * RING
    precision[0, 1] = precision[1, 0] = change - 0.3
    return rng.normal(size=(n_rows, SIZE)) @ np.linalg.cholesky(np.linalg.inv(precision)).T


def ising(rng, n_rows, field=-1.0):
    states = np.arange(2**SIZE)[:, np.newaxis] >> np.arange(SIZE) & 1
    chances = softmax(field * states.sum(axis=1) + (states @ RING * states).sum(axis=1) / 2)
    return rng.choice(states, n_rows, p=chances)


def moved(rng):
    return normal(rng, 80), normal(rng, 320) * rng.uniform(0.5, 3, SIZE) + 2


def gappy(rng):
    return [np.where(rng.random((200, SIZE)) < 0.1, np.nan, normal(rng, 200)) for _ in range(2)]


def paired(rng):
    person = normal(rng, 200)
    return person + normal(rng, 200), person + normal(rng, 200) + 1


def likert(rng):
    return [np.digitize(normal(rng, 200) + shift, [-1.5, -0.5, 0.5, 1.5]) for shift in (0, 0.7)]


def series(rng):
    return [lfilter([1], [1, -0.8], normal(rng, 400), axis=0) for _ in range(2)]


# The groups, the options, and whether the networks differ.
CASES = {
    "default method": (lambda rng: (normal(rng, 200), normal(rng, 200)), {}, False),
    "qgraph, other means, units and sizes": (moved, {"select": "qgraph"}, False),
    "10% gaps": (gappy, FIXED, False),
    "three groups": (lambda rng: [normal(rng, n) for n in (100, 200, 300)], FIXED, False),
    "paired, other means": (paired, FIXED | {"paired": True}, False),
    "five-point items, other means": (likert, FIXED, False),
    "the same, polychoric": (likert, FIXED | {"correlation": "polychoric"}, False),
    "Ising": (lambda rng: (ising(rng, 300), ising(rng, 300)), {}, False),
    "Ising, other fields": (lambda rng: (ising(rng, 300), ising(rng, 300, -1.5)), {}, False),
    "series, as rows": (series, FIXED, False),
    "series, blocks of 20": (series, FIXED | {"block_length": 20}, False),
    "series, blocks of 50": (series, FIXED | {"block_length": 50}, False),
    "one edge of 0.3 is absent": (lambda rng: (normal(rng, 400), normal(rng, 400, 0.3)), {}, True),
}


def rejects(name, seed):
    make, options, differs = CASES[name]
    groups, count = make(np.random.default_rng([1, seed])), 99 if differs else 19
    result = cg.compare_networks(*groups, n_permutations=count, random_state=seed, **options)
    smallest = [min(table["pvalue"], default=1) for table in (result.edges(), result.nodes())]
    return np.array([*result.tests["pvalue"], *smallest]) <= 0.05


if __name__ == "__main__":
    replicates = int(sys.argv[1]) if sys.argv[1:] else 1000
    print_header("Case", "Replicates", "Structure", "Strength", "Any edge", "Any node")
    for name in sys.argv[2:] or CASES:
        count = replicates // 10 if CASES[name][2] else replicates
        one = partial(rejects, name)
        found = parallel_map(one, range(count), activity=name, all_cores=True, process_bytes=1)
        rates = np.mean(list(found), axis=0)
        print_row(name, f"{count:,}", *(f"{rate:.1%}" for rate in rates))
