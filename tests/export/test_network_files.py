"""Networks are written whole, and read back without loss."""

import csv
import errno
import json
import os
import stat
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from condgraph.core.errors import InputError
from condgraph.core.network import Network
from condgraph.export import check_destination, read_network, write_network

VERSION_1 = Path(__file__).with_name("version_1.json")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")


def chain(names=("a", "b", "c", "alone"), weights=(0.1 + 0.2, -0.75), **fields):
    upper = np.zeros((len(names), len(names)))
    for i, weight in enumerate(weights):
        upper[i, i + 1] = weight
    return Network(tuple(names), sparse.csr_array(upper + upper.T), **fields)


def test_csv_is_strongest_first_at_full_precision(tmp_path):
    write_network(chain(), tmp_path / "edges.CSV")
    expected = "source,target,weight\nb,c,-0.75\na,b,0.30000000000000004\n"
    assert (tmp_path / "edges.CSV").read_text() == expected


def test_csv_names_stay_text(tmp_path):
    names = ["=1+1", "'=1+1", " @x", 'a,"é"', "p\rq", "-z"]
    write_network(chain(names, [5, 4, 3, 2, 1]), tmp_path / "edges.csv")
    with (tmp_path / "edges.csv").open(newline="", encoding="utf-8") as stream:
        targets = [row["target"] for row in csv.DictReader(stream)]
    assert targets == ["''=1+1", "' @x", 'a,"é"', "p\rq", "'-z"]


def test_graphml_keeps_every_node(tmp_path):
    write_network(chain(["<a&>", "b\x01", "c\nd", "alone"]), tmp_path / "net.graphml")
    graph = nx.read_graphml(tmp_path / "net.graphml")
    assert list(graph) == ["<a&>", r"b\x01", "c\nd", "alone"]
    assert [weight for *_, weight in graph.edges(data="weight")] == [0.1 + 0.2, -0.75]


def test_graphml_never_merges_nodes(tmp_path):
    with pytest.raises(InputError, match="Rename one"):
        write_network(chain(["\x01", r"\x01", "c"]), tmp_path / "net.graphml")


def test_a_network_without_edges(tmp_path):
    for name in ("net.csv", "net.graphml", "net.json"):
        write_network(chain(["a"], []), tmp_path / name)
    assert (tmp_path / "net.csv").read_text() == "source,target,weight\n"
    assert read_network(tmp_path / "net.json").weights.shape == (1, 1)


