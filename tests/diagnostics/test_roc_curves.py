"""ROC curves against scikit-learn's, on paths made by thresholding scores."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import squareform
from sklearn import metrics

import condgraph as cg
from condgraph.diagnostics import auc, roc

NAMES = tuple("abcdef")
REAL = np.arange(15) % 3 == 0
EMPTY = cg.Network(NAMES, sparse.csr_array((6, 6)))


def thresholded(scores, cut):
    return cg.Network(NAMES, sparse.csr_array(squareform((scores >= cut) / 10)), {"alpha": cut})


@settings(max_examples=25, deadline=None, derandomize=True)
@given(scores=st.lists(st.integers(0, 6), min_size=15, max_size=15).map(np.array))
def test_the_curve_and_its_area_match_scikit_learn(scores):
    false, true, cuts = metrics.roc_curve(REAL, scores, drop_intermediate=False)
    curve = roc((thresholded(scores, cut) for cut in cuts), squareform(REAL))
    assert_allclose(curve["alpha"], cuts)
    assert_allclose(curve["n_edges"], [(scores >= cut).sum() for cut in cuts])
    assert_allclose(curve["false_positive_rate"], false)
    assert_allclose(curve["true_positive_rate"], true)
    assert_allclose(curve["matthews"], [metrics.matthews_corrcoef(REAL, scores >= c) for c in cuts])
    area = pytest.approx(metrics.roc_auc_score(REAL, scores))
    assert auc(curve) == area
    assert auc(curve.iloc[1:-1].iloc[::-1]) == area  # in any order, and without its ends


def test_a_path_through_an_easy_problem_has_the_whole_area():
    truth = cg.simulate.gaussian("chain", 8, 3000, correlation=0.3)
    curve = roc(cg.GraphicalLasso().path(truth.data), truth)
    assert auc(curve) == pytest.approx(1)
    assert curve["alpha"].is_monotonic_decreasing


@pytest.mark.parametrize("info", [{}, {"alpha": None}, {"alpha": [[0, 1], [1, 0]]}])
def test_alpha_is_nan_unless_it_is_one_number(info):
    assert roc([EMPTY.with_info(**info)], squareform(REAL))["alpha"].isna().all()


@pytest.mark.parametrize("path", [[], EMPTY, [np.eye(6)]])
def test_a_path_is_a_sequence_of_networks(path):
    with pytest.raises(cg.InputError, match=r"estimator.path\(data\)"):
        roc(path, squareform(REAL))


def test_the_area_needs_a_curve():
    with pytest.raises(cg.InputError, match=r"auc\(roc\(path, truth\)\)"):
        auc([EMPTY])
