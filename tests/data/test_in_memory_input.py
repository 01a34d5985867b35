"""Arrays and frames become a Dataset, or an error that names the cause."""

import datetime
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from scipy import sparse

from condgraph.core.errors import InputError
from condgraph.data import as_dataset

X = np.array([[0.5, 1.0], [1.5, 0.0], [4.0, 1.0], [2.0, 1.0]])
WITH_GAP = np.array([[1.0, 1.0], [np.nan, 0.0], [4.0, np.nan]])


def frame(**extra):
    return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], **extra})


def test_an_array_is_named_and_not_copied():
    dataset = as_dataset(X)
    assert dataset.names == ("x0", "x1")
    assert dataset.kinds == ("continuous", "binary")
    assert np.shares_memory(dataset.values, X)
    assert as_dataset(dataset) is dataset


def test_frame_names_are_kept_exactly():
    assert as_dataset(pd.DataFrame(X, columns=[" a ", 7])).names == (" a ", "7")


@pytest.mark.parametrize(
    "data",
    [
        [[1, True], [None, False], [4, None]],
        [["1", "1"], ["NA", "0"], [" 4 ", ""]],
        np.ma.masked_equal([[1, 1], [9, 0], [4, 9]], 9),
        np.array([(1, 1), (np.nan, 0), (4, np.nan)], dtype=[("a", "f4"), ("b", "f8")]),
        pd.DataFrame({"a": [1, None, 4], "b": [True, False, None]}).convert_dtypes(),
        pd.DataFrame({"a": pd.Categorical([1, None, 4]), "b": [True, False, pd.NA]}),
        pd.DataFrame({"a": [1, None, 4], "b": [" YES", "no ", None]}),
        pl.DataFrame({"a": [1, None, 4], "b": [True, False, None]}),
        pl.LazyFrame({"a": [1.0, None, 4.0], "b": ["True", "false", None]}),
    ],
)
def test_every_kind_of_gap_is_nan(data):
    values = as_dataset(data).values
    assert values.dtype == np.float64
    assert_array_equal(values, WITH_GAP)


def test_missing_values_leave_the_callers_data_alone():
    array = np.array([[1.0, 1.0], [-99.0, 0.0], [4.0, -99.0]])
    assert_array_equal(as_dataset(array, missing_values="-99").values, WITH_GAP)
    assert array[1, 0] == -99
    table = pd.DataFrame({"a": array[:, 0], "b": ["1", "0", "Refused"]})
    before = table.copy()
    assert_array_equal(as_dataset(table, missing_values=[-99, "refused"]).values, WITH_GAP)
    pd.testing.assert_frame_equal(table, before)


def test_columns_and_exclude():
    table = frame(id=[7, 8, 9, 5], group=list("uvuv"))
    chosen = as_dataset(table, columns=["id", "a"])
    assert chosen.names == ("id", "a")
    assert_array_equal(chosen.values[0], [7, 0.5])
    assert as_dataset(table, exclude="group").names == ("a", "b")
    assert as_dataset(chosen, exclude=["a"]).names == ("id",)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("userId", [14, 11, 19, 12], "identifiers"),
        ("Subject", [14, 11, "19b", 12], "identifiers"),
        ("who", ["ann", "bo", "cy", "di"], "identifiers"),
        ("when", pd.date_range("2024-01-01", periods=4, tz="UTC"), "dates"),
        ("when", [datetime.date(2024, 1, 1)] * 4, "dates"),
        ("visit_date", [45296, "", 45297, 45300], "dates"),
        ("StartDate", [20240131, 20240131, 20240201, None], "dates"),
        ("Date", [45296, 45296, 45297, 45300], "dates"),
        ("when", ["01/02/2024", "01/02/2024", None, "3 Feb 2024"], "dates"),
    ],
)
def test_labels_are_left_out_with_a_note(name, cells, reason):
    dataset = as_dataset(frame(**{name: cells}))
    assert dataset.names == ("a", "b")
    assert dataset.notes == (f"Left out {name!r}: {reason} are not variables.",)


