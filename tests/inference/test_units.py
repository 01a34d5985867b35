"""Each way of drawing rows against each structure of a table, and what depends on the draws."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import chain_rows, ignore_advice
from scipy import signal

import condgraph as cg
from condgraph.core.dataset import Dataset
from condgraph.core.units import Permutations, Units

pytestmark = ignore_advice
AS_IS = {"face_value": True}
STRUCTURES = ["rows", "subjects", "time", "block_length", "counts", "weights"]


def numbered(n_rows, **fields):
    """A table whose cells are their rows' numbers."""
    values = np.arange(n_rows, dtype=float).repeat(2).reshape(-1, 2)
    return Dataset(values, ("a", "b"), ("continuous",) * 2, **fields)


def numbers(dataset, column=0):
    return dataset.values[:, column].astype(int)


def random_table(structure, grouped, seed):
    rng = np.random.default_rng(seed)
    n_rows = int(rng.integers(60, 120))
    subjects = rng.permutation(np.r_[:15, rng.integers(15, size=n_rows - 15)])
    fields = {
        "rows": {},
        "subjects": {"subjects": subjects},
        "time": {"time": rng.normal(size=n_rows)},
        "block_length": {"block_length": 4},
        "counts": {"weights": rng.integers(4, size=n_rows).astype(float)},
        "weights": {"weights": rng.uniform(0.5, 2, n_rows)},
    }[structure]
    if grouped:
        fields |= {"groups": (subjects % 3 > 0).astype(int), "group_names": ("x", "y")}
    return numbered(n_rows, **fields), rng


def for_every_structure(test):
    test = settings(max_examples=8, deadline=None)(given(seed=st.integers(0, 2**31))(test))
    test = pytest.mark.parametrize("grouped", [False, True], ids=["one group", "groups"])(test)
    return pytest.mark.parametrize("structure", STRUCTURES)(test)


def cases(table):
    """How many cases each row stands for."""
    counts = table.weights is not None and (table.weights % 1 == 0).all()
    return table.weights if counts else np.ones(len(table.values))


def times_drawn(table, part):
    return np.bincount(numbers(part), minlength=len(table.values))


def assert_intact(table, part):
    """Rows keep what belongs to them, and a subject's rows are drawn equally often."""
    for name in ("groups", "time"):
        if (own := getattr(table, name)) is not None:
            assert_array_equal(getattr(part, name), own[numbers(part)])
    if table.weights is not None and (table.weights % 1).any():
        assert_array_equal(part.weights, table.weights[numbers(part)])
    else:
        assert part.weights is None
    if table.subjects is not None:
        assert len(set(zip(table.subjects, times_drawn(table, part), strict=True))) == 15


def by_group(part):
    """The number of subjects, or else of rows, in each group."""
    groups = np.zeros(len(part.values), int) if part.groups is None else part.groups
    if part.subjects is not None:
        groups = groups[np.unique(part.subjects, return_index=True)[1]]
    return np.bincount(groups, minlength=2)


def ranks_in_time(table, part, group):
    """The places in a group's series of those of its rows that are in the part."""
    series = np.arange(len(table.values)) if table.time is None else np.argsort(table.time)
    series = series if table.groups is None else series[table.groups[series] == group]
    return np.flatnonzero(np.isin(series, numbers(part))), len(series)


@for_every_structure
def test_folds_share_out_the_cases(structure, grouped, seed):
    table, rng = random_table(structure, grouped, seed)
    units = Units.of(table)
    splits = [units.split(fold) for fold in units.folds(4, rng)]
    assert_array_equal(sum(times_drawn(table, test) for _, test in splits), cases(table))
    for train, test in splits:
        assert_array_equal(times_drawn(table, train) + times_drawn(table, test), cases(table))
        assert_intact(table, test)
        assert (abs(by_group(test) - by_group(units.dataset) / 4) < 1).all()
    for group in range(1 + grouped) if units.name == "blocks" else ():
        ranks = np.concatenate([ranks_in_time(table, test, group)[0] for _, test in splits])
        assert_array_equal(ranks, np.arange(len(ranks)))


@for_every_structure
def test_a_subsample_has_its_share_of_each_group(structure, grouped, seed):
    table, rng = random_table(structure, grouped, seed)
    units = Units.of(table)
    part = units.dataset.take(units.subsample(0.4, rng))
    assert_intact(table, part)
    assert (times_drawn(table, part) <= cases(table)).all()
    slack = 1.5 * (units.sizes.max() + 1 if units.name == "blocks" else 1)
    assert (abs(by_group(part) - 0.4 * by_group(units.dataset)) < slack).all()
    for group in range(1 + grouped) if units.name == "blocks" else ():
        ranks, length = ranks_in_time(table, part, group)
        n_stretches = np.count_nonzero(~np.isin((ranks + 1) % length, ranks))
        assert n_stretches * units.sizes.min() <= len(ranks)


@for_every_structure
def test_a_resample_is_as_large_as_each_group(structure, grouped, seed):
    table, rng = random_table(structure, grouped, seed)
    units = Units.of(table)
    part = units.resample(rng)
    assert_intact(table, part)
    assert not times_drawn(table, part)[cases(table) == 0].any()
    slack = len(units) if units.name == "blocks" else 0  # their lengths differ by a row
    assert (abs(by_group(part) - by_group(units.dataset)) <= slack).all()


@for_every_structure
def test_a_shuffle_moves_each_column_on_its_own_within_the_groups(structure, grouped, seed):
    table, rng = random_table(structure, grouped, seed)
    units = Units.of(table)
    part = units.shuffle(rng)
    assert (numbers(part, 0) != numbers(part, 1)).any()
    if grouped:
        assert_array_equal(table.groups[numbers(part, 1)], part.groups)
    if structure == "subjects":
        pairs = set(zip(part.subjects, table.subjects[numbers(part)], strict=True))
        assert len(pairs) == len({source for _, source in pairs}) == 15
    else:
        assert_array_equal(times_drawn(table, part), cases(table))


