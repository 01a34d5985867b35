import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from saved_fits import FITS, table

import condgraph as cg

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
NAMES = list("abcd")
PENALTIES = np.where(np.eye(4, k=3) + np.eye(4, k=-3), np.inf, 0.1)


def saved(network, folder):
    cg.write_network(network, folder / "net.json")
    return cg.read_network(folder / "net.json")


def assert_same_weights(first, second):
    assert first.names == second.names
    assert_allclose(first.weights.toarray(), second.weights.toarray(), atol=1e-5)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", FITS)
def test_a_file_of_any_version_opens_whole_and_repeats_its_fit(name, version, tmp_path):
    path = Path(__file__).with_name(f"version_{version}") / f"{name}.json"
    network, rows = cg.read_network(path), table(discrete=name == "mixed")
    cg.write_network(network, tmp_path / "again.json")
    before, after = (json.loads(file.read_text()) for file in (path, tmp_path / "again.json"))
    assert before["version"] == version
    assert {key: after[key] for key in before} == before | {"version": 2}

    again = {}
    if (name, version) == ("covariate", 1):
        with pytest.raises(cg.InputError, match="Give covariates= again"):
            cg.node_table(network, rows)
        again = {"covariates": ["a"]}
    assert_same_weights(cg.learn_network(rows, recipe=network, **again), network)


@pytest.mark.parametrize(
    "options",
    [
        {"alpha": PENALTIES},
        {"penalty_weights": pd.DataFrame(PENALTIES, NAMES, NAMES).iloc[::-1, ::-1], "alpha": 2},
        {"noise": pd.DataFrame(0.01 + 0.1 * np.eye(4), NAMES, NAMES)},
        {"noise": pd.Series({"b": 0.2}), "project": True},
        {"reliability": np.array([0.9, 0.95, 1, 1]), "missing_values": [-99, np.inf]},
        {"select": cg.CrossValidation(3, random_state=np.int64(5)), "refit_weights": True},
        {"select": "qgraph", "gamma": 0.1, "columns": pd.Index(["d", "a", "b"])},
        {"covariates": "a", "n_samples": 50.0, "sweeps": 20},
    ],
)
def test_every_kind_of_value_survives(options, tmp_path):
    network = cg.learn_network(table(), **options)
    assert_same_weights(cg.learn_network(table(), recipe=saved(network, tmp_path)), network)


@pytest.mark.parametrize("keyword", ["covariates", "subjects"])
@pytest.mark.parametrize("form", [list, np.array, pd.Series])
def test_values_of_single_rows_stay_out_of_the_file(keyword, form, tmp_path):
    patients = form([f"patient {row % 7}" for row in range(200)])
    network = cg.learn_network(table(), **{keyword: patients})
    loaded = saved(network, tmp_path)
    assert "patient" not in (tmp_path / "net.json").read_text()
    assert_same_weights(cg.learn_network(table(), recipe=network), network)
    with pytest.raises(cg.InputError, match=f"Give {keyword}= again"):
        cg.learn_network(table(), recipe=loaded)
    assert_same_weights(cg.learn_network(table(), recipe=loaded, **{keyword: patients}), network)


@pytest.mark.parametrize("name", ["groups", "series", "comparison", "bootstrap"])
def test_a_saved_result_of_any_other_kind_opens_whole(name, tmp_path):
    path = Path(__file__).with_name("version_2") / f"{name}.json"
    cg.write_network(cg.read_network(path), tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(path.read_text())