def test_variables_that_resemble_identifiers_stay():
    table = frame(lipid=[4, 9, 1, 30], ID1=[4, 9, 1, 30], ID=[0.5, 2, 3, 4], dose=[1, 2, 3, 4])
    table = table.assign(date_anxiety=[1, 5, 2, 2], update=[45296, 45296, 45297, 45300])
    assert as_dataset(table).names == tuple(table.columns)


def test_a_row_counter_is_left_out_of_frames_only():
    values = np.column_stack([np.arange(1, 31), np.arange(30) % 4])
    assert as_dataset(pd.DataFrame(values, columns=["X", "a"])).names == ("a",)
    assert as_dataset(values).names == ("x0", "x1")


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (frame(c=[1, 2, "x", 4]), {}, r"'c' holds 'x' on row 2 .*--missing-values"),
        (frame(c=list("uvwv")), {}, r"'c' holds 'u' .*Code the column.*--exclude"),
        (frame(c=["yes", "no", "maybe", "no"]), {}, "'maybe' on row 2"),
        (frame(c=["$1,200", "$30", "$4", "$55"]), {}, r"'\$1,200'"),
        (frame(c=[1, -np.inf, 3, 4]), {}, "'c' holds -inf on row 1"),
        (frame(c=[1j, 2, 3, 4]), {}, "'c' .*Complex data not supported"),
        (frame(c=pd.date_range("2024", periods=4)), {"columns": "c"}, "'c' holds '2024-01-01"),
        (pd.DataFrame(X, columns=[1, "1"]), {}, "repeated: '1'"),
        (frame(height=X[:, 0]), {"exclude": ["heigth"]}, "'heigth'. Did you mean 'height'"),
        (frame(), {"columns": ["zz"]}, "'zz'. Choose from 'a', 'b'"),
        (X, {"min_rows": 5}, "4 samples, and at least 5"),
        ([[1, 2], [3], [4, 5]], {}, "differ in length"),
        (None, {}, "got NoneType"),
        # The wordings that scikit-learn's estimator checks look for.
        (X[:1], {}, "1 sample,"),
        (X[:, :0], {}, r"0 feature\(s\) \(shape=\(4, 0\)\) while a minimum of 1 is required\."),
        (X[:, 0], {}, "Reshape your data"),
        (X * 1j, {}, "Complex data not supported"),
        (sparse.coo_array(X[0]), {}, "not 2-D"),
    ],
)
def test_bad_input_is_explained(data, options, message):
    with pytest.raises(InputError, match=message):
        as_dataset(data, **options)


def test_an_object_in_a_cell_is_also_a_type_error():
    cells = X.astype(object)
    cells[0, 0] = {"foo": "bar"}
    with pytest.raises(TypeError, match=r"argument must be .* string.* number") as raised:
        as_dataset(cells)
    assert isinstance(raised.value, InputError)


def kind_by_definition(column):
    levels = set(column[~np.isnan(column)].tolist())
    if len(levels) <= 2:
        return "binary" if len(levels) == 2 else "constant"
    is_ordinal = all(map(float.is_integer, levels)) and max(levels) - min(levels) < 7
    return "ordinal" if is_ordinal else "continuous"


@settings(derandomize=True, database=None, deadline=None)
@given(
    arrays(
        float,
        st.tuples(st.integers(3, 40), st.integers(1, 4)),
        elements=st.sampled_from([np.nan, 0, 1, 2, 6, 7, -0.5, 1e308, -1e308]),
    )
)
def test_kinds_match_their_definition(values):
    for kind, column in zip(as_dataset(values).kinds, values.T, strict=True):
        if kind == "count":
            assert set(column[~np.isnan(column)]) <= {0, 1, 2, 6, 7}
        else:
            assert kind == kind_by_definition(column)


def test_importing_loads_no_optional_or_slow_library():
    code = "import sys, condgraph.data, condgraph.export; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "narwhals", "networkx", "clevercsv"}.intersection(loaded)
