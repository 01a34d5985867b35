"""`condgraph simulate`."""

import errno
import io
import os
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from typer.testing import CliRunner

import condgraph as cg
from condgraph.cli import app


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(arguments):
    return CliRunner().invoke(app, ["simulate", *arguments.split()])


def read(source):
    return pd.read_csv(source, dtype=object).map(float)  # Python parses floats exactly


def test_the_files_hold_what_the_library_returns():
    result = run(
        "small_world --variables 12 --samples 9 --degree 2 --rewiring 0.5 --seed 3 -o data.csv "
        "--truth net.json --truth edges.csv --truth net.graphml"
    )
    truth = cg.simulate.gaussian("small-world", 12, 9, degree=2, rewiring=0.5, random_state=3)
    assert (result.exit_code, result.stdout) == (0, "")
    assert read("data.csv").equals(truth.data)
    assert pd.read_csv("edges.csv", converters={"weight": float}).equals(truth.network.edges())
    assert (cg.read_network("net.json").weights != truth.network.weights).nnz == 0
    assert nx.utils.edges_equal(nx.read_graphml("net.graphml").edges, truth.graph.edges)


def test_without_an_output_stdout_holds_only_the_rows():
    result = run("hub --variables 6 --samples 4 --group-size 3 --truth net.json")
    truth = cg.simulate.gaussian("hub", 6, 4, group_size=3)
    assert read(io.StringIO(result.stdout)).equals(truth.data)
    assert result.stderr == "Wrote net.json\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tree -o data.csv", "Use one of chain"),
        ("chain --degree 2 -o data.csv", "has no degree"),
        ("grid --degree 4.5 -o data.csv", "whole number"),
        ("chain -o data.xlsx", "Use one of .csv, .tsv"),
        ("chain -o data.csv --truth net.doc", "Use one of .csv"),
        ("chain -o data.csv --truth absent/net.json", "there is no folder"),
        ("chain -o data.csv --truth ./data.csv", "is the data file"),
        ("chain -o data.csv --variables 100000000", "fewer variables"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(arguments, message):
    result = run(f"--variables 5 --samples 5 {arguments}")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("failure", "code"), [(OSError(errno.ENOSPC, "No space left"), 2), (KeyboardInterrupt(), 130)]
)
def test_an_existing_file_survives_a_failure(monkeypatch, failure, code):
    def fail(_):
        raise failure

    Path("data.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    assert run("chain --variables 5 --samples 5 -o data.csv").exit_code == code
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "condgraph", "simulate", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "scipy", "pandas", "networkx", "numba", "sklearn"}
