"""Weights and exposure belong to the rows, and survive a second reading."""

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
    ],
)
def test_bad_values_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        as_dataset(TABLE.assign(arm=list("uvu")), categories=True, **options)
