"""The Gibbs sampler's building blocks against direct computation."""

from itertools import combinations

import numpy as np
import pytest
from nodewise_oracles import adjacency, neighbours, regression
from numpy.testing import assert_allclose
from oracles import correlation, factor_rows
from scipy import stats

from condgraph.runtime.parallel import using_cores
from condgraph.solvers import least_squares as ls
from condgraph.solvers.bayesian import gibbs
from condgraph.solvers.bayesian.prior import (
    bayes_factor,
    initial_prior,
    learn_attachment,
    learn_strengths,
)
from condgraph.solvers.bayesian.screening import candidates, screen

N_ROWS, SIZE = 60, 9
R = np.ascontiguousarray(correlation(factor_rows(N_ROWS, SIZE, noise=2)))
EDGES = {(0, 1), (0, 2), (0, 3), (1, 2), (3, 4), (4, 5), (6, 7)}
GRAPH = adjacency(EDGES, SIZE)
CLOSE = (GRAPH @ GRAPH) & ~np.eye(SIZE, dtype=bool)


def chain_on(edges):
    chain = gibbs.empty_chain(SIZE, N_ROWS, gibbs.CorrelationNoise())
    for j, k in np.argwhere(adjacency(edges, SIZE)).tolist():
        ls.add_neighbour(chain.fits, R, j, k)
    return chain._replace(degree=chain.fits.size.copy())


def mixture_bayes_factor(prior, z, information):
    mean = information * np.outer([-1, 1], prior.strength)
    density = stats.norm.pdf(z, mean, np.hypot(1, mean / 4)) * prior.weight
    density[int(z <= 0), prior.n_faint :] = 0
    return density.sum() / stats.norm.pdf(z), density / density.sum()


def sweep(chain, prior, pairs, present, uniforms):
    first, second = np.array(pairs).T.copy()
    visited = gibbs.Pairs(first, second, np.array(present), np.empty(len(pairs)))
    counts = gibbs.ExpectedCounts(
        np.zeros(2), np.zeros_like(prior.weight), np.empty_like(prior.weight)
    )
    done, _ = gibbs.resample(chain, R, prior, visited, np.array(uniforms), counts, 0, None)
    assert done == len(pairs)
    return visited, counts


@pytest.mark.parametrize("z", [-6.0, -0.3, 0.0, 2.0, 9.0])
def test_the_bayes_factor_is_a_ratio_of_normal_densities(z):
    prior = initial_prior(SIZE, 100)
    learn_strengths(prior, np.random.default_rng(0).uniform(0, 9, prior.weight.shape))
    shares = np.empty_like(prior.weight)
    factor, expected_shares = mixture_bayes_factor(prior, z, 10.0)
    found, whole = bayes_factor(prior, z, 10.0, shares)
    assert found == pytest.approx(factor)
    assert_allclose(shares / whole, expected_shares)
    assert prior.weight.sum() == pytest.approx(1)


def test_overwhelming_evidence_does_not_overflow():
    prior = initial_prior(SIZE, 1e9)
    shares = np.empty_like(prior.weight)
    factor, whole = bayes_factor(prior, 1e6, 3e4, shares)
    assert 1e100 < factor < np.inf
    assert shares.sum() / whole == pytest.approx(1)


def test_an_isolated_pair_is_judged_by_its_correlation():
    prior, rows = initial_prior(SIZE, N_ROWS), N_ROWS - 2.5
    for j, k in combinations(range(SIZE), 2):
        z = np.sign(R[j, k]) * np.sqrt(-rows * np.log(1 - R[j, k] ** 2))
        odds = 2 / SIZE * mixture_bayes_factor(prior, z, np.sqrt(rows))[0]
        visited, _ = sweep(chain_on(set()), prior, [(j, k)], [False], [1.0])
        assert visited.probability[0] == pytest.approx(odds / (1 + odds))


def test_a_pairs_probability_does_not_depend_on_its_own_state():
    prior = initial_prior(SIZE, N_ROWS)
    prior.base[:], prior.attachment[:] = (0.1, 0.4), np.linspace(0.5, 3, SIZE)
    for pair in combinations(range(SIZE), 2):
        on = sweep(chain_on(EDGES | {pair}), prior, [pair], [True], [0.5])[0]
        off = sweep(chain_on(EDGES - {pair}), prior, [pair], [False], [0.5])[0]
        assert on.probability[0] == pytest.approx(off.probability[0])


