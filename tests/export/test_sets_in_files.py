"""Sets of networks and lagged effects are saved without loss, and written for other programs."""

import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from drawn import diary, sites
from typer.testing import CliRunner

import condgraph as cg
from condgraph.cli import app


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_same(first, second):
    assert (type(first), first.names) == (type(second), second.names)
    assert (first.report, first.recipe) == (second.report, second.recipe)
    pd.testing.assert_frame_equal(first.edges(), second.edges(), check_exact=True)
    if isinstance(first, cg.NetworkSet):
        for part in ("differences", "variation"):
            if (table := getattr(first, part)) is not None or getattr(second, part) is not None:
                pd.testing.assert_frame_equal(table, getattr(second, part), check_exact=True)
        for part in ("networks", "subjects"):
            assert list(getattr(first, part)) == list(getattr(second, part))
            for name, own in getattr(first, part).items():
                assert_same(own, getattr(second, part)[name])


def export(*words):
    return CliRunner().invoke(app, ["export", *words], catch_exceptions=False)


def with_lags():
    networks = diary()
    members = {"temporal": networks["temporal"], "temporal_2": networks["temporal"]}
    return cg.NetworkSet(members, variation=networks.variation.assign(lag=[1, 2]))


@pytest.mark.parametrize("result", [diary(), sites(), diary()["temporal"], with_lags()])
def test_json_loses_nothing(result):
    cg.write_network(result, "net.json")
    assert_same(result, cg.read_network("net.json"))


def test_the_statistics_of_arrows_follow_them_in_any_order(tmp_path):
    lagged = diary()["temporal"]
    lagged = lagged.with_statistics(lagged.edges().assign(twice=lambda x: 2 * x["weight"]))
    cg.write_network(lagged, "net.json")
    document = json.loads((tmp_path / "net.json").read_text())
    document["edges"].reverse()
    document["edge_statistics"]["twice"].reverse()
    (tmp_path / "net.json").write_text(json.dumps(document))
    assert_same(lagged, cg.read_network("net.json"))


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (["networks"], {}, "no network"),
        (["networks"], [], "Expected `object`"),
        (["networks", "temporal", "edges"], [[0, 3, 1]], "in network 'temporal', an edge ends"),
        (["networks", "temporal", "edges"], [[0, 1, 1], [0, 1, 2]], "repeated"),
        (["networks", "temporal", "directed"], False, "joins a node to itself"),
        (["subjects", "007", "networks"], {}, "in subject '007'"),
        (["variation"], {"source": [0], "target": [1]}, "lacks 'sd'"),
        (["variation", "sd"], [1], "one value per pair"),
        (["variation", "sd"], ["wide", 1], "wide"),
        (["variation", "source"], [0, -1], "does not exist"),
        (["differences"], {"source": [0, 1], "target": [1, 0], "probability": [1, 1]}, "repeated"),
    ],
)
def test_a_damaged_set_is_refused_with_the_place(tmp_path, place, value, message):
    cg.write_network(diary(), "net.json")
    part = document = json.loads((tmp_path / "net.json").read_text())
    for key in place[:-1]:
        part = part[key]
    part[place[-1]] = value
    (tmp_path / "net.json").write_text(json.dumps(document))
    with pytest.raises(cg.InputError, match=f"damaged.*{message}"):
        cg.read_network("net.json")


def test_the_edge_table_names_each_member_and_what_differs():
    cg.write_network(sites(["=north", "south"]), "edges.csv")
    assert pd.read_csv("edges.csv").to_numpy().tolist() == [
        ["'=north", "b", "c", -0.5, 0.875],
        ["'=north", "a", "b", 0.2, 0.125],
        ["south", "a", "b", 0.2, 0.125],
    ]


