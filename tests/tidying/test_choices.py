"""Untidy answers in columns that have no order: ticked boxes and multiple choice."""

import numpy as np
import pandas as pd
import pytest

import condgraph as cg

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")


def choices(levels, rng):
    return pd.DataFrame(rng.choice(levels, (600, 16))).add_prefix("q")


@pytest.mark.parametrize("levels", [[0, 1], ["no", "yes"], ["bus", "car", "foot", "train"]])
def test_people_who_tick_one_box_throughout_make_no_edges(levels):
    table = choices(levels, rng := np.random.default_rng(0))
    rows = rng.choice(600, 30, replace=False)
    table.iloc[rows] = levels[1]
    network = cg.learn_network(table)
    assert network.n_edges == 0
    assert set(rows) <= set(network.report.discounted_rows["outliers"])
    assert cg.learn_network(table, face_value="outliers").n_edges > 5


def test_full_marks_in_a_test_are_kept():
    rng = np.random.default_rng(1)
    ability = np.r_[rng.normal(size=570), np.full(30, 9.0)]
    answers = ability[:, np.newaxis] + rng.normal(size=(600, 16)) > 0.5
    assert "outliers" not in cg.learn_network(rng.permutation(answers)).report.corrections


def test_a_code_that_is_stored_as_a_number_among_words_is_a_gap():
    table = choices(["bus", "car", "foot"], rng := np.random.default_rng(2)).astype(object)
    gaps = (rng.random((600, 1)) < 0.1) & (rng.random(table.shape) < 0.6)
    network = cg.learn_network(table.mask(gaps, -99))
    assert network.n_edges == 0
    assert f"{gaps.sum()} cells" in network.report.corrections["codes"]
