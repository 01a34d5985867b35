"""SPSS, Stata and NumPy files."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

from condgraph.core.errors import InputError
from condgraph.data import as_dataset, read_labels

SURVEY = pd.DataFrame(
    {"MOOD": [1.0, 5, 9, 3, 8], "AGE": [31.5, np.nan, 47, 29, 60], "SITE": [3.0, 1, 2, 1, 3]}
)
LABELS = {
    "MOOD": {1: "Never", 5: "Always", 8: "Don't know", 9: "Refused"},
    "SITE": {1: "west", 2: "east", 3: "north"},
}


@pytest.fixture(params=["sav", "zsav", "dta"])
def survey(request, tmp_path):
    """The file marks 9 as missing, but not 8."""
    path = tmp_path / f"survey.{request.param}"
    if request.param == "dta":
        table = SURVEY.astype({"MOOD": object}).replace({"MOOD": {9: "a"}})
        missing = {"missing_user_values": {"MOOD": ["a"]}}
        pyreadstat.write_dta(table, path, variable_value_labels=LABELS, **missing)
    else:
        options = {"missing_ranges": {"MOOD": [9]}, "compress": request.param == "zsav"}
        pyreadstat.write_sav(SURVEY, path, variable_value_labels=LABELS, **options)
    return path


def test_labelled_items_keep_their_numbers(survey):
    dataset = as_dataset(survey, categories=True)
    assert dataset.names == tuple(SURVEY)
    assert_array_equal(dataset.values, SURVEY.replace(9, np.nan))
    assert "value labels of 'MOOD', 'SITE'" in dataset.notes[0]
    assert dataset.notes[1].startswith("8 in 'MOOD' is labelled \"Don't know\"")
    assert len(as_dataset(survey, missing_values=8).notes) == 1


def test_value_labels_name_the_levels(survey):
    dataset = as_dataset(survey, kinds={"SITE": "categorical"})
    assert dataset.labels == {"SITE": ("west", "east", "north")}
    assert_array_equal(dataset.values[:, 2], SURVEY["SITE"] - 1)
    assert read_labels(survey, "SITE")[1] == ("west", "east", "north")


def test_a_portable_spss_file(tmp_path):
    pyreadstat.write_por(SURVEY, tmp_path / "survey.por")
    assert_array_equal(as_dataset(tmp_path / "survey.por").values, SURVEY)


def test_an_array_file(tmp_path):
    path = tmp_path / "data.npy"
    np.save(path, SURVEY.to_numpy(np.float32))
    assert_array_equal(as_dataset(path).values, SURVEY)
    np.save(path, SURVEY.to_records(index=False))
    assert as_dataset(path).names == tuple(SURVEY)
    np.save(path, np.ones(5))
    with pytest.raises(InputError, match=r"shape \(5,\)"):
        as_dataset(path)
    np.save(path, SURVEY.to_numpy(object), allow_pickle=True)
    with pytest.raises(InputError, match="Python objects"):
        as_dataset(path)


@pytest.mark.parametrize("name", ["data.sav", "data.por", "data.dta", "data.npy"])
def test_a_damaged_file(tmp_path, name):
    (tmp_path / name).write_text(SURVEY.to_csv())
    with pytest.raises(InputError, match="not a valid"):
        as_dataset(tmp_path / name)
