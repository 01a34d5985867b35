"""Advice appears when the data calls for it, once, and not otherwise."""

import numpy as np
import pytest
from oracles import advice, chain_rows, factor_rows, hard_input, indefinite_matrix

import condgraph as cg


@pytest.mark.parametrize(("n_rows", "size"), [(20, 2), (25, 3), (200, 10), (10, 40)])
def test_ordinary_tables_draw_none(n_rows, size):
    for seed in range(10):
        assert not advice(cg.GraphicalLasso(0.3).fit(factor_rows(n_rows, size, seed=seed)).network_)


def test_all_advice_comes_in_one_warning_at_the_callers_line():
    rows = chain_rows(100, 4)
    with pytest.warns(cg.AdviceWarning) as warnings:
        network = cg.GraphicalLasso(0.1).fit(np.c_[rows, rows[:, 0], np.ones(100)]).network_
    assert len(network.info["advice"]) == 2
    assert [(str(w.message), w.filename) for w in warnings] == [(advice(network), __file__)]


def test_a_long_list_of_copies_is_cut_short():
    with pytest.warns(cg.AdviceWarning, match="'x12' duplicates 'x4', and 3 more"):
        cg.GraphicalLasso(0.1).fit(np.tile(chain_rows(100, 8), 2))


def test_a_close_copy_is_not_called_a_duplicate():
    rows = chain_rows(100, 4)
    rows[:, 3] = rows[:, 0] + 0.01 * rows[:, 3]
    assert not advice(cg.GraphicalLasso(0.1).fit(rows).network_)


def test_a_weighted_total_is_traced_to_its_parts():
    rows = chain_rows(100, 6)
    rows[:, 4] = 2 * rows[:, 0] - 0.5 * rows[:, 3] + 1
    with pytest.warns(cg.AdviceWarning, match="'x4' is an exact linear combination of 'x0', 'x3',"):
        cg.GraphicalLasso(0.1).fit(rows)


def test_an_indefinite_matrix_is_reported_with_its_least_eigenvalue():
    S = indefinite_matrix(8)
    with pytest.warns(cg.AdviceWarning, match=f"least eigenvalue {np.linalg.eigvalsh(S)[0]:.3g}"):
        cg.GraphicalLasso(0.6).fit_covariance(S, 100)


def test_a_given_effective_size_replaces_the_estimated_one():
    table = hard_input("autocorrelated_null")
    with pytest.warns(cg.AdviceWarning, match="autocorrelated, and were taken at face value"):
        naive = cg.learn_network(table, select="ebic", face_value=True)
    corrected = cg.learn_network(table, select="ebic", n_samples=76)
    assert corrected.n_edges < naive.n_edges / 4
    assert (corrected.info["n_samples"], corrected.info["n_rows"]) == (76, 300)
