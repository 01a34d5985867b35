"""A table that probably means something else is read as given, with a note."""

import numpy as np
import pandas as pd
import pytest

from condgraph.data import as_dataset

RNG = np.random.default_rng(0)
NAMES = ["height", "weight", "age", "pulse"]
PEOPLE = pd.DataFrame(RNG.normal([170, 70, 40, 60], 10, (30, 4)), columns=NAMES)
SCORES = pd.DataFrame(RNG.normal(size=(30, 4)), columns=NAMES)


@pytest.mark.parametrize(
    "matrix",
    [PEOPLE.corr(), PEOPLE.cov().round(1).to_numpy(), PEOPLE.corr().where(np.tri(4, dtype=bool))],
)
def test_a_correlation_matrix_given_as_data(matrix):
    (note,) = as_dataset(matrix).notes
    assert "--covariance --samples" in note


@pytest.mark.parametrize(
    "table",
    [
        PEOPLE.T.reset_index(drop=True).add_prefix("V"),
        SCORES.T,
    ],
)
def test_a_table_that_may_be_transposed(table):
    assert "--transpose" in as_dataset(table).notes[-1]
    assert not as_dataset(table, transpose=True).notes


@pytest.mark.parametrize(
    "table",
    [
        PEOPLE,
        PEOPLE[:4],
        SCORES[:4].abs(),
        SCORES.T.add_prefix("gene"),
        SCORES + 10 * RNG.normal(size=(30, 1)),
    ],
)
def test_ordinary_tables_get_no_note(table):
    assert as_dataset(table).notes == ()
