"""What `condgraph fit` shows and writes."""

import re
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import chain_edges, edge_set
from typer.testing import CliRunner

import condgraph as cg
from condgraph.cli import app


def shown_edges(result):
    return re.findall(r"^ +([+-]\d\.\d{3}) +(.+?) +-- (.+)$", result.stdout, re.MULTILINE)


def test_the_default_finds_a_chain_and_has_nothing_to_warn_of(run_fit):
    result = run_fit("survey.csv")
    assert (result.exit_code, result.stderr) == (0, "")
    assert "500 rows, 4 variables" in result.stdout
    assert "3 edges (50.0% of pairs), 0 isolated" in result.stdout
    pairs = {edge[1:] for edge in shown_edges(result)}
    assert pairs == {("sleep", "mood"), ("mood", "appetite"), ("appetite", "energy")}


def test_the_summary_gives_the_penalty_the_proof_and_the_strongest_edges(run_fit, survey):
    result = run_fit("survey.csv", "--alpha", 0.1, "--top", 2)
    model = cg.GraphicalLasso(0.1).fit(survey)
    assert re.search(r"Method +graphical lasso\nPenalty +0.1, as given", result.stdout)
    assert f"duality gap {model.dual_gap_:.1e} per variable" in result.stdout
    expected = model.network_.edges().head(2).itertuples(index=False)
    assert shown_edges(result) == [(f"{weight:+.3f}", a, b) for a, b, weight in expected]


def test_an_empty_network_is_summarised_and_written(run_fit):
    result = run_fit("survey.csv", "--alpha", 1, "-o", "edges.csv")
    assert "0 edges (0.0% of pairs), 4 isolated" in result.stdout
    assert "Strongest" not in result.stdout
    assert pd.read_csv("edges.csv").shape == (0, 3)


def test_the_three_outputs_hold_the_same_network(run_fit, survey):
    result = run_fit("survey.csv", "--alpha", 0.1, "-o", "e.csv", "-o", "n.graphml", "-o", "n.json")
    assert result.exit_code == 0
    assert result.stderr.splitlines() == ["Wrote e.csv", "Wrote n.graphml", "Wrote n.json"]
    expected = cg.GraphicalLasso(0.1).fit(survey).network_
    pd.testing.assert_frame_equal(pd.read_csv("e.csv"), expected.edges())
    pd.testing.assert_frame_equal(cg.read_network("n.json").edges(), expected.edges())
    graphml = nx.to_numpy_array(nx.read_graphml("n.graphml"), list(survey.columns))
    assert_allclose(graphml, expected.weights.toarray())


@pytest.mark.parametrize(
    ("arguments", "select", "account"),
    [
        ("--select ebic", cg.EBIC(), "EBIC (gamma 0.5) on refits"),
        ("--select QGRAPH --gamma 1", cg.EBIC(1, refit=False), "EBIC (gamma 1) on penalised"),
        ("--select cv --seed 4 --jobs 2", cg.CrossValidation(random_state=4), "5-fold cross"),
    ],
)
def test_each_selector_gives_the_librarys_result(run_fit, survey, arguments, select, account):
    result = run_fit("survey.csv", *arguments.split(), "-o", "n.json")
    expected = cg.GraphicalLasso(select=select).fit(survey).network_.info
    info = cg.read_network("n.json").info
    assert info["alpha"] == pytest.approx(expected["alpha"])
    assert info["selection"]["scores"] == pytest.approx(expected["selection"]["scores"])
    assert f"chosen by {account}" in result.stdout


def test_a_covariance_file(run_fit, survey):
    survey.cov().to_csv("matrix.csv")
    result = run_fit("matrix.csv", "--covariance", "--samples", 500, "-o", "n.json")
    assert "covariance of 4 variables from 500 rows" in result.stdout
    assert edge_set(cg.read_network("n.json")) == chain_edges(4)


def test_columns_are_chosen_by_name_and_quotes_protect_a_comma(run_fit, survey):
    survey.rename(columns={"mood": "mood, am"}).to_csv("survey.csv", index=False)
    run_fit("survey.csv", "--columns", 'energy, "mood, am"', "--columns", "sleep", "-o", "a.json")
    assert cg.read_network("a.json").names == ("energy", "mood, am", "sleep")
    run_fit("survey.csv", "--exclude", "sleep,energy", "-o", "b.json")
    assert cg.read_network("b.json").names == ("mood, am", "appetite")


def test_advice_goes_to_standard_error(run_fit, survey):
    survey.loc[:9, "mood"] = -99
    survey.assign(site=2.5).to_csv("survey.csv", index=False)
    result = run_fit("survey.csv", "--missing-values", "-99")
    assert result.exit_code == 0
    assert re.search(r"^Note: Constant.*'site'", result.stderr, re.MULTILINE)
    assert re.search(r"^Note: 10 cells.*'mood'.*No row was dropped", result.stderr, re.MULTILINE)
    assert "Note" not in result.stdout
    assert "1 isolated" in result.stdout


def test_a_transformation_is_disclosed(run_fit):
    result = run_fit("survey.csv", "--alpha", 0.1, "--correlation", "normal-scores")
    assert re.search(r"Treatment +Normal scores replaced.*'sleep'", result.stdout)


def test_control_characters_in_names_never_reach_the_terminal(run_fit, survey):
    names = ["a\x1b[2J", "b\nc", "[/red]\u202ed", "é\x07", "fixed\x1b[31m"]
    survey.assign(fixed=2.5).set_axis(names, axis=1).to_csv("survey.csv", index=False)
    result = run_fit("survey.csv", "--alpha", 0.1, "-o", "n.json")
    assert all(line.isprintable() for line in result.output.split("\n"))
    assert (r"a\x1b[2J", r"b\nc") in [edge[1:] for edge in shown_edges(result)]
    assert r"fixed\x1b[31m" in result.stderr
    assert list(cg.read_network("n.json").names) == names


def test_the_example_needs_no_file(run_fit):
    result = run_fit("--example", "breast-cancer")
    assert result.exit_code == 0
    assert "569 rows, 30 variables" in result.stdout
    assert len(shown_edges(result)) == 10


def test_the_version():
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.stdout) == (0, f"condgraph {cg.__version__}\n")


def test_a_corrected_covariance_does_not_misstate_its_rows(run_fit, survey):
    survey.corr().to_csv("S.csv")
    arguments = "--covariance --samples 500 --noise 0.1 --alpha 0.1 -o report.html"
    assert "4 variables, effective sample size" in run_fit("S.csv", *arguments.split()).stdout
    assert "a covariance matrix (effective" in Path("report.html").read_text(encoding="utf-8")
