"""The comparison against a plain loop, and against differences that it must and must not find."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import chain_rows, ignore_advice, with_gaps
from typer.testing import CliRunner

import condgraph as cg
from condgraph.cli import app
from condgraph.core.units import Permutations
from condgraph.data import as_dataset
from condgraph.inference.comparison import _log_propensities

pytestmark = ignore_advice
NAMES = list("abcd")


def frame(n_rows, seed, extra=0.0):
    """A chain, in which `extra` joins the two ends."""
    precision = np.eye(4) - 0.3 * (np.eye(4, k=1) + np.eye(4, k=-1))
    precision[0, 3] = precision[3, 0] = extra
    rows = np.random.default_rng(seed).multivariate_normal(
        [0] * 4, np.linalg.inv(precision), n_rows
    )
    return pd.DataFrame(rows, columns=NAMES)


def compare(*tables, **options):
    return cg.compare_networks(*tables, **{"alpha": 0.1, "n_permutations": 39} | options)


def test_every_pvalue_equals_that_of_a_plain_loop():
    tables = [frame(60, 0), frame(80, 1, 0.3), frame(50, 2)]
    result, upper = compare(*tables, alpha=0.2), np.triu_indices(4, 1)
    rows = np.vstack([(table - table.mean()) / table.std(ddof=0) for table in tables])
    labels, weights = np.repeat(range(3), [60, 80, 50]), []
    shuffles = [np.argsort(np.random.default_rng([0, i]).random(190)) for i in range(39)]
    for order in [np.arange(190), *shuffles]:
        parts = (rows[labels[order] == group] for group in range(3))
        weights.append([cg.learn_network(part, alpha=0.2).weights.toarray() for part in parts])
    ranges = np.ptp(weights, axis=1)[:, *upper]
    strengths = np.abs(weights).sum(axis=2)

    def pvalue(draws, observed=None):
        return np.mean(draws >= (draws[0] if observed is None else observed), axis=0)

    overall = np.c_[ranges.max(axis=1), np.ptp(strengths.sum(axis=2) / 2, axis=1)]
    assert_allclose(result.tests.T, [overall[0], pvalue(overall)])
    assert_allclose(result.nodes()["uncorrected_pvalue"], pvalue(np.ptp(strengths, axis=1)))
    ranges, edges = ranges[:, np.argsort(-ranges[0])], result.edges()
    assert len(edges) < 6  # the pairs that are left out must still count
    steps = [pvalue(ranges[:, rank:].max(axis=1), ranges[0, rank]) for rank in range(6)]
    false = np.array([(ranges[1:, rank:] >= ranges[0, rank]).sum(axis=1) for rank in range(6)])
    shares = (1 + (false / np.maximum(false + np.c_[:6], 1)).sum(axis=1)) / 40
    qvalues = np.maximum(np.maximum.accumulate(shares), pvalue(ranges))
    expected = np.maximum.accumulate(steps), qvalues, pvalue(ranges)
    assert_allclose(edges.iloc[:, -3:].T, np.array(expected)[:, : len(edges)])


def test_the_edge_that_differs_is_found_despite_gaps():
    result = compare(with_gaps(frame(400, 0).to_numpy(), 0.1), frame(400, 1, 0.5).to_numpy())
    found = result.edges().query("pvalue < 0.05")
    assert found[["source", "target", "pvalue"]].to_numpy().tolist() == [["x0", "x3", 1 / 40]]


def test_means_and_units_do_not_matter():
    first, second = frame(100, 0), frame(70, 1)
    moved = compare(first, (second * [1, 50, 0.1, 3] + 100)[NAMES[::-1]])
    pd.testing.assert_frame_equal(moved.edges(), compare(first, second).edges())


def test_identical_groups_do_not_differ():
    assert (compare(frame(50, 0), frame(50, 0)).tests["pvalue"] == 1).all()
    empty = compare(frame(50, 0), frame(50, 1), alpha=0.99)
    assert (empty.tests["pvalue"] == 1).all()
    assert empty.edges().empty


def test_pairing_finds_a_change_that_is_small_beside_the_spread_of_subjects():
    before = frame(150, 0)
    after = before.assign(b=before["b"] + 0.1 * before["a"])
    assert compare(before, after).tests.loc["structure", "pvalue"] > 0.5
    assert compare(before, after, paired=True).tests.loc["structure", "pvalue"] == 1 / 40
    first, second = before.assign(who=range(150)), after.assign(who=range(150))[::-1][:140]
    unordered = compare(first, second, subjects="who")
    assert unordered.info["paired"]
    assert unordered.networks["1"].names == tuple(NAMES)


def test_shuffling_keeps_subjects_together():
    subjects = np.array([0, 0, 0, 1, 1, 2, 2, 3, 3, 4, 5, 5])
    labels = np.array([0, 0, 1, 0, 1, 0, 0, 1, 1, 1, 0, 0])
    groups = Permutations.of(as_dataset(frame(12, 0), subjects=subjects, groups=labels))
    rng, seen = np.random.default_rng(0), set()
    for _ in range(300):
        first = np.isin(range(12), groups.rows(rng)[0])
        assert_array_equal(first[[0, 5, 7, 10]], first[[1, 6, 8, 11]])
        assert_array_equal(first[[0, 3]], ~first[[2, 4]])
        seen.add(first.tobytes())
    assert len(seen) == 2 * 2 * 6 == round(np.exp(groups.log_count))


def test_relabelling_keeps_each_groups_frequencies_but_not_its_edges():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [1500, 2500])
    values = rng.random((4000, 2)) < np.where(labels, 0.6, 0.3)[:, np.newaxis]
    values[:1500, 1] = np.where(rng.random(1500) < 0.6, values[:1500, 0], values[:1500, 1])
    dataset, both = as_dataset(values, groups=labels), np.ones(2, bool)
    groups = Permutations.of(dataset).rows(rng, _log_propensities(dataset, both, labels))
    assert_allclose(
        [values[rows].mean(axis=0) for rows in groups], [[0.3] * 2, [0.6] * 2], atol=0.04
    )
    cells = [np.bincount(values[rows] @ [1, 2]) for rows in groups]
    assert abs(np.diff(np.log(cells) @ [1, -1, -1, 1])[0]) < 0.5  # the log odds ratios were 3 and 0
    assert _log_propensities(dataset, both, np.arange(4000) % 2) is None


def test_an_ising_edge_is_found_beside_other_frequencies():
    result = compare(frame(500, 0) > 0, frame(500, 1, 0.6) > 0.4, alpha=0.03)
    assert result.edges().loc[0, ["source", "target", "pvalue"]].tolist() == ["a", "d", 1 / 40]
    assert any("frequencies" in note for note in result.info["advice"])


def test_every_way_of_giving_the_groups_agrees():
    first, second = frame(40, 0), frame(40, 1)
    long = pd.concat([first.assign(site="1"), second.assign(site="2")])
    expected = compare(first, second).edges()
    for result in (
        compare([first, second]),
        compare({1: first.assign(id=range(40)), 2: second.assign(id=range(40))}),
        compare(first.assign(note="x"), second, exclude="note"),
        compare(long, groups="site"),
        compare(long[NAMES], groups=long["site"]),
        cg.compare_networks(first, second, estimator=cg.GraphicalLasso(0.1), n_permutations=39),
    ):
        pd.testing.assert_frame_equal(result.edges(), expected)


def test_levels_may_be_absent_from_a_group():
    first, second = frame(90, 0), frame(90, 1)
    first["a"] = pd.cut(first["a"], [-9, -0.5, 0.5, 9], labels=["low", "mid", "top"]).astype(str)
    second["a"] = np.where(second["a"] > 0, "top", "mid")
    first["b"], second["b"] = first["b"] > 0, False
    result = compare(first, second, n_permutations=5)
    assert [list(net.info["levels"]["a"]) for net in result.networks.values()] == [
        ["low", "mid", "top"],
        ["mid", "top"],
    ]
    assert result.info["failed"] == 0
    assert any("too few" in note for note in result.info["advice"])


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        ([frame(9, 0)], {}, "a table for each group"),
        ([frame(9, 0)], {"groups": [1] * 9}, "2 to 100 groups"),
        ([frame(9, 0)], {"groups": [1] * 8 + [2]}, "'2' has fewer"),
        ([frame(9, 0), frame(9, 1)[["a", "b"]]], {}, "'2' has no column 'c', 'd'"),
        ([frame(9, 0), frame(8, 1)], {"paired": True}, "same number of rows"),
        ([frame(9, 0), frame(9, 1)], {"exclude": "e"}, "No table has"),
        ([frame(9, 0), frame(9, 1)], {"n_permutations": 0}, "n_permutations"),
        ([frame(9, 0), frame(3, 1)], {"alpha": 0}, "In group '2'"),
        ([cg.GraphicalLasso(), frame(9, 0)], {}, "estimator="),
    ],
)
def test_bad_calls_are_explained(tables, options, message):
    with pytest.raises(cg.InputError, match=message):
        compare(*tables, **options)


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, strength in (("weak", 0.2), ("strong", 0.8)):
        table = pd.DataFrame(chain_rows(200, 3, strength), columns=["=a", "b\x1b[2J", "c"])
        table.to_csv(f"{name}.csv", index=False)
    command = "compare weak.csv strong.csv --alpha 0.1 --permutations 39"
    done = CliRunner().invoke(app, f"{command} -o e.csv --nodes n.csv --tests t.csv")
    assert done.exit_code == 0
    assert "Structure    p = 0.025" in done.stdout
    assert "\x1b" not in done.stdout
    edges, expected = pd.read_csv("e.csv"), compare("weak.csv", "strong.csv").edges()
    assert list(edges)[2:4] == ["weight_weak", "weight_strong"]
    assert_allclose(edges.iloc[:, 2:], expected.iloc[:, 2:])
    assert "'=a" in set(edges["source"]) & set(pd.read_csv("n.csv")["name"])
    assert pd.read_csv("t.csv")["test"].tolist() == ["structure", "strength"]
    for bad in (f"{command} -o weak.csv", f"{command} -o e.sif", "compare weak.csv", "compare x y"):
        assert CliRunner().invoke(app, bad).exit_code == 2