FINITE = st.floats(allow_nan=False, allow_infinity=False)
INFO = st.recursive(
    st.none() | st.booleans() | st.integers() | FINITE | st.text(),
    lambda inner: st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(
    names=st.lists(st.text(), min_size=3, max_size=3, unique=True),
    weights=st.tuples(FINITE, FINITE),
    means=st.tuples(st.floats(), st.floats(), st.floats()),
    entry=INFO,
)
def test_json_round_trip(tmp_path_factory, names, weights, means, entry):
    network = chain(names, weights, info={"key": entry}, node_parameters={"mean": np.array(means)})
    path = tmp_path_factory.getbasetemp() / "round_trip.json"
    write_network(network, path)
    loaded = read_network(path)
    assert (loaded.names, loaded.info) == (network.names, network.info)
    assert_array_equal(loaded.weights.toarray(), network.weights.toarray())
    assert_array_equal(loaded.node_parameters["mean"], means)


def test_tables_round_trip(tmp_path):
    tables = {
        ("b",): np.array([0.1 + 0.2, -np.inf, np.nan]),
        ("c",): np.array([5e-324]),
        ("a", "b"): np.array([[1 / 3, 2, np.inf], [4, 5, 6]]),
        ("c", "b"): np.array([[-1e308, 0, 1 / 7]]),
    }
    write_network(chain(tables=tables), tmp_path / "net.json")
    assert json.loads((tmp_path / "net.json").read_text())["tables"][0] == [
        [1],
        [0.1 + 0.2, "-inf", "nan"],
    ]
    loaded = read_network(tmp_path / "net.json").tables
    assert list(loaded) == list(tables)
    for key, table in tables.items():
        assert_array_equal(loaded[key], table, strict=True)


def test_tables_are_optional(tmp_path):
    write_network(chain(), tmp_path / "net.json")
    assert "tables" not in json.loads((tmp_path / "net.json").read_text())
    assert read_network(tmp_path / "net.json").tables == {}


def test_version_1_always_opens():
    network = read_network(VERSION_1)
    assert network.edges().to_numpy().tolist() == [
        ["mood", "appetite", -0.5],
        ["sleep", "mood", 0.25],
    ]
    assert network.info["advice"] == ("Collect more rows.",)
    assert_array_equal(network.node_parameters["mean"], [7.5, 3, 2.25, np.nan])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "not a condgraph network"),
        ({"version": 3}, "version 3.*Upgrade"),
        ({"version": 2, "recipe": []}, "damaged.*recipe"),
        ({"version": 2, "recipe": {"family": "cauchy"}}, "damaged.*family is 'cauchy'"),
        ({"version": 2, "recipe": {"select": {"selector": "os.system"}}}, "selector is unknown"),
        ({"version": 2, "recipe": {"select": {"selector": "EBIC", "x": 1}}}, "damaged.*'x'"),
        ({"version": "1"}, "damaged.*Expected `int`.*version"),
        ({"names": ["a", "a", "b", "c"]}, "distinct"),
        ({"info": None}, "damaged.*got `null`.*info"),
        ({"info": {"family": ["ising"]}}, "damaged.*'family'.*got `array`"),
        ({"info": {"advice": "Collect more rows."}}, "'advice'.*got `str`"),
        ({"info": {"kinds": {"mood": "sad"}}}, "'kinds'.*value 'sad'"),
        ({"info": {"selection": {"alphas": [None]}}}, "'selection'.*got `null`.*alphas"),
        ({"info": {"family": "potts"}}, "'kinds'. lacks 'sleep'"),
        ({"info": {"family": "mixed", "kinds": {"sleep": "binary"}}}, "levels of 'sleep'"),
        ({"info": {"node_labels": {"community": ["a"]}}}, "one label per name"),
        ({"info": {"levels": {}}}, "not discrete"),
        ({"node_parameters": {"loadings": [[1], [2], [3], [4]]}}, "no 'residual_sd'"),
        ({"node_parameters": {"mean": [1]}}, "one value per name"),
        ({"edges": [[0, 1]]}, "length 3.*edges"),
        ({"edges": [[0, 1, None]]}, "got `null`.*edges"),
        ({"edges": [[0, 1, float("nan")]]}, "not valid JSON"),
        ({"edges": [[0, 4, 0.5]]}, "does not exist"),
        ({"edges": [[0, 1, 0.5], [1, 0, 0.5]]}, "repeated"),
        ({"edges": [[1, 1, 0.5]]}, "itself"),
        ({"tables": {}}, "damaged.*got `object`.*tables"),
        ({"tables": [[0, [1]]]}, "Expected `array`.*tables"),
        ({"tables": [[[-1], [1]]]}, "does not exist"),
        ({"tables": [[[0, 1], [1]]]}, "two nodes' matrix"),
        ({"tables": [[[0, 1], [[1], [2, 3]]]]}, "damaged"),
        ({"tables": [[[0], ["x"]]]}, "damaged"),
        ({"tables": [[[0], [1]], [[0], [2]]]}, "repeated"),
        ({"tables": [[[0, 0], [[1]]]]}, "itself"),
        ({"tables": [[[0], [1, 2]], [[0, 1], [[1, 2]]]]}, "how many levels 'sleep'"),
    ],
)
def test_a_wrong_document_is_explained(tmp_path, change, message):
    path = tmp_path / "net.json"
    path.write_text(json.dumps(json.loads(VERSION_1.read_text()) | change))
    with pytest.raises(InputError, match=message):
        read_network(path)


def test_a_missing_or_cut_file_is_explained(tmp_path):
    path = tmp_path / "net.json"
    with pytest.raises(InputError, match="No such file"):
        read_network(path)
    path.write_bytes(VERSION_1.read_bytes()[:90])
    with pytest.raises(InputError, match="damaged or not JSON"):
        read_network(path)


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), InputError), (KeyboardInterrupt, KeyboardInterrupt)],
)
def test_an_existing_file_survives_a_failure(tmp_path, monkeypatch, failure, raised):
    def fail(descriptor):
        raise failure

    path = tmp_path / "edges.csv"
    path.write_text("precious")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        write_network(chain(), path)
    assert path.read_text() == "precious"
    assert list(tmp_path.iterdir()) == [path]


@posix_only
def test_permissions_and_links_are_kept(tmp_path):
    ordinary, path, link = (tmp_path / name for name in ("ordinary", "net.csv", "link.json"))
    ordinary.touch()
    write_network(chain(), path)
    assert path.stat().st_mode == ordinary.stat().st_mode
    path.chmod(0o640)
    link.symlink_to(path)
    write_network(chain(), link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert read_network(path).n_edges == 2


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("net.xyz", r"\.csv, \.tsv, \.sif, \.graphml, \.json"),
        ("absent/net.csv", "no folder"),
        ("", "a folder"),
    ],
)
def test_a_bad_destination_is_refused_early(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        check_destination(tmp_path / name)


def test_an_unwritable_folder_is_refused_early(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # chmod does not stop root
    with pytest.raises(InputError, match="not writable"):
        check_destination(tmp_path / "net.csv")
