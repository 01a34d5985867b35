"""A fitted network as a model: its parameters, samples, file and score."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from family_oracles import FAMILIES, assert_same_model, fitted, simulated, table_of
from numpy.testing import assert_allclose
from oracles import advice, chain_edges, chain_rows, edge_set, ignore_advice
from scipy import stats
from scipy.special import gammaln, logsumexp

import condgraph as cg

pytestmark = ignore_advice


def joint_fit(table, family):
    return fitted(
        table, family, **({"kinds": {"x3": "count"}, "max_count": 10} if family == "mixed" else {})
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_graph_and_parameters_are_recovered(family):
    truth = simulated(family, 6, 10_000)
    network = joint_fit(truth.data, family)
    assert edge_set(network) == chain_edges(6)
    assert network.info["is_joint_distribution"]
    assert network.info["certificate"]["kkt_residual"] <= 1e-6
    assert_allclose(network.weights.toarray(), truth.network.weights.toarray(), rtol=0.2)
    for key, table in truth.network.tables.items():
        assert_allclose(network.tables[key], table, atol=0.15)
    for key, values in truth.network.node_parameters.items():
        assert_allclose(network.node_parameters[key], values, atol=0.15)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_saved_network_is_whole_and_its_samples_resemble_the_data(family, tmp_path):
    table = table_of(family, 6, 10_000)
    network = joint_fit(table, family)
    cg.write_network(network, tmp_path / "network.json")
    read = cg.read_network(tmp_path / "network.json")
    assert_same_model(read, network, atol=0)
    assert read.info == network.info
    drawn = cg.simulate.sample(read, 10_000)
    assert list(drawn) == list(table)
    table, drawn = (
        rows.map(lambda x: x == "a" or (x not in ("b", "c") and float(x))).astype(float)
        for rows in (table, drawn)
    )
    assert_allclose(drawn.mean(), table.mean(), atol=0.08)
    assert_allclose(drawn.corr(), table.corr(), atol=0.05)


def test_conditionals_that_are_no_joint_distribution_say_so_and_are_not_sampled():
    table = table_of("mixed")
    network = fitted(table, "mixed", kinds={"x3": "count"})
    assert network.weights[3, 4] != 0  # a count with a Gaussian
    assert not network.info["is_joint_distribution"]
    assert "do not form a joint distribution" in advice(network)
    with pytest.raises(cg.InputError, match="normalis"):
        cg.simulate.sample(network, 10)


def log_weight(network, row):
    """Of one state of a discrete or count model."""
    if network.tables:
        at = {
            name: network.info["levels"][name].index(row[j]) for j, name in enumerate(network.names)
        }
        return sum(table[tuple(at[name] for name in key)] for key, table in network.tables.items())
    x = np.array(row)
    return network.node_parameters["field"] @ x + x @ network.weights @ x / 2 - gammaln(x + 1).sum()


@pytest.mark.parametrize(
    ("family", "states", "options"),
    [("ising", (0, 1), {}), ("potts", "abc", {}), ("poisson", range(16), {"max_count": 15})],
)
@pytest.mark.parametrize("n_rows", [1, 10])
def test_score_against_enumeration(family, states, options, n_rows):
    table = table_of(family)
    model = cg.NeighborhoodSelection(family=family, **options).fit(table)
    total = 0
    for row, j in product(table.head(n_rows).to_numpy().tolist(), range(5)):
        others = [log_weight(model.network_, [*row[:j], x, *row[j + 1 :]]) for x in states]
        total += log_weight(model.network_, row) - logsumexp(others)
    assert model.score(table.head(n_rows)) == pytest.approx(total / n_rows)


def test_score_with_exposure_against_scipy():
    table = table_of("poisson")
    depth = np.linspace(0.8, 1.3, len(table))
    model = cg.NeighborhoodSelection(0.05, family="poisson", exposure="depth")
    network, x = model.fit(table.assign(depth=depth)).network_, table.to_numpy()
    rates = depth[:, None] * np.exp(network.node_parameters["field"] + x @ network.weights)
    expected = stats.poisson.logpmf(x, rates).sum(axis=1)[:50].mean()
    assert model.score(table.assign(depth=depth).head(50)) == pytest.approx(expected)


def test_score_weighs_the_rows_by_the_column_that_the_fit_did():
    table = table_of("ising")
    table["n"] = 1 + 5 * (table["x0"] == table["x1"])
    repeated = table.loc[table.index.repeat(table["n"])].drop(columns="n")
    expected = cg.NeighborhoodSelection(0.05, family="ising").fit(repeated).score(repeated)
    model = cg.NeighborhoodSelection(0.05, family="ising", weights="n").fit(table)
    assert model.score(repeated) == pytest.approx(expected, abs=1e-5)
    assert model.score(table) == pytest.approx(expected, abs=1e-5)


def test_score_of_gaussian_columns_against_least_squares():
    rows, expected = chain_rows(200, 3) * [1, 10, 0.1] + 3, 0
    for j in range(3):
        design = np.c_[np.ones(200), np.delete(rows, j, axis=1)]
        residual = rows[:, j] - design @ np.linalg.lstsq(design, rows[:, j])[0]
        expected += stats.norm.logpdf(residual, scale=residual.std()).mean()
    model = cg.NeighborhoodSelection(1e-8, family="mixed").fit(rows)
    assert model.score(rows) == pytest.approx(expected, abs=1e-6)


def test_a_new_level_scores_as_a_gap():
    table = table_of("potts")
    model, first = cg.NeighborhoodSelection(family="potts").fit(table), table.index < 20
    new, gap = (table.assign(x1=table["x1"].mask(first, value)) for value in ("new", None))
    assert model.score(new) == pytest.approx(model.score(gap))


def test_average_product_correction():
    network = fitted(table_of("potts"), "potts", 0.01)
    norms = pd.DataFrame(network.weights.toarray(), network.names, network.names)
    means, edges = norms.sum() / 4, cg.average_product_correction(network)
    assert len(edges) == network.n_edges > 4
    assert edges["corrected"].is_monotonic_decreasing
    for j, k, _, corrected in edges.itertuples(index=False):
        assert corrected == pytest.approx(norms.loc[j, k] - means[j] * means[k] / means.mean())
    assert cg.average_product_correction(fitted(table_of("potts"), "potts", 5)).empty
