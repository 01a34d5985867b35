"""Each field's files, laid out as its own tools save them, give the network behind them."""

from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest

import condgraph as cg
from condgraph.data import as_dataset

FILES = Path(__file__).parents[1] / "field_files"
TICKERS = [letter * 3 for letter in "ABCDEFGH"]
pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")


def numbered(stem, last, digits=2):
    return [f"{stem}{i:0{digits}}" for i in range(1, last + 1)]


def edges_of(network):
    return {frozenset(pair) for pair in network.edges()[["source", "target"]].to_numpy()}


def chain(names):
    return set(map(frozenset, pairwise(names)))


@pytest.mark.parametrize(
    ("file", "options", "names", "said"),
    [
        ("total_score.csv", {}, numbered("phq", 9), "'total' (the sum of 'phq01' to 'phq09')"),
        (
            "industry_returns.csv",
            {},
            ["Food", "Cars", "Steel", "Oil", "Tech", "Banks"],
            "the first table",
        ),
        ("prices.csv", {}, TICKERS, "changes"),
        ("yfinance_returns.csv", {}, TICKERS, "a header of 2 lines"),
        ("diary_export.csv", {}, numbered("Q", 6), "'Duration'"),
        ("multi_select.csv", {}, numbered("Pre", 6), "Left out 'Pre07'"),
        ("corr_matrix.csv", {"covariance": True, "n_samples": 400}, numbered("q", 10), ""),
        (
            "lower_triangle.txt",
            {"covariance": True, "n_samples": 500},
            ["ab", "cd", "ef", "gh", "ij"],
            "",
        ),
    ],
)
def test_a_chain_is_found(file, options, names, said):
    network = cg.learn_network(FILES / file, **options)
    assert list(network.names) == names
    assert edges_of(network) == chain(names)
    assert said in " ".join([*network.report.advice, *network.report.corrections.values()])


@pytest.mark.parametrize(
    ("file", "shape"),
    [
        ("industry_returns.csv", (300, 6)),
        ("yfinance_returns.csv", (499, 8)),
        ("featurecounts.txt", (9, 300)),
        ("geo_series_matrix.txt", (80, 25)),
        ("table.biom", (100, 20)),
    ],
)
def test_the_rows_are_the_observations(file, shape):
    assert as_dataset(FILES / file).values.shape == shape


@pytest.mark.parametrize("file", ["corr_matrix.csv", "lower_triangle.txt"])
def test_a_matrix_is_not_taken_for_observations(file):
    with pytest.raises(cg.InputError, match="--covariance --samples N"):
        cg.learn_network(FILES / file)


@pytest.mark.parametrize("transpose", [None, True])
def test_a_biom_file(transpose):
    network = cg.learn_network(FILES / "table.biom", transpose=transpose)
    assert edges_of(network) <= chain(numbered("Otu", 20, digits=4))
    assert network.n_edges >= 18  # one of the 19 is faint in these 100 samples


def test_a_geo_series_matrix():
    network = cg.learn_network(FILES / "geo_series_matrix.txt", transpose=True)
    found = edges_of(network)
    assert len(found & chain(network.names)) >= 23
    assert len(found - chain(network.names)) <= 3


def test_covariates_in_another_order():
    paths = [FILES / f"metadata_order_{part}.csv" for part in ("data", "meta")]
    data, sheet = (pd.read_csv(path, index_col=0) for path in paths)
    found = edges_of(cg.learn_network(data, covariates=sheet))
    assert found >= chain(data)
    assert len(found) <= 16
    assert edges_of(cg.learn_network(paths[0], metadata=paths[1], covariates="batch")) == found
