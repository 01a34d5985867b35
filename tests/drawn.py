"""Networks for the tests of pictures and reports."""

import numpy as np
import pandas as pd
from scipy import sparse

from condgraph.core.network import DirectedNetwork, Network
from condgraph.core.network_set import NetworkSet

AWKWARD_NAMES = (
    "$\\frac{a$ and $x^2$",
    "</script><script>document.title='run'</script>",
    "<img src=x onerror=\"document.title='run'\">",
    "_private & {{ 7 * 7 }}",
    "Тревога",
    "__proto__",
)


def network_of(names, edges, **info):
    """From triples of two positions and a weight."""
    rows, columns, weights = np.reshape(edges, (-1, 3)).T
    ends = rows.astype(int), columns.astype(int)
    half = sparse.csr_array((weights, ends), shape=(len(names),) * 2, dtype=float)
    return Network(tuple(names), half + half.T, {"family": "gaussian", **info})


def ring(names, **info):
    """Each name joined to the next, ever more weakly and with alternating signs."""
    size = len(names)
    edges = [(j, (j + 1) % size, (-1) ** j * 0.5 * (1 - j / size)) for j in range(size)]
    return network_of(names, edges, **info)


def diary(names=("sleep", "mood", "energy")):
    """Two effects on themselves, a pair that goes both ways, and an effect that goes one way."""
    lagged = DirectedNetwork(names, [[0.4, 0.2, 0], [-0.1, 0, 0.3], [0, 0, 0.25]])
    members = {"temporal": lagged, "contemporaneous": network_of(names, [(0, 2, 0.2)])}
    variation = pd.DataFrame({"source": names[:2], "target": names[1::-1], "sd": [0.125, 0.05]})
    return NetworkSet(members, variation=variation, subjects={"007": NetworkSet(members)})


def sites(labels=("north", "south")):
    """Groups that share the edge of a and b, while only the first has that of b and c."""
    edges = [(0, 1, 0.2), (1, 2, -0.5)]
    members = {name: network_of("abc", edges[: 1 if k else 2]) for k, name in enumerate(labels)}
    pairs = {"source": ["c", "a"], "target": ["b", "b"], "probability": [0.875, 0.125]}
    return NetworkSet(members, differences=pd.DataFrame(pairs))


def clusters(size, block, name="v{}", seed=0):
    """Three edges from each variable, nine in ten of them inside its block."""
    rng = np.random.default_rng(seed)
    sources = np.repeat(np.arange(size), 3)
    inside = sources // block * block + rng.integers(block, size=3 * size)
    targets = np.where(rng.random(3 * size) < 0.9, inside, rng.integers(size, size=3 * size))
    edges = np.column_stack([sources, targets, rng.normal(0.15, 0.1, 3 * size)])
    return network_of([name.format(j) for j in range(size)], edges[sources != targets])
