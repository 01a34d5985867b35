"""Covariates and labels stay aligned with the rows, and are not variables."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from condgraph.core.errors import InputError
from condgraph.data import as_dataset, as_table, read_labels, stream, streaming

TABLE = pd.DataFrame(
    {
        "a": [0.5, 4, 1, 2, 7, 3, 8, 1],
        "b": [2.5, 6, np.nan, 1, 0, 4, 4, 9],
        "age": [31, 45, 27, 60, 52, 38, 29, 41],
        "site": ["north", "south", "east", "north", "South ", "east", "south", "north"],
        "batch": [10, 2, 2, 10, 1, 1, 2, 10],
    }
)
AGE = TABLE[["age"]].to_numpy()
SITE = np.array([[1, 0], [0, 1], [0, 0], [1, 0], [0, 1], [0, 0], [0, 1], [1, 0]])
DAYS = pd.Timestamp("1970-01-01") + pd.to_timedelta([1, 2, 3, 5, 14, 20, 33, 40], unit="D")


def test_named_covariates_become_a_design_without_an_intercept():
    dataset = as_dataset(TABLE, covariates=["age", "site"])
    assert dataset.names == ("a", "b", "batch")
    assert_array_equal(dataset.covariates, np.c_[AGE, SITE])
    assert dataset.adjusted_for == ("'age'", "'site' (3 levels)")
    assert_array_equal(as_dataset(dataset, exclude="a").covariates, dataset.covariates)
    assert_array_equal(as_dataset(dataset, covariates="a").covariates[:, :3], dataset.covariates)


def test_the_kinds_of_an_array_are_not_those_of_its_covariates():
    assert_array_equal(as_dataset(SITE, kinds={"x0": "binary"}, covariates=AGE).covariates, AGE)


def test_a_level_for_every_few_rows_of_a_tall_table_is_refused():
    with pytest.raises(InputError, match=r"40 GB over 100,000 rows.*identifier"):
        as_dataset(np.ones((100_000, 1)), covariates=pd.Categorical(np.arange(100_000) // 2))


def test_numbers_are_levels_only_when_declared():
    options = {"exclude": "site", "covariates": "batch"}
    assert_array_equal(as_dataset(TABLE, **options).covariates, TABLE[["batch"]])
    declared = as_dataset(TABLE, kinds={"batch": "categorical"}, **options)
    assert_array_equal(declared.covariates, TABLE[["batch"]].to_numpy() == [2, 10])


@pytest.mark.parametrize(
    ("given", "design"),
    [
        (AGE, AGE),
        (AGE[:, 0].tolist(), AGE),
        (TABLE["site"], SITE),
        (TABLE["site"].tolist(), SITE),
        (pl.Series(TABLE["site"].tolist()), SITE),
        (TABLE[["age", "site"]], np.c_[AGE, SITE]),
        (pl.DataFrame(TABLE[["age", "site"]].to_dict("list")), np.c_[AGE, SITE]),
    ],
)
def test_covariates_given_as_values(given, design):
    assert_array_equal(as_dataset(TABLE[["a", "b"]], covariates=given).covariates, design)


@pytest.mark.parametrize(
    "dates", [DAYS, DAYS.date, *(DAYS.strftime(f) for f in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y"))]
)
def test_a_date_is_a_linear_trend(dates):
    dataset = as_dataset(TABLE[["a", "b"]].assign(day=dates), covariates="day")
    assert_array_equal(dataset.covariates[:, 0], [1, 2, 3, 5, 14, 20, 33, 40])


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        (np.full(8, np.nan), "covariate 'x0' is missing on row 0"),
        ("who", r"'who' \(8 levels\) looks like an identifier"),
        (["agee"], "Did you mean 'age'"),
        ("when", "day or the month first"),
        ([1.5, 2, 3], "covariates have 3 rows, and the data has 8"),
        (np.eye(8)[:, :6], "fewer covariates"),
    ],
)
def test_bad_covariates_are_explained(covariates, message):
    table = TABLE.assign(who=list("stuvwxyz"), when=[f"0{day}/02/2024" for day in range(1, 9)])
    with pytest.raises(InputError, match=message):
        as_dataset(table, categories=True, covariates=covariates)


def test_gaps_in_a_covariate_get_a_column_of_their_own():
    table = TABLE.assign(site=TABLE["site"].mask(TABLE.index == 1))
    dataset = as_dataset(table, covariates=["b", "site"])
    assert_array_equal(dataset.covariates[:, 0], TABLE["b"].fillna(TABLE["b"].mean()))
    assert_array_equal(dataset.covariates[:, [1, 4]], table[["b", "site"]].isna())
    assert_array_equal(dataset.covariates[1, 2:4], 0)
    assert "gaps, in 'b', 'site'" in dataset.notes[-1]


def test_the_first_block_decides_whether_a_covariate_may_have_gaps(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "BLOCK_CELLS", 60)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=[*"abc"])
    table.loc[3, "b"] = table.loc[50, "c"] = np.nan
    np.save(path := tmp_path / "data.npy", table)
    assert [block.covariates.shape[1] for block in stream(path, covariates="x1")] == [2, 2, 2]
    with pytest.raises(InputError, match="'x2' is missing on row 50"):
        list(stream(path, covariates="x2"))


def test_a_numbered_subject_is_a_category_unless_declared_otherwise():
    table = TABLE[["a", "age"]].assign(id=TABLE["batch"])
    assert as_dataset(table, covariates="id").adjusted_for == ("'id' (3 levels)",)
    assert as_dataset(table, covariates="id", kinds={"id": "continuous"}).adjusted_for == ("'id'",)


@pytest.mark.parametrize("labels", [list("stuvwxyz"), range(8), range(101, 109), DAYS])
def test_labelled_rows_are_matched_by_label(labels):
    table = TABLE.set_axis(labels)
    sheet = table.sample(frac=1, random_state=0)
    data = table[["a", "b"]]
    dataset = as_dataset(data, covariates=sheet[["age"]], weights=sheet.age, groups=sheet.batch)
    assert_array_equal(dataset.covariates, AGE)
    assert_array_equal(dataset.weights, TABLE["age"])
    assert_array_equal(dataset.groups, read_labels(TABLE, "batch")[0])
    assert_array_equal(as_dataset(data[2:], covariates=table.age).covariates, AGE[2:])
    assert_array_equal(as_dataset(data.T, transpose=True, covariates=sheet.age).covariates, AGE)
    assert_array_equal(as_dataset(data.to_numpy(), weights=sheet.age).weights, sheet.age)


def test_labels_may_be_in_a_column_and_must_match():
    table = TABLE[["a", "b", "age"]].set_axis(list("stuvwxyz"))
    data, age = table[["a", "b"]], table["age"]
    assert_array_equal(as_dataset(data.reset_index(), covariates=age[::-1]).covariates, AGE)
    assert_array_equal(as_dataset(data, covariates=TABLE["age"]).covariates, AGE)
    with pytest.raises(InputError, match="labels of covariates lack 's'"):
        as_dataset(data, covariates=age.rename({"s": "S"}))
    with pytest.raises(InputError, match="labels of covariates repeat"):
        as_dataset(data, covariates=age.rename({"s": "t"}))


def test_labels_follow_the_rows_of_a_file(tmp_path):
    (tmp_path / "data.csv").write_text("Title\n" + TABLE.to_csv(index=False).replace("\n", "\n\n"))
    table = as_table(tmp_path / "data.csv")
    assert_array_equal(as_dataset(table, exclude="site").values[:, 0], TABLE["a"])
    codes, levels = read_labels(table, "site")
    assert levels == ("east", "north", "south")
    assert_array_equal(codes, SITE @ [1, 2])
    assert read_labels(table, "batch")[1] == ("1", "2", "10")
    with pytest.raises(InputError, match="'b' is missing on line 8"):
        read_labels(table, "b")


def test_labels_of_a_dataset_and_of_a_categorical():
    dataset = as_dataset(TABLE, categories=True).take(np.array([0, 1, 3]))
    codes, levels = read_labels(dataset, "site")
    assert (codes.tolist(), levels) == ([0, 1, 0], ("north", "south"))
    codes, levels = read_labels(dataset, pd.Categorical(["lo", "hi", "lo"], ["lo", "mid", "hi"]))
    assert (codes.tolist(), levels) == ([0, 1, 0], ("lo", "hi"))
