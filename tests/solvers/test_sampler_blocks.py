"""The sampler's test of nodes with several columns, against direct computation."""

import numpy as np
import pytest
from scipy import linalg, stats

from condgraph.methods.pair_worth import given_coincidences
from condgraph.solvers import least_squares as ls
from condgraph.solvers.bayesian import blocks
from condgraph.solvers.bayesian.prior import initial_prior


@pytest.mark.parametrize("end", [0, 1])
def test_the_squared_scores_sum_to_those_of_the_partial_canonical_correlations(end):
    rng, columns = np.random.default_rng(0), [[0], [1, 4, 5], [2, 6], [3, 7]]
    x = stats.zscore(rng.normal(size=(80, 8)) @ (np.eye(8) + rng.normal(size=(8, 8)) / 2))
    for own in columns:
        x[:, own] = np.linalg.qr(x[:, own])[0]
    matrix, fits = x.T @ x, ls.allocate_least_squares(8)
    layout = blocks.allocate_blocks(np.array([1, 3, 2, 2]), 8)
    for neighbour in (0, 3):
        blocks.set_neighbour(fits, layout, matrix, 1 + end, neighbour, 8)
    blocks.correlate_given(fits, layout, matrix, np.empty(0), end, 1, 2)

    given = x[:, columns[0] + columns[3]]
    left = x - given @ linalg.lstsq(given, x)[0]
    canonical = np.cos(linalg.subspace_angles(left[:, columns[1]], left[:, columns[2]]))
    assert np.sum(layout.scores[end, :6] ** 2) == pytest.approx(canonical @ canonical)


@pytest.mark.parametrize(("statistic", "freedom"), [(3.0, 2), (25.0, 4), (90.0, 40), (520.0, 400)])
def test_the_bayes_factor_is_a_ratio_of_chi_squared_densities(statistic, freedom):
    prior = initial_prior(10, 400)
    shifts = 400 * prior.strength**2 * np.sqrt(freedom)
    mixture = prior.weight.sum(axis=0) @ stats.ncx2.pdf(statistic, freedom, shifts)
    found = blocks.block_bayes_factor(prior, statistic, freedom, 20.0, np.empty(prior.weight.size))
    assert found == pytest.approx(mixture / stats.chi2.pdf(statistic, freedom), rel=0.1)


def test_rare_coincidences_are_worth_their_likelihood_ratio():
    table = np.array([[9803, 97], [97, 3]])
    x = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], table.ravel(), axis=0)
    share = given_coincidences(np.corrcoef(x.T), stats.skew(x), np.arange(2))[0, 1]
    g, pearson = (stats.chi2_contingency(table, False, power)[0] for power in (0, 1))
    assert share == pytest.approx(g / pearson, rel=0.02)
