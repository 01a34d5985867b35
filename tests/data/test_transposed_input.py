"""A table with its variables in the rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from condgraph.core.errors import InputError
from condgraph.data import as_dataset

VALUES = np.array([[1.5, 2, 7], [3, np.nan, 1], [0.25, 4, 2], [8, 1, 5]])
GENES = pd.DataFrame(VALUES.T, index=["TP53", "MYC", "EGFR"], columns=["s1", "s2", "s3", "s4"])


@pytest.mark.parametrize(
    "data",
    [
        GENES,
        GENES.reset_index(names="gene"),
        GENES.to_csv(),
        GENES.to_csv(index_label=False, sep="\t"),
        GENES.to_csv(index_label="gene", sep=";", decimal=","),
        GENES.to_csv(header=False),
        GENES.assign(about=["x", "y", "y"]).iloc[:, [4, 0, 1, 2, 3]].to_csv(),
    ],
)
def test_row_names_become_variable_names(tmp_path, data):
    if isinstance(data, str):
        (tmp_path / "genes.csv").write_text(data, newline="")
        data = tmp_path / "genes.csv"
    dataset = as_dataset(data, transpose=True)
    assert dataset.names == ("TP53", "MYC", "EGFR")
    assert_array_equal(dataset.values, VALUES)


def test_rows_named_by_number_or_not_at_all():
    assert_array_equal(as_dataset(VALUES.T, transpose=True).values, VALUES)
    numbered = GENES.set_axis([7157, 4609, 1956])
    for data in (numbered, numbered.reset_index(names="GeneID")):
        assert as_dataset(data, transpose=True).names == ("7157", "4609", "1956")


def test_options_refer_to_the_transposed_table(tmp_path):
    (tmp_path / "genes.csv").write_text(GENES.to_csv() + "arm,u,v,v,u\n", newline="")
    dataset = as_dataset(tmp_path / "genes.csv", transpose=True, exclude="MYC", covariates="arm")
    assert_array_equal(dataset.values, VALUES[:, [0, 2]])
    assert_array_equal(dataset.covariates[:, 0], [0, 1, 1, 0])
    (tmp_path / "genes.csv").write_text(GENES.to_csv() + "arm,u,v,w,u\n", newline="")
    with pytest.raises(InputError, match="'arm' holds 'u' on the row that was column 's1'"):
        as_dataset(tmp_path / "genes.csv", transpose=True)
