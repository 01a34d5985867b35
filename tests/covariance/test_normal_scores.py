"""Normal scores make the network depend on ranks alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import chain_rows, correlation, edge_set, with_gaps
from scipy import stats

import condgraph as cg
from condgraph.covariance import Treatment, sample_covariance
from condgraph.data import as_dataset

ROWS = chain_rows(400, 5)


def fitted(rows, correlation):
    return cg.GraphicalLasso(0.2, correlation=correlation).fit(rows).network_


@pytest.mark.parametrize(
    "rows", [ROWS, ROWS.round(), with_gaps(ROWS.round(1), 0.2)], ids=["plain", "ties", "gaps"]
)
def test_the_scores_are_van_der_waerdens(rows):
    ranks = stats.rankdata(rows, axis=0, nan_policy="omit")
    scores = stats.norm.ppf(ranks / ((~np.isnan(rows)).sum(axis=0) + 1))
    result = sample_covariance(as_dataset(rows), Treatment("normal-scores", "pairwise"))
    assert_allclose(result.correlation(), correlation(scores), atol=1e-12)


def test_an_increasing_transformation_changes_no_weight():
    plain, warped = (fitted(rows, "normal-scores") for rows in (ROWS, np.exp(3 * ROWS)))
    assert_allclose(warped.weights.toarray(), plain.weights.toarray(), atol=1e-12)
    assert warped.info["normal_scores"] == warped.names


def test_auto_transforms_only_continuous_columns_that_are_not_gaussian():
    rows = ROWS.copy()
    rows[:, 1], rows[:, 3] = np.exp(rows[:, 1]), rows[:, 3] > 1.5
    assert fitted(rows, "auto").info["normal_scores"] == ("x1",)
    assert fitted(ROWS, "auto").info["normal_scores"] == ()
    assert fitted(rows, "pearson").info["normal_scores"] == ()


def test_one_wild_row_creates_an_edge_only_with_pearson_correlations():
    rows = ROWS.copy()
    rows[100, [0, 4]] = 200
    assert (0, 4) in edge_set(fitted(rows, "pearson"))
    assert (0, 4) not in edge_set(fitted(rows, "auto"))
    assert {(0, 1), (3, 4)} <= edge_set(fitted(rows, "auto"))
