"""Centralities and the bootstrap of sets, and what functions for one network say about them."""

import numpy as np
import pandas as pd
import pytest
from drawn import diary, sites
from numpy.testing import assert_allclose

import condgraph as cg

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")


def people(count, length):
    rows = np.random.default_rng(0).normal(size=(count, length, 3))
    rows[:, 1:, 1] += 0.8 * rows[:, :-1, 0]
    table = pd.DataFrame(rows.reshape(-1, 3), columns=["sleep", "mood", "energy"])
    return table.assign(person=np.repeat(range(count), length), beep=np.tile(range(length), count))


def test_lagged_effects_are_added_up_in_and_out_without_the_loops():
    tables = cg.node_table(diary())
    weights = diary()["temporal"].weights.toarray() * (1 - np.eye(3))
    for name, terms in {
        "degree": weights != 0,
        "strength": abs(weights),
        "expected_influence": weights,
    }.items():
        assert_allclose(tables["temporal"][f"in_{name}"], terms.sum(axis=0))
        assert_allclose(tables["temporal"][f"out_{name}"], terms.sum(axis=1))
    assert tables["contemporaneous"].equals(cg.node_table(diary()["contemporaneous"]))


def test_each_member_gets_the_measures_that_it_has():
    tables = cg.node_table(diary(), measures=["out_strength", "closeness"], communities=None)
    assert [list(table) for table in tables.values()] == [
        ["out_strength"],
        ["strength", "closeness"],
    ]
    with pytest.raises(cg.InputError, match="lagged effects"):
        cg.node_table(diary()["temporal"], measures="closeness")


def test_the_intervals_are_the_quantiles_of_fits_to_drawn_people():
    table = people(8, 30)
    fit = {"subjects": "person", "time": "beep", "alpha": 0.05, "lag_alpha": 0.05}
    result = cg.bootstrap_edges(cg.learn_temporal(table, **fit), table, 12, n_jobs=1)
    slopes = []
    for index in range(12):
        drawn = np.random.default_rng([0, index]).integers(8, size=8)
        copies = [table[table.person == old].assign(person=new) for new, old in enumerate(drawn)]
        slopes.append(cg.learn_temporal(pd.concat(copies), **fit)["temporal"].weights[0, 1])
    edge = result["temporal"].edges().iloc[0]
    assert (edge.source, edge.target, edge.inclusion) == ("sleep", "mood", 1)
    tail = result["temporal"]._tail
    assert_allclose(
        [edge.low, edge.high], np.quantile(slopes, [tail, 1 - tail], method="weibull"), atol=1e-4
    )
    assert result.network.info["bootstrap"]["n_units"] == 8
    assert result.network["temporal"].edges()["low"][0] == edge.low
    assert result.edges()["network"][0] == "temporal"
    assert "out_strength_low" in result.nodes()["temporal"]
    both = result["temporal"].edge_differences([("sleep", "mood"), ("mood", "sleep")]).iloc[0]
    assert (both["first"], both["second"], both["significant"]) == (
        "sleep -> mood",
        "mood -> sleep",
        True,
    )


@pytest.mark.parametrize(("count", "units"), [(1, "blocks"), (2, "blocks"), (24, "clusters")])
def test_series_are_drawn_by_person_or_in_stretches(count, units):
    table = people(count, 480 // count)
    result = cg.bootstrap_edges(cg.learn_temporal(table, subjects="person"), table, 8, n_jobs=1)
    assert result.network.info["bootstrap"]["units"] == units
    edge = result["temporal"].edges().iloc[0]
    assert 0.45 < edge.low < edge.high < 0.8  # the true effect is 0.625


def test_a_subjects_own_paragraph_tells_of_rows_and_shrinkage():
    own = cg.learn_temporal(people(6, 40), subjects="person").subjects["0"]
    text = cg.methods_paragraph(own)
    assert "from 39 observations" in text
    assert "by shrinking one subject's estimates towards the mean" in text


def test_groups_are_drawn_apart():
    north, south = np.random.default_rng(0).normal(size=(2, 200, 3))
    north[:, 1] += north[:, 0]
    tables = {1: north, 2: south}
    result = cg.bootstrap_edges(cg.learn_groups(tables), tables, 8, n_jobs=1)
    assert result[1].edges()["low"][0] > 0.5
    assert result[2].edges().query("inclusion > 0.5").empty
    assert result.network.differing()[["source", "target"]].to_numpy().tolist() == [["x0", "x1"]]


def test_an_estimator_of_sets_is_repeated():
    joint = cg.JointGraphicalLasso(0.1, 0.1)
    result = cg.bootstrap_edges(joint, people(2, 50).drop(columns="beep"), 4, 1, groups="person")
    assert list(result) == ["0", "1"]
    result = cg.bootstrap_edges(
        cg.GraphicalVAR(0.1, 0.1), people(5, 30), 4, n_jobs=1, subjects="person"
    )
    assert result.network.recipe.method == "graphical-var"


@pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
def test_dropping_all_subjects_but_one_leaves_no_network_between_them():
    table = people(5, 30)
    fit = cg.learn_temporal(table, subjects="person")
    result = cg.case_dropping(fit, table, 2, n_jobs=1, dropped=[0.2, 0.8])
    assert list(result.cs()) == list(fit)
    assert result["between"].correlations.iloc[1, 1:].isna().all()


@pytest.mark.parametrize(
    "use",
    [
        lambda fit, table: cg.learn_network(table, recipe=fit),
        lambda fit, table: cg.node_table(fit, table),
        lambda fit, table: cg.compare_networks(table, table, estimator=fit),
    ],
)
def test_functions_for_one_fit_name_the_function_for_a_set(use):
    fit = diary().with_recipe(cg.Recipe.of(method="temporal", lags=2))
    with pytest.raises(cg.InputError, match="Use learn_temporal"):
        use(fit, people(5, 30))


@pytest.mark.parametrize(
    ("given", "message"), [(sites(), "Pick one"), (diary()["temporal"], "undirected")]
)
@pytest.mark.parametrize(
    "use",
    [
        cg.ising_parameters,
        cg.diagnostics.model_existence,
        cg.diagnostics.spikiness,
        lambda given: cg.simulate.sample(given, 5),
        lambda given: cg.refit_network(np.eye(9, 3), given),
        lambda given: cg.plan_sample_size(given),
    ],
)
def test_functions_for_one_undirected_network_say_so(use, given, message):
    with pytest.raises(cg.InputError, match=message):
        use(given)
