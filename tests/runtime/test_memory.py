"""A fit holds at most five p x p matrices of doubles, and is refused if those do not fit."""

import tracemalloc

import numpy as np
import pytest
from oracles import chain_rows, factor_rows, ignore_advice, off_diagonal, with_gaps

import condgraph as cg
from condgraph.runtime import memory

SIZE = 1000


def dense_matrices(size):
    model = cg.GraphicalLasso(0.3).fit(chain_rows(200, size))
    return model.precision_, model.covariance_


def refused(size):
    with pytest.raises(cg.NoOptimumError):
        cg.GraphicalLasso(0.02, missing="pairwise").fit(with_gaps(chain_rows(100, size), 0.5))


FITS = {
    "sparse": lambda size: cg.GraphicalLasso(0.3).fit(chain_rows(200, size)),
    "denser": lambda size: cg.GraphicalLasso(0.2).fit(factor_rows(200, size, 10, 2)),
    "double precision": lambda size: cg.GraphicalLasso(0.3, tol=1e-9).fit(chain_rows(150, size)),
    "gaps": lambda size: cg.GraphicalLasso(0.3).fit(with_gaps(chain_rows(200, size), 0.1)),
    "weighted": lambda size: cg.GraphicalLasso(off_diagonal(0.3, size)).fit(chain_rows(200, size)),
    "dense matrices": dense_matrices,
    "ebic": lambda size: cg.GraphicalLasso(select="ebic").fit(chain_rows(150, size)),
    "cv": lambda size: cg.GraphicalLasso(select=cg.CrossValidation(2)).fit(chain_rows(100, size)),
    "no optimum": refused,
}


@ignore_advice
@pytest.mark.parametrize("fit", FITS.values(), ids=list(FITS))
def test_the_peak_is_within_five_matrices(fit):
    fit(70)  # compiling and importing are not part of the peak
    tracemalloc.start()
    try:
        fit(SIZE)
        matrices = tracemalloc.get_traced_memory()[1] / (8 * SIZE**2)
    finally:
        tracemalloc.stop()
    assert 1 < matrices <= 5


def test_a_table_too_wide_for_memory_is_refused_with_a_width_that_fits(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**9)
    with pytest.raises(cg.InputError, match=r"10,000 variables need about 4.0 GB.*at most 5,000"):
        cg.GraphicalLasso(0.5, correlation="kendall").fit(chain_rows(3, 10_000))
    memory.require_memory(5000)


def test_a_covariance_too_large_for_memory_is_refused_before_it_is_copied():
    matrix = np.broadcast_to(1.0, (500_000, 500_000))
    with pytest.raises(cg.InputError, match="500,000 variables need"):
        cg.GraphicalLasso(0.5).fit_covariance(matrix, 100)
