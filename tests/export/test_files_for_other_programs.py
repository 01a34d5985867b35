"""Edge tables and graphs keep their names and signs in Cytoscape, Gephi and igraph."""

import shutil
import subprocess
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from drawn import network_of

import condgraph as cg

NAMES = ["sleep quality", "status", "région", "left alone"]
NODES = {"degree": [2, 1, 1, 0], "community": list("xxyy"), "share": [0.5, np.nan, np.inf, 1]}
NETWORK = network_of(
    NAMES,
    [(0, 1, -0.25), (0, 2, 0.5)],
    kinds={"status": "binary", "région": "categorical"},
    levels={"status": ["ill", "well"], "région": ["n", "e", "s"]},
    family="mixed",
).with_statistics(nodes=pd.DataFrame(NODES, NAMES))


@pytest.mark.parametrize(("name", "separator"), [("e.csv", ","), ("e.tsv", "\t")])
def test_a_table_says_what_its_signs_mean(tmp_path, name, separator):
    cg.write_network(NETWORK, tmp_path / name)
    assert [row.split(separator) for row in (tmp_path / name).read_text("utf-8").splitlines()] == [
        ["source", "target", "weight", "sign", "source_level", "target_level"],
        ["sleep quality", "région", "0.5", "unsigned", "", ""],
        ["sleep quality", "status", "-0.25", "negative", "", "well"],
    ]


def test_sif_has_signs_and_isolated_variables(tmp_path):
    cg.write_network(NETWORK, tmp_path / "n.sif")
    assert (tmp_path / "n.sif").read_text("utf-8").splitlines() == [
        "sleep quality\tunsigned\trégion",
        "sleep quality\tnegative\tstatus",
        "left alone\t",
    ]
    cg.write_network(network_of(["a\tb", "c\nd"], [(0, 1, 1)]), tmp_path / "n.sif")
    assert (tmp_path / "n.sif").read_text() == "a\\tb\tpositive\tc\\nd\n"


def test_graphml_has_names_types_and_no_nan(tmp_path):
    cg.write_network(NETWORK, tmp_path / "n.graphml")
    keys = ElementTree.parse(tmp_path / "n.graphml").iterfind("{*}key")
    types = {key.get("id"): key.get("attr.type") for key in keys}
    assert (types["degree"], types["weight"], types["community"]) == ("int", "double", "string")
    graph = nx.read_graphml(tmp_path / "n.graphml")
    own = {"name": "status", "label": "status", "level": "well", "degree": 1, "community": "x"}
    assert graph.nodes["status"] == own
    assert "share" not in graph.nodes["région"]
    edge = {"weight": -0.25, "sign": "negative", "absolute_weight": 0.25}
    assert graph.edges["sleep quality", "status"] == edge


def test_text_communities_are_saved(tmp_path):
    gaussian = network_of(NAMES, [(0, 1, 0.5)])
    table = cg.node_table(gaussian, communities=list("xxyy"), measures="strength")
    cg.write_network(gaussian.with_statistics(nodes=table), tmp_path / "n.json")
    assert cg.read_network(tmp_path / "n.json").report.node_labels == {"community": tuple("xxyy")}


@pytest.mark.skipif(shutil.which("Rscript") is None, reason="needs R on PATH")
def test_graphml_in_igraph(tmp_path):
    cg.write_network(NETWORK, tmp_path / "n.graphml")
    script = (
        "if (!requireNamespace('igraph')) quit(status = 77);"
        "g <- igraph::read_graph('n.graphml', 'graphml'); stopifnot(!igraph::is_directed(g));"
        "write.csv(igraph::as_data_frame(g), 'e.csv', fileEncoding = 'UTF-8')"
    )
    status = subprocess.run(["Rscript", "-e", script], cwd=tmp_path, check=False).returncode
    if status == 77:
        pytest.skip("needs R's igraph")
    edges = pd.read_csv(tmp_path / "e.csv").sort_values("weight")
    assert edges[["from", "to", "weight", "sign"]].to_numpy().tolist() == [
        ["sleep quality", "status", -0.25, "negative"],
        ["sleep quality", "région", 0.5, "unsigned"],
    ]
