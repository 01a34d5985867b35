"""The default claims no more about a pair than its rows can show."""

import numpy as np
import pytest
from imperfect_tables import estimate
from numpy.testing import assert_allclose
from oracles import advice, ignore_advice
from scipy import linalg

import condgraph as cg

pytestmark = ignore_advice


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def chain(rng, n_rows, size, strength=0.6):
    correlation = linalg.toeplitz(strength ** np.arange(size))
    return rng.multivariate_normal(np.zeros(size), correlation, n_rows)


def scale_items(rng, n_rows=400, size=12):
    """Answers from 0 to 3 to the items of one scale, mostly low."""
    latent = 0.75 * rng.normal(size=(n_rows, 1)) + 0.66 * chain(rng, n_rows, size, 0.3)
    return np.digitize(latent, [0, 0.8, 1.4])


def weights(table):
    return cg.learn_network(table, family="gaussian").weights.toarray()


@pytest.mark.parametrize("share", [0.1, 0.02])
def test_a_rare_unrelated_answer_gets_no_large_edge_and_moves_few(rng, share):
    overlaps = []
    for _ in range(20):  # tables differ in how many of their edges are doubtful
        items = scale_items(rng)
        found = weights(np.c_[items, rng.random(len(items)) < share])
        assert np.abs(found[-1]).max() < 0.25
        before, after = weights(items) != 0, found[:-1, :-1] != 0
        overlaps.append((before & after).sum() / (before | after).sum())
    assert np.mean(overlaps) > 0.9


@pytest.mark.parametrize("count", [32, 44, 56])
def test_those_who_give_a_minority_answer_are_not_outliers(rng, count):
    table = np.c_[scale_items(rng), rng.permutation(400) < count]
    assert "far from all the others" not in advice(cg.learn_network(table, family="gaussian"))


def test_two_coincidences_of_rare_answers_are_no_edge(rng):
    rare = np.zeros((400, 2))
    rare[:6, 0] = rare[4:10, 1] = 1  # 6.4 standard errors, yet Fisher's exact p is only 0.003
    assert weights(np.c_[rare, rng.normal(size=(400, 30))])[0, 1] == 0


def test_equal_columns_of_a_handful_of_rows_are_not_a_sure_edge(rng):
    table = np.c_[np.eye(9)[:, [0, 0]], rng.normal(size=(9, 10))]  # one time in nine, by chance
    assert cg.BayesianGGM().fit(table).edge_probabilities_[0, 1] < 0.5


def test_ample_rows_get_the_whole_correction(rng):
    rows = chain(rng, 5000, 5)
    rows[:, 1::2] = rows[:, 1::2] > [0, 1.3]
    found = estimate(rows, correlation="auto").matrix
    assert_allclose(found, estimate(rows, correlation="polychoric").matrix, atol=1e-12)
    assert_allclose(found, linalg.toeplitz(0.6 ** np.arange(5)), atol=0.06)
    assert "polyserial correlations were used" in cg.learn_network(rows).info["treatment"][0]


@pytest.mark.parametrize("strength", [0.5, 0.8])
def test_a_nearly_empty_column_adds_no_edges_among_the_others(rng, strength):
    false = without = 0
    for _ in range(20):
        rows = chain(rng, 1000, 6, strength)
        rows[30:, 2] = np.nan
        others = np.delete(np.delete(weights(rows), 2, 0), 2, 1)  # a chain too
        false += np.count_nonzero(np.triu(others, 2))
        without += np.count_nonzero(np.triu(weights(np.delete(rows, 2, 1)), 2))
    assert false <= without


@pytest.mark.parametrize("n_continuous", [0, 2])
def test_recoding_items_changes_nothing_but_signs(rng, n_continuous):
    table = scale_items(rng).astype(float)
    table[:, :n_continuous] += rng.normal(size=(len(table), n_continuous))
    table[rng.random(table.shape) < 0.02] = np.nan
    signs = np.r_[1, 1, np.resize([-1, 1], 10)]
    expected = weights(table)
    assert_allclose(weights(table * signs + 3) * np.outer(signs, signs), expected, atol=1e-4)
    assert_allclose(weights(10 * table), expected, atol=1e-4)
