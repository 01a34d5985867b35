"""The front door. Whichever method is its default has to pass these."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import (
    chain_edges,
    chain_rows,
    covariance,
    edge_set,
    hard_input,
    ignore_advice,
    shared_file,
    true_edges,
    with_gaps,
)

import condgraph as cg

ROWS = chain_rows(1000, 6)
TABLE = pd.DataFrame(ROWS, columns=list("abcdef"))


def test_a_clear_chain_is_found_with_its_partial_correlations():
    network = cg.learn_network(TABLE)
    assert network.names == tuple("abcdef")
    assert edge_set(network) == chain_edges(6)
    ends, middle = 0.6 / np.sqrt(1.36), 0.6 / 1.36
    assert_allclose(network.weights.diagonal(1), [ends, middle, middle, middle, ends], atol=0.07)
    assert network.info["method"]
    assert network.info["reason"]


def test_every_kind_of_input_gives_the_same_network(tmp_path):
    TABLE.to_csv(path := tmp_path / "table.csv.gz", index=False)
    expected = cg.learn_network(TABLE).weights.toarray()
    assert_array_equal(cg.learn_network(TABLE).weights.toarray(), expected)
    for data in (ROWS, pl.from_pandas(TABLE), path, str(path)):
        assert_allclose(cg.learn_network(data).weights.toarray(), expected, atol=1e-9)


def test_units_and_column_order_do_not_matter():
    expected = cg.learn_network(ROWS).weights.toarray()
    changed = cg.learn_network((ROWS * np.geomspace(1e-9, 1e9, 6))[:, ::-1])
    assert_allclose(changed.weights.toarray()[::-1, ::-1], expected, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "options"),
    [("cv_overselects", {}), ("ebic_large_n_cov", {"covariance": True, "n_samples": 5000})],
)
def test_every_true_edge_is_found_with_at_most_two_false_ones(name, options):
    found = edge_set(cg.learn_network(hard_input(name), **options))
    assert found >= true_edges(name)
    assert len(found - true_edges(name)) <= 2


def test_the_signal_in_a_small_sample_is_found():
    found, truth = (
        edge_set(cg.learn_network(hard_input("ebic_small_n"))),
        true_edges("ebic_small_n"),
    )
    assert len(found & truth) >= 5
    assert len(found - truth) < len(found & truth)


@ignore_advice
@pytest.mark.parametrize(
    "rows", [hard_input("noise_n10_p120"), chain_rows(200, 30, strength=0)], ids=["wide", "tall"]
)
def test_noise_gives_hardly_any_edges(rows):
    size = rows.shape[1]
    assert cg.learn_network(rows).n_edges <= 0.005 * size * (size - 1) / 2


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.c_[ROWS, np.ones(1000)], "Constant.*'x6'"),
        (np.c_[ROWS, ROWS[:, 0]], "'x6' duplicates 'x0'"),
        (with_gaps(ROWS, 0.1), "No row was dropped"),
    ],
    ids=["constant", "duplicate", "gaps"],
)
def test_a_blemish_is_reported_and_the_rest_of_the_graph_survives(rows, message):
    with pytest.warns(cg.AdviceWarning, match=message) as warnings:
        network = cg.learn_network(rows)
    assert edge_set(network) >= chain_edges(6) - {(0, 1)}
    assert [warning.filename for warning in warnings] == [__file__]


def test_a_time_series_draws_a_warning():
    with pytest.warns(cg.AdviceWarning, match="autocorrelated"):
        cg.learn_network(hard_input("autocorrelated_null"))


@ignore_advice
def test_the_strongest_edges_between_stocks_are_inside_sectors():
    sectors = pd.read_csv(shared_file("data/stocks.columns.csv"), index_col="ticker")["sector"]
    strongest = cg.learn_network(shared_file("data/stocks.csv.gz")).edges().head(100)
    inside = strongest["source"].map(sectors) == strongest["target"].map(sectors)
    assert len(inside) == 100
    assert inside.head(10).all()
    assert inside.mean() >= 0.9


@pytest.mark.parametrize("options", [{"alpha": 0.1}, {"select": "qgraph"}, {"select": "cv"}])
def test_a_penalty_or_a_selector_gives_the_graphical_lassos_own_optimum(options):
    skewed = np.exp(TABLE / 2)
    expected = cg.GraphicalLasso(**options).fit(skewed).network_
    network = cg.learn_network(skewed, **options)
    assert_array_equal(network.weights.toarray(), expected.weights.toarray())
    assert network.info["certificate"]["duality_gap"] <= 1e-6


@ignore_advice
def test_columns_and_gaps_can_be_declared():
    coded = TABLE.assign(a=TABLE["a"].mask(TABLE.index < 100, -99))
    network = cg.learn_network(coded, alpha=0.1, exclude=["f"], missing_values=[-99])
    expected = cg.learn_network(coded.replace(-99, np.nan), alpha=0.1, columns=list("abcde"))
    assert network.names == tuple("abcde")
    assert_allclose(network.weights.toarray(), expected.weights.toarray(), atol=1e-12)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (ROWS, {"alpha": 0.1, "select": "cv"}, "Give one of them"),
        (ROWS, {"n_samples": 2000}, "2000, but the table has 1,000 rows"),
        (ROWS, {"covariance": True, "n_samples": 1000}, "looks like data"),
        (covariance(ROWS), {"covariance": True}, "n_samples"),
        (
            covariance(ROWS),
            {"covariance": True, "n_samples": 9, "exclude": ["x0"]},
            "exclude applies to a table",
        ),
    ],
)
def test_options_that_contradict_each_other_are_explained(data, options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.learn_network(data, **options)
