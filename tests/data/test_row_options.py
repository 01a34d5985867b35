"""Weights, exposure, subjects, time and groups belong to the rows, and survive a second reading."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from condgraph.core.errors import InputError
from condgraph.data import as_dataset

TABLE = pd.DataFrame({"a": [0, 4, 1], "b": [2, 6, np.nan], "w": [0.5, 0, 2], "days": [1, 7, 30]})


def test_named_columns_are_not_variables():
    dataset = as_dataset(TABLE, weights="w", exposure="days")
    assert dataset.names == ("a", "b")
    assert_array_equal(dataset.weights, [0.5, 0, 2])
    assert_allclose(dataset.log_exposure, np.log([1, 7, 30]))
    assert_array_equal(as_dataset(TABLE, columns="a", weights="w").weights, [0.5, 0, 2])


def test_rows_without_a_group_or_a_subject_are_left_out():
    table = pd.DataFrame({"a": [3, 1, 4, 1, 5, 9], "arm": ["x", None, "y", "x", "y", "x"]})
    dataset = as_dataset(table, groups="arm", weights=[1, 2, 3, 4, 5, 6])
    assert dataset.notes == ("Left out 1 row with no group.",)
    dataset = as_dataset(dataset, subjects=[7, 7, None, 8, 8])
    assert_array_equal(dataset.positions, [0, 2, 4, 5])
    assert_array_equal(dataset.weights, [1, 3, 5, 6])
    assert_array_equal(dataset.groups, [0, 1, 1, 0])


def test_time_in_several_columns_goes_from_coarse_to_fine():
    table = TABLE.assign(day=[2, 1, 1], beep=[1, 2, 1])
    dataset = as_dataset(table, time=["day", "beep"])
    assert dataset.names == tuple(TABLE)
    assert_array_equal(dataset.time, [2, 1.5, 1])


def test_arrays_are_copied():
    weights = np.array([1.0, 2, 3])
    dataset = as_dataset(TABLE, weights=weights, exposure=pd.Series([1, 2, 4], dtype="Int64"))
    weights[0] = 9
    assert_array_equal(dataset.weights, [1, 2, 3])
    assert_allclose(dataset.log_exposure, np.log([1, 2, 4]))


def test_total_sums_the_counts_unless_it_names_a_column():
    options = {"kinds": {"a": "count", "b": "count"}, "exposure": "total"}
    assert_allclose(as_dataset(TABLE, **options).log_exposure, np.log([2, 10, 1]))
    named = as_dataset(TABLE.rename(columns={"days": "total"}), **options)
    assert_allclose(named.log_exposure, np.log([1, 7, 30]))


def test_a_dataset_keeps_what_it_knows():
    table = TABLE.assign(arm=list("uvu"))
    first = as_dataset(table, categories=True, kinds={"a": "count"}, weights="w", exposure="days")
    assert as_dataset(first, categories=True) is first
    second = as_dataset(first, columns=["arm", "a", "b"], kinds={"b": "continuous"})
    assert second.kinds == ("binary", "count", "continuous")
    assert second.labels == {"arm": ("u", "v")}
    assert_array_equal(second.weights, [0.5, 0, 2])
    assert_allclose(second.log_exposure, np.log([1, 7, 30]))
    assert as_dataset(first, exclude="arm").labels == {}
    with pytest.raises(InputError, match="'arm' is declared count, but holds labels such as 'u'"):
        as_dataset(first, kinds="count")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, -1, 1]}, "weights is -1 on row 1.*at least 0"),
        ({"weights": [1, None, 1]}, "weights is missing on row 1"),
        ({"weights": np.ma.masked_equal([1, 1, 9], 9)}, "weights is missing on row 2"),
        ({"weights": [0, 0, 0]}, "sums to 0"),
        ({"weights": [1, 1]}, "weights have 2 rows, and the data has 3"),
        ({"weights": ["x", 1, 1]}, "'weights' holds 'x' on row 0"),
        ({"weights": [1j, 1, 1]}, "Complex data"),
        ({"weights": np.ones((3, 2))}, "weights has 2 columns"),
        ({"weights": "b"}, "weights column 'b' is missing on row 2"),
        ({"weights": "days", "missing_values": 7}, "'days' is missing on row 1"),
        ({"weights": "arm"}, "'arm' holds 'u' on row 0"),
        ({"exposure": "day"}, "Did you mean 'days'"),
        ({"exposure": "w"}, "exposure column 'w' is 0 on row 1.*above 0"),
        ({"exposure": [1, np.inf, 1]}, "exposure is inf on row 1"),
        ({"exposure": "total"}, "there are none.*--kind"),
        ({"exposure": "total", "kinds": {"a": "count"}}, "count columns, is 0 on row 0"),
        ({"subjects": [None] * 3}, "No row has a subject"),
        ({"groups": "arms"}, "Did you mean 'arm'"),
        ({"groups": ["u", "v"]}, "groups have 2 rows, and the data has 3"),
        ({"time": "arm"}, "time column 'arm' holds 'u' on row 0.*2024-01-31"),
        ({"time": ["2024-01-31", "soon", "2024-02-02"]}, "holds 'soon' on row 1"),
        ({"time": ["2024-01-31", "NA", "2024-02-02"]}, "time is missing on row 1"),
        ({"time": ["2024-01-31", "2024-02-30", "2024-03-01"]}, "'2024-02-30', which is not a"),
        ({"time": ["1/1/24", "1/2/24", "1/3/24"]}, "'1/2/24', which could have the day or"),
        ({"time": ["13/1/24", "1/14/24", "1/1/24"]}, "1/14/24.*not written like the others"),
        ({"time": ["Nov-23", "Dec-23", "Jan-24"]}, "Nov-23.*not a valid date"),
        ({"block_length": 0}, "block_length is 0"),
    ],
)
def test_bad_values_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        as_dataset(TABLE.assign(arm=list("uvu")), categories=True, **options)


def test_subjects_time_and_groups_are_not_variables_even_among_the_columns():
    table = TABLE.assign(id=["b", "a", "b"], arm=[10, 2, 10])
    options = {"subjects": "id", "time": "days", "groups": "arm", "block_length": 2}
    first = as_dataset(table, columns=["a", "id", "days", "arm", "w"], **options)
    assert (first.names, first.notes) == (("a", "w"), ())
    arrays = {"subjects": table["id"], "time": (1, 7, 30), "groups": table["arm"].to_numpy()}
    for dataset in (first, as_dataset(first, exclude="w"), as_dataset(TABLE, **options | arrays)):
        assert (dataset.subjects.tolist(), dataset.time.tolist()) == ([1, 0, 1], [1, 7, 30])
        assert (dataset.groups.tolist(), dataset.group_names) == ([1, 0, 1], ("2", "10"))
        assert dataset.block_length == 2


def test_row_options_follow_the_rows_past_empty_lines(tmp_path):
    (path := tmp_path / "data.csv").write_text("id,a,b\nu,1,2\n,,\nv,3,5\nu,4,1\n")
    for subjects in ("id", pd.read_csv(path)["id"], list("uvu")):
        assert as_dataset(path, columns=["a", "b"], subjects=subjects).subjects.tolist() == [
            0,
            1,
            0,
        ]


MOMENTS = pd.to_datetime(["2024-05-02 00:00", "2024-05-02 18:00", "2024-06-13 06:00"])
SPELLINGS = ["%Y-%m-%dT%H:%MZ", "%d.%m.%Y %H:%M", "%m/%d/%y %I:%M %p", "%a, %d %b %Y %H:%M"]


@pytest.mark.parametrize(
    "time",
    [
        MOMENTS,
        MOMENTS.to_numpy(),
        MOMENTS.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        MOMENTS.to_period("h"),
        MOMENTS.to_pydatetime().tolist(),
        MOMENTS - pd.Timestamp(0),
        *map(MOMENTS.strftime, [*SPELLINGS, "%b %d, %Y, %H:%M"]),
    ],
)
def test_dates_become_days(time):
    assert_array_equal(as_dataset(TABLE, time=time).time, [19845, 19845.75, 19887.25])


@pytest.mark.parametrize(
    "time", [MOMENTS.time, ["0:00", "18:00:00", "06:00"], ["12:00 AM", "6:00 p.m.", "6:00am"]]
)
def test_clock_times_become_fractions_of_a_day(time):
    assert_array_equal(as_dataset(TABLE, time=time).time, [0, 0.75, 0.25])


def test_time_keeps_fractions_of_a_second():
    time = as_dataset(TABLE, time=pd.date_range("2024", periods=3, freq="100ms")).time
    assert_allclose(np.diff(time) * 86_400, 0.1, rtol=1e-4)
