"""Gaussian queries against the textbook formulas on the covariance matrix."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, stats

import condgraph as cg

NAMES = ("a", "b", "c", "d", "e")


def random_model(seed, n_hidden=0):
    """A network, with the mean and covariance of its observed variables."""
    rng, size = np.random.default_rng(seed), len(NAMES)
    upper = np.triu(rng.uniform(-0.15, 0.15, (size, size)), 1) * (rng.random((size, size)) < 0.7)
    weights, loadings = upper + upper.T, rng.uniform(-0.18, 0.18, (size, n_hidden))
    mean, sd = rng.normal(0, 100, size), rng.lognormal(0, 2, size)
    joint = np.eye(size + n_hidden) - np.block(
        [[weights, loadings], [loadings.T, np.zeros((n_hidden, n_hidden))]]
    )
    parameters = {"mean": mean, "residual_sd": sd} | ({"loadings": loadings} if n_hidden else {})
    network = cg.Network(NAMES, sparse.csr_array(weights), {"family": "gaussian"}, parameters)
    return network, mean, np.linalg.inv(joint)[:size, :size] * np.outer(sd, sd)


def textbook(mean, covariance, row):
    """The mean and covariance of a row's gaps."""
    gaps = np.isnan(row)
    slope = np.linalg.solve(covariance[~gaps][:, ~gaps], covariance[~gaps][:, gaps]).T
    spread = covariance[gaps][:, gaps] - slope @ covariance[~gaps][:, gaps]
    return mean[gaps] + slope @ (row - mean)[~gaps], spread


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.integers(0, 2))
def test_every_query_matches_the_covariance_formulas(seed, n_hidden):
    network, mean, covariance = random_model(seed, n_hidden)
    rng = np.random.default_rng(seed)
    rows = mean + rng.normal(size=(8, 5)) * np.sqrt(covariance.diagonal())
    rows[2:][rng.random((6, 5)) < 0.4] = np.nan
    rows[-1] = np.nan
    filled, pseudo = cg.model.fill_missing(network, rows).to_numpy(), np.zeros(len(rows))
    for j, name in enumerate(NAMES):
        found = cg.model.conditional(network, name, rows).to_numpy()
        for i, row in enumerate(rows):
            blanked = np.where(np.arange(5) == j, np.nan, row)
            centre, spread = textbook(mean, covariance, blanked)
            k = np.isnan(blanked[:j]).sum()
            assert_allclose(found[i], [centre[k], np.sqrt(spread[k, k])], rtol=1e-7)
            assert filled[i, j] == (pytest.approx(centre[k]) if np.isnan(row[j]) else row[j])
            pseudo[i] += np.nan_to_num(stats.norm.logpdf(row[j], *found[i]))
    assert_allclose(cg.model.pseudo_log_likelihood(network, rows), pseudo)
    sd = np.sqrt(covariance.diagonal())
    for row, density in zip(rows, cg.model.log_likelihood(network, rows), strict=True):
        seen, expected = ~np.isnan(row), 0
        if seen.any():
            normal = stats.multivariate_normal(cov=(covariance / np.outer(sd, sd))[seen][:, seen])
            expected = normal.logpdf(((row - mean) / sd)[seen]) - np.log(sd[seen]).sum()
        assert density == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("n_hidden", [0, 2])
def test_conditioning_and_draws_from_a_saved_network(n_hidden, tmp_path):
    network, mean, covariance = random_model(1, n_hidden)
    cg.write_network(network, tmp_path / "network.json")
    network, known = cg.read_network(tmp_path / "network.json"), {"d": 3.0, "b": -2.0}
    centre, spread = textbook(mean, covariance, np.array([np.nan, -2, np.nan, 3, np.nan]))
    result = cg.model.condition(network, known)
    assert list(result.mean.index) == list(result.covariance.columns) == ["a", "c", "e"]
    assert_allclose(result.mean, centre)
    assert_allclose(result.covariance, spread)
    part = cg.model.condition(network, pd.DataFrame([known]), ["e", "a"])
    assert_allclose(part.covariance, spread[::-2, ::-2])
    assert_allclose(cg.model.condition(network, {}).covariance, covariance)

    rows = cg.model.sample(network, 40_000, known)
    assert (rows[["d", "b"]] == [3, -2]).all(axis=None)
    scores = (rows[["a", "c", "e"]] - centre) / result.sd
    assert_allclose(scores.mean(), 0, atol=0.02)
    assert_allclose(scores.cov(), spread / np.outer(result.sd, result.sd), atol=0.02)
    assert cg.model.sample(network, 5).equals(cg.simulate.sample(network, 5))


def test_the_mean_likelihood_is_the_estimators_score(survey):
    model = cg.GraphicalLasso(0.1).fit(survey[:400])
    scores = cg.model.log_likelihood(model.network_, survey[400:])
    assert scores.index.equals(survey[400:].index)
    assert scores.mean() == pytest.approx(model.score(survey[400:]))


def test_a_nodewise_network_names_a_remedy_that_works(survey):
    network = cg.learn_network(survey, method="neighborhood", alpha=0.2)
    with pytest.raises(cg.InputError, match=r"refit_network\(data, network\)"):
        cg.model.conditional(network, "mood", survey)
    assert len(cg.model.conditional(cg.refit_network(survey, network), "mood", survey)) == 500


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda n: cg.model.conditional(n, "A", {"b": 1}), "Did you mean 'a'"),
        (lambda n: cg.model.conditional(n, "a", {"B": 1}), "Did you mean 'b'"),
        (lambda n: cg.model.conditional(n, "a", {"b": "high"}), "not a number"),
        (lambda n: cg.model.conditional(n, "a", {"b": np.inf}), "infinite"),
        (lambda n: cg.model.conditional(n, "a", {"b": [1, 2], "c": [1]}), "same length"),
        (lambda n: cg.model.conditional(n, "a", {"b": 1}, exposure=2), "has none"),
        (lambda n: cg.model.fill_missing(n, np.ones((2, 4))), "4 columns"),
        (lambda n: cg.model.fill_missing(n, np.ones((0, 5))), "no rows"),
        (lambda n: cg.model.fill_missing(n, pd.DataFrame({"a": [1]})), "no column named 'b'"),
        (lambda n: cg.model.condition(n, {"a": [1, 2]}), "one row"),
        (lambda n: cg.model.condition(n, {"a": 1}, ["a"]), "is given for 'a'"),
        (lambda n: cg.model.condition(n, np.ones((1, 5))), "Every variable"),
        (lambda n: cg.model.sample(n, 0, {"a": 1}), "n_rows"),
        (lambda n: cg.model.sample(n, 5, {"a": 1}, burn_in=3), "burn_in"),
        (lambda n: cg.model.log_likelihood(n.weights, {}), "Expected a Network"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(cg.InputError, match=message):
        call(random_model(0)[0])


def test_weights_that_are_not_definite_are_refused():
    weights = sparse.csr_array(0.9 * (1 - np.eye(5)))
    network = cg.Network(NAMES, weights, {}, {"mean": np.zeros(5), "residual_sd": np.ones(5)})
    with pytest.raises(cg.InputError, match="do not form a Gaussian model"):
        cg.model.log_likelihood(network, np.ones((1, 5)))
