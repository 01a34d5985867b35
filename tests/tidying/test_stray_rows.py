"""Which rows are left out as straight-liners, copies and outliers, and which must stay."""

import itertools

import numpy as np
import pytest

import condgraph as cg
from condgraph.fitting.plan import prepare_rows


def discounted(table, **options):
    return prepare_rows(table, cg.Recipe(**options))[0].discounted


def items(rows):
    """Five answers, of which the lowest is the commonest."""
    return 1 + np.digitize(rows, [-0.3, 0.5, 1.1, 1.7])


def one_scale(n_rows, size, correlation, rng):
    common = np.sqrt(correlation) * rng.normal(size=(n_rows, 1))
    return common + np.sqrt(1 - correlation) * rng.normal(size=(n_rows, size))


@pytest.fixture
def rng():
    return np.random.default_rng(3)


@pytest.mark.parametrize(("size", "answer"), [(15, 1), (8, 1), (5, 5), (5, 3)])
def test_straight_liners_are_found_where_chance_gives_near_ones(size, answer, rng):
    table = items(rng.normal(size=(1000, size)))
    table[::25] = answer
    found = set(discounted(table)["outliers"])
    assert found >= set(range(0, 1000, 25))
    assert len(found) < 52


@pytest.mark.parametrize("size", [5, 8])
@pytest.mark.parametrize("cuts", [[0.3, 1.1, 1.8], [-2, -1.4, -0.8, 0], [-1.5, -0.5, 0.5, 1.5]])
def test_one_answer_throughout_is_ordinary_on_a_reliable_scale(size, cuts, rng):
    assert not discounted(np.digitize(one_scale(2000, size, 0.7, rng), cuts))


def test_most_rows_may_be_stored_as_zeros(rng):
    table, is_blank = 100 + rng.normal(size=(500, 12)), rng.random(500) < 0.6
    table[is_blank] = 0
    assert discounted(table) == {"outliers": tuple(np.flatnonzero(is_blank))}


@pytest.mark.parametrize("most", [None, 7])
def test_copies_in_a_short_questionnaire_count_once(most, rng):
    copies = rng.integers(1, most, 300) if most else 4
    table = rng.permutation(np.repeat(items(rng.normal(size=(300, 8))), copies, axis=0))
    assert len(table) - len(discounted(table)["repeats"]) == pytest.approx(300, abs=5)


def test_a_copied_table_keeps_the_rows_that_coincide_by_chance(rng):
    once = rng.integers(2, size=(200, 8))
    kept = prepare_rows(np.tile(once, (3, 1)), cg.Recipe())[0]
    assert kept.discounted == {"repeats": tuple(range(200, 600))}


GRID = np.array(list(itertools.product([0, 1], repeat=6)))
PATTERNS = {
    "rounded frequencies": lambda rng: np.repeat(GRID, 10 * rng.integers(1, 9, 64), axis=0),
    "a replicated design": lambda rng: np.repeat(GRID, 4, axis=0),
    "a cumulative scale": lambda rng: rng.integers(25, size=(900, 1)) > np.arange(24),
    "sparse binary items": lambda rng: rng.random((600, 10)) < 0.4,
}


@pytest.mark.parametrize("name", PATTERNS)
def test_patterns_that_recur_are_no_copies(name, rng):
    assert "repeats" not in discounted(rng.permutation(1 * PATTERNS[name](rng)))


@pytest.mark.parametrize("factor", [100, 0.01])
@pytest.mark.parametrize("gaps", [0, 0.05])
def test_the_wrong_units_are_found_in_skewed_columns(factor, gaps, rng):
    table = np.exp(0.8 * one_scale(500, 15, 0.2, rng))
    table[::33] *= factor
    table[rng.random(table.shape) < gaps] = np.nan
    assert discounted(table) == {"outliers": tuple(range(0, 500, 33))}


def test_shifted_rows_are_found_beside_a_covariate(rng):
    table = rng.normal(size=(400, 10))
    table[[5, 90, 300]] += 9
    assert discounted(table, covariates=rng.normal(size=400)) == {"outliers": (5, 90, 300)}


LONG_TAILS = {
    "lognormal": np.exp,
    "squares": np.square,
    "zero-inflated": lambda z: np.where(z > 1.2, np.exp(z), 0),
}


@pytest.mark.parametrize("correlation", [0, 0.6])
@pytest.mark.parametrize("name", LONG_TAILS)
def test_a_long_tail_loses_no_rows(name, correlation, rng):
    assert "outliers" not in discounted(LONG_TAILS[name](one_scale(1000, 8, correlation, rng)))
