"""The variables to hold fixed in testing a pair, when there are too few rows to hold all."""

import math
from functools import partial

import numpy as np
from scipy import sparse

from condgraph.methods.bayesian import BayesianMethod
from condgraph.methods.sample import Sample
from condgraph.runtime.threads import each
from condgraph.solvers.nodewise import solve_nodewise
from condgraph.solvers.sparse import allocate_sparse

_RESIDUAL_SDS = np.geomspace(1, 0.2, 12)
_NEAREST = math.sqrt(_RESIDUAL_SDS[0] / _RESIDUAL_SDS[1])
_TOLERANCE = 1e-4
_ROWS_PER_NEIGHBOUR = 5
_SURE, _SWEEPS = 0.8, 10
_CHAINS = 2  # what one misses in warming up, more sweeps do not find


def neighbourhoods(
    sample: Sample, n_jobs: int | None, random_state: int
) -> "sparse.csr_array[np.float64]":
    """A row for each variable: what its lasso chooses, and its all but certain edges.

    The lasso misses edges that show only together, as in a block whose members compete. Anything
    less strict than these two lets in variables that fit the noise, which inflates the tests.
    """
    chosen = _scaled_lasso(sample, n_jobs)
    seeds = range(random_state, random_state + _CHAINS)
    for edges in each(partial(_sure_edges, sample), seeds, "Finding neighbours", n_jobs):
        chosen = (chosen + edges).tocsr()
    return chosen


def _sure_edges(sample: Sample, seed: int) -> "sparse.csr_array[np.float64]":
    probabilities = BayesianMethod(sample, sweeps=_SWEEPS, random_state=seed).probabilities
    return (probabilities > _SURE).astype(np.float64)


def _scaled_lasso(sample: Sample, n_jobs: int | None) -> "sparse.csr_array[np.float64]":
    """Lower each node's penalty until it is sqrt(2 log p / n) times its residual sd."""
    matrix, n_samples = sample.covariance.shared_correlation, sample.n_samples
    size, universal = len(matrix), math.sqrt(2 * math.log(len(matrix)) / n_samples)
    coef, falling = allocate_sparse(size, 0), np.ones(size, bool)
    chosen = sparse.csr_array((size, size))
    for sd in _RESIDUAL_SDS:
        alpha = np.array([universal * sd])
        ((coef, variance, violation),) = solve_nodewise(matrix, alpha, coef, _TOLERANCE, n_jobs)
        falling &= (variance > 0) & (np.diff(coef.starts) * _ROWS_PER_NEIGHBOUR <= n_samples)
        if violation > _TOLERANCE or not falling.any():  # an indefinite matrix ends the path
            break
        latest = sparse.diags_array(1.0 * falling) @ abs(coef.to_scipy())
        chosen = (sparse.diags_array(1.0 * ~falling) @ chosen + latest).tocsr()
        falling &= variance < (sd / _NEAREST) ** 2
    return chosen
