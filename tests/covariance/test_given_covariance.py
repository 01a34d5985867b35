"""Fitting a covariance matrix that the user computed."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_optimal, chain_rows, covariance

import condgraph as cg
from condgraph.covariance.sample import given_covariance

ROWS = chain_rows(200, 5) * np.arange(1, 6)
S = covariance(ROWS)
NAMES = list("abcde")


def edited(entries):
    matrix = S.copy()
    for place, value in entries.items():
        matrix[place] = value
    return pd.DataFrame(matrix, index=NAMES, columns=NAMES)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(
    "options",
    [{"alpha": 0.2}, {"alpha": 0.2, "penalize_diagonal": True}, {"refit_weights": True}],
    ids=str,
)
def test_the_matrix_gives_the_model_of_its_rows(standardize, options):
    from_rows = cg.GraphicalLasso(standardize=standardize, **options).fit(ROWS)
    from_matrix = cg.GraphicalLasso(standardize=standardize, **options).fit_covariance(S, 200)
    assert from_matrix.alpha_ == pytest.approx(from_rows.alpha_)
    assert_allclose(from_matrix.precision_, from_rows.precision_, atol=1e-9)
    assert not from_matrix.location_.any()


@pytest.mark.parametrize(
    "matrix",
    [np.asfortranarray(S), np.kron(S, np.ones((2, 2)))[::2, ::2], S.tolist(), edited({})],
    ids=["column-major", "strided", "lists", "frame"],
)
def test_any_layout_gives_the_same_result(matrix):
    model = cg.GraphicalLasso(0.2)
    expected = model.fit_covariance(S, 200).precision_
    assert_array_equal(model.fit_covariance(matrix, 200).precision_, expected)


def test_the_matrix_is_left_as_it_was():
    matrix = S.copy()
    cg.GraphicalLasso(penalize_diagonal=True).fit_covariance(matrix, 200)
    assert matrix.flags.writeable
    assert_array_equal(matrix, S)


def test_asymmetry_from_rounding_is_averaged_away():
    matrix = S + 1e-7 * np.triu(S, 1)
    K = cg.GraphicalLasso(0.2, standardize=False, tol=1e-12).fit_covariance(matrix, 200).precision_
    assert_optimal((matrix + matrix.T) / 2, K, 0.2, tol=1e-12)


def test_a_variable_with_no_variance_is_isolated_and_named():
    matrix = edited({})
    matrix.loc["c"] = matrix["c"] = 0.0
    with pytest.warns(cg.AdviceWarning, match="Constant.*'c'"):
        model = cg.GraphicalLasso(0.1).fit_covariance(matrix, 200)
    least = np.delete(np.diag(matrix), 2).min()
    assert model.precision_[2].tolist() == [0, 0, pytest.approx(1 / least), 0, 0]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({(1, 3): 0.25, (3, 1): 0.5}, r"not symmetric: 'b' and 'd' have 0.25 .* 0.5 .*S \+ S.T"),
        ({(1, 3): np.nan}, "'b' and 'd' is missing.*Fill in"),
        ({(1, 3): np.inf, (3, 1): np.inf}, "'b' and 'd' is inf"),
        ({(2, 2): -1}, "variance of 'c' is -1.*must be positive"),
        ({(2, 2): 0}, "variance of 'c' is 0"),
        ({(2, 2): np.nan}, "variance of 'c' is nan"),
        ({(2, 2): np.inf}, "variance of 'c' is inf"),
    ],
)
def test_a_bad_entry_is_named(entries, message):
    with pytest.raises(cg.InputError, match=message):
        cg.GraphicalLasso(0.1).fit_covariance(edited(entries), 200)


@pytest.mark.parametrize("place", [(0, 69), (69, 68), (31, 32), (64, 33)])
@pytest.mark.parametrize("value", [0.1, np.nan])
def test_a_bad_entry_is_found_anywhere_in_a_larger_matrix(place, value):
    matrix = np.eye(70)
    matrix[place] = value
    with pytest.raises(cg.InputError, match=f"'x{min(place)}' and 'x{max(place)}'"):
        cg.GraphicalLasso(0.1).fit_covariance(matrix, 200)


@pytest.mark.parametrize("n_samples", [None, 1, -5, np.nan, "200"])
def test_the_number_of_rows_is_required(n_samples):
    with pytest.raises(cg.InputError, match=r"n_samples.*at least 2"):
        cg.GraphicalLasso(0.1).fit_covariance(S, n_samples)


@pytest.mark.parametrize("flaw", [0.3, np.nan, np.inf])
@pytest.mark.parametrize("pair", [(0, 1), (36, 2), (15, 16), (36, 35), (20, 33), (30, 17)])
def test_a_flawed_entry_is_named_wherever_it_lies(pair, flaw):
    matrix = np.eye(37)
    matrix[pair] = flaw
    with pytest.raises(cg.InputError, match=f"'v{min(pair)}' and 'v{max(pair)}'"):
        given_covariance(matrix, tuple(f"v{j}" for j in range(37)), 100)
