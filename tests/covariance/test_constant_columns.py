"""A constant column takes the least variance of the others, and so follows the data's units."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import chain_rows, ignore_advice, with_gaps

import condgraph as cg
from condgraph.covariance import Treatment, sample_covariance, wide
from condgraph.data import as_dataset

pytestmark = ignore_advice

ROWS = np.c_[chain_rows(80, 4, 0.5) * [1, 2, 3, 4], np.full(80, 0.5)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"correlation": "kendall"},
        {"reliability": 0.9},
        {"covariates": np.linspace(0, 1, 80)},
        {"refit_weights": True},
    ],
    ids=lambda options: "".join(options),
)
@pytest.mark.parametrize("share", [0, 0.05])
def test_the_covariance_follows_the_units(options, share):
    rows = with_gaps(ROWS, share)
    usual, small = (cg.learn_network(rows * unit, alpha=0.1, **options) for unit in (1, 0.01))
    variances = small.model.covariance.diagonal()
    assert variances[-1] == pytest.approx(variances[:-1].min(), rel=1e-3)
    assert_allclose(small.model.covariance * 1e4, usual.model.covariance, atol=1e-6)
    assert "least variance" in " ".join(small.report.advice)


def test_the_score_of_rows_in_which_it_varies_follows_the_units():
    new = ROWS + np.array([0, 0, 0, 0, 1])
    usual, small = (cg.GraphicalLasso(0.1).fit(ROWS * unit).score(new * unit) for unit in (1, 0.01))
    assert small - usual == pytest.approx(5 * np.log(100))


def test_a_zero_variance_in_a_given_matrix():
    network = cg.learn_network(np.diag([4e-4, 0, 3e-4]), covariance=True, n_samples=50)
    assert_allclose(network.model.covariance, np.diag([4e-4, 3e-4, 3e-4]))


def test_on_the_wide_route(monkeypatch):
    monkeypatch.setattr(wide, "WIDE_FROM", 1)
    found = sample_covariance(as_dataset(ROWS[:4] / 100), Treatment())
    assert isinstance(found, wide.FactoredCovariance)
    assert found.sd[-1] == found.sd[:-1].min()
