"""A preprocessor does to any rows what it did to the training rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import chain_rows

from condgraph.covariance import Treatment
from condgraph.data import as_dataset
from condgraph.methods.sample import Sample

AGE = np.linspace(20, 70, 200)[:, np.newaxis]
ROWS = np.exp(chain_rows(200, 4) + AGE / 20)


@pytest.mark.parametrize("covariates", [None, AGE])
@pytest.mark.parametrize("correlation", ["pearson", "auto", "normal-scores"])
def test_the_training_rows_give_back_the_covariance(correlation, covariates):
    dataset = as_dataset(ROWS, covariates=covariates)
    sample = pickle.loads(
        pickle.dumps(Sample.of_rows(dataset, Treatment(correlation)).without_rows())
    )
    rows, covariance = sample.preprocessor.in_model_units(dataset), sample.covariance
    assert_allclose(rows.mean(axis=0), covariance.mean)
    expected = covariance.matrix * np.outer(covariance.sd, covariance.sd)
    assert_allclose(np.cov(rows.T, bias=True), expected)


@pytest.mark.parametrize("options", [{"correlation": "spearman"}, {"compositional": True}])
def test_a_rows_scores_do_not_depend_on_the_rows_beside_it(options):
    rows = ROWS.copy()
    rows[-1, 0] = 0
    dataset = as_dataset(rows, covariates=AGE)
    preprocessor = Sample.of_rows(dataset.take(np.arange(150)), Treatment(**options)).preprocessor
    together = preprocessor.transform(dataset)
    assert np.isfinite(together).all()
    assert_allclose(preprocessor.transform(dataset.take(np.array([170]))), together[[170]])


@pytest.mark.parametrize("new", ["a", "c"])
def test_a_batch_that_the_training_rows_lack_is_still_removed(new):
    batch = np.repeat(["a", "b", "c", "d"], 50)
    rows = chain_rows(200, 4) + 30.0 * pd.factorize(batch)[0][:, np.newaxis]
    dataset = as_dataset(rows, covariates=pd.DataFrame({"batch": batch}))
    sample = Sample.of_rows(dataset.take(np.flatnonzero(batch != new)), Treatment())
    scores = sample.preprocessor.transform(dataset.take(np.flatnonzero(batch == new)))
    assert np.abs(scores.mean(axis=0)).max() < 0.1
