"""StARS against instabilities computed from separate fits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import advice, chain_edges, chain_rows, edge_set, hard_input, ignore_advice, true_edges

import condgraph as cg

pytestmark = ignore_advice

ROWS = chain_rows(120, 20, 0.5)
ESTIMATORS = [cg.GraphicalLasso, cg.NeighborhoodSelection, cg.StepwiseGGM]


def instability(estimator, alpha, n_subsamples):
    rng = np.random.default_rng(0)
    subsamples = [ROWS[rng.choice(120, 96, replace=False)] for _ in range(n_subsamples)]
    graphs = [estimator(alpha).fit(rows).network_.weights.toarray() != 0 for rows in subsamples]
    share = np.mean(graphs, axis=0)[np.triu_indices(20, 1)]
    return np.mean(4 * share * (1 - share))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_it_chooses_the_last_penalty_before_the_instability_passes_the_threshold(estimator):
    options = {"backward": 0} if estimator is cg.StepwiseGGM else {}
    model = estimator(select=cg.StARS(n_subsamples=6), **options).fit(ROWS)
    selection = model.network_.info["selection"]
    alphas = np.array(selection["alphas"])
    expected = np.array([instability(estimator, alpha, 6) for alpha in alphas])
    assert_allclose(selection["scores"], expected, atol=0.004)  # an edge at the solver's tolerance
    first_unstable = np.argmax(np.array(selection["scores"]) > 0.1)
    assert model.alpha_ == alphas[first_unstable - 1]
    assert 0.97 < alphas[first_unstable] / model.alpha_ < 1
    assert alphas[-1] > 0.79 * model.alpha_
    assert edge_set(model.network_) == edge_set(estimator(model.alpha_).fit(ROWS).network_)


@pytest.mark.parametrize(
    ("n_rows", "fraction", "expected"), [(144, None, 115), (400, None, 200), (100, 0.5, 50)]
)
def test_the_size_of_a_subsample(n_rows, fraction, expected):
    network = cg.learn_network(chain_rows(n_rows, 4), select=cg.StARS(fraction=fraction))
    assert network.info["selection"]["subsample_rows"] == expected


def test_it_finds_a_graph_that_cross_validation_overfills():
    network = cg.learn_network(hard_input("cv_overselects"), method="neighborhood", select="stars")
    assert len(edge_set(network) ^ true_edges("cv_overselects")) <= 2


def test_it_warns_of_very_few_rows():
    network = cg.learn_network(hard_input("noise_n10_p120"), method="neighborhood", select="stars")
    assert "StARS is unreliable with only 10 rows" in advice(network)


@pytest.mark.parametrize("method", ["glasso", "neighborhood", "stepwise"])
@pytest.mark.parametrize("size", [4, 6, 10])
def test_a_strong_graph_on_few_variables_is_found(method, size):
    """True edges are unstable as they enter, and among few pairs that passes the threshold."""
    network = cg.learn_network(chain_rows(500, size), method=method, select="stars")
    assert edge_set(network) >= chain_edges(size)
    assert network.n_edges <= size + 1


@pytest.mark.parametrize("size", [3, 6, 10])
def test_noise_on_few_variables_is_not_taken_for_a_stable_dense_graph(size):
    rows = np.random.default_rng(0).normal(size=(500, size))
    network = cg.learn_network(rows, method="glasso", select="stars")
    assert network.n_edges == 0
    assert "StARS stopped at once" in advice(network)


@pytest.mark.parametrize(
    "options", [{"threshold": 0}, {"threshold": 1}, {"fraction": 1.5}, {"n_subsamples": 1}], ids=str
)
def test_a_bad_option_is_named(options):
    with pytest.raises(cg.InputError, match=f"{next(iter(options))} is .*Give"):
        cg.StARS(**options)


def test_three_rows_are_too_few():
    with pytest.raises(cg.InputError, match="only 2 of the 3 rows"):
        cg.learn_network(ROWS[:3], select="stars")
