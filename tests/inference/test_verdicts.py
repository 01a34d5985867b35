"""Present, absent or undecided."""

import numpy as np
import pytest

import condgraph as cg


@pytest.mark.parametrize(
    ("size", "n_rows", "verdict"),
    [
        (0.0, 100, "undecided"),  # the interval is about 2 / sqrt(n) to either side
        (0.0, 1000, "absent"),
        (0.05, 1000, "undecided"),
        (-0.05, 1000, "undecided"),
        (0.05, 100_000, "absent"),
        (-0.3, 100, "present"),
    ],
)
def test_absent_means_shown_to_be_small(size, n_rows, verdict):
    matrix = np.array([[1, size], [size, 1]])
    table = cg.edge_pvalues(matrix, covariance=True, n_samples=n_rows, negligible=0.1)
    assert table["verdict"].tolist() == [verdict]


@pytest.mark.parametrize("size", [0, 1, -0.1, "small", np.nan])
def test_the_size_is_that_of_a_correlation(size):
    with pytest.raises(cg.InputError, match="negligible"):
        cg.edge_pvalues(np.eye(2), covariance=True, n_samples=50, negligible=size)
