"""Every family and method survives JSON, and describes itself in a methods paragraph."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from drawn import ring
from numpy.testing import assert_equal
from oracles import chain_rows
from pandas.testing import assert_frame_equal

import condgraph as cg
from condgraph.export.description import methods_paragraph

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
ROWS = pd.DataFrame(chain_rows(300, 4), columns=list("abcd"))
LEVELS = ROWS.apply(pd.qcut, q=3, labels=["red", "green", "blue"]).astype(str)
COUNTS = np.exp(ROWS / ROWS.std() / 2).round()
PARTS = ("node_parameters", "tables", "edge_statistics", "node_statistics")


@pytest.mark.parametrize(
    ("data", "options", "phrase"),
    [
        (ROWS, {}, "Bayesian model averaging"),
        (ROWS.assign(flat=1), {"alpha": 0.125}, "penalty (0.125) was set by hand"),
        (ROWS, {"select": "qgraph"}, "gamma = 0.5) of the penalised fits"),
        (ROWS, {"select": "stars"}, "rows, instability at most"),
        (ROWS, {"select": "ric", "method": "neighborhood", "rule": "or"}, "the OR rule"),
        (ROWS, {"method": "stepwise"}, "-fold cross-validation"),
        (ROWS.cov(), {"covariance": True, "n_samples": 300}, "covariance matrix of 300"),
        (ROWS > 0, {}, "an Ising graphical model of 4 binary variables from 300 observations"),
        (LEVELS, {}, "categorical variable have no sign"),
        (COUNTS, {"family": "poisson"}, "weights are couplings"),
        (ROWS.assign(a=LEVELS["a"], b=ROWS["b"] > 0), {}, "a mixed graphical model"),
    ],
)
def test_a_fit_is_saved_whole_and_described(tmp_path, data, options, phrase):
    network = cg.learn_network(data, **options)
    cg.write_network(network, tmp_path / "net.json")
    loaded = cg.read_network(tmp_path / "net.json")
    assert (loaded.names, loaded.info) == (network.names, network.info)
    assert_frame_equal(loaded.edges(), network.edges(), check_exact=True)
    for part in PARTS:
        assert_equal(dict(getattr(loaded, part)), dict(getattr(network, part)))
    assert phrase in methods_paragraph(loaded)
    assert f"condgraph {cg.__version__}" in methods_paragraph(loaded)


def test_the_paragraph_tells_what_was_done_to_the_data():
    sentence = "Age was regressed out."
    network = ring("abc", n_samples=50, n_rows=60, method="graphical lasso", treatment=[sentence])
    tests = {"test": "exact", "standard_errors": "jackknife"}
    text = methods_paragraph(network.with_info(correlation="polychoric", rank=2, pvalues=tests))
    for phrase in (sentence, "polychoric", "2 hidden variables", "jackknife", "sample size 50"):
        assert phrase in text


def test_a_bootstrap_keeps_its_statistics(tmp_path):
    network = cg.bootstrap_edges(cg.GraphicalLasso(0.1), ROWS, n_resamples=20).network
    network = network.with_statistics(nodes=cg.node_table(network, measures="strength"))
    for name in ("net.json", "net.csv", "net.graphml"):
        cg.write_network(network, tmp_path / name)
    loaded = cg.read_network(tmp_path / "net.json")
    assert_frame_equal(loaded.edges(), network.edges(), check_exact=True)
    assert loaded.info == network.info
    assert list(pd.read_csv(tmp_path / "net.csv")) == list(network.edges())
    strengths = dict(nx.read_graphml(tmp_path / "net.graphml").nodes(data="strength"))
    assert list(strengths.values()) == list(loaded.node_statistics["strength"])


@pytest.mark.parametrize("rank", [0, 1, 2])
def test_loadings_keep_their_shape(tmp_path, rank):
    plain, loadings = ring("abc"), np.arange(3.0 * rank).reshape(3, rank) / 7
    network = cg.Network(
        plain.names, plain.weights, {}, {"loadings": loadings, "residual_sd": np.ones(3)}
    )
    cg.write_network(network, tmp_path / "net.json")
    assert_equal(cg.read_network(tmp_path / "net.json").node_parameters["loadings"], loadings)


def test_statistics_follow_edges_that_a_file_lists_in_another_order(tmp_path):
    path = tmp_path / "net.json"
    cg.write_network(ring("abc"), path)
    edited = {"edges": [[2, 1, 0.5], [0, 1, 0.25]], "edge_statistics": {"low": [0.4, 0.1]}}
    path.write_text(json.dumps(json.loads(path.read_text()) | edited))
    assert cg.read_network(path).edges()["low"].tolist() == [0.4, 0.1]


def test_a_report_refuses_info_that_it_cannot_describe(tmp_path):
    with pytest.raises(cg.InputError, match="Fit the network again"):
        cg.write_network(ring("abc", selection={}), tmp_path / "report.html")
    assert not list(tmp_path.iterdir())
