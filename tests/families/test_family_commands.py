"""`condgraph fit` and `condgraph inspect` on tables that are not Gaussian."""

import numpy as np
import pytest
from family_oracles import FAMILIES, assert_same_model, fitted, table_of
from oracles import ignore_advice
from typer.testing import CliRunner

import condgraph as cg
from condgraph.cli import app

pytestmark = ignore_advice


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(command, table, *args):
        table.to_csv("table.csv", index=False)
        return CliRunner().invoke(app, [command, "table.csv", *args], catch_exceptions=False)

    return invoke


@pytest.mark.parametrize("family", FAMILIES)
def test_fit_does_what_inspect_says(run, family):
    table = table_of(family)
    assert f"--family {family} --method bayesian" in run("inspect", table).stdout
    result = run("fit", table, "-o", "n.json", "-o", "n.graphml", "-o", "n.csv")
    assert f"modelled as {family}" in result.stdout.lower()
    assert_same_model(cg.read_network("n.json"), cg.learn_network(table, family=family))


def test_inspect_lists_kinds_gaps_and_values(run):
    table = table_of("mixed").assign(flat=1, empty=np.nan)
    table.loc[:6, "x2"] = None
    lines = [line.split() for line in run("inspect", table).stdout.splitlines()]
    assert lines[2] == ["x1", "binary", "0", "0,", "1"]
    assert lines[3] == ["x2", "categorical", "7", "a,", "b,", "c"]
    assert lines[6:8] == [["flat", "constant", "0", "1"], ["empty", "constant", "600"]]
    assert "x3      count" in run("inspect", table, "--kind", "x3=count").stdout


def test_fit_reports_each_guess_and_takes_corrections(run):
    lines = run("fit", table_of("mixed"), "--kind", "x3=count").stdout.splitlines()
    assert [line.split(None, 1) for line in lines[1:5]] == [
        ["continuous", "'x0', 'x4'"],
        ["binary", "'x1'"],
        ["categorical", "'x2'"],
        ["count", "'x3'"],
    ]


def test_weights_exposure_and_counts(run):
    table = table_of("poisson").assign(w=np.arange(600) % 3, depth=np.linspace(0.9, 1.1, 600))
    run("fit", table, "--weights=w", "--exposure=depth", "--counts=truncated", "-o", "n.json")
    expected = fitted(table, "poisson", weights="w", exposure="depth", counts="truncated")
    assert_same_model(cg.read_network("n.json"), expected)


@pytest.mark.parametrize("command", ["fit", "inspect"])
@pytest.mark.parametrize(("kind", "named"), [("x0=colour", "colour"), ("y=count", "'y'")])
def test_a_bad_kind_is_named(run, command, kind, named):
    result = run(command, table_of("ising"), "--kind", kind)
    assert result.exit_code != 0
    assert named in result.stderr
