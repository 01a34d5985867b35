"""A comparison is written like any other result, and opens again."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from oracles import chain_rows
from typer.testing import CliRunner

import condgraph as cg
from condgraph.cli import app

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
NAMES = ["<b>a", "$b$", "c", "d"]


@pytest.fixture(scope="module")
def result():
    weak = pd.DataFrame(chain_rows(200, 4, 0.3), columns=NAMES)
    strong = weak[:150].assign(d=weak["d"] + 2 * weak["c"])
    network = cg.learn_network(weak, alpha=0.05)
    return cg.compare_networks(
        {"<i>weak": weak, "strong": strong}, estimator=network, n_permutations=39
    )


def test_json_holds_it_without_loss(result, tmp_path):
    cg.write_network(result, tmp_path / "a.json")
    saved = cg.read_network(tmp_path / "a.json")
    pd.testing.assert_frame_equal(saved.edges(), result.edges())
    pd.testing.assert_frame_equal(saved.nodes(), result.nodes())
    assert saved.tests.equals(result.tests)
    assert saved.info == result.info
    assert saved.networks["strong"].edges().equals(result.networks["strong"].edges())
    assert cg.methods_paragraph(saved) == cg.methods_paragraph(result)


@pytest.mark.parametrize(
    "damage",
    [{"groups": {}}, {"ends": []}, {"nodes": [[1.0]]}, {"tests": [[1, 0], [1, 2]]}, {"info": {}}],
)
def test_a_damaged_file_is_refused(result, tmp_path, damage):
    cg.write_network(result, path := tmp_path / "a.json")
    document = json.loads(path.read_text())
    document["comparison"] |= damage
    path.write_text(json.dumps(document))
    with pytest.raises(cg.InputError, match="damaged"):
        cg.read_network(path)


def test_the_paragraph_says_once_what_is_shared_and_names_the_group_of_the_rest(result):
    text = cg.methods_paragraph(result)
    assert text.count("graphical lasso") == text.count("We used condgraph") == 1
    assert (
        "In 'strong', we estimated a Gaussian graphical model of 4 continuous variables from 150"
        in text
    )
    assert "39 permutations (seed 0)" in text
    assert "same means and standard deviations" in text


def test_the_picture_shows_the_weights_and_dashes_what_is_not_significant(result):
    *_, difference, chart = cg.plotting.plot_comparison(result, Figure())
    edges = result.edges()
    assert_allclose([line.get_xdata() for line in chart.lines[1:]], edges.iloc[:, 2:4].T)
    solid = [dashes is None for _, dashes in difference.collections[0].get_linestyle()][::-1]
    assert solid == (edges["pvalue"] <= 0.05).tolist()
    assert set(solid) == {True, False}


def test_empty_networks_of_three_groups_can_be_written(tmp_path):
    noise = list(np.random.default_rng(0).normal(size=(3, 50, 3)))
    for tables in (noise, noise[:2]):
        cg.write_network(
            cg.compare_networks(*tables, alpha=0.9, n_permutations=2), tmp_path / "a.json"
        )
        cg.write_network(cg.read_network(tmp_path / "a.json"), tmp_path / "a.html")


def test_export_writes_every_format_and_names_stay_text(result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cg.write_network(result, "a.json")
    assert CliRunner().invoke(app, "export a.json -o a.html -o a.txt -o a.tsv").exit_code == 0
    page = (tmp_path / "a.html").read_text()
    assert "&lt;b&gt;a" in page
    assert "<b>" not in page
    assert "<i>" not in page
    assert (tmp_path / "a.txt").read_text().strip() == cg.methods_paragraph(result)
    assert_allclose(pd.read_csv("a.tsv", sep="\t").iloc[:, 2:], result.edges().iloc[:, 2:])
    assert CliRunner().invoke(app, "export a.json -o a.svg --plot centralities").exit_code == 0
    for bad in (
        "export a.json -o a.graphml",
        "export a.json -o a.svg --plot heatmap",
        "diagnose a.json",
        "query a.json cliques",
    ):
        assert CliRunner().invoke(app, bad).exit_code == 2
