"""EBIC on the penalised fits gives qgraph's users the numbers that they know."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import edge_set, hard_input, ignore_advice, shared_file, true_edges

import condgraph as cg

pytestmark = ignore_advice
QGRAPH = cg.EBIC(gamma=0.5, refit=False)


@pytest.mark.parametrize("name", ["bfi", "ptsd_armour"])
def test_the_partial_correlations_of_real_surveys(name):
    table = pd.read_csv(shared_file(f"data/{name}.csv")).dropna()
    expected = pd.read_csv(shared_file(f"reference/{name}.qgraph_ebicglasso.csv"))
    network = cg.GraphicalLasso(select=QGRAPH).fit(table).network_
    assert network.names == tuple(expected.columns)
    assert_allclose(network.weights.toarray(), expected, atol=0.005)


def test_the_edge_count_of_a_table():
    found = edge_set(cg.GraphicalLasso(select=QGRAPH).fit(hard_input("cv_overselects")).network_)
    assert found >= true_edges("cv_overselects")
    assert len(found) == 48


def test_the_edge_count_of_a_covariance():
    model = cg.GraphicalLasso(select=QGRAPH).fit_covariance(hard_input("ebic_large_n_cov"), 5000)
    assert edge_set(model.network_) >= true_edges("ebic_large_n_cov")
    assert model.network_.n_edges == 67
