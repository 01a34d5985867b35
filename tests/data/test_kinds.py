"""Counts are guessed with caution, and declared kinds are checked."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from condgraph.core.errors import InputError
from condgraph.data import as_dataset

TABLE = pd.DataFrame(
    {
        "dose": [0.5, 1, 2, 1],
        "site": [10, 30, 20, 10],
        "vote": [-1, 1, 1, np.nan],
        "same": [3, 3, 3, 3],
    }
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("means", [0.5, 3, 20, np.geomspace(0.5, 20, 15)])
def test_poisson_tables_are_counts(rng, means):
    values = rng.poisson(means, (500, 15)).astype(float)
    values[rng.random(values.shape) < 0.05] = np.nan
    assert as_dataset(values).kinds == ("count",) * 15


def test_only_wide_skewed_columns_are_counts_by_themselves(rng):
    columns = {
        "visits": (rng.negative_binomial(1, 0.2, 500), "count"),
        "reads": (500 + rng.negative_binomial(2, 1e-6, 500), "count"),
        "age": (18 + rng.negative_binomial(3, 0.15, 500), "continuous"),
        "mark": (rng.normal(55, 20, 500).clip(0, 100).round(), "continuous"),
        "pain": (rng.negative_binomial(1, 0.2, 500).clip(0, 10), "continuous"),
        "change": (rng.negative_binomial(1, 0.2, 500) - 1, "continuous"),
        "seconds": (rng.exponential(5, 500), "continuous"),
        "pets": (rng.poisson(0.5, 500), "ordinal"),
    }
    cells, kinds = zip(*columns.values(), strict=True)
    assert as_dataset(np.column_stack(cells)).kinds == kinds


def test_rare_symptoms_on_one_scale_are_not_counts(rng):
    items = rng.choice(4, (1000, 12), p=[0.7, 0.24, 0.053, 0.007])
    assert as_dataset(items).kinds == ("ordinal",) * 12


def test_items_with_a_floor_are_not_counts_though_some_stop_early(rng):
    items = rng.choice(4, (150, 11), p=[0.78, 0.13, 0.06, 0.03])
    items[:, :3] = items[:, :3].clip(0, 2)
    assert as_dataset(items).kinds == as_dataset(items + 1).kinds == ("ordinal",) * 11


def test_a_scale_in_even_steps_is_ordinal(rng):
    steps = rng.integers(0, 5, (100, 4)) * 25.0
    steps[3, 0], steps[90, 2], steps[90, 3] = np.nan, 30, 175
    assert as_dataset(steps).kinds == ("ordinal",) * 2 + ("continuous",) * 2


def test_ratings_and_ages_among_counts_stay(rng):
    rest = [rng.integers(0, 5, 500), rng.integers(1, 6, 500), rng.integers(18, 90, 500)]
    kinds = as_dataset(np.column_stack([rng.poisson(2, (500, 6)), *rest])).kinds
    assert kinds == ("count",) * 6 + ("ordinal", "ordinal", "continuous")


def test_declared_kinds_override_the_guess_and_keep_the_values():
    kinds = {"dose": "Nominal", "site": "POISSON", "vote": "categorical", "same": "gaussian"}
    dataset = as_dataset(TABLE, kinds=kinds)
    assert (dataset.kinds, dataset.labels) == (("categorical", "count", "binary", "constant"), {})
    assert_array_equal(dataset.values, TABLE)
    assert as_dataset(TABLE, kinds="continuous").kinds == ("continuous",) * 3 + ("constant",)
    assert as_dataset(TABLE, kinds={"site": "ordinal"}).kinds[:2] == ("continuous", "ordinal")


def test_categoricals_can_be_declared_numbers_or_ordinal():
    grade = pd.Categorical(["low", "high", "mid", "low"], ["low", "mid", "high"])
    table = pd.DataFrame({"site": TABLE.site.astype("category"), "grade": grade})
    dataset = as_dataset(table, categories=True, kinds={"site": "count", "grade": "ordinal"})
    assert dataset.kinds == ("count", "ordinal")
    assert_array_equal(dataset.values.T, [[10, 30, 20, 10], [0, 2, 1, 0]])


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ({"dos": "count"}, "no column named 'dos'. Did you mean 'dose'"),
        ({"dose": "real"}, "column 'dose' is 'real'. Give one of 'continuous'"),
        ("real", "kinds is 'real'"),
        (["count"], "type list.*mapping"),
        ({"site": "binary"}, "'site' is declared binary, but has 3 values: '10', '20', '30'"),
        ({"ward": "binary"}, "'ward' is declared binary, but has 3 values: 'e', 'n', 'w'"),
        ({"dose": "count"}, "'dose' is declared a count, but holds 0.5 on row 0.*--kind"),
        ({"vote": "count"}, "'vote' is declared a count, but holds -1 on row 0"),
        ({"ward": "continuous"}, "'ward' is declared continuous, but holds 'e' on row 0.*--kind"),
        ({"ward": "ordinal"}, "'ward' is declared ordinal, but holds 'e'"),
    ],
)
def test_a_wrong_declaration_is_explained(kinds, message):
    with pytest.raises(InputError, match=message):
        as_dataset(TABLE.assign(ward=list("ewne")), categories=True, kinds=kinds)


def test_a_declaration_admits_text_in_its_own_column_only():
    with pytest.raises(InputError, match="'arm' holds 'u'"):
        as_dataset(TABLE.assign(ward=list("ewne"), arm=list("uvwv")), kinds={"ward": "nominal"})
