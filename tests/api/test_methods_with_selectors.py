"""Every selector works with every method, or says why it cannot."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from oracles import chain_edges, chain_rows, covariance, edge_set, ignore_advice, with_gaps

import condgraph as cg

pytestmark = ignore_advice

ROWS = chain_rows(300, 20)
ESTIMATORS = {
    "glasso": cg.GraphicalLasso,
    "neighborhood": cg.NeighborhoodSelection,
    "stepwise": cg.StepwiseGGM,
}
every_method = pytest.mark.parametrize("method", ESTIMATORS)
every_selector = pytest.mark.parametrize("select", ["ebic", "cv", "stars", "ric"])


@every_method
@every_selector
def test_the_front_door_and_the_estimator_find_the_same_chain(method, select):
    network = cg.learn_network(ROWS, method=method, select=select, n_jobs=2)
    expected = ESTIMATORS[method](select=select).fit(ROWS).network_
    assert_array_equal(network.weights.toarray(), expected.weights.toarray())
    assert network.info["selection"] == expected.info["selection"]
    assert chain_edges(20) <= edge_set(network)
    assert network.n_edges <= (110 if select == "cv" else 38)


@every_method
@every_selector
def test_a_constant_a_nearly_constant_and_a_copied_column_with_gaps(method, select):
    rows = np.c_[with_gaps(ROWS[:, :16], 0.05), np.ones(300), np.arange(300) == 7, ROWS[:, 0]]
    edges = edge_set(cg.learn_network(rows, method=method, select=select))
    assert (0, 18) in edges
    assert not any(16 in edge for edge in edges)


@every_method
@every_selector
def test_one_column_has_no_edges(method, select):
    assert cg.learn_network(ROWS[:, :1], method=method, select=select).n_edges == 0


@every_method
def test_a_covariance_is_enough_for_ebic_only(method):
    options = {"method": method, "covariance": True, "n_samples": 300}
    expected = cg.learn_network(ROWS, method=method, select="ebic")
    assert edge_set(cg.learn_network(covariance(ROWS), **options)) == edge_set(expected)
    for select in ("cv", "stars", "ric"):
        with pytest.raises(cg.InputError, match=r"needs the rows.*Use EBIC"):
            cg.learn_network(covariance(ROWS), select=select, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "pc"}, "method is 'pc'.*'stepwise'"),
        ({"method": "bayesian", "select": "stars"}, "no use for select.*'glasso'"),
        ({"method": "bayesian", "select": "cv"}, "no use for select"),
        ({"rule": "or"}, "no use for rule.*'neighborhood'"),
        ({"method": "neighborhood", "backward": 0.1}, "no use for backward.*'stepwise'"),
        ({"method": "neighborhood", "rule": "xor"}, "rule is 'xor'.*'and', 'or'"),
        ({"method": "stepwise", "select": "qgraph"}, r"no penalised fits.*Use EBIC\(\)"),
        ({"method": "stepwise", "alpha": 2}, "from 0 to 1"),
        ({"method": "stepwise", "alpha": 0.1, "backward": 0.2}, "above forward.*smaller"),
        ({"method": "stepwise", "alpha": 0.1, "select": "cv"}, "Give one of them"),
        ({"method": "stepwise", "backward": -1}, "backward is -1"),
        ({"method": "stepwise", "backward": 5}, "backward is 5"),
    ],
    ids=str,
)
def test_options_that_make_no_sense_are_explained(options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.learn_network(ROWS, **options)
