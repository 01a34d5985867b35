"""Ising, Potts, Poisson and mixed queries against enumeration and closed forms."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats

import condgraph as cg

TOP = 4


def finite_network(family):
    options = {"poisson": {"max_count": TOP}, "ising": {"weights": 0.5, "negative": 0.3}}
    options["mixed"] = {"max_count": TOP, "kinds": ["count", "categorical", "binary"]}
    return getattr(cg.simulate, family)("chain", 4, 10, **options.get(family, {})).network


def joint_table(network):
    """Every state, with its probability."""
    names, levels = network.names, network.info["levels"]
    states = list(itertools.product(*(levels.get(name, range(TOP + 1)) for name in names)))

    def weight(state):
        base = sum(math.lgamma(v + 1) for n, v in zip(names, state, strict=True) if n not in levels)
        if not network.tables:
            x = np.array(state, float)
            return math.exp(
                x @ network.node_parameters["field"] + x @ network.weights @ x / 2 - base
            )
        s = {
            n: np.equal(levels[n], v) if n in levels else [v]
            for n, v in zip(names, state, strict=True)
        }
        terms = (s[k[0]] @ (t if len(k) == 1 else t @ s[k[1]]) for k, t in network.tables.items())
        return math.exp(sum(terms) - base)

    weights = np.array([*map(weight, states)])
    return pd.DataFrame(states, columns=list(names)).assign(p=weights / weights.sum())


def marginal(table, variable, known):
    for name, value in known.items():
        table = table[table[name] == value]
    return table.groupby(variable)["p"].sum() / table["p"].sum()


def summary(network, variable, shares):
    if variable in network.info["levels"]:
        return shares.to_numpy()
    mean = shares @ shares.index
    return [mean, np.sqrt(shares @ (shares.index - mean) ** 2)]


@pytest.mark.parametrize("family", ["ising", "potts", "poisson", "mixed"])
def test_queries_on_a_saved_network_match_enumeration(family, tmp_path):
    cg.write_network(finite_network(family), tmp_path / "network.json")
    network = cg.read_network(tmp_path / "network.json")
    table = joint_table(network)
    row = table.drop(columns="p").iloc[len(table) // 3].to_dict()
    pseudo = 0
    for name in network.names:
        shares = marginal(table, name, {k: v for k, v in row.items() if k != name})
        found = cg.model.conditional(network, name, row).iloc[0]
        assert_allclose(found, summary(network, name, shares))
        pseudo += np.log(shares[row[name]])
    assert cg.model.pseudo_log_likelihood(network, row).item() == pytest.approx(pseudo)

    known = {"x3": row["x3"]}
    drawn, filled = (
        cg.model.sample(network, 8000, known, sweeps=10),
        cg.model.fill_missing(network, known),
    )
    for name in ("x0", "x1", "x2"):
        shares = marginal(table, name, known)
        expected = summary(network, name, shares)
        assert_allclose(cg.model.conditional(network, name, known).iloc[0], expected, atol=0.015)
        if name in network.info["levels"]:
            assert shares[filled[name].item()] > shares.max() - 0.015
        else:
            assert abs(filled[name].item() - expected[0]) < 0.515
    pairs = drawn.astype(object).groupby(["x1", "x2"]).size() / len(drawn)
    assert pairs.sub(marginal(table, ["x1", "x2"], known), fill_value=0).abs().max() < 0.02


def test_a_continuous_variable_far_from_zero_and_its_mixture():
    """y is N(1000, 1) at level a, and N(1002, 1) at level b, which has probability 0.3."""
    info = {
        "family": "mixed",
        "kinds": {"g": "binary", "y": "continuous"},
        "levels": {"g": ["a", "b"]},
    }
    tables = {("g",): np.log([0.7, 0.3]) - [0, (1002**2 - 1000**2) / 2], ("y",): np.array([1000.0])}
    tables["g", "y"] = np.array([[0.0], [2.0]])
    weights = sparse.csr_array(1 - np.eye(2))
    network = cg.Network(("g", "y"), weights, info, {"residual_sd": np.array([np.nan, 1])}, tables)
    assert_allclose(cg.model.conditional(network, "y", {"g": "b"}), [[1002, 1]])
    assert_allclose(cg.model.conditional(network, "g", {"y": 1001}), [[0.7, 0.3]])
    mixture = cg.model.conditional(network, "y", {})
    assert_allclose(mixture, [[1000.6, np.sqrt(1 + 4 * 0.21)]], atol=0.03)


@pytest.fixture(scope="module")
def counts():
    """Positively coupled counts, whose free fit is not a joint distribution."""
    rng = np.random.default_rng(0)
    rates = np.exp(rng.normal(1.5, 0.5, (400, 1))) * np.ones(4)
    table = pd.DataFrame(rng.poisson(rates), columns=list("abcd"))
    with pytest.warns(cg.AdviceWarning, match="joint distribution"):
        return table, cg.learn_network(table, family="poisson")


def test_free_poisson_conditionals_with_an_exposure(counts):
    table, network = counts
    rates = 3 * np.exp(network.node_parameters["field"] + table.to_numpy() @ network.weights)
    found = cg.model.conditional(network, "b", table.assign(depth=3), exposure="depth")
    assert_allclose(found, np.c_[rates[:, 1], np.sqrt(rates[:, 1])])
    scores = cg.model.pseudo_log_likelihood(network, table, exposure=3)
    assert_allclose(scores, stats.poisson.logpmf(table, rates).sum(axis=1))


def test_counts_without_a_joint_distribution_are_filled_and_do_not_run_away(counts):
    table, network = counts
    gaps = np.random.default_rng(1).random(table.shape) < 0.3
    filled = cg.model.fill_missing(network, table.mask(gaps))
    assert (filled.dtypes == np.int64).all()
    assert (
        abs(filled - table).to_numpy()[gaps].mean()
        < abs(table - table.mean()).to_numpy()[gaps].mean()
    )
    with pytest.raises(cg.InputError, match="truncated"):
        cg.model.conditional(network, "a", {"b": 3})
    with pytest.raises(cg.InputError, match="whole numbers"):
        cg.model.conditional(network, "a", {"b": -3})


def test_a_row_with_a_gap_is_scored_alone():
    network = finite_network("ising")
    scores = cg.model.pseudo_log_likelihood(network, {"x0": 1, "x1": None, "x2": 0, "x3": 1})
    assert -10 < scores.item() < 0


def test_gaussian_queries_name_the_alternative():
    with pytest.raises(cg.InputError, match="pseudo_log_likelihood"):
        cg.model.log_likelihood(finite_network("ising"), {"x0": 1})
    with pytest.raises(cg.InputError, match="sample with given"):
        cg.model.condition(finite_network("ising"), {"x0": 1})


@pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
def test_an_empty_column_is_sampled_as_empty():
    table = cg.simulate.mixed("chain", 3, 200).data.assign(empty=np.nan)
    network = cg.learn_network(table, family="mixed", alpha=0.1)
    for given in (None, {"x0": 1.0}):
        assert cg.model.sample(network, 5, given).isna().sum().tolist() == [0, 0, 0, 5]


def test_adjacent_gaps_of_unbounded_counts_match_enumeration():
    info = {"family": "poisson", "kinds": dict.fromkeys("ab", "count")}
    field = np.log([30.0, 20.0])
    network = cg.Network(("a", "b"), np.array([[0, -0.02], [-0.02, 0]]), info, {"field": field})
    x = np.arange(100)
    shares = stats.poisson.pmf(x, 30) * np.exp(20 * np.exp(-0.02 * x))  # b is summed out
    expected = summary(network.with_info(levels={}), "a", pd.Series(shares / shares.sum()))
    assert_allclose(cg.model.conditional(network, "a", {}).iloc[0], expected, rtol=0.01)


def test_a_missing_neighbour_passes_on_what_its_own_neighbours_say():
    network = cg.simulate.ising("chain", 3, 10, weights=1.0).network
    rows = {"x0": [0, 1, 0, 1], "x1": [None] * 4, "x2": [0, 1, 1, 0]}
    scores = cg.model.pseudo_log_likelihood(network, rows)
    assert scores[:2].min() > scores[2:].max() + 0.5
