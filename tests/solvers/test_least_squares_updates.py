"""Regressions that are updated one neighbour at a time equal those solved afresh."""

import numpy as np
import pytest
from nodewise_oracles import regression
from numpy.testing import assert_allclose
from oracles import correlation, factor_rows

from condgraph.core.errors import InputError
from condgraph.runtime import memory
from condgraph.solvers import least_squares as ls


def shuffled_neighbourhoods(R, n_moves, seed):
    """Regressions after random additions and removals, and the members that they should have."""
    rng, fits = np.random.default_rng(seed), ls.allocate_least_squares(len(R))
    members = [set() for _ in R]
    for _ in range(n_moves):
        j, k = rng.choice(len(R), 2, replace=False).tolist()
        while not ls.has_room(fits):
            fits = ls.enlarged(fits)
        if k in members[j]:
            ls.remove_neighbour(fits, j, ls.place_of(fits, j, k))
        else:
            assert ls.add_neighbour(fits, R, j, k)
        members[j] ^= {k}
    return fits, members


@pytest.mark.parametrize(("size", "n_moves"), [(2, 9), (6, 300), (40, 3000)])
def test_coefficients_and_variances_survive_many_updates(size, n_moves):
    R = np.ascontiguousarray(correlation(factor_rows(100, size)))
    fits, members = shuffled_neighbourhoods(R, n_moves, seed=size)
    B = np.array([regression(R, j, members[j]) for j in range(size)])
    assert_allclose(ls.read_coefficients(fits).to_scipy().toarray(), np.eye(size) - B, atol=1e-10)
    assert_allclose(fits.variance, (B @ R @ B.T).diagonal(), atol=1e-10)


def test_conditional_moments_are_those_of_the_residuals():
    R = np.ascontiguousarray(correlation(factor_rows(100, 12)))
    fits, members = shuffled_neighbourhoods(R, 200, seed=0)
    for j, k in np.argwhere(~np.eye(12, dtype=bool)).tolist():
        given = members[j] - {k}
        u, v = regression(R, j, given), regression(R, k, given)
        expected = u @ R @ v, u @ R @ u, v @ R @ v, len(given)
        assert_allclose(ls.conditional(fits, R, j, k), expected, atol=1e-10)


def test_a_sum_of_present_neighbours_is_refused():
    rows = factor_rows(50, 4)
    rows[:, 3] = rows[:, 1] - rows[:, 2]
    R, fits = np.ascontiguousarray(correlation(rows)), ls.allocate_least_squares(4)
    assert [ls.add_neighbour(fits, R, 0, k) for k in (1, 2, 3)] == [True, True, False]
    coef = ls.read_coefficients(fits).to_scipy().toarray()[0]
    assert_allclose(coef[1:], -regression(R, 0, {1, 2})[1:])


def test_complete_neighbourhoods_take_little_more_memory_than_their_inverses():
    size = 70  # just past a power of two, where doubling alone would waste the most
    R = np.full((size, size), 0.5) + np.eye(size) / 2
    fits = ls.allocate_least_squares(size)
    for k, j in np.argwhere(~np.eye(size, dtype=bool)).tolist():
        while not ls.has_room(fits):
            fits = ls.enlarged(fits)
        assert ls.add_neighbour(fits, R, j, k)
    assert fits.numbers.nbytes + fits.members.nbytes < 1.2 * 8 * size**3
    assert_allclose(ls.read_coefficients(fits).to_scipy().toarray(), (1 - np.eye(size)) / size)


def test_pools_that_do_not_fit_in_memory_are_refused(monkeypatch):
    fits = ls.allocate_least_squares(1000)
    fits.capacity[:] = 512
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**9)
    with pytest.raises(InputError, match=r"1,000 variables needs about .* GB.*method='glasso'"):
        ls.enlarged(fits)
