"""scikit-learn's splitters as the folds of cross-validation, and its searches over estimators."""

import numpy as np
import pandas as pd
import pytest
from oracles import chain_rows
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit

import condgraph as cg

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
ROWS = pd.DataFrame(chain_rows(240, 5), columns=list("abcde"))


def fitted(folds, rows=ROWS, **options):
    select = cg.CrossValidation(folds, shuffle=False)
    return cg.learn_network(rows, select=select, face_value=True, **options)


def test_successive_folds_are_those_of_k_fold():
    ours, theirs = (fitted(folds).info["selection"] for folds in (4, KFold(4)))
    assert theirs["scores"] == pytest.approx(ours["scores"])


def test_a_time_series_split_scores_as_a_grid_search_does():
    found = fitted(TimeSeriesSplit(3, gap=5)).info["selection"]
    search = GridSearchCV(
        cg.GraphicalLasso(), {"alpha": found["alphas"]}, cv=TimeSeriesSplit(3, gap=5)
    )
    theirs = search.fit(ROWS).cv_results_["mean_test_score"]
    assert np.diff(found["scores"]) == pytest.approx(np.diff(theirs), abs=2e-3)


def test_the_splitter_gets_the_rows_in_time_order():
    shuffled = ROWS.assign(day=range(240)).sample(frac=1, random_state=0)
    ours, theirs = fitted(TimeSeriesSplit(3)), fitted(TimeSeriesSplit(3), shuffled, time="day")
    assert theirs.info["selection"]["scores"] == pytest.approx(ours.info["selection"]["scores"])


def test_subjects_are_the_groups():
    assert fitted(GroupKFold(3), subjects=np.arange(240) // 10).info["selection"]["folds"] == 3
    with pytest.raises(cg.InputError, match="cannot split"):
        fitted(GroupKFold(3))


def test_a_saved_network_names_the_splitter_and_asks_for_it_again(tmp_path):
    cg.write_network(network := fitted(TimeSeriesSplit(3)), tmp_path / "net.json")
    saved = cg.read_network(tmp_path / "net.json")
    assert cg.methods_paragraph(saved) == cg.methods_paragraph(network)
    assert "3-fold cross-validation, split by TimeSeriesSplit(" in cg.methods_paragraph(saved)
    with pytest.raises(cg.InputError, match="Give select= again"):
        cg.bootstrap_edges(saved, ROWS, 5)


@pytest.mark.parametrize("folds", [TimeSeriesSplit, "five", TimeSeriesSplit(500)])
def test_what_cannot_split_is_explained(folds):
    with pytest.raises(cg.InputError, match="folds"):
        fitted(folds)
