"""The functions of vector registers that the sampler uses, against NumPy's."""

import numpy as np
from numpy.testing import assert_allclose

from condgraph.runtime.jit import kernel
from condgraph.solvers.linalg import vectors
from condgraph.solvers.linalg.vectors import NARROW, gather_first_narrow, store_first


@kernel
def exp_of_gathered(values, indices, out):
    for i in range(0, len(out), NARROW):
        gathered = gather_first_narrow(values, indices, i, len(out) - i)
        store_first(out, i, len(out) - i, vectors.exp(gathered))


@kernel
def place_among(indices, start, count, wanted):
    return vectors.find(indices, start, count, wanted)


def test_the_exponential_has_thirteen_digits_and_a_floor():
    values = np.r_[-np.inf, -1e300, np.linspace(-700, 700, 1001)]
    indices = np.random.default_rng(0).permutation(len(values)).astype(np.uint32)
    out = np.zeros(len(values) + NARROW)
    exp_of_gathered(values, indices, out[:-NARROW])
    assert_allclose(out[:-NARROW], np.exp(np.maximum(values[indices], -600)), rtol=1e-13)
    assert not out[-NARROW:].any()


def test_an_index_is_found_only_within_the_range():
    indices = np.random.default_rng(0).permutation(50).astype(np.uint32)
    for count in (0, 1, 16, 17, 40):
        own = indices[3 : 3 + count].tolist()
        for wanted in range(50):
            expected = own.index(wanted) if wanted in own else -1
            assert place_among(indices, 3, count, wanted) == expected