def test_a_sweep_keeps_the_regressions_and_the_counts_in_step_with_the_graph():
    chain, pairs = chain_on(EDGES), list(combinations(range(SIZE), 2))
    uniforms = np.random.default_rng(0).random(len(pairs))
    prior = initial_prior(SIZE, N_ROWS)
    visited, counts = sweep(chain, prior, pairs, [pair in EDGES for pair in pairs], uniforms)
    edges = {pair for pair, present in zip(pairs, visited.present, strict=True) if present}
    assert edges != EDGES
    assert chain.degree.tolist() == adjacency(edges, SIZE).sum(axis=1).tolist()
    expected = np.eye(SIZE) - [regression(R, j, neighbours(edges, j)) for j in range(SIZE)]
    assert_allclose(ls.read_coefficients(chain.fits).to_scipy().toarray(), expected, atol=1e-12)
    assert counts.by_class.sum() == pytest.approx(visited.probability.sum())
    assert counts.by_strength.sum() == pytest.approx(visited.probability.sum())


def test_close_pairs_are_those_that_share_a_neighbour():
    attachment = np.linspace(0.5, 2, SIZE)
    weight = gibbs.weigh_close_pairs(chain_on(EDGES), attachment, np.empty(SIZE, np.intp))
    assert weight == pytest.approx(attachment @ CLOSE @ attachment / 2)


def test_the_screen_is_the_score_test_plus_the_prior_log_odds():
    log_attachment, log_base = np.linspace(-1, 1, SIZE), np.array([-3.0, -1.0])
    expected = np.full((SIZE, SIZE), -np.inf)
    for j, k in np.argwhere(~GRAPH & ~np.eye(SIZE, dtype=bool)):
        given = neighbours(EDGES, j)
        u, v = regression(R, j, given), regression(R, k, given)
        score = (N_ROWS - len(given)) * (u @ R @ v) ** 2 / (u @ R @ u) / (v @ R @ v)
        expected[j, k] = (
            score / 2 + log_base[int(CLOSE[j, k])] + log_attachment[j] + log_attachment[k]
        )
    out = np.empty((SIZE - 1, SIZE), np.float32)
    screen(chain_on(EDGES), R, log_attachment, log_base, 1, np.empty(SIZE, np.intp), out)
    assert_allclose(out, expected[1:], rtol=1e-6, atol=1e-6)


def test_candidates_are_the_same_on_any_number_of_cores():
    size = 1300
    matrix = np.ascontiguousarray(correlation(factor_rows(N_ROWS, size, noise=2)))
    chain, found = gibbs.empty_chain(size, N_ROWS, gibbs.CorrelationNoise()), []
    for j in range(size):
        ls.add_neighbour(chain.fits, matrix, j, (j + 1) % size)
    for cores in (1, 2):
        with using_cores(cores):
            found.append(candidates(chain, matrix, initial_prior(size, N_ROWS), size).tolist())
    assert len(found[0]) > size
    assert found[0] == found[1]


@pytest.mark.parametrize("k", [2, 8])
def test_noise_in_residuals_is_that_of_their_coefficients(k):
    noise, given = np.linspace(0.1, 0.9, SIZE), sorted(set(neighbours(EDGES, 0)) - {k})
    _, _, *variances = gibbs.predictor_test(chain_on(EDGES)._replace(noise=noise), R, 0, k, 0)
    residuals = regression(R, 0, given), regression(R, k, given)
    assert_allclose(variances, [u @ (R + np.diag(noise)) @ u for u in residuals])


@pytest.mark.parametrize(("degrees", "slope"), [([2] * 20, -1), ([19] + [1] * 19, 1)])
def test_hubs_attract_edges_only_where_degrees_are_spread(degrees, slope):
    prior = initial_prior(20, 100)
    learn_attachment(prior, np.array(degrees))
    assert np.sign(prior.attachment[3] - prior.attachment[1]) == slope
    assert prior.attachment[degrees].mean() == pytest.approx(1)
