"""Gaps, covariates, skew and dependent rows, outside the Gaussian family."""

import numpy as np
import pandas as pd
import pytest
from family_oracles import FAMILIES, assert_same_model, fitted, table_of
from numpy.testing import assert_allclose
from scipy import optimize, signal, special

import condgraph as cg
from condgraph.covariance.adjustments import residuals
from condgraph.data import as_dataset
from condgraph.methods.exponential import ExponentialSpec
from condgraph.methods.family import KIND_OF

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
every_family = pytest.mark.parametrize("family", FAMILIES)


def confounded(family, n_rows=800, seed=0):
    """Independent columns, given the age and the site that move them all."""
    rng = np.random.default_rng(seed)
    age, site = rng.normal(size=n_rows), rng.choice(["north", "south", "east"], n_rows)
    shift = (age + (site == "north"))[:, np.newaxis] * np.ones(4)
    noisy = shift + rng.logistic(size=shift.shape)
    columns = {
        "ising": 1 * (noisy > 0),
        "potts": np.array(["b", "a", "c"])[np.digitize(noisy, [-1, 1])],
        "poisson": rng.poisson(np.exp(1 + shift / 2)),
    }
    table = pd.DataFrame(columns.get(family, shift + rng.normal(size=shift.shape))).add_prefix("x")
    if family == "mixed":
        table["x0"], table["x1"] = columns["ising"][:, 0], columns["potts"][:, 1]
    return table.assign(age=50 + 10 * age, site=site)


@pytest.mark.parametrize("method", ["neighborhood", None])
def test_gaps_that_depend_on_a_neighbour_leave_the_graph_and_the_weights(method):
    table = cg.simulate.ising("chain", 5, 4000, weights=1.0).data.astype(float)
    chances = np.where(table[["x0", "x2"]] == 1, 0.55, 0.05)
    gappy = table.copy()
    gappy[["x1", "x3"]] = table[["x1", "x3"]].mask(
        np.random.default_rng(0).random((4000, 2)) < chances
    )
    whole, found = (cg.learn_network(x, method=method) for x in (table, gappy))
    assert found.n_edges == 4
    assert_allclose(found.weights.toarray(), whole.weights.toarray(), rtol=0.06)


@every_family
def test_fills_depend_on_neither_the_rows_order_nor_how_repeats_are_given(family):
    rng = np.random.default_rng(0)
    table = table_of(family)
    table, counts = table.mask(rng.random(table.shape) < 0.1), rng.integers(1, 3, len(table))
    repeated = table.loc[rng.permutation(table.index.repeat(counts))]
    assert_same_model(fitted(table, family, 0.1, weights=counts), fitted(repeated, family, 0.1))


@every_family
def test_covariates_explain_edges_away_beside_gaps_and_weights(family):
    table, rng = confounded(family), np.random.default_rng(1)
    gaps = rng.random(table.shape) < np.repeat([0.1, 0], [4, 2])
    table, weights = table.mask(gaps), rng.uniform(0.5, 1.5, len(table))
    assert fitted(table.iloc[:, :4], family, weights=weights).n_edges >= 4
    network = fitted(table, family, weights=weights, covariates=["age", "site"])
    assert network.n_edges == 0
    assert "adjusted for 'age'" in network.report.treatment[0]


def test_an_adjusted_weight_is_that_of_a_logistic_regression():
    table = confounded("ising", 2000)[["x0", "x1", "age"]]
    network = fitted(table, "ising", 1e-9, covariates=["age"])

    def slope(response, predictor):
        terms = np.c_[table[predictor], (table["age"] - 50) / 10, np.ones(len(table))]
        return optimize.root(
            lambda coef: (table[response] - special.expit(terms @ coef)) @ terms, np.zeros(3)
        ).x[0]

    assert network.weights[0, 1] == pytest.approx(
        (slope("x0", "x1") + slope("x1", "x0")) / 2, abs=1e-3
    )


