"""A covariance keeps its names, and its rows stay with their columns."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from condgraph import learn_network
from condgraph.core.errors import InputError
from condgraph.data import as_matrix

S = np.array([[2.0, 0.5, 0.1], [0.5, 1.0, -0.3], [0.1, -0.3, 3.0]])
NAMES = ("a", "b", "c")
LABELLED = pd.DataFrame(S, index=NAMES, columns=NAMES)
SHUFFLED = LABELLED.iloc[[2, 0, 1]]


def test_a_float_array_is_returned_as_it_is():
    matrix, names = as_matrix(S)
    assert matrix is S
    assert names == ("x0", "x1", "x2")


@pytest.mark.parametrize(
    "data",
    [
        LABELLED,
        SHUFFLED,
        SHUFFLED.reset_index(),
        pd.DataFrame(S, columns=NAMES),
        pl.DataFrame(SHUFFLED.reset_index().to_dict("list")),
        LABELLED.to_csv(index=False),
        LABELLED.reset_index(drop=True).to_csv(),
        SHUFFLED.to_csv(),
        SHUFFLED.to_csv(index_label=False),
        SHUFFLED.to_csv(index_label="item", sep=";", decimal=","),
    ],
)
def test_rows_follow_the_columns(tmp_path, data):
    if isinstance(data, str):
        (tmp_path / "cov.csv").write_text(data, newline="")
        data = tmp_path / "cov.csv"
    matrix, names = as_matrix(data)
    assert names == NAMES
    assert_array_equal(matrix, S)


def test_a_matrix_may_be_said_not_to_be_transposed():
    network = learn_network(LABELLED, covariance=True, n_samples=50, transpose=False, alpha=0.1)
    assert network.names == NAMES


def test_numeric_labels_are_aligned_too(tmp_path):
    pd.DataFrame(S).iloc[[2, 0, 1]].to_csv(tmp_path / "cov.csv")
    assert_array_equal(as_matrix(tmp_path / "cov.csv")[0], S)
    assert_array_equal(as_matrix(pd.DataFrame(S)[[1, 0, 2]])[0], S[np.ix_([1, 0, 2], [1, 0, 2])])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.ones((5, 3)), "5 rows and 3 columns, so it looks like data rather than a covariance"),
        (LABELLED.assign(d=1.0), "looks like data"),
        (SHUFFLED.rename(index={"a": "z"}), "no row is labelled 'a'"),
        (LABELLED.assign(b=[0.5, "-", 1]), "'b' holds '-'"),
        (LABELLED.set_axis(list("aab"), axis=1), "repeated: 'a'"),
    ],
)
def test_a_bad_matrix_is_explained(data, message):
    with pytest.raises(InputError, match=message):
        as_matrix(data)
