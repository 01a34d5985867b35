"""Networks for the tests of pictures and reports."""

import numpy as np
from scipy import sparse

from condgraph.core.network import Network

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


def clusters(size, block, name="v{}", seed=0):
    """Three edges from each variable, nine in ten of them inside its block."""
    rng = np.random.default_rng(seed)
    sources = np.repeat(np.arange(size), 3)
    inside = sources // block * block + rng.integers(block, size=3 * size)
    targets = np.where(rng.random(3 * size) < 0.9, inside, rng.integers(size, size=3 * size))
    edges = np.column_stack([sources, targets, rng.normal(0.15, 0.1, 3 * size)])
    return network_of([name.format(j) for j in range(size)], edges[sources != targets])
