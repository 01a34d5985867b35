"""Incoherence, against closed forms and against its definition."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import condgraph as cg
from condgraph.diagnostics import incoherence, ising_incoherence, neighborhood_incoherence

SEEDS = st.integers(0, 10_000)


def chain(tau, size=10):
    return np.linalg.inv(tau ** np.abs(np.subtract.outer(range(size), range(size))))


def star(tau, size=6):
    loadings = np.r_[1, [tau] * (size - 1)]
    return np.linalg.inv(np.outer(loadings, loadings) + np.diag(1 - loadings**2))


def diamond(tau):
    far = 2 * tau**2
    rows = [[1, tau, tau, far], [tau, 1, 0, tau], [tau, 0, 1, tau], [far, tau, tau, 1]]
    return np.linalg.inv(rows)


@pytest.mark.parametrize("tau", [0.05, 0.2, 0.3, 0.45, 0.6])
def test_the_closed_forms(tau):
    for precision in (chain(tau), chain(tau, 4), star(tau)):
        assert incoherence(precision).one_minus_alpha == pytest.approx(tau * (tau + 2))
        assert neighborhood_incoherence(precision).one_minus_alpha == pytest.approx(tau)
    assert incoherence(diamond(tau)).one_minus_alpha == pytest.approx(4 * tau * (tau + 1))
    assert neighborhood_incoherence(diamond(tau)).one_minus_alpha == pytest.approx(2 * tau)


@pytest.mark.parametrize(("model", "limit"), [(chain, 0.4142), (star, 0.4142), (diamond, 0.2071)])
def test_where_the_condition_ends(model, limit):
    assert incoherence(model(limit)).holds
    assert not incoherence(model(limit + 1e-4)).holds


@pytest.mark.parametrize(("omega", "norm"), [(0.1, 0.4346), (0.2, 1.0503)])
def test_the_grid_in_every_form(omega, norm):
    truth = cg.simulate.gaussian("grid", 16, 2, weights=omega, negative=1, diagonal=1)
    matrix = np.asarray(truth.precision)
    for form in (truth, truth.network, matrix, sparse.csr_array(matrix), pd.DataFrame(matrix)):
        found = incoherence(form)
        assert found.one_minus_alpha == pytest.approx(norm, abs=5e-5)
        assert float(found) == found.alpha == pytest.approx(1 - norm, abs=5e-5)


def random_couplings(rng, size):
    upper = np.triu(rng.normal(size=(size, size)) * (rng.random((size, size)) < rng.random()), 1)
    return upper + upper.T


@settings(max_examples=40)
@given(SEEDS, st.integers(1, 7))
def test_it_equals_the_kronecker_definition(seed, size):
    rng = np.random.default_rng(seed)
    precision = random_couplings(rng, size)
    precision += np.diag(np.abs(precision).sum(axis=1) + rng.uniform(0.1, 2, size))
    covariance, edges = np.linalg.inv(precision), precision.ravel() != 0
    hessian = np.kron(covariance, covariance)
    inverse = np.linalg.inv(hessian[edges][:, edges])
    norms = np.abs(hessian[:, edges] @ inverse).sum(axis=1) * ~edges
    found = incoherence(precision)
    assert found.one_minus_alpha == pytest.approx(norms.max(), abs=1e-10)
    assert found.inverse_norm == pytest.approx(np.abs(inverse).sum(axis=1).max())
    if found.worst_pair:
        j, k = (int(name[1:]) for name in found.worst_pair)
        assert norms[j * size + k] == pytest.approx(norms.max())


def test_only_the_standardised_value_ignores_units():
    scale = np.geomspace(1e-4, 1e4, 10)
    precision = chain(0.3) * np.outer(scale, scale)
    assert not incoherence(precision).holds
    assert incoherence(precision, standardize=True).one_minus_alpha == pytest.approx(0.69)
    assert neighborhood_incoherence(precision, standardize=True).alpha == pytest.approx(0.7)


def test_the_neighbourhood_constants_of_a_chain():
    found = neighborhood_incoherence(chain(0.5))  # a node's two neighbours have correlation 1/4
    assert (found.least_eigenvalue, found.inverse_norm) == pytest.approx((3 / 4, 4 / 3))


def test_a_long_chain_needs_no_kronecker_product():
    assert incoherence(chain(0.2, 150)).alpha == pytest.approx(0.56)


def test_a_fit_without_a_precision_is_refitted_or_refused():
    fit = cg.NeighborhoodSelection(0.2).fit(cg.simulate.gaussian("chain", 5, 500).data)
    assert incoherence(fit).alpha == pytest.approx(incoherence(fit.precision_).alpha)
    with pytest.raises(cg.InputError, match="refit_network"):
        incoherence(fit.network_)


def fisher_by_definition(couplings, fields, values):
    """1 - alpha and the least eigenvalue, from the whole Hessian of each node."""
    states = np.array(list(itertools.product(values, repeat=len(fields))), float)
    chances = np.exp(states @ fields + (states @ couplings * states).sum(axis=1) / 2)
    worst, least = 0, math.inf
    for j in np.flatnonzero(couplings.any(axis=1)):
        eta = fields[j] + states @ couplings[j]
        curvature = np.cosh(eta) ** -2 if values[0] else np.cosh(eta / 2) ** -2 / 4
        z = np.c_[np.ones(len(states)), np.delete(states, j, axis=1)]
        full = z.T * (curvature * chances / chances.sum()) @ z
        schur = full[1:, 1:] - np.outer(full[0, 1:], full[0, 1:]) / full[0, 0]
        near = np.delete(couplings[j], j) != 0
        slopes = np.linalg.solve(schur[near][:, near], schur[near][:, ~near])
        worst = max(worst, np.abs(slopes).sum(axis=0).max(initial=0))
        least = min(least, np.linalg.eigvalsh(schur[near][:, near])[0])
    return worst, least


@settings(max_examples=30)
@given(SEEDS, st.integers(2, 6), st.sampled_from([(0, 1), (-1, 1)]))
def test_ising_incoherence_equals_its_definition(seed, size, values):
    rng = np.random.default_rng(seed)
    couplings, fields = random_couplings(rng, size) / 2, rng.normal(size=size) / 2
    found = ising_incoherence(couplings, fields=fields, coding="-1/+1" if values[0] else "0/1")
    expected = fisher_by_definition(couplings, fields, values)
    assert (found.one_minus_alpha, found.least_eigenvalue) == pytest.approx(expected, abs=1e-9)
    assert found.status == "exact"


def test_rows_estimate_the_exact_ising_values():
    truth = cg.simulate.ising("grid", 9, 50_000)
    exact, found = ising_incoherence(truth), ising_incoherence(truth, truth.data.iloc[:, ::-1])
    assert found.status == "estimate"
    assert found.alpha == pytest.approx(exact.alpha, abs=0.03)
    assert found.least_eigenvalue == pytest.approx(exact.least_eigenvalue, rel=0.05)
    spins = ising_incoherence(truth, coding="-1/+1")
    assert spins.alpha == pytest.approx(exact.alpha)
    assert spins.least_eigenvalue == pytest.approx(16 * exact.least_eigenvalue)


def test_labelled_rows_are_read_as_the_network_reads_them():
    rows = cg.simulate.ising("chain", 4, 2000).data
    words = rows.astype(int).map(["low", "high"].__getitem__)
    network = cg.learn_network(words)
    expected = ising_incoherence(cg.learn_network(rows), rows).alpha
    assert ising_incoherence(network, words).alpha == pytest.approx(expected)
    with pytest.raises(cg.InputError, match="the model's levels"):
        ising_incoherence(network, rows)


def band(size, width):
    distance = np.abs(np.subtract.outer(range(size), range(size)))
    return 1.0 * ((distance > 0) & (distance <= width))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: incoherence([[1, 2], [2, 1]]), "not positive definite"),
        (lambda: incoherence([[1, 0.5], [0, 1]]), "not symmetric between 'x0' and 'x1'"),
        (lambda: incoherence([[1, np.nan], [np.nan, 1]]), "NaN"),
        (lambda: incoherence(np.ones((2, 3))), "square"),
        (lambda: incoherence("net.json"), "read_network"),
        (lambda: incoherence(cg.GraphicalLasso()), "Fit it first"),
        (lambda: incoherence(cg.simulate.graph("chain", 3)), "simulate.precision"),
        (lambda: incoherence(cg.simulate.ising("chain", 3, 2)), "ising_incoherence"),
        (lambda: incoherence(band(200, 60) + 200 * np.eye(200)), "neighborhood_incoherence"),
        (lambda: ising_incoherence(band(21, 1)), "give data="),
        (lambda: ising_incoherence(np.eye(2)), "diagonal"),
        (lambda: ising_incoherence(band(3, 1), fields=[1, 2]), "3 of them"),
        (lambda: ising_incoherence(band(3, 1), np.ones((9, 3))), "constant"),
        (lambda: ising_incoherence(band(3, 1), np.eye(4)), "4 columns"),
        (lambda: ising_incoherence(cg.simulate.gaussian("chain", 3, 2)), "not an Ising"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(cg.InputError, match=message):
        call()
