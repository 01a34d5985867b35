"""Rare levels, separation, gaps, constants, and huge or overdispersed counts."""

import numpy as np
import pandas as pd
import pytest
from family_oracles import FAMILIES, assert_same_model, fitted, table_of
from numpy.testing import assert_allclose
from oracles import advice, chain_edges, edge_set, hard_input, ignore_advice

import condgraph as cg

pytestmark = ignore_advice
every_family = pytest.mark.parametrize("family", FAMILIES)
every_selector = pytest.mark.parametrize("select", [None, "isingfit", "cv", "stars", "ric"])


@every_selector
@pytest.mark.parametrize("family", ["ising", "potts"])
def test_rare_events_are_kept_and_named(family, select):
    network = fitted(hard_input("rare_binary"), family, select=select)
    assert len(network.names) == 8
    assert "'v6' is '1' in 1 row" in advice(network)
    assert "'v7' is '1' in 3 rows" in advice(network)
    assert len(edge_set(network) & chain_edges(6)) >= (3 if select == "stars" else 5)
    assert select == "cv" or network.n_edges <= 6


@every_selector
@pytest.mark.parametrize("family", ["ising", "potts"])
def test_separated_pairs_are_finite_and_named(family, select):
    network = fitted(hard_input("separated_binary"), family, select=select)
    assert {(0, 1), (6, 7)} <= edge_set(network)
    assert abs(network.weights).max() < 25
    assert "'v0' with 'v1'" in advice(network)
    assert "'v6' with 'v7'" in advice(network)


@every_family
def test_gaps_in_most_rows(family):
    table = table_of(family, 6, 2000)
    gaps = np.random.default_rng(0).random(table.shape) < 0.15
    network = fitted(table.mask(gaps), family)
    assert edge_set(network) == chain_edges(6)
    assert f"{gaps.sum():,} cells" in advice(network)
    assert "No row was dropped" in advice(network)


@every_family
@pytest.mark.parametrize("value", [1, 0, np.nan])
def test_a_constant_or_empty_column_is_an_isolated_node(family, value, tmp_path):
    table = table_of(family)
    model = cg.NeighborhoodSelection(family=family).fit(table.assign(flat=value))
    without = cg.NeighborhoodSelection(family=family).fit(table)
    network = model.network_
    assert_allclose(network.weights.toarray(), np.pad(without.network_.weights.toarray(), (0, 1)))
    assert "'flat'" in advice(network)
    assert model.score(table.assign(flat=value)) == pytest.approx(without.score(table))
    cg.write_network(network, tmp_path / "network.json")
    assert_same_model(cg.read_network(tmp_path / "network.json"), network, atol=0)


@every_family
def test_a_constant_column_is_sampled_as_that_constant(family):
    options = {"counts": "truncated"} if family == "poisson" else {}
    network = fitted(table_of(family).assign(flat=1), family, **options)
    assert set(cg.simulate.sample(network, 20)["flat"].astype(float)) == {1}


@every_family
@pytest.mark.parametrize("select", [None, "cv", "stars", "ric"])
def test_one_column_and_only_constants(family, select):
    assert fitted(table_of(family)[["x0"]], family, select=select).names == ("x0",)
    assert fitted(np.ones((30, 2)), family, select=select).n_edges == 0


@pytest.mark.parametrize("mean", [3e6, 3e8, 3e9])
def test_huge_counts(mean):
    rng = np.random.default_rng(0)
    a, c = rng.poisson(mean, (2, 4000))
    b = rng.poisson(mean * np.exp(-0.5 * (a - mean) / mean))
    network = fitted(np.c_[a, b, c], "poisson")
    assert edge_set(network) == {(0, 1)}
    assert network.weights[0, 1] == pytest.approx(-0.5 / mean, rel=0.3)


@pytest.mark.parametrize("family", [None, "poisson"])
@pytest.mark.parametrize(("mean", "shape"), [(5, 2), (50, 0.5), (2e6, 1), (20, 0.1)])
def test_independent_overdispersed_counts_give_almost_no_edges(family, mean, shape):
    counts = np.random.default_rng(0).negative_binomial(shape, shape / (shape + mean), (300, 15))
    network = cg.learn_network(counts, family=family)
    assert network.n_edges <= 4
    assert network.info["family"] == "gaussian" or "Overdispersed" in advice(network)


def test_exposure_explains_what_library_size_does():
    rng = np.random.default_rng(0)
    depth = rng.uniform(0.3, 3, 500)
    table = pd.DataFrame(rng.poisson(5 * depth[:, None], (500, 5)), columns=list("abcde"))
    assert fitted(table, "poisson").n_edges >= 5
    network = fitted(table, "poisson", exposure=depth)
    assert network.n_edges == 0
    assert_allclose(network.node_parameters["field"], np.log(table.sum() / depth.sum()), atol=1e-6)


@every_family
@pytest.mark.parametrize("select", [None, "cv"])
def test_a_copied_column_in_a_short_table(family, select):
    table = table_of(family).head(40)
    network = fitted(table.assign(copy=table["x0"]), family, select=select)
    assert (0, 5) in edge_set(network)
    assert np.isfinite(network.weights.data).all()


def test_a_level_seen_once_survives_the_folds():
    table = table_of("potts")
    table.loc[0, "x1"] = "once"
    network = fitted(table, "potts", select="cv")
    assert chain_edges(5) <= edge_set(network)
    assert "'x1' is 'once' in 1 row" in advice(network)


def test_a_table_too_large_is_counted_in_its_own_columns(monkeypatch):
    monkeypatch.setattr("condgraph.runtime.memory.available_bytes", lambda: 10**8)
    table = np.random.default_rng(0).permuted(np.tile(np.c_[:21], (5, 150)), axis=0)
    with pytest.raises(cg.InputError, match=r"150 columns.*3,000 predictors.*at most 79 such"):
        cg.learn_network(table, family="potts")


@pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
def test_the_lasso_takes_no_chance_match_of_rare_events_for_an_edge():
    for seed in range(5):
        events = np.random.default_rng(seed).random((20, 30)) < 0.02
        assert cg.learn_network(events, method="neighborhood").n_edges == 0
