"""Rows come in, and go back, in the user's own terms."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import condgraph as cg


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    trait = rng.normal(size=300)

    def cut(labels):
        return np.array(labels)[pd.qcut(trait + rng.normal(0, 0.3, 300), len(labels), labels=False)]

    columns = {
        "id": np.arange(300) + 1000,
        "height": 170 + 10 * trait,
        "smokes": cut(["No", "Yes"]),
    }
    columns |= {
        "agrees": cut(["no", "maybe", "yes"]),
        "sex": cut([1, 2]),
        "tall": cut([False, True]),
    }
    columns |= {"size": pd.Categorical(cut(["S", "M", "L"]), ["S", "M", "L"], ordered=True)}
    return pd.DataFrame(columns | {"site": "north"}, index=np.arange(300)[::-1])


@pytest.fixture(scope="module")
def network(table):
    with warnings.catch_warnings(action="ignore", category=cg.AdviceWarning):
        return cg.learn_network(table)


def with_gaps(table):
    gaps = np.random.default_rng(1).random(table.shape) < 0.15
    gaps[:, 0] = False
    return table.mask(gaps), gaps


@pytest.mark.parametrize("draw", [False, True])
def test_filling_changes_only_the_gaps_and_spells_levels_as_the_table_does(table, network, draw):
    holed, gaps = with_gaps(table)
    before, filled = holed.copy(), cg.model.fill_missing(network, holed, draw=draw)
    assert holed.equals(before)
    assert filled.index.equals(table.index)
    assert filled["size"].dtype == table["size"].dtype
    assert (filled == table).to_numpy()[~gaps].all()
    for name in ("smokes", "agrees", "sex", "tall", "size", "site"):
        assert set(filled[name]) == set(table[name])
        assert (filled[name] == table[name])[holed[name].isna()].mean() > 0.55
    assert filled.equals(cg.model.fill_missing(network, holed, draw=draw))
    assert cg.model.fill_missing(network, table).equals(table)


def test_every_kind_of_input_gives_the_same_answer(table, network, tmp_path):
    holed = with_gaps(table)[0]
    holed.to_csv(tmp_path / "rows.csv", index=False)
    lists = {
        n: holed[n].astype(object).where(holed[n].notna(), None).tolist() for n in network.names
    }
    expected = cg.model.fill_missing(network, holed)
    for given in (
        tmp_path / "rows.csv",
        lists,
        pl.DataFrame(lists),
        holed[list(network.names)].to_numpy(),
    ):
        filled = cg.model.fill_missing(network, given)
        assert_allclose(filled["height"], expected["height"])
        assert filled["agrees"].tolist() == expected["agrees"].tolist()


def test_a_lone_yes_is_still_a_level(table, network):
    rows = table[table["agrees"] == "yes"].head(3)
    together = cg.model.pseudo_log_likelihood(network, table)[rows.index]
    assert_allclose(cg.model.pseudo_log_likelihood(network, rows), together)
    assert_allclose(cg.model.pseudo_log_likelihood(network, rows.assign(agrees=" YES")), together)


def test_an_unknown_level_is_refused_in_a_question_and_ignored_in_a_table(table, network):
    with pytest.raises(cg.InputError, match="no level 'XL' in 'size'"):
        cg.model.conditional(network, "height", {"size": "XL"})
    rows = table.head(2).assign(agrees=["never", None])
    with pytest.warns(cg.AdviceWarning, match="'never' in 'agrees'"):
        filled = cg.model.fill_missing(network, rows)
    assert filled["agrees"].iloc[0] == "never"
    assert filled["agrees"].iloc[1] in ("no", "maybe", "yes")
    with pytest.raises(cg.InputError, match="was constant"):
        cg.model.conditional(network, "site", {})


def test_statistics_on_the_edges_change_nothing():
    truth = cg.simulate.ising("chain", 3, 5)
    marked = truth.network.with_statistics(truth.network.edges().assign(inclusion=0.5))
    assert cg.model.conditional(marked, "x1", truth.data).equals(
        cg.model.conditional(truth.network, "x1", truth.data)
    )


@pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
def test_a_gaussian_network_draws_a_text_columns_labels_in_their_shares():
    table = cg.simulate.gaussian("chain", 3, 1000).data
    network = cg.learn_network(table.assign(x0=np.where(table["x0"] > 1, "smoker", "other")))
    assert network.info["family"] == "gaussian"
    drawn = cg.model.sample(network, 5000)
    assert (drawn["x0"] == "smoker").mean() == pytest.approx((table["x0"] > 1).mean(), abs=0.02)
    assert (cg.model.sample(network, 5, {"x0": "smoker"})["x0"] == "smoker").all()
