"""A large connected component is solved and certified with sparse matrices alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import (
    chain_rows,
    correlation,
    duality_gap,
    factor_rows,
    ignore_advice,
    log_det,
    objective,
    off_diagonal,
    with_gaps,
)
from scipy import sparse

import condgraph as cg
from condgraph.covariance import wide
from condgraph.model import density
from condgraph.runtime import memory, progress
from condgraph.solvers.glasso import blockwise, components, truncated
from condgraph.solvers.glasso.truncated_sweep import MARGIN, SparseBox
from condgraph.solvers.linalg import block_inverse
from condgraph.solvers.linalg.factor import Factor
from condgraph.solvers.linalg.sparse import Sparse

pytestmark = ignore_advice

SIZE, N_ROWS = 330, 100  # the last block of columns is not full


def descendants(parents_of, weight):
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(SIZE, N_ROWS))
    for j in range(1, SIZE):
        parents = parents_of(j, rng)
        rows[j] += rng.choice([-weight, weight], len(parents)) @ rows[parents]
        rows[j] /= rows[j].std()
    return rows.T


CHAIN = chain_rows(N_ROWS, SIZE, 0.8)
TABLES = {
    "chain": CHAIN,
    "random": descendants(lambda j, rng: rng.integers(j, size=2), 0.7),
    "grid": descendants(lambda j, rng: [j - 1, max(j - 18, 0)], 0.7),
    "hub": descendants(lambda j, rng: [0], 0.8),
    "modules": np.hstack([factor_rows(N_ROWS, 55, 1, 0.7, seed) for seed in range(6)]),
    "copies": np.column_stack([CHAIN[:, :-30], np.tile(CHAIN[:, :1], 30)]),
}


def near_pairs(S, alpha):
    return sparse.csr_array(
        S * (np.abs(S) > (1 - MARGIN) * off_diagonal(alpha, len(S))) - np.eye(len(S))
    )


def unit_rows(table):
    rows = np.ascontiguousarray((table - table.mean(axis=0)).T)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def solve(table, alpha, tol, most_entries=10**6):
    near = near_pairs(correlation(table), alpha)
    return truncated.solve_truncated(
        unit_rows(table), np.ones(SIZE), alpha, near, tol, False, most_entries
    )


@pytest.fixture
def sparse_route(monkeypatch):
    """Every component takes the sparse route, and no more than 20 variables the dense one."""
    monkeypatch.setattr(wide, "WIDE_FROM", 10)
    monkeypatch.setattr(wide, "SPARSE_FROM", 1)
    monkeypatch.setattr(wide, "SPARSE_UP_TO", 1000)
    monkeypatch.setattr(wide, "most_variables", lambda _: 20)
    monkeypatch.setattr(wide, "LARGEST_SEARCHED", 20)
    monkeypatch.setattr(wide, "MOST_SEARCHED_ENTRIES", 10_000)


@pytest.mark.parametrize(
    ("table", "tol"),
    [*((name, 1e-6) for name in TABLES), ("modules", 1e-3), ("grid", 1e-11), ("random", 1e-11)],
)
def test_dense_algebra_confirms_the_gap(table, tol):
    S, solution = correlation(TABLES[table]), solve(TABLES[table], 0.3, tol)
    K = solution.precision.to_scipy().toarray()
    assert duality_gap(S, K, 0.3) <= 1.2 * solution.gap + 1e-14
    assert solution.gap <= tol
    assert solution.log_det == pytest.approx(log_det(K), abs=SIZE * tol)
    assert solution.fit == pytest.approx(np.sum(S * K))


def test_a_coarse_dual_point_is_corrected(monkeypatch):
    monkeypatch.setattr(truncated, "_LAST_THRESHOLD", truncated._FIRST_THRESHOLD)
    K = solve(TABLES["random"], 0.3, 1e-9).precision.to_scipy().toarray()
    assert duality_gap(correlation(TABLES["random"]), K, 0.3) <= 1e-9


def test_the_certificate_finds_an_edge_between_weakly_correlated_variables():
    # A path implies a correlation of 0.64 between its ends, and the data have only 0.5.
    S = np.array([[1, 0.85, 0.5], [0.85, 1, 0.85], [0.5, 0.85, 1]])
    path = np.array([[1, 0.8, 0.64], [0.8, 1, 0.8], [0.64, 0.8, 1]])
    K = np.linalg.inv(path) * [[1, 1, 0], [1, 1, 1], [0, 1, 1]]
    unlisted = Sparse.from_dense(S * (K < 0))
    box = SparseBox(np.linalg.cholesky(S), unlisted, np.full(3, 0.05**0.5))
    found = blockwise.certify(box, sparse.csr_array(K), 1e-6, 100)
    best = cg.GraphicalLasso(0.05, tol=1e-12).fit_covariance(S, 100).precision_
    assert 0.01 < objective(S, K, 0.05) - objective(S, best, 0.05) <= found.gap
    assert {0, 2} in map(set, zip(*found.pairs[:2], strict=True))


@pytest.mark.parametrize(("density", "is_refined"), [(0.001, False), (0.01, True)])
def test_the_blocks_give_the_inverse_and_the_determinant(density, is_refined):
    edges = sparse.random_array((600, 600), density=density, rng=0) * 0.1
    K = (sparse.eye_array(600) + edges + edges.T).tocsr()
    inverse = block_inverse.block_inverse(K, 1e-3, 10**6)
    assert (inverse.steps > 1) == is_refined
    columns = np.hstack(inverse.map(lambda block: block.values.copy(), "Inverting"))[:, :600]
    expected = np.linalg.inv(K.toarray())[np.ix_(inverse.order, inverse.order)]
    assert np.linalg.norm(columns - expected) < 2e-3
    assert block_inverse.log_determinant(K, 10**6) == pytest.approx(log_det(K.toarray()), abs=1e-5)


def test_an_indefinite_matrix_has_no_determinant():
    assert block_inverse.log_determinant(sparse.csr_array([[1.0, 2], [2, 1]]), 1000) is None


@pytest.mark.parametrize("most_entries", [10, 2000])
def test_an_optimum_that_is_too_dense_is_given_up(most_entries):
    assert solve(TABLES["random"], 0.25, 1e-6, most_entries) is None


@pytest.mark.parametrize(
    "options",
    [{}, {"penalize_diagonal": True}, {"standardize": False, "alpha": 600}],
    ids=str,
)
def test_the_estimator_gives_the_dense_result(request, options):
    rows = np.column_stack(
        [CHAIN * np.random.default_rng(0).uniform(30, 60, SIZE), np.ones(N_ROWS)]
    )
    options = {"alpha": 0.35, "tol": 1e-11} | options
    dense = cg.GraphicalLasso(**options).fit(rows)
    request.getfixturevalue("sparse_route")
    model = cg.GraphicalLasso(**options).fit(rows)
    assert_allclose(model.network_.weights.toarray(), dense.network_.weights.toarray(), atol=1e-4)
    assert model.score(rows) == pytest.approx(dense.score(rows), abs=1e-3)


@pytest.mark.parametrize("select", ["ebic", cg.CrossValidation(folds=2)], ids=str)
def test_selectors_choose_the_dense_penalty(request, select):
    rows = CHAIN[:30, :70]
    dense = cg.GraphicalLasso(select=select, penalize_diagonal=True).fit(rows).alpha_
    request.getfixturevalue("sparse_route")
    model = cg.GraphicalLasso(select=select, penalize_diagonal=True).fit(rows)
    assert model.alpha_ == pytest.approx(dense, rel=1e-6)


@pytest.mark.parametrize("limit", [(components, "_MOST_NEAR"), (wide, "MOST_ENTRIES")])
def test_too_dense_for_sparse_matrices_is_solved_densely_or_refused(
    sparse_route, monkeypatch, limit
):
    monkeypatch.setattr(*limit, 500)
    with pytest.raises(cg.NoOptimumError, match="too many edges for sparse ones") as refusal:
        cg.GraphicalLasso(0.2).fit(CHAIN)
    assert cg.GraphicalLasso(refusal.value.working_alpha).fit(CHAIN).network_.n_edges > 0
    monkeypatch.setattr(wide, "most_variables", lambda wanted: wanted)
    assert cg.GraphicalLasso(0.2).fit(CHAIN).dual_gap_ <= 1e-6


def test_the_near_pairs_are_complete_or_absent(monkeypatch):
    monkeypatch.setattr(components, "_MOST_NEAR", 2000)
    table = chain_rows(40, 1100, 0.7)
    S, linkage = correlation(table), components.Linkage(Factor(unit_rows(table)), 50)
    for alpha in 0.8, 0.6, 0.7:
        assert (linkage.near(alpha).astype(bool) != near_pairs(S, alpha).astype(bool)).nnz == 0
    assert linkage.near(0.3) is None
    assert linkage.labels(0.3) is None
    assert linkage.near(0.6) is not None


def test_an_interrupt_is_heard_and_spoils_no_later_fit(sparse_route):
    expected = cg.GraphicalLasso(0.35).fit(CHAIN).network_.weights
    solver = wide._ComponentGlasso(Factor(unit_rows(CHAIN)), np.ones(SIZE), False, False)
    for stage in "Finding", "connected variables", "Certifying":

        def interrupt(activity, _, stage=stage):
            if stage in activity:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt), progress.listening(interrupt):
            solver.solve(0.35, 1e-6)
    assert len(solver.solve(0.35, 1e-6).precision.values) == expected.nnz + SIZE


def test_a_large_model_scores_rows_without_its_dense_matrix(monkeypatch):
    model = cg.GraphicalLasso(0.35).fit(TABLES["grid"])
    rows = with_gaps(TABLES["grid"][:5], 0.05)
    expected = cg.model.log_likelihood(model.network_, rows)
    monkeypatch.setattr(density, "SPARSE_FROM", 1)
    monkeypatch.setattr(memory, "_ALWAYS_FITS", 0)
    monkeypatch.setattr(memory, "available_bytes", lambda: SIZE**2)
    assert_allclose(cg.model.log_likelihood(model.network_, rows), expected, atol=1e-4)
    with pytest.raises(cg.InputError, match=r"network_\.weights"):
        _ = model.precision_
