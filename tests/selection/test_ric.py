"""RIC against the largest correlation among independent columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import chain_rows, correlation, edge_set, hard_input, ignore_advice

import condgraph as cg

pytestmark = ignore_advice

ROWS = chain_rows(80, 12)


def largest_correlation(rows):
    return np.abs(np.triu(correlation(rows), 1)).max()


@pytest.mark.parametrize("quantile", [0, 0.5, 1])
@pytest.mark.parametrize("estimator", [cg.GraphicalLasso, cg.NeighborhoodSelection])
def test_the_penalty_is_a_quantile_of_the_shuffles_largest_correlations(estimator, quantile):
    generators = np.random.default_rng(3).spawn(7)
    nulls = [largest_correlation(rng.permuted(ROWS, axis=0)) for rng in generators]
    model = estimator(select=cg.RIC(7, quantile, random_state=3)).fit(ROWS)
    assert_allclose(model.network_.info["selection"]["alphas"], sorted(nulls, reverse=True))
    assert model.alpha_ == pytest.approx(np.quantile(nulls, quantile))
    assert edge_set(model.network_) == edge_set(estimator(model.alpha_).fit(ROWS).network_)


def test_the_quantile_is_the_chance_of_an_empty_graph_on_noise():
    tables = (np.random.default_rng(seed).normal(size=(50, 10)) for seed in range(80))
    empty = [cg.learn_network(rows, select=cg.RIC(quantile=0.8)).n_edges == 0 for rows in tables]
    assert np.mean(empty) == pytest.approx(0.8, abs=0.12)


def test_an_effective_sample_size_is_used():
    table = hard_input("autocorrelated_null")
    network = cg.learn_network(table, select="ric", n_samples=60)
    naive = cg.learn_network(table, select="ric", face_value=True)
    assert network.n_edges <= naive.n_edges / 5


def test_the_stepwise_search_is_not_refused_the_threshold_that_was_chosen_for_it():
    network = cg.learn_network(chain_rows(100, 6)[:6], method="stepwise", select="ric")
    assert 0 < network.info["forward"] < 1


@pytest.mark.parametrize(
    "options", [{"quantile": 1.1}, {"quantile": -1}, {"n_shuffles": 0}], ids=str
)
def test_a_bad_option_is_named(options):
    with pytest.raises(cg.InputError, match=f"{next(iter(options))} is .*Give"):
        cg.RIC(**options)
