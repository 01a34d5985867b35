"""Judges and test problems that share no code with the package."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

HARD_INPUTS = Path(__file__).parent / "hard_inputs"
SHARED = Path(__file__).resolve().parents[2] / "shared"

ignore_advice = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")


def hard_input(name):
    return pd.read_csv(HARD_INPUTS / f"{name}.csv")


def hard_cases():
    return json.loads((HARD_INPUTS / "optima.json").read_text())


def true_edges(name):
    return set(
        pd.read_csv(HARD_INPUTS / "truth" / f"{name}.csv").itertuples(index=False, name=None)
    )


def shared_file(name):
    """A real data set from beside the repository. Without it the test is skipped."""
    if not (SHARED / name).exists():
        pytest.skip(f"needs ../shared/{name}, which is not part of the repository")
    return SHARED / name


def chain_rows(n_rows, size, strength=0.6, seed=0):
    """Rows of unit variance whose true graph is the path 0 - 1 - ... - (size - 1)."""
    rows = np.random.default_rng(seed).normal(size=(n_rows, size))
    for j in range(1, size):
        rows[:, j] = strength * rows[:, j - 1] + np.sqrt(1 - strength**2) * rows[:, j]
    return rows


def factor_rows(n_rows, size, factors=3, noise=1.0, seed=0):
    """Rows driven by a few hidden factors, so that the true graph is dense."""
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(n_rows, factors)) @ rng.normal(size=(factors, size))
    return signal + noise * rng.normal(size=(n_rows, size))


def with_gaps(rows, share, seed=0):
    return np.where(np.random.default_rng(seed).random(rows.shape) < share, np.nan, rows)


def correlation(rows):
    """Pairwise-complete, by pandas."""
    return pd.DataFrame(np.asarray(rows)).corr().to_numpy()


def covariance(rows):
    return np.atleast_2d(np.cov(np.asarray(rows), rowvar=False, bias=True))


def indefinite_matrix(size, spread=0.3, seed=0):
    """A matrix of correlations whose least eigenvalue is below -0.01. It needs a size of 3."""
    rng = np.random.default_rng(seed)
    base = correlation(factor_rows(3, size, seed=seed))
    while True:
        noise = np.triu(rng.normal(scale=spread, size=(size, size)), 1)
        matrix = np.clip(base + noise + noise.T, -0.99, 0.99)
        np.fill_diagonal(matrix, 1)
        if np.linalg.eigvalsh(matrix)[0] < -0.01:
            return matrix


def off_diagonal(penalty, size):
    """A penalty for each pair, and none on the diagonal."""
    return np.where(np.eye(size, dtype=bool), 0.0, penalty)


def _as_matrix(penalty, size):
    return penalty if np.ndim(penalty) else off_diagonal(penalty, size)


def log_det(matrix):
    """Minus infinity unless the matrix is positive definite."""
    try:
        return 2 * np.log(np.linalg.cholesky(matrix).diagonal()).sum()
    except np.linalg.LinAlgError:
        return -np.inf


def objective(S, K, penalty):
    """<S, K> - log det K + sum L |K|. A number is a penalty off the diagonal; a matrix is L."""
    used = K != 0
    return np.sum(S * K) - log_det(K) + _as_matrix(penalty, len(S))[used] @ np.abs(K[used])


def duality_gap(S, K, penalty):
    """A bound on the objective's excess per variable, from dense algebra on K alone."""
    L = _as_matrix(penalty, len(S))
    sd = np.sqrt(S.diagonal() + L.diagonal())
    S, L, K = S / sd / sd[:, None], L / sd / sd[:, None], K * sd * sd[:, None]
    move = np.clip(np.linalg.inv(K) - S, -L, L)
    # Every positive definite point of the box gives a bound. Complementary slackness gives a
    # tighter one near the optimum.
    slack = np.where(K != 0, np.copysign(L, K), move)
    dual = max(log_det(S + move), log_det(S + slack))
    return (objective(S, K, L) - dual - len(S)) / len(S)


def assert_optimal(S, K, penalty, tol=1e-6):
    assert np.isfinite(K).all()
    assert_array_equal(K, K.T)
    assert log_det(K) > -np.inf
    assert -1e-9 <= duality_gap(S, K, penalty) <= tol + 1e-9


def cvxpy_minimum(S, penalty):
    """The least value of the objective and the matrix that attains it."""
    import cvxpy as cp

    L = _as_matrix(penalty, len(S))
    forbidden = np.isinf(L)
    K = cp.Variable(S.shape, symmetric=True)
    paid = cp.sum(cp.multiply(np.where(forbidden, 0, L), cp.abs(K)))
    problem = cp.Problem(
        cp.Minimize(cp.trace(S @ K) - cp.log_det(K) + paid),
        [K[forbidden] == 0] if forbidden.any() else [],
    )
    problem.solve(cp.CLARABEL)
    return problem.value, K.value


def cvxpy_margin(S, penalty):
    """The largest least eigenvalue within the penalty of S. A minimum exists iff it is positive."""
    import cvxpy as cp

    L = _as_matrix(penalty, len(S))
    W = cp.Variable(S.shape, symmetric=True)
    problem = cp.Problem(cp.Maximize(cp.lambda_min(W)), [cp.abs(W - S) <= np.minimum(L, 10)])
    problem.solve(cp.CLARABEL)
    return problem.value


def graph_fit(S, adjacency):
    """The maximum-likelihood precision on a graph, by Newton's method on its free entries."""
    rows, columns = np.nonzero(np.triu(adjacency, 1) | np.eye(len(S), dtype=bool))
    K = np.diag(1 / S.diagonal())
    for _ in range(200):
        W = np.linalg.inv(K)
        slope = (W - S)[rows, columns]
        curvature = (
            W[np.ix_(rows, rows)] * W[np.ix_(columns, columns)]
            + W[np.ix_(rows, columns)] * W[np.ix_(columns, rows)]
        )
        step = np.zeros_like(K)
        step[rows, columns] = np.linalg.solve(curvature, slope)
        step += step.T
        decrement = np.sqrt(abs(np.sum(step * (W - S))))
        K = K + step / (1 + decrement)
        if decrement < 1e-7:
            return K
    raise AssertionError("the likelihood has no maximum on this graph")


def partial_correlations(K):
    root = np.sqrt(K.diagonal())
    return off_diagonal(-K / root / root[:, None], len(K))


def standard_precision(network, sd):
    """A network's precision matrix for variables divided by `sd`."""
    scale = sd / network.node_parameters["residual_sd"]
    return (np.eye(len(scale)) - network.weights.toarray()) * np.outer(scale, scale)


def edge_set(network):
    """Pairs of column positions, the smaller first."""
    return {(int(j), int(k)) for j, k in zip(*network.weights.nonzero(), strict=True) if j < k}


def advice(network):
    return "\n".join(network.info["advice"])


def chain_edges(size):
    return {(j, j + 1) for j in range(size - 1)}
