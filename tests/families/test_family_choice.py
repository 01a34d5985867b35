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
    assert_same_model(network, fitted(table_of(family), family), atol=0)


def test_kinds_override_the_guess():
    table = table_of("poisson").clip(upper=3)
    assert cg.learn_network(table, kinds="categorical").info["family"] == "potts"
    assert cg.learn_network(table, kinds="count").info["family"] == "poisson"
    assert cg.learn_network(table, kinds="continuous").info["family"] == "gaussian"
    info = cg.learn_network(table, kinds={"x0": "categorical"}).info
    assert (info["family"], list(info["levels"]["x0"])) == ("mixed", ["0", "1", "2", "3"])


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
