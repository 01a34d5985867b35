"""Tests, intervals and comparisons on untidy rows, with no option that says what is wrong."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import ignore_advice
from scipy import signal

import condgraph as cg
from condgraph.core.units import Permutations
from condgraph.data import as_dataset

pytestmark = ignore_advice
QUICK = {"alpha": 0.1, "face_value": False}


def noise(seed, n_rows=400, size=5, memory=0.0):
    rows = np.random.default_rng(seed).normal(size=(n_rows, size))
    rows = signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], rows, axis=0)
    return pd.DataFrame(rows).add_prefix("x")


def diaries(seed, count, name="subject", prefix=None):
    who = np.repeat(np.arange(count), 40)
    table = noise(seed, len(who), memory=0.5) + noise(seed + 99, count).to_numpy()[who]
    return table.assign(**{name: who if prefix is None else [f"{prefix}{k}" for k in who]})


def compare(*tables, **options):
    return cg.compare_networks(*tables, **{"n_permutations": 19} | QUICK | options)


def stacked(first, second):
    return pd.concat([first.assign(arm="1"), second.assign(arm="2")], ignore_index=True)


def lines(advice, text):
    return sum(text in line for line in advice)


def level(tables):
    return (pd.concat(tables)["pvalue"] < 0.05).mean()


@pytest.mark.parametrize("test", ["exact", "debiased"])
def test_each_pair_of_a_series_has_its_own_error(test):
    slow, fast = [], []
    for seed in range(6):
        table = pd.concat([noise(seed, 800, 10, 0.85), noise(seed + 9, 800, 10)], axis=1)
        found = cg.edge_pvalues(table.to_numpy(), test=test)
        assert found.attrs["standard_errors"] == "normal theory"
        is_slow = found["target"].str[1:].astype(int) < 10
        slow.append(found[is_slow])
        fast.append(found[~is_slow])
    assert 0.02 < level(slow) < 0.08
    assert 0.03 < level(fast) < 0.07


@pytest.mark.parametrize("test", ["exact", "debiased"])
def test_a_fast_factor_does_not_hide_slow_residuals(test):
    tables = []
    for seed in range(5):
        factor = noise(seed + 9, 1000, 1).to_numpy()
        table = np.c_[factor, 1.5 * factor + noise(seed, 1000, 15, 0.8)]
        tables.append(cg.edge_pvalues(table, test=test).query("source != 'x0'"))
    assert 0.02 < level(tables) < 0.08


@pytest.mark.parametrize("flaw", ["gaps", "items"])
def test_the_jackknife_counts_a_series_once(flaw):
    table = noise(0, 1500, 4, 0.7)
    is_gap = np.random.default_rng(1).random(table.shape) < 0.05
    table = table.mask(is_gap) if flaw == "gaps" else (2 * table).round().clip(-3, 3) + 4
    found, naive = (cg.edge_pvalues(table, face_value=off) for off in (False, True))
    assert found.attrs["standard_errors"] == "jackknife"
    widths = [(t["partial_high"] - t["partial_low"]).mean() for t in (found, naive)]
    assert widths[0] / widths[1] == pytest.approx(np.sqrt(1.49 / 0.51), rel=0.15)  # Bartlett


def test_a_stated_effective_n_replaces_the_measured_one():
    table = noise(0, memory=0.8)
    found = cg.edge_pvalues(table, n_samples=100, correlation="pearson")
    pd.testing.assert_frame_equal(
        found, cg.edge_pvalues(table.cov(), covariance=True, n_samples=100)
    )


def test_estimated_volatilities_do_not_inflate_the_tests():
    tables = []
    for seed in range(60):
        scale = np.sqrt(np.random.default_rng([1, seed]).chisquare(3, (300, 1)))
        tables.append(cg.edge_pvalues(noise(seed, 300, 6) / scale))
    assert 0.03 < level(tables) < 0.065


def test_a_constant_and_a_copy_in_a_series_leave_the_other_pairs_tested():
    table = noise(0, memory=0.7)
    assert cg.edge_pvalues(table.assign(flat=1.0))["pvalue"].count() == 10
    assert cg.edge_pvalues(table.assign(again=2 * table["x0"]))["pvalue"].count() >= 7


@pytest.mark.parametrize(
    ("table", "units"),
    [(noise(0, memory=0.8), "blocks"), (diaries(0, 12), "clusters"), (diaries(0, 3), "blocks")],
)
def test_resamples_draw_subjects_or_stretches_and_say_so_once(table, units):
    report = cg.bootstrap_edges(None, table, 5, measures=[], **QUICK).network.info
    dropping = cg.case_dropping(None, table, 10, measures=[], **QUICK).info
    assert report["bootstrap"]["units"] == dropping["units"] == units
    assert lines(report["advice"], "the rows are autocorrelated") == 1
    assert lines(dropping["advice"], "the rows are autocorrelated") == 1


def test_stretches_outlast_the_memory_unless_their_length_is_given():
    table, options = noise(0, 3000, memory=0.8), {"measures": []} | QUICK
    counts = [
        cg.bootstrap_edges(None, table, 2, **options, **own).network.info["bootstrap"]["n_units"]
        for own in ({}, {"block_length": 30})
    ]
    assert 3000 / counts[0] == pytest.approx(16 * 1.64 / 0.36, rel=0.2)
    assert counts[1] == 100


def test_resamples_come_from_the_tidied_table():
    table, options = noise(0, 100), {"alpha": 0.01, "face_value": False, "measures": []}
    once, thrice = (cg.bootstrap_edges(None, pd.concat([table] * k), 20, **options) for k in (1, 3))
    pd.testing.assert_frame_equal(once.edges(), thrice.edges())


def test_few_stretches_give_students_interval():
    options = {"alpha": 0, "block_length": 50, "measures": ["strength"]}
    found = cg.bootstrap_edges(None, noise(0, 500, 2).cumsum(axis=1), 400, **options)
    edge, draws = found.edges().iloc[0], found._edge_draws[:, 0]
    assert_allclose(
        [edge["low"], edge["high"]],
        np.quantile(draws, [0.00855, 0.99145], method="weibull"),
        rtol=1e-3,
    )
    assert_allclose(found.nodes().iloc[0, 1:], [edge["low"], edge["high"]])


def test_two_series_are_shuffled_in_stretches():
    pairs = [(noise(seed, memory=0.8), noise(seed + 9, memory=0.8)) for seed in range(8)]
    results = [compare(*pair) for pair in pairs]
    assert {result.info["units"] for result in results} == {"blocks"}
    naive = [compare(*pair, face_value=True) for pair in pairs]
    means = [np.mean([r.tests.loc["structure", "pvalue"] for r in own]) for own in (results, naive)]
    assert means[0] > 0.3 > 0.15 > means[1]
    first, second = pairs[0]
    days = pd.date_range("2020-01-01", periods=400)
    for same in (
        compare(stacked(first, second), groups="arm"),
        compare(first.assign(subject="a"), second.assign(subject="b")),
        compare(first.assign(cohort=2019), second.assign(cohort=2020)),
    ):
        pd.testing.assert_frame_equal(same.edges(), results[0].edges())
    unsorted = compare(*(t.assign(date=days).sample(frac=1, random_state=0) for t in pairs[0]))
    assert_allclose(unsorted.tests, results[0].tests, atol=1e-6)
    assert lines(results[0].info["advice"], "the rows are autocorrelated") == 1
    assert all("dependence" in own.report.corrections for own in results[0].networks.values())


@pytest.mark.parametrize(
    ("name", "prefixes", "count"),
    [("subject", (None, None), 12), ("id", "pp", 12), ("child", "pq", 12), ("child", "pq", 4)],
)
def test_a_subject_column_that_was_left_in_is_recognised(name, prefixes, count):
    tables = [diaries(seed, count, name, prefix) for seed, prefix in enumerate(prefixes)]
    result = cg.compare_networks(*tables, n_permutations=2)
    assert (result.info["units"], result.info["paired"]) == ("clusters", False)
    assert name not in result.networks["1"].names
    assert lines(result.info["advice"], f"{2 * count} subjects") == 1


def test_equal_ids_are_one_subject_only_if_the_call_or_one_table_says_so():
    first, second = diaries(0, 12), diaries(1, 12)
    assert lines(compare(first, second).info["advice"], "paired=True") == 1
    assert compare(first, second, paired=True).info["paired"]
    assert compare(first, second, subjects="subject").info["paired"]
    assert compare(stacked(first, second), groups="arm").info["paired"]


def test_shuffles_that_move_no_rows_are_refused():
    with pytest.raises(cg.InputError, match="'child' all but give away"):
        compare(diaries(0, 4, "child", "p"), diaries(1, 4, "child", "q"), face_value=True)


def test_pairs_survive_leaving_out_rows():
    before = noise(0, 200)
    after = before + noise(1, 200)
    after.iloc[[3, 50]] += 12
    result = compare(before, after, paired=True)
    assert result.info["n_rows"] == {"1": 200, "2": 198}
    assert [own.report.discounted_rows.get("outliers") for own in result.networks.values()] == [
        None,
        (3, 50),
    ]
    whole = as_dataset(noise(0, 8), groups=[0] * 4 + [1] * 4)
    kept = np.array([0, 2, 3, 4, 5, 7])
    part = replace(whole.take(kept), positions=kept)
    design = Permutations.of(part, True, whole)
    assert_array_equal(design.stratum[design.case], [1, 0, 4, 1, 0, 4])


def test_prices_in_two_periods_are_compared_by_their_changes():
    changes = noise(0, 600) / 100
    changes.loc[300:, "x1"] += changes["x0"]
    prices = 100 * np.exp(changes.cumsum())
    result = compare(prices[:300], prices[300:], n_permutations=39)
    assert result.info["n_rows"] == {"1": 299, "2": 299}
    found = result.edges().query("pvalue < 0.05")
    assert found[["source", "target"]].to_numpy().tolist() == [["x0", "x1"]]