def test_a_batch_without_events_and_a_constant_covariate_are_harmless():
    table = table_of("ising").astype(int).assign(batch=np.repeat(list("abc"), 200), one=1.0)
    table.loc[table["batch"] == "a", "x0"] = 0
    network = cg.learn_network(table, covariates=["batch", "one"], method="neighborhood")
    assert (network.info["family"], network.n_edges) == ("ising", 4)
    assert np.abs(network.node_parameters["field"]).max() < 10


def test_exposure_goes_with_covariates():
    table, rng = confounded("poisson"), np.random.default_rng(2)
    kept = rng.uniform(0.1, 1, len(table))
    table.iloc[:, :4] = rng.binomial(table.iloc[:, :4], kept[:, np.newaxis])
    assert fitted(table, "poisson", covariates=["age", "site"]).n_edges > 0
    assert fitted(table, "poisson", covariates=["age", "site"], exposure=kept).n_edges == 0


@every_family
def test_scores_folds_resamples_and_files_follow_the_covariates(family, tmp_path):
    table, adjusted = confounded(family, 400), {"covariates": ["age", "site"]}
    model = cg.NeighborhoodSelection(family=family, **adjusted).fit(table)
    plain = cg.NeighborhoodSelection(1.0, family=family).fit(table.iloc[:, :4])
    new = confounded(family, 400, seed=1)
    assert model.score(new) > plain.score(new.iloc[:, :4]) + 0.2
    assert fitted(table, family, select=cg.CrossValidation(3), **adjusted).n_edges <= 3
    cg.write_network(model.network_, tmp_path / "network.json")
    network = cg.read_network(tmp_path / "network.json")
    assert cg.bootstrap_edges(network, table, 4).network.n_edges == 0
    assert cg.node_table(network, table)["predictability"].abs().max() < 0.05


def test_skew_and_wild_cells_leave_a_mixed_networks_weights():
    table = table_of("mixed", n_rows=1000)
    spoiled = table.assign(x0=np.exp(1.5 * table["x0"]))
    spoiled.loc[:4, "x4"] = 300
    clean, found = cg.learn_network(table), cg.learn_network(spoiled)
    assert (clean.report.normal_scores, found.report.normal_scores) == ((), ("x0", "x4"))
    assert_allclose(found.weights.toarray(), clean.weights.toarray(), atol=0.03)
    shares = [cg.node_table(n, x)["predictability"] for n, x in [(found, spoiled), (clean, table)]]
    assert_allclose(*shares, atol=0.03)


def test_a_column_that_a_category_splits_in_two_keeps_its_values():
    rng = np.random.default_rng(0)
    group = rng.choice(list("abc"), 600)
    table = pd.DataFrame({"group": group, "size": 6 * (group == "a") + rng.normal(size=600)})
    assert cg.learn_network(table, family="mixed").report.normal_scores == ()


@pytest.mark.parametrize("flaw", ["dependence", "repeats"])
def test_the_rows_of_a_categorical_table_are_corrected(flaw):
    z = np.random.default_rng(0).normal(size=(300, 14))
    z = signal.lfilter([0.4], [1, -0.9], z, axis=0) if flaw == "dependence" else np.tile(z, (3, 1))
    network = cg.learn_network(
        pd.DataFrame(np.array(["low", "mid", "top"])[np.digitize(z, [-0.5, 0.5])])
    )
    assert flaw in network.report.corrections
    assert network.report.n_samples <= len(z) / 2.5
    assert network.n_edges <= 1


def test_baselines_hold_the_counts_rates_and_the_curvature_of_levels():
    def baselines(family):
        table = confounded(family, 4000)
        dataset = as_dataset(table, covariates=["age", "site"], kinds=KIND_OF[family])
        method = ExponentialSpec(family=family).method(dataset)
        return *method.baselines(), (table["age"] - 50) / 10 + (table["site"] == "north")

    rates, _, shift = baselines("poisson")
    assert_allclose(rates[0], 1 + shift / 2, atol=0.1)
    _, terms, shift = baselines("ising")
    assert residuals(special.expit(shift).to_numpy()[:, np.newaxis], terms).std() < 0.01


@every_family
def test_the_default_allows_for_covariates_that_act_through_the_link(family):
    table = confounded(family, 10_000)
    assert cg.learn_network(table, family=family, covariates=["age", "site"]).n_edges == 0
