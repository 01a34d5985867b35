"""Paths, rules and selectors outside the Gaussian family."""

import numpy as np
import pytest
from family_oracles import FAMILIES, assert_same_model, fitted, table_of
from numpy.testing import assert_allclose
from oracles import chain_edges, edge_set, ignore_advice
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import condgraph as cg

pytestmark = ignore_advice
every_family = pytest.mark.parametrize("family", FAMILIES)


@every_family
def test_a_path_starts_empty_and_equals_separate_fits(family):
    table = table_of(family)
    path = cg.NeighborhoodSelection(family=family).path(table)
    assert [path[0].n_edges, len(path)] == [0, 30]
    assert fitted(table, family, 0.99 * path[0].info["alpha"], rule="or").n_edges > 0
    for network in path[5::12]:
        assert_same_model(network, fitted(table, family, network.info["alpha"]))


def logistic_lasso(x, j, alpha):
    """By proximal gradient steps on standardised columns, for many penalties at once."""
    z = np.delete((x - x.mean(axis=0)) / x.std(axis=0), j, axis=1)
    coef, intercept = np.zeros((z.shape[1], len(alpha))), np.zeros(len(alpha))
    for _ in range(150):
        residual = expit(intercept + z @ coef) - x[:, [j]]
        intercept, coef = intercept - 3 * residual.mean(axis=0), coef - 3 * z.T @ residual / len(z)
        coef = np.sign(coef) * np.maximum(abs(coef) - 3 * alpha * x[:, j].std(), 0)
    return coef, intercept + z @ coef


def test_and_needs_both_ends_and_or_needs_one():
    x = table_of("ising", 8, 150).to_numpy(float)
    ends = [logistic_lasso(x, j, np.array([0.06]))[0][:, 0] for j in range(8)]
    chosen = np.array([np.insert(end, j, 0) for j, end in enumerate(ends)]) != 0
    assert (chosen != chosen.T).any()
    for rule, graph in [("and", chosen & chosen.T), ("or", chosen | chosen.T)]:
        assert ((fitted(x, "ising", 0.06, rule=rule).weights.toarray() != 0) == graph).all()


@pytest.mark.parametrize("refit", [False, True])
def test_each_nodes_ebic_is_the_least_on_the_whole_grid(refit):
    x = table_of("ising", 6, 200).to_numpy(float)
    network = fitted(x, "ising", select=cg.EBIC(0.25, refit=refit))
    for j, chosen in enumerate(network.info["selection"]["node_alphas"]):
        top = np.delete(abs(np.corrcoef(x.T)[j]), j).max() * (1 + 1e-6)
        coef, eta = logistic_lasso(x, j, np.r_[chosen * (1 + 1e-6), top * np.logspace(0, -4, 100)])
        for support in np.unique(coef.T != 0, axis=0) if refit else ():
            if support.any():
                others = np.delete(x, j, axis=1)[:, support]
                refitted = LogisticRegression(C=1e8).fit(others, x[:, j]).decision_function(others)
                eta[:, (support == (coef.T != 0)).all(axis=1)] = refitted[:, None]
        deviance = 2 * (np.logaddexp(0, eta) - x[:, [j]] * eta).sum(axis=0)
        scores = deviance + (coef != 0).sum(axis=0) * (np.log(200) + 0.5 * np.log(5))
        assert scores[0] <= scores.min() + 0.05


def test_refit_weights_false_keeps_the_weights_shrunk():
    table = table_of("ising")
    shrunk, refitted = (fitted(table, "ising", refit_weights=refit) for refit in (False, True))
    assert not shrunk.info["refitted"]
    assert abs(shrunk.weights).sum() < abs(refitted.weights).sum()


def test_there_is_a_penalty_or_none_for_every_column():
    network = fitted(table_of("ising").assign(last=1), "ising")
    alphas = network.info["selection"]["node_alphas"]
    assert [alpha is None for alpha in alphas] == [False] * 5 + [True]


@every_family
@pytest.mark.parametrize("select", ["ebic", "cv", "stars", "ric"])
def test_selectors_find_the_chain_whatever_the_number_of_threads(family, select):
    size = 40 if select == "stars" else 8  # among few pairs, StARS stops at once
    table = table_of(family, size, 1000)
    select = cg.StARS(n_subsamples=8) if select == "stars" else select
    one, two = (cg.learn_network(table, family=family, select=select, n_jobs=n) for n in (1, 2))
    assert_same_model(one, two, atol=0)
    assert chain_edges(size) <= edge_set(one)
    assert select == "cv" or one.n_edges <= 1.3 * size


def test_cross_validation_scores_are_held_out_pseudo_likelihoods():
    x = table_of("ising", 4, 200).to_numpy(float)
    account = fitted(x, "ising", select=cg.CrossValidation(2, shuffle=False)).info["selection"]
    expected = 0
    for train, test in [(x[:100], x[100:]), (x[100:], x[:100])]:
        for j in range(4):
            coef, eta = logistic_lasso(train, j, np.array(account["alphas"]))
            z = np.delete((test - train.mean(axis=0)) / train.std(axis=0), j, axis=1)
            eta = eta.mean(axis=0) + z @ coef
            expected += (test[:, [j]] * eta - np.logaddexp(0, eta)).sum(axis=0) / 200
    assert_allclose(account["scores"], expected, atol=1e-4)
