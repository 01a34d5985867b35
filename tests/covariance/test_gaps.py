"""With gaps, each pair uses the rows in which both are seen, and no row is dropped."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import correlation, covariance, factor_rows, ignore_advice, off_diagonal, with_gaps

import condgraph as cg
from condgraph.covariance import Treatment, sample_covariance
from condgraph.data import as_dataset


def test_a_complete_table_gives_the_covariance_with_divisor_n():
    rows = factor_rows(50, 5) * np.arange(1, 6) + 100
    result = sample_covariance(as_dataset(rows), Treatment(missing="pairwise"))
    assert_allclose(result.correlation() * np.outer(result.sd, result.sd), covariance(rows))
    assert result.n_samples == 50


@pytest.mark.parametrize("size", [2, 9, 256, 300])
@pytest.mark.parametrize("share", [0.02, 0.4])
def test_the_moments_are_those_of_pandas(size, share):
    rows = with_gaps(factor_rows(90, size) * np.geomspace(1e-3, 1e3, size) + 50, share)
    result = sample_covariance(as_dataset(rows), Treatment(missing="pairwise"))
    assert_allclose(result.correlation(), correlation(rows), atol=1e-9)
    assert_array_equal(result.matrix, result.matrix.T)
    assert_allclose(result.mean, np.nanmean(rows, axis=0))
    assert_allclose(result.sd, np.nanstd(rows, axis=0))
    seen = (~np.isnan(rows)).astype(float)
    shared = off_diagonal(seen.T @ seen, size).sum() / (size * (size - 1))
    assert result.uncertainty.pair_rows == pytest.approx(shared)
    assert result.n_samples < shared


def test_a_table_without_one_complete_row_is_fitted_and_the_gaps_are_reported():
    rows = factor_rows(100, 5)
    rows[np.arange(100), np.arange(100) % 5] = np.nan
    with pytest.warns(cg.AdviceWarning, match=r"100 cells \(20.0%\).*effective n of 4\d"):
        info = cg.GraphicalLasso(0.2).fit(rows).network_.info
    assert info["n_rows"] == 100
    assert 40 < info["n_samples"] < 60  # each pair is seen in 60 rows, and no regression in any


@ignore_advice
def test_polars_nulls_are_gaps():
    rows = with_gaps(factor_rows(80, 4), 0.1)
    frame = pl.DataFrame(rows, orient="row").fill_nan(None)
    model = cg.GraphicalLasso(0.1)
    assert_allclose(model.fit(frame).precision_, model.fit(rows).precision_, atol=1e-10)


def test_a_column_that_is_constant_on_the_shared_rows_is_uncorrelated():
    rows = [[1, 0.5], [1, 2.5], [1, 1.5], [1, 4], [2, np.nan], [5, np.nan]]
    assert sample_covariance(
        as_dataset(rows), Treatment(missing="pairwise")
    ).correlation().tolist() == [[1, 0], [0, 1]]


def test_columns_that_are_hardly_seen_together_are_named():
    table = pd.DataFrame(factor_rows(40, 3), columns=["age", "before", "after"])
    table.loc[12:, "before"] = table.loc[:9, "after"] = np.nan
    message = "'before' is seen together with 'after' in only 2 of 40 rows.*exclude"
    with pytest.raises(cg.InputError, match=message):
        cg.GraphicalLasso(0.1).fit(table)
