"""`condgraph query`."""

import json
import shlex

import networkx as nx
import numpy as np
import pytest
from graph_oracles import as_network
from typer.testing import CliRunner

import condgraph as cg
from condgraph.cli import app

KITE = nx.Graph(["ab", "ac", "bc", "bd", "cd", "de"])


@pytest.fixture
def ask(tmp_path):
    def run(arguments, graph=KITE, **parameters):
        plain, size = as_network(graph), len(graph)
        parameters |= {"mean": np.zeros(size), "residual_sd": np.ones(size)}
        path = tmp_path / "net.json"
        cg.write_network(cg.Network(plain.names, plain.weights, {}, parameters), path)
        command = ["query", str(path), *shlex.split(arguments)]
        return CliRunner().invoke(app, command, catch_exceptions=False)

    return run


@pytest.mark.parametrize(
    ("arguments", "lines"),
    [
        ("blanket a,b", ["c, d"]),
        ("separates a d,e --given b --given c", ["yes"]),
        ("separates a e --given b", ["no"]),
        ("independent a e --given d", ["yes"]),
        ("independent a e", ["no"]),
        ("path a e --given b", ["a, c, d, e"]),
        ("path a e --given d", ["(none)"]),
        ("paths a d --max-length 2", ["a, b, d", "a, c, d"]),
        ("separator a e", ["d"]),
        ("separators a e", ["b, c", "d"]),
        ("separators a b", []),
        ("components --given d", ["a, b, c", "e"]),
        ("is-cutset b,c", ["yes"]),
        ("cutsets --max-size 1", ["d"]),
        ("cut-vertices", ["d"]),
        ("is-clique a,b,d", ["no"]),
        ("cliques --max-size 1", [*"abcde"]),
        ("maximal-cliques", ["a, b, c", "b, c, d", "d, e"]),
        ("pairwise --top 1", ["a _||_ d | b, c, e"]),
        ("local --top 1", ["a _||_ d, e | b, c"]),
        ("global --top 1", ["a _||_ e | d"]),
    ],
)
def test_answers(ask, arguments, lines):
    result = ask(arguments)
    assert (result.exit_code, result.stdout.splitlines()) == (0, lines)
    assert ("Raise --top" in result.stderr) == ("--top" in arguments)


def test_json(ask):
    assert json.loads(ask("separates a e --given d --json").stdout) is True
    assert json.loads(ask("separator a b --json").stdout) is None
    statement = json.loads(ask("local --json --top 1").stdout)
    assert statement == {"a": ["a"], "b": ["d", "e"], "given": ["b", "c"]}


def test_awkward_names_stay_text_and_can_be_asked_about(ask):
    graph = nx.path_graph(["x, y", "red\x1b[31m", "z"])
    assert ask("path 'x, y' z", graph).stdout == '"x, y", red\\x1b[31m, z\n'
    assert ask("""blanket '"x, y", z' --json""", graph).stdout == '["red\\u001b[31m"]\n'


def test_hidden_variables_are_mentioned(ask):
    assert "hidden variables" in ask("blanket a", loadings=np.full((5, 1), 0.1)).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("seperates a b", "Did you mean 'separates'"),
        ("blanket A", "Did you mean 'a'"),
        ("blanket ''", "no variable"),
        ("separates a", "separates A B"),
        ("separator a e --given b", "does not use --given"),
        ("separates a e --given a", "overlap"),
    ],
)
def test_bad_questions(ask, arguments, message):
    result = ask(arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_limit_can_be_replaced(ask):
    assert "the limit is 1." in ask("maximal-cliques --limit 1").stderr
