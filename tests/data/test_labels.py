"""Text and categoricals become codes and levels."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from condgraph.core.errors import InputError
from condgraph.data import as_dataset

NAN = np.nan


def read(cells, **options):
    return as_dataset(pd.DataFrame({"c": cells}), **{"categories": True, **options})


@pytest.mark.parametrize(
    ("cells", "levels", "codes", "kind"),
    [
        (["u", "t", None, "u", " NA"], ("t", "u"), [1, 0, NAN, 1, NAN], "binary"),
        (list("N-AN"), ("-", "A", "N"), [2, 0, 1, 2], "categorical"),
        (["yes", "no", "maybe", "no"], ("maybe", "no", "yes"), [2, 1, 0, 1], "categorical"),
        (["u", "u", "u"], ("u",), [0, 0, 0], "constant"),
        (["5 mg", "9 mg"] * 2, ("5 mg", "9 mg"), [0, 1, 0, 1], "binary"),
        (pd.Categorical(list("abab"), list("cba")), ("b", "a"), [1, 0, 1, 0], "binary"),
        (pd.Categorical([10, 2, None, 5]), ("2", "5", "10"), [2, 0, NAN, 1], "categorical"),
        (pd.cut([1, 7, 2], [0, 5, 10]), ("(0, 5]", "(5, 10]"), [0, 1, 0], "binary"),
    ],
)
def test_levels_and_codes(cells, levels, codes, kind):
    dataset = read(cells)
    assert (dataset.labels, dataset.kinds, dataset.notes) == ({"c": levels}, (kind,), ())
    assert_array_equal(dataset.values[:, 0], codes)


def test_polars_categoricals():
    cells = ["low", "high", None, "low"]
    schema = {"enum": pl.Enum(["low", "mid", "high"]), "plain": pl.Categorical}
    dataset = as_dataset(pl.DataFrame({"enum": cells, "plain": cells}, schema), categories=True)
    assert dataset.labels == {"enum": ("low", "high"), "plain": ("high", "low")}
    assert_array_equal(dataset.values.T, [[0, 1, NAN, 0], [1, 0, NAN, 1]])


def test_an_array_of_letters():
    dataset = as_dataset(np.array([list("AC"), list("-C"), list("AG")]), categories=True)
    assert dataset.labels == {"x0": ("-", "A"), "x1": ("C", "G")}
    assert_array_equal(dataset.values, [[1, 0], [0, 0], [1, 1]])


def test_untidy_spellings_become_the_commonest():
    dataset = read(["male", "Male ", "Female", "Male", "FEMALE", "Female"])
    assert dataset.labels == {"c": ("Female", "Male")}
    assert_array_equal(dataset.values[:, 0], [1, 1, 0, 1, 0, 0])
    assert dataset.notes == (
        "Merged labels that differ only in letter case, padding or the like in 'c'.",
    )


@pytest.mark.parametrize("levels", [("A", "a"), ("AA", "Aa", "aa"), ("AABB", "AaBb", "aabb")])
def test_meaningful_case_is_kept(levels):
    dataset = read(levels * 2)
    assert dataset.labels == {"c": levels}
    assert "as separate levels" in dataset.notes[0]


@pytest.mark.parametrize("options", [{}, {"kinds": "binary"}, {"kinds": "categorical"}])
@pytest.mark.parametrize("dtype", [object, "category"])
def test_yes_and_no_stay_one_and_zero(options, dtype):
    dataset = read(pd.Series(["Yes", "no", "yes "], dtype=dtype), **options)
    assert (dataset.labels, dataset.kinds) == ({}, ("binary",))
    assert_array_equal(dataset.values[:, 0], [1, 0, 1])


@pytest.mark.parametrize(
    "cells", [[1, 2, "3+", 1], ["$1,200", "$30", "$4"], [*range(8), *["<LOD"] * 12]]
)
def test_untidy_numbers_are_labels_only_on_request(cells):
    with pytest.raises(InputError, match=r"'c' holds .* not a number.*--kind"):
        read(cells)
    levels = read(cells, categories=False, kinds={"c": "categorical"}).labels["c"]
    assert levels == tuple(sorted(set(map(str, cells))))


def test_a_file_loses_its_identifiers_and_dates(tmp_path):
    path = tmp_path / "visits.csv"
    path.write_text("who,when,ward\nann,2024-01-02,east\nbo,2024-01-02,west\ncy,2024-01-03,east\n")
    for options in ({"categories": True}, {"kinds": "categorical"}):
        assert as_dataset(path, **options).labels == {"ward": ("east", "west")}
    assert as_dataset(path, categories=True, kinds={"who": "nominal"}).names == ("who", "ward")


def test_declared_gaps_name_labels_and_not_codes():
    dataset = read(["a", "b", "Refused", "1", "c", "a"], missing_values=[1, "refused"])
    assert dataset.labels == {"c": ("a", "b", "c")}
    assert_array_equal(dataset.values[:, 0], [0, 1, NAN, NAN, 2, 0])
    again = as_dataset(dataset, missing_values=[0, "c"])
    assert_array_equal(again.values[:, 0], [0, 1, NAN, NAN, NAN, 0])


def test_too_many_levels():
    towns = [f"town {number}" for number in range(201)]
    assert len(read(towns[:200] * 2).labels["c"]) == 200
    with pytest.raises(InputError, match=r"'c' has 201 levels .*at most 200.*--exclude"):
        read(towns * 2)
    with pytest.raises(InputError, match=r"'c' has 201 levels .*make it continuous"):
        read(np.arange(201) / 2, kinds="categorical")
