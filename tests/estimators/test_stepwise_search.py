"""The stepwise search against a version that solves every regression afresh."""

import numpy as np
import pytest
from nodewise_oracles import adjacency, residual_weights, star_rows, stepwise_graphs
from numpy.testing import assert_allclose
from oracles import (
    advice,
    chain_edges,
    chain_rows,
    correlation,
    covariance,
    edge_set,
    factor_rows,
    graph_fit,
    ignore_advice,
    log_det,
)
from scipy.linalg import toeplitz

import condgraph as cg

pytestmark = ignore_advice


def assert_same_search(model, R, max_degree=np.inf):
    """Returns whether the search cycles, in which case it may stop anywhere on the cycle."""
    graphs = stepwise_graphs(R, model.forward, model.backward or 0, max_degree)
    assert edge_set(model.network_) in graphs
    assert log_det(model.precision_) > -np.inf
    return len(graphs) > 1


@pytest.mark.parametrize("share", [0, 0.5, 0.9])
@pytest.mark.parametrize("seed", range(15))
def test_random_tables_give_the_naive_graph(seed, share):
    rng = np.random.default_rng(seed)
    rows = factor_rows(rng.integers(15, 60), rng.integers(3, 12), seed=seed)
    forward, max_degree = rng.uniform(0.1, 0.4), [None, None, 2, 3][seed % 4]
    model = cg.StepwiseGGM(forward, share * forward, max_degree=max_degree).fit(rows)
    assert_same_search(model, correlation(rows), max_degree or len(rows) - 2)


TIED = {"equal": 0.5 + 0.5 * np.eye(7), "chain": toeplitz(0.6 ** np.arange(9))}


@pytest.mark.parametrize("R", TIED.values(), ids=list(TIED))
@pytest.mark.parametrize(("forward", "backward"), [(0.3, None), (0.12, None), (0.22, 0.11)])
def test_ties_go_to_the_first_pair(R, forward, backward):
    assert_same_search(cg.StepwiseGGM(forward, backward).fit_covariance(R, 100), R)


def test_cycles_are_stopped_and_reported():
    cycles = 0
    for seed in range(60, 80):
        rows = factor_rows(25, 7, seed=seed)
        model = cg.StepwiseGGM(0.25, 0.25).fit(rows)
        cycled = assert_same_search(model, correlation(rows))
        assert ("adding and removing the same edges" in advice(model.network_)) == cycled
        cycles += cycled
    assert cycles > 0


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("parts", [[0], [0, 1, 2]], ids=["copy", "sum"])
def test_columns_that_determine_each_other(parts, seed):
    rows = factor_rows(40, 7, seed=seed)
    rows[:, -1] = rows[:, parts].sum(axis=1)
    assert_same_search(cg.StepwiseGGM(0.2).fit(rows), correlation(rows))


def test_degrees_stay_two_below_the_number_of_rows():
    model = cg.StepwiseGGM(0.01).fit(rows := chain_rows(6, 12))
    assert_same_search(model, correlation(rows), max_degree=4)
    assert model.network_.weights.count_nonzero(axis=1).max() == 4
    assert "limit of 4 neighbours" in advice(model.network_)


def test_a_hub_outgrows_its_storage():
    rows = star_rows(1000, 24, noise=3)
    model = cg.StepwiseGGM(0.12, 0.06).fit(rows)
    assert_same_search(model, correlation(rows))
    assert model.network_.weights.count_nonzero(axis=1)[0] > 16


def test_a_threshold_of_zero_gives_the_inverse_covariance():
    rows = factor_rows(200, 40)
    expected = np.linalg.inv(covariance(rows))
    assert_allclose(cg.StepwiseGGM(0).fit(rows).precision_, expected, atol=1e-3)


def test_the_precision_is_the_maximum_likelihood_fit_on_the_graph():
    model = cg.StepwiseGGM(0.2, 0.1).fit(rows := factor_rows(80, 10))
    expected = graph_fit(covariance(rows), adjacency(edge_set(model.network_), 10))
    assert_allclose(model.precision_, expected, atol=5e-3)


@pytest.mark.parametrize("backward", [None, 0.05])
def test_a_path_in_any_order_equals_separate_runs(backward):
    rows, thresholds = factor_rows(60, 14), [0.7, 0.4, 0.4, 0.2, 0.1, 0.5, 0.15]
    path = cg.StepwiseGGM(backward=backward).path(rows, thresholds)
    alone = [cg.StepwiseGGM(forward, backward).fit(rows).network_ for forward in thresholds]
    assert list(map(edge_set, path)) == list(map(edge_set, alone))
    assert len({network.n_edges for network in path}) == 6


def held_out_error(rows, forward, backward):
    """Five blocks of successive rows, each predicted from its neighbours by least squares."""
    total = 0.0
    for block in np.array_split(np.arange(len(rows)), 5):
        train = np.delete(rows, block, axis=0)
        (edges,) = stepwise_graphs(R := correlation(train), forward, backward)
        held_out = (rows[block] - train.mean(axis=0)) / train.std(axis=0)
        total += np.sum((held_out @ residual_weights(R, edges).T) ** 2)
    return total / len(rows)


def test_cross_validation_minimises_the_least_squares_prediction_error():
    rows = chain_rows(100, 6) * np.arange(1, 7)
    model = cg.StepwiseGGM(backward=0.02, select=cg.CrossValidation(shuffle=False)).fit(rows)
    selection = model.network_.info["selection"]
    errors = [held_out_error(rows, forward, 0.02) for forward in selection["alphas"]]
    assert_allclose(selection["scores"], np.negative(errors))
    assert held_out_error(rows, model.forward_, model.backward_) == pytest.approx(min(errors))
    assert [edge_set(model.network_)] == stepwise_graphs(correlation(rows), model.forward_, 0.02)


def test_both_thresholds_are_chosen_by_default():
    model = cg.StepwiseGGM().fit(chain_rows(400, 15))
    assert model.network_.info["selection"]["selector"] == "cross-validation"
    assert model.backward_ / model.forward_ in (0.5, 1)
    assert edge_set(model.network_) == chain_edges(15)
