"""A penalty per pair: forbidden edges, unpenalised edges, weights and the diagonal."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import (
    assert_optimal,
    chain_edges,
    chain_rows,
    correlation,
    covariance,
    cvxpy_minimum,
    edge_set,
    factor_rows,
    graph_fit,
    off_diagonal,
    standard_precision,
)

import condgraph as cg

ROWS = chain_rows(400, 6)
S = correlation(ROWS)
TABLE = pd.DataFrame(ROWS, columns=list("abcdef"))


def penalties(base, pairs, size=6):
    matrix = off_diagonal(base, size)
    for (j, k), value in pairs.items():
        matrix[j, k] = matrix[k, j] = value
    return matrix


def random_penalties(size, seed):
    choices, odds = [0, 0.03, 0.1, 0.4, np.inf], [0.04, 0.16, 0.3, 0.3, 0.2]
    upper = np.triu(np.random.default_rng(seed).choice(choices, (size, size), p=odds), 1)
    return upper + upper.T


@pytest.mark.parametrize("seed", range(4))
def test_cvxpy_finds_the_same_matrix(seed):
    L = random_penalties(6, seed)
    K = cg.GraphicalLasso(L, tol=1e-10).fit_covariance(S, 400).precision_
    assert_allclose(K, cvxpy_minimum(S, L)[1], atol=5e-4)


@pytest.mark.parametrize("size", [12, 70, 140])
@pytest.mark.parametrize("standardize", [True, False])
def test_mixed_penalties_are_solved_and_forbidden_edges_are_exactly_absent(size, standardize):
    rows, L = factor_rows(60, size), random_penalties(size, seed=size)
    model = cg.GraphicalLasso(L, standardize=standardize).fit(rows)
    sd = rows.std(axis=0) if standardize else 1
    assert_optimal(covariance(rows / sd), standard_precision(model.network_, sd), L)
    assert not model.precision_[np.isinf(L)].any()
    assert model.precision_[L == 0].all()
    assert model.alpha_ == 1


def test_a_constant_matrix_is_one_penalty_and_its_diagonal_is_ignored():
    expected = cg.GraphicalLasso(0.1, tol=1e-12).fit(ROWS).precision_
    for diagonal in (0, 0.1, np.inf):
        L = off_diagonal(0.1, 6) + np.diag([diagonal] * 6)
        assert_allclose(cg.GraphicalLasso(L, tol=1e-12).fit(ROWS).precision_, expected, atol=1e-5)


def test_only_zeros_and_infinities_give_the_likelihood_fit_on_that_graph():
    L = penalties(np.inf, {(0, 1): 0, (1, 2): 0, (2, 3): 0, (0, 3): 0})
    K = cg.GraphicalLasso(L, tol=1e-12).fit_covariance(S, 400).precision_
    assert_allclose(K, graph_fit(S, L == 0), atol=1e-5)


def test_a_zero_penalty_leaves_forbidden_edges_forbidden():
    weights = penalties(1.0, {(0, 1): np.inf})
    model = cg.GraphicalLasso(0, penalty_weights=weights, tol=1e-12).fit_covariance(S, 400)
    assert_allclose(model.precision_, graph_fit(S, np.isfinite(weights)), atol=1e-5)


def test_a_labelled_matrix_is_matched_by_name():
    L = penalties(0.1, {(0, 1): np.inf, (0, 5): 0})
    frame = pd.DataFrame(L, index=TABLE.columns, columns=TABLE.columns)
    shuffled = frame.loc[list("cfabed"), list("bdcafe")]
    expected = cg.GraphicalLasso(L).fit(TABLE).precision_
    assert_array_equal(cg.GraphicalLasso(shuffled).fit(TABLE).precision_, expected)


def test_an_unlabelled_matrix_is_matched_by_position_whatever_the_names():
    L = penalties(0.1, {(0, 1): np.inf})
    table = TABLE.set_axis(["x3", "x0", "x5", "x1", "x2", "x4"], axis=1)
    expected = cg.GraphicalLasso(L).fit(ROWS).precision_
    assert_allclose(cg.GraphicalLasso(L).fit(table).precision_, expected, atol=1e-9)


def test_weights_multiply_the_penalty():
    weights = random_penalties(6, seed=1)
    K = cg.GraphicalLasso(0.5, penalty_weights=weights).fit_covariance(S, 400).precision_
    assert_optimal(S, K, 0.5 * weights)


@pytest.mark.parametrize("select", ["ebic", "qgraph", "cv"])
def test_selection_respects_forbidden_and_unpenalised_edges(select):
    weights = penalties(1.0, {(0, 2): np.inf, (0, 5): 0})
    model = cg.GraphicalLasso(select=select, penalty_weights=weights).fit(ROWS)
    edges = edge_set(model.network_)
    assert edges >= chain_edges(6) | {(0, 5)}
    assert (0, 2) not in edges
    K = standard_precision(model.network_, ROWS.std(axis=0))
    assert_optimal(S, K, model.alpha_ * weights)


@pytest.mark.parametrize("penalize_diagonal", [False, True])
def test_a_weighted_path_starts_with_only_the_unpenalised_edges(penalize_diagonal):
    weights = penalties(1.0, dict.fromkeys(chain_edges(6), 0)) + np.eye(6)
    model = cg.GraphicalLasso(penalty_weights=weights, penalize_diagonal=penalize_diagonal)
    path = model.path(ROWS)
    assert edge_set(path[0]) == chain_edges(6)
    assert path[-1].n_edges > 5


@pytest.mark.parametrize("size", [6, 70])
@pytest.mark.parametrize("standardize", [True, False])
def test_the_diagonal_can_be_penalised(size, standardize):
    rows = factor_rows(40, size)
    model = cg.GraphicalLasso(0.2, standardize=standardize, penalize_diagonal=True).fit(rows)
    sd = rows.std(axis=0) if standardize else 1
    K = standard_precision(model.network_, sd)
    assert_optimal(covariance(rows / sd), K, np.full((size, size), 0.2))


def test_a_matrix_gives_each_diagonal_entry_its_own_penalty():
    L = off_diagonal(0.1, 6) + np.diag([0, 0.1, 0.2, 0.5, 1, 3])
    model = cg.GraphicalLasso(L, penalize_diagonal=True, tol=1e-12).fit_covariance(S, 400)
    assert_optimal(S, model.precision_, L)
    assert_allclose(model.covariance_.diagonal(), 1 + L.diagonal(), rtol=1e-5)


def test_the_matrix_is_left_as_it_was():
    L = random_penalties(6, seed=0)
    cg.GraphicalLasso(L).fit(ROWS)
    assert L.flags.writeable
    assert_array_equal(L, random_penalties(6, seed=0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": np.ones((5, 5))}, r"shape \(5, 5\).*6 x 6"),
        ({"alpha": np.ones(6)}, r"shape \(6,\)"),
        ({"alpha": penalties(0.1, {(1, 2): -1})}, "-1 for 'b' and 'c'.*non-negative"),
        ({"alpha": penalties(0.1, {(1, 2): np.nan})}, "nan for 'b' and 'c'"),
        ({"alpha": np.triu(np.ones((6, 6)))}, "1 and 0 for 'a' and 'b'.*symmetric"),
        ({"alpha": pd.DataFrame(np.ones((6, 6)), columns=list("abcdez"))}, "no entry for 'f'"),
        ({"alpha": np.ones((6, 6)), "penalty_weights": np.ones((6, 6))}, "not as both"),
        ({"alpha": np.ones((6, 6)), "select": "ebic"}, "use penalty_weights"),
        ({"alpha": np.full((6, 6), np.inf), "penalize_diagonal": True}, "diagonal.*infinite"),
    ],
)
def test_an_unusable_matrix_is_explained(options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.GraphicalLasso(**options).fit(TABLE)
