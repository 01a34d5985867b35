"""Which family a table gets, and what is refused."""

import numpy as np
import pytest
from family_oracles import FAMILIES, assert_same_model, fitted, table_of
from oracles import chain_rows, ignore_advice

import condgraph as cg

pytestmark = ignore_advice


@pytest.mark.parametrize("family", FAMILIES)
def test_the_columns_decide_the_family(family):
    network = cg.learn_network(table_of(family))
    assert network.info["family"] == family
    assert family in network.info["reason"].lower()
    assert_same_model(network, cg.learn_network(table_of(family), family=family), atol=0)
    assert network.recipe.method == "bayesian"
    by_lasso = cg.learn_network(table_of(family), method="neighborhood")
    assert_same_model(by_lasso, fitted(table_of(family), family), atol=0)


def test_kinds_override_the_guess():
    table = table_of("poisson").clip(upper=3)
    assert cg.learn_network(table, kinds="categorical").info["family"] == "potts"
    assert cg.learn_network(table, kinds="count").info["family"] == "poisson"
    assert cg.learn_network(table, kinds="continuous").info["family"] == "gaussian"
    info = cg.learn_network(table, kinds={"x0": "categorical"}).info
    assert (info["family"], list(info["levels"]["x0"])) == ("mixed", ["0", "1", "2", "3"])


def test_a_binary_column_leaves_numbers_in_the_gaussian_family():
    table = cg.simulate.gaussian("chain", 6, 400).data.assign(sex=["f", "m", "m", "f"] * 100)
    network = cg.learn_network(table)
    assert_same_model(network, cg.learn_network(table, recipe=network), atol=0)
    coded = table.assign(sex=1 * (table["sex"] == "m"))
    assert_same_model(network, cg.learn_network(coded, family="gaussian"), atol=0)
    for options in ({"family": "mixed"}, {"method": "neighborhood"}, {"alpha": 0.1}):
        assert cg.learn_network(table, **options).info["family"] == "mixed"


def test_a_gaussian_network_keeps_a_binary_columns_labels(tmp_path):
    table = cg.simulate.gaussian("chain", 4, 300).data
    table["sex"] = np.where(table["x0"] + np.random.default_rng(0).normal(size=300) > 0, "m", "f")
    cg.write_network(cg.learn_network(table), tmp_path / "network.json")
    network = cg.read_network(tmp_path / "network.json")
    assert list(network.info["levels"]["sex"]) == ["f", "m"]
    rows = table.head(4).assign(x0=[-9, -1, 1, 9], sex=None)
    assert list(cg.model.fill_missing(network, rows)["sex"]) == ["f", "f", "m", "m"]


def test_a_count_that_never_reaches_two_is_still_a_count():
    table = table_of("poisson").assign(rare=(np.arange(600) == 7).astype(int))
    network = cg.learn_network(table)
    assert (network.info["family"], network.info["kinds"]["rare"]) == ("poisson", "count")
    assert cg.learn_network(table, kinds={"rare": "binary"}).info["kinds"]["rare"] == "binary"
    common = table.assign(rare=np.random.default_rng(0).integers(2, size=600))
    assert cg.learn_network(common).info["kinds"]["rare"] == "binary"


def test_weighted_continuous_columns_are_not_said_to_be_of_several_kinds():
    info = cg.learn_network(chain_rows(100, 3), weights=np.linspace(1, 2, 100)).info
    assert info["family"] == "gaussian"
    assert "several kinds" not in info["reason"]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("potts", {"family": "ising"}, "x0"),
        ("potts", {"family": "poisson"}, "x0"),
        ("potts", {"family": "gaussian"}, "x0"),
        ("mixed", {"family": "poisson"}, "x[02]"),
        ("mixed", {"family": "potts"}, "x0"),
        ("ising", {"family": "isling"}, "ising"),
        ("ising", {"family": "ising", "kinds": {"x0": "count"}}, "Drop kinds"),
        ("ising", {"family": "ising", "method": "glasso"}, "neighborhood"),
        ("ising", {"kinds": {"nowhere": "count"}}, "nowhere"),
        ("ising", {"rule": "xor"}, "rule"),
        ("ising", {"alpha": -1}, "alpha|penalty"),
        ("ising", {"weights": -np.ones(600)}, "weights"),
        ("ising", {"weights": np.ones(3)}, "weights"),
        ("ising", {"weights": np.zeros(600)}, "weights"),
        ("ising", {"exposure": np.linspace(1, 2, 600)}, "exposure"),
        ("ising", {"counts": "truncated"}, "counts"),
        ("poisson", {"counts": "negative"}, "nonpositive"),
        ("poisson", {"max_count": 3}, "max_count"),
        ("poisson", {"max_count": 20, "counts": "nonpositive"}, "max_count"),
        ("poisson", {"exposure": np.zeros(600)}, "exposure"),
    ],
)
def test_clear_errors(data, options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.learn_network(table_of(data), **options)


def test_hundreds_of_text_levels_are_refused_by_name():
    with pytest.raises(cg.InputError, match="town"):
        cg.learn_network(table_of("ising").assign(town=[f"t{i % 300}" for i in range(600)]))


def test_only_an_ising_network_has_ising_parameters():
    with pytest.raises(cg.InputError, match="not an Ising network"):
        cg.ising_parameters(fitted(table_of("potts"), "potts"))
