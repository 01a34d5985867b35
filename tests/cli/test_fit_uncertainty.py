"""`condgraph fit` adds tests, intervals and the node table, as the library gives them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import condgraph as cg

ENDS = ["source", "target"]


def test_pvalues_are_those_of_the_library(run_fit, survey):
    result = run_fit("survey.csv", "--alpha", 0.1, "--pvalues", "-o", "edges.csv")
    both = pd.read_csv("edges.csv").merge(cg.edge_pvalues(survey), on=ENDS)
    assert len(both) >= 3
    assert_allclose(both["qvalue_x"], both["qvalue_y"], rtol=1e-6)
    assert "q = " in result.stdout


def test_fdr_keeps_the_edges_that_pass(run_fit, survey):
    run_fit("survey.csv", "--fdr", 0.01, "-o", "edges.csv")
    passed = cg.edge_pvalues(survey).query("qvalue <= 0.01")
    assert sorted(pd.read_csv("edges.csv")["source"]) == sorted(passed["source"])


def test_the_bootstrap_is_that_of_the_library_and_is_saved(run_fit, survey):
    run_fit("survey.csv", "--alpha", 0.1, "--bootstrap", 20, "--seed", 3, "-o", "net.json")
    expected = cg.bootstrap_edges(cg.GraphicalLasso(0.1), survey, 20, random_state=3).network
    pd.testing.assert_frame_equal(cg.read_network("net.json").edges(), expected.edges(), atol=1e-6)


def test_the_node_table_has_predictability_and_keeps_names_as_text(run_fit, survey):
    survey.rename(columns={"mood": "=1+1"}).to_csv("survey.csv", index=False)
    run_fit("survey.csv", "--nodes", "nodes.csv", "-o", "net.json")
    nodes = pd.read_csv("nodes.csv")
    assert nodes["name"].tolist() == ["sleep", "'=1+1", "appetite", "energy"]
    assert nodes["predictability"].between(0.2, 0.6).all()
    saved = cg.read_network("net.json").node_statistics["predictability"]
    assert_allclose(saved, nodes["predictability"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--nodes survey.csv", "it is the data file"),
        ("--nodes a.csv -o a.csv", "another result"),
        ("--fdr 0.1 --bootstrap 5", "Drop it, or --bootstrap"),
        ("--covariance --samples 9 --predictability", "needs the rows"),
        ("--fdr 0.1 --alpha 0.1", "drop 'alpha'"),
    ],
)
def test_contradictions_are_refused(run_fit, arguments, message):
    result = run_fit("survey.csv", *arguments.split())
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_clusters_and_case_dropping_are_those_of_the_library(run_fit, survey):
    survey["family"] = survey.index // 5
    survey.to_csv("survey.csv", index=False)
    arguments = "--alpha 0.1 --case-dropping 30 --clusters family -o net.json"
    assert "CS coefficients" in run_fit("survey.csv", *arguments.split()).stdout
    saved = cg.read_network("net.json")
    expected = cg.case_dropping(cg.GraphicalLasso(0.1), survey, 30, clusters="family").cs()
    assert saved.info["cs"] == expected.to_dict()
    assert "family" not in saved.names


@pytest.mark.parametrize(
    "model",
    [
        cg.GraphicalLasso(0.4),
        cg.GraphicalLasso(select="qgraph"),
        cg.GraphicalLasso(np.full((4, 4), 0.1)),
        cg.GraphicalLasso(0.1, standardize=False, refit_weights=True),
    ],
    ids=["given", "qgraph", "matrix", "raw"],
)
def test_a_networks_predictability_is_that_of_its_own_method(survey, model):
    pd.testing.assert_frame_equal(
        cg.node_table(model.fit(survey).network_, survey), cg.node_table(model, survey)
    )


def test_a_composition_stays_one_in_the_folds(survey):
    amounts, model = np.exp(survey), cg.GraphicalLasso(0.1, compositional=True)
    pd.testing.assert_frame_equal(
        cg.node_table(model.fit(amounts).network_, amounts), cg.node_table(model, amounts)
    )


def test_tests_take_a_time_series_in_stretches(run_fit):
    assert run_fit("survey.csv", "--block-length", 10, "--pvalues", "-o", "net.json").exit_code == 0
    assert cg.read_network("net.json").info["pvalues"]["standard_errors"] == "jackknife"