def test_each_lag_gets_its_own_variation():
    cg.write_network(with_lags(), "edges.csv")
    known = pd.read_csv("edges.csv").dropna().drop(columns="weight")
    assert known.to_numpy().tolist() == [
        ["temporal", "sleep", "mood", 0.125],
        ["temporal_2", "mood", "sleep", 0.05],
    ]


def test_graphml_keeps_directions_loops_and_members():
    networks = diary()
    cg.write_network(networks["temporal"], "lagged.graphml")
    graph = nx.read_graphml("lagged.graphml")
    assert (nx.to_numpy_array(graph) == networks["temporal"].weights.toarray()).all()
    cg.write_network(networks, "all.graphml")
    edges = nx.to_pandas_edgelist(nx.read_graphml("all.graphml"))
    assert edges.groupby(["network", "directed"]).size().to_dict() == {
        ("contemporaneous", False): 1,
        ("temporal", True): 5,
    }
    cg.write_network(sites(), "sites.graphml")
    graph = nx.read_graphml("sites.graphml")
    assert not graph.is_directed()
    assert sorted(edge["network"] for edge in graph["a"]["b"].values()) == ["north", "south"]


def test_sif_goes_from_source_to_target(tmp_path):
    cg.write_network(diary(), "net.sif")
    lines = (tmp_path / "net.sif").read_text().splitlines()
    assert {"mood\ttemporal:negative\tsleep", "sleep\ttemporal:positive\tmood"} < set(lines)


def test_summaries_count_each_members_edges():
    text = cg.methods_paragraph(diary())
    assert "5 of 9 possible lagged effects, 2 of them of a variable on itself" in text
    assert "among the innovations, has 1 of 3 possible edges" in text
    assert "'north' has 2, 'south' has 1" in cg.methods_paragraph(sites())
    assert "above 0.5 for 1 pair." in cg.methods_paragraph(sites())
    assert "have from 1 to 2" in cg.methods_paragraph(sites(list("abcdefgh")))
    page = sites(["<i>", "south"])._repr_html_()
    assert "<b>&lt;i&gt;</b>: 2 edges" in page
    assert "lagged effect" in diary()["temporal"]._repr_html_()


def test_the_paragraph_tells_what_was_done_to_all_groups_or_to_one():
    steps = {"north": ["Gaps were filled.", "Ranks were used."], "south": ["Gaps were filled."]}
    members = {name: one.with_info(treatment=steps[name]) for name, one in sites().items()}
    text = cg.methods_paragraph(cg.NetworkSet(members, cg.Report(n_rows=50, n_samples=50)))
    assert "observations. Gaps were filled. In group 'north', ranks were used." in text


def test_a_set_with_no_edge_goes_to_every_format():
    empty = np.zeros((2, 2))
    members = {
        "temporal": cg.DirectedNetwork(("a", "b"), empty),
        "x": cg.Network(("a", "b"), empty),
    }
    networks = replace(cg.NetworkSet(members), differences=sites().differences[:0])
    for extension in ("csv", "sif", "graphml", "txt", "html", "svg", "json"):
        cg.write_network(networks, f"net.{extension}")
    assert cg.read_network("net.json").differing().empty


def test_export_picks_a_member_or_a_subject():
    cg.write_network(diary(), "net.json")
    export("net.json", "--subject", "007", "--network", "temporal", "-o", "own.json")
    assert_same(diary()["temporal"], cg.read_network("own.json"))
    for words, message in [
        (["net.json", "--network", "north"], "Choose from 'temporal', 'contemporaneous'"),
        (["own.json", "--subject", "007"], "Drop --subject"),
        (["net.json", "--plot", "heatmap"], "Name one with --network"),
    ]:
        result = export(*words, "-o", "net.png")
        assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.parametrize("words", [["query", "net.json", "blanket", "a"], ["diagnose", "net.json"]])
def test_commands_for_one_network_say_how_to_pick_it(words):
    cg.write_network(sites(), "net.json")
    assert "export --network" in CliRunner().invoke(app, words, catch_exceptions=False).stderr
