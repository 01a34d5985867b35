"""The cheap bound on the gap that a dense dual point leaves to a very sparse precision."""

import numpy as np
import pytest

from condgraph.solvers.glasso import dual
from condgraph.solvers.linalg.sparse import Sparse

SIZE = 640
K = np.eye(SIZE) + 0.4 * (np.eye(SIZE, k=1) + np.eye(SIZE, k=-1))
SD = np.sqrt(np.linalg.inv(K).diagonal())
K *= np.outer(SD, SD)


@pytest.mark.parametrize("error", [1e-5, 2e-4, 2e-3])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_it_is_just_above_the_true_gap(error, dtype):
    best, graph, ones = np.linalg.inv(K), Sparse.from_dense(K), np.ones(SIZE)
    noise = np.triu(np.random.default_rng(0).normal(0, error, K.shape), 2)
    point, order = best + noise + noise.T, np.arange(SIZE, dtype=np.uint32)
    box = dual.make_box(best, ones, ones, order, alpha=np.inf, free=graph)
    box.start[:], box.stop[:] = 0, SIZE
    point = point.astype(dtype)
    guesses = (point[: SIZE * (own is dtype)].astype(own) for own in (np.float64, np.float32))
    gap, *_ = dual.certify(box, graph, *guesses, dual.allocate_certifier(SIZE, SIZE))
    point = np.where(K != 0, best, point)
    true = np.vdot(K, point) - np.linalg.slogdet(K @ point)[1] - SIZE
    assert true * (1 - 1e-6) <= gap <= 1.2 * true