@pytest.mark.parametrize("structure", STRUCTURES)
@settings(max_examples=8, deadline=None)
@given(seed=st.integers(0, 2**31))
def test_a_permutation_deals_out_whole_units(structure, seed):
    table, rng = random_table(structure, True, seed)
    design = Permutations.of(table)
    observed, dealt = ([design.dataset.take(r) for r in design.rows(own)] for own in (None, rng))
    assert_array_equal(times_drawn(table, observed[1]), cases(table) * table.groups)
    assert_array_equal(sum(times_drawn(table, part) for part in dealt), cases(table))
    assert dealt[0].groups is None  # or a selector would draw within the old groups
    assert_intact(replace(table, groups=None), dealt[0])
    if structure not in ("time", "block_length"):
        assert_array_equal(by_group(dealt[0]), by_group(observed[0]))
    else:
        for group in range(2):
            ranks, length = ranks_in_time(table, dealt[0], group)
            shortest = table.block_length or int(np.sqrt(length))
            assert np.count_nonzero(~np.isin(ranks + 1, ranks)) * shortest <= len(ranks)


def test_a_subject_drawn_twice_counts_twice_but_stays_in_one_fold():
    table, rng = random_table("subjects", False, 0)
    inner = Units.of(Units.of(table).resample(rng))
    assert len(inner) == 15 > len(set(table.subjects[numbers(inner.dataset)]))
    for units in (inner, Units.of(inner.resample(rng))):
        for train, test in map(units.split, units.folds(5, rng)):
            assert not set(table.subjects[numbers(train)]) & set(table.subjects[numbers(test)])


def test_a_subject_in_several_groups_stays_whole():
    table, rng = random_table("subjects", False, 0)
    table = replace(table, groups=rng.integers(2, size=len(table.values)))
    assert_intact(table, Units.of(table).resample(rng))


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_block_is_a_stretch_of_the_circle_of_time(shuffled):
    rng = np.random.default_rng(0)
    time = rng.permutation(100) if shuffled else np.arange(100)
    blocks = Units.of(numbered(100, time=time / 7)).resample(rng)  # 10 rows each, by default
    assert_array_equal(np.diff(time[numbers(blocks)].reshape(10, 10)) % 100, 1)


def test_with_few_subjects_each_is_a_fold():
    units = Units.of(numbered(6, subjects=np.array([2, 2, 0, 1, 0, 1])))
    assert [fold.tolist() for fold in units.folds(5, None)] == [[0, 1], [2, 4], [3, 5]]
    with pytest.raises(cg.InputError, match="at least 2"):
        Units.of(numbered(6, subjects=np.zeros(6, int))).folds(5, None)


def dependent_noise(kind, size=12):
    """Independent columns, in rows that are far from independent and come in no order."""
    rng = np.random.default_rng(0)
    noise, order = rng.normal(size=(600, size)), rng.permutation(600)
    if kind == "time":
        return signal.lfilter([1], [1, -0.9], noise, axis=0)[order], {"time": order.astype(float)}
    return rng.normal(size=(30, size))[order % 30] + 0.3 * noise, {"subjects": order % 30}


@pytest.mark.parametrize("kind", ["subjects", "time"])
@pytest.mark.parametrize("select", ["cv", "stars", "ric"])
def test_no_selector_takes_dependent_rows_for_edges(select, kind):
    rows, structure = dependent_noise(kind, 20)
    aware, naive = (cg.learn_network(rows, select=select, **own) for own in (structure, AS_IS))
    assert aware.n_edges <= 3
    assert naive.n_edges >= (7 if select == "stars" else 60)


@pytest.mark.parametrize("kind", ["subjects", "time"])
def test_predictability_does_not_leak(kind):
    rows, structure = dependent_noise(kind)
    aware, naive = (cg.node_table(None, rows, alpha=0.01, **own) for own in (structure, {}))
    assert aware["predictability"].mean() < 0 < 0.05 < naive["predictability"].mean()


@pytest.mark.parametrize("kind", ["subjects", "time"])
def test_pvalues_allow_for_dependent_rows(kind):
    rows, structure = dependent_noise(kind)
    aware, naive = (cg.edge_pvalues(rows, **own) for own in (structure, AS_IS))
    assert (aware["pvalue"] < 0.05).mean() < 0.12 < 0.3 < (naive["pvalue"] < 0.05).mean()
    drawn = cg.edge_pvalues(rows, **structure, **AS_IS)
    assert drawn.attrs["standard_errors"] == "jackknife"
    assert (drawn["pvalue"] < 0.05).mean() < 0.12


def test_two_stretches_of_one_series_do_not_differ():
    rows, structure = dependent_noise("time", 5)
    options = {"groups": structure["time"] >= 300, "alpha": 0.05, "n_permutations": 39}
    aware, naive = (cg.compare_networks(rows, **options, **own) for own in (structure, {}))
    assert aware.tests.loc["structure", "pvalue"] > 0.05 > naive.tests.loc["structure", "pvalue"]


@pytest.mark.parametrize("select", ["cv", "stars", "ric"])
def test_whole_weights_count_cases_in_every_selector(select):
    table, counts = np.unique(chain_rows(300, 4) > 0, axis=0, return_counts=True)
    options = {"family": "ising", "select": select}
    weighted = cg.learn_network(table, weights=counts, **options).info["selection"]
    plain = cg.learn_network(table.repeat(counts, axis=0), **options).info["selection"]
    assert_allclose(weighted["alphas"], plain["alphas"], rtol=1e-6)
