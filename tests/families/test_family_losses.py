"""Each family's penalised fit against CVXPY, through the parameters that a user sees."""

import numpy as np
import pandas as pd
import pytest
from family_oracles import cvxpy_tables, fitted, table_of
from numpy.testing import assert_allclose
from oracles import chain_rows, correlation, ignore_advice, partial_correlations

pytestmark = [ignore_advice, pytest.mark.filterwarnings("ignore:Solution may be inaccurate")]
both_scales = pytest.mark.parametrize("standardize", [False, True])


def assert_scalar_fit(network, pairs, fields):
    weights = pd.DataFrame(network.weights.toarray(), network.names, network.names)
    assert network.n_edges > 0
    for (j, k), block in pairs.items():
        assert weights.loc[j, k] == pytest.approx(block.item(), abs=5e-4)
    assert_allclose(network.node_parameters["field"], np.ravel(list(fields.values())), atol=2e-3)


def assert_tables(network, pairs, fields, reference):
    """Reference levels have no parameters; symmetric fields matter only up to a constant."""
    skip = {name: int(reference and name in network.info["levels"]) for name in network.names}
    assert network.n_edges > 1
    for (j, k), block in pairs.items():
        whole = np.pad(block, [(skip[j], 0), (skip[k], 0)])
        assert_allclose(network.tables.get((j, k), 0 * whole), whole, atol=1e-3)
    for j, field in fields.items():
        centred = field - field.mean() * (not reference and j in network.info["levels"])
        assert_allclose(network.tables[j,], np.pad(centred, (skip[j], 0)), atol=3e-3)


def mixed_sign_counts(exposure=1.0):
    rng = np.random.default_rng(1)
    a = rng.poisson(2 * exposure, 120)
    b = rng.poisson(exposure * np.exp(0.2 * np.minimum(a, 6)))
    return pd.DataFrame({"a": a, "b": b, "c": rng.poisson(exposure * np.exp(1.3 - 0.3 * b))})


@both_scales
def test_ising(standardize):
    table = table_of("ising", 4, 150)
    table["x0"] &= table["x3"] | table["x1"]
    network = fitted(table, "ising", 0.02, standardize=standardize, rule="or")
    kinds = dict.fromkeys(table, "binary")
    assert_scalar_fit(network, *cvxpy_tables(table, kinds, 0.02, standardize, reference=True))


@both_scales
@pytest.mark.parametrize("coding", ["symmetric", "reference"])
def test_potts_with_unequal_numbers_of_levels(standardize, coding):
    table = table_of("potts", 3, 150)
    table["x0"] = table["x0"].replace("c", "b")
    table.loc[::7, "x2"] = "d"
    network = fitted(table, "potts", 0.03, standardize=standardize, coding=coding, rule="or")
    kinds, reference = dict.fromkeys(table, "categorical"), coding == "reference"
    pairs, fields = cvxpy_tables(table, kinds, 0.03, standardize, reference=reference)
    assert_tables(network, pairs, fields, reference)
    assert network.weights[1, 2] == pytest.approx(np.linalg.norm(pairs["x1", "x2"]), abs=1e-3)


@both_scales
@pytest.mark.parametrize("exposed", [False, True])
@pytest.mark.parametrize("counts", ["free", "nonpositive", "truncated"])
def test_poisson(standardize, counts, exposed):
    exposure = np.exp(np.linspace(-0.5, 0.5, 120)) if exposed else None
    table = mixed_sign_counts(exposure if exposed else 1.0)
    options = {"standardize": standardize, "exposure": exposure}
    network = fitted(table, "poisson", 0.05, counts=counts, rule="or", **options)
    expected = cvxpy_tables(
        table,
        dict.fromkeys(table, "count"),
        0.05,
        nonpositive=counts == "nonpositive",
        max_count=table.to_numpy().max() if counts == "truncated" else None,
        **options,
    )
    assert_scalar_fit(network, *expected)
    assert (network.weights[0, 1] > 0) == (counts != "nonpositive")
    assert network.info["is_joint_distribution"] == (counts != "free")


@both_scales
@pytest.mark.parametrize("coding", ["symmetric", "reference"])
def test_mixed(standardize, coding):
    table = table_of("mixed", 5, 150)
    table["x0"] = 3 * table["x0"] + 2
    kinds = dict(
        zip(table, ["continuous", "binary", "categorical", "count", "continuous"], strict=True)
    )
    options = {"standardize": standardize, "coding": coding, "kinds": kinds, "rule": "or"}
    network, reference = fitted(table, "mixed", 0.04, **options), coding == "reference"
    pairs, fields = cvxpy_tables(table, kinds, 0.04, standardize, reference=reference)
    assert_tables(network, pairs, fields, reference)


def test_mixed_weights_of_gaussian_columns_are_partial_correlations():
    rows = chain_rows(300, 4) * [1, -100, 0.01, 5] + 7
    expected = partial_correlations(np.linalg.inv(correlation(rows)))
    assert_allclose(fitted(rows, "mixed", 1e-8).weights.toarray(), expected, atol=1e-5)


def test_an_unpenalised_pair_of_binary_columns_gives_the_log_odds_ratio():
    table = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    network = fitted(table, "ising", 0, weights=np.array([50, 10, 20, 40]))
    assert network.weights[0, 1] == pytest.approx(np.log(10), abs=1e-4)
    assert_allclose(network.node_parameters["field"], np.log([20 / 50, 10 / 50]), atol=1e-4)
