"""Each sampler against probabilities that are worked out here, straight from the definitions."""

from itertools import combinations, product
from math import lgamma

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special, stats

from condgraph.core.errors import AdviceWarning, InputError
from condgraph.core.network import Network
from condgraph.simulate import ising, sample, sample_ising, sample_poisson, sample_potts

N = 20_000
COUPLINGS = np.array([[0, 0.8, -0.5], [0.8, 0, 0.3], [-0.5, 0.3, 0]])
FIELDS = np.array([0.3, -0.4, 0.6])
both_ways = pytest.mark.parametrize("exact", [True, False])


def assert_follows(rows, values, log_weight):
    states = list(product(*values))
    expected = len(rows) * special.softmax([log_weight(np.array(state)) for state in states])
    found = np.array([(rows == state).all(axis=1).sum() for state in states])
    assert found.sum() == len(rows)
    assert not found[expected == 0].any()
    cells = np.where(expected > 5, np.arange(len(states)), expected.argmax())  # pool rare states
    found, expected = np.bincount(cells, found), np.bincount(cells, expected)
    assert stats.chisquare(found[expected > 0], expected[expected > 0]).pvalue > 1e-3


def quadratic(couplings):
    return lambda x: FIELDS @ x + x @ couplings @ x / 2


def counting(couplings):
    return lambda x: quadratic(couplings)(x) - special.gammaln(x + 1).sum()


def network(family, kinds, levels, weights=None, tables=None, max_count=None, **parameters):
    info = {"family": family, "kinds": kinds, "levels": levels, "max_count": max_count}
    matrix = sparse.csr_array(np.zeros((len(kinds),) * 2) if weights is None else weights)
    parameters, tables = (
        {key: np.array(value, float) for key, value in given.items()}
        for given in (parameters, tables or {})
    )
    return Network(tuple(kinds), matrix, info, parameters, tables)


@both_ways
@pytest.mark.parametrize(("coding", "values"), [("0/1", (0, 1)), ("-1/+1", (-1, 1))])
def test_ising(exact, coding, values):
    rows = sample_ising(COUPLINGS, N, fields=FIELDS, coding=coding, exact=exact)
    assert_follows(rows, [values] * 3, quadratic(COUPLINGS))


@both_ways
def test_potts_tables_with_a_level_ruled_out(exact):
    rng = np.random.default_rng(0)
    tables, fields = np.zeros((3, 3, 3, 3)), rng.normal(size=(3, 3))
    fields[1, 0] = -np.inf
    for j, k in combinations(range(3), 2):
        tables[j, k] = rng.normal(size=(3, 3))
        tables[k, j] = tables[j, k].T

    def log_weight(x):
        pairs = sum(tables[j, k, x[j], x[k]] for j, k in combinations(range(3), 2))
        return fields[range(3), x].sum() + pairs

    assert_follows(sample_potts(tables, N, fields=fields, exact=exact), [range(3)] * 3, log_weight)


@both_ways
def test_potts_matrix(exact):
    rows = sample_potts(sparse.csr_array(COUPLINGS), N, levels=4, exact=exact)
    assert_follows(rows, [range(4)] * 3, lambda x: (COUPLINGS * (x == x[:, None])).sum() / 2)


@both_ways
def test_truncated_poisson(exact):
    rows = sample_poisson(COUPLINGS / 2, N, fields=FIELDS, max_count=4, exact=exact)
    assert_follows(rows, [range(5)] * 3, counting(COUPLINGS / 2))


def test_poisson():
    rows = sample_poisson(-abs(COUPLINGS), N, fields=FIELDS)
    assert_follows(rows, [range(12)] * 3, counting(-abs(COUPLINGS)))


def test_extreme_rates():
    rows = sample_poisson([[0]], 1000, fields=np.log(1e6), burn_in=0, thinning=1)
    assert stats.kstest(rows[:, 0], stats.norm(1e6, 1e3).cdf).pvalue > 1e-3
    rows = sample_poisson(np.zeros((2, 2)), 9, fields=[-900, 900], max_count=7, exact=False)
    assert (rows == [0, 7]).all()


def test_mixed_network_against_its_closed_form():
    kinds = {"y": "continuous", "g": "categorical", "k": "constant", "n": "count", "z": "ordinal"}
    by_level, to_count, own = np.array([0.5, 0, -0.7]), np.array([0.2, -0.3, 0]), [0, 0.4, 0.1]
    tables = {
        **{("y",): [0.3], ("g",): own, ("n",): [0.2], ("z",): [-0.2]},
        **{("y", "g"): [by_level], ("y", "z"): [[0.4]]},
        **{("g", "n"): to_count[:, None], ("n", "z"): [[0.15]]},
    }
    levels, sd = {"g": ("c", "a", "b"), "k": ("same",)}, [0.8, np.nan, np.nan, np.nan, 1.5]
    frame = sample(network("mixed", kinds, levels, None, tables, 3, residual_sd=sd), N)
    covariance = np.linalg.inv([[0.8**-2, -0.4], [-0.4, 1.5**-2]])

    def pull(g, n):
        return np.array([0.3 + by_level[g], -0.2 + 0.15 * n])

    def log_weight(x):
        g, n = x
        integral = pull(g, n) @ covariance @ pull(g, n) / 2
        return own[g] + (0.2 + to_count[g]) * n - lgamma(n + 1) + integral

    assert list(frame) == list(kinds)
    assert set(frame["k"]) == {"same"}
    discrete = np.c_[frame["g"].map({"c": 0, "a": 1, "b": 2}).astype(int), frame["n"]]
    assert_follows(discrete, [range(3), range(4)], log_weight)
    residuals = frame[["y", "z"]].to_numpy() - pull(*discrete.T).T @ covariance
    assert_allclose(residuals.mean(axis=0), 0, atol=0.05)
    assert_allclose(np.cov(residuals.T), covariance, rtol=0.05)


@both_ways
def test_ising_network_with_labels_and_a_constant(exact):
    kinds = {**dict.fromkeys("abc", "binary"), "d": "constant"}
    levels = {**dict.fromkeys("abc", ("yes", "no")), "d": ("yes",)}
    model = network("ising", kinds, levels, np.pad(COUPLINGS, (0, 1)), field=[*FIELDS, np.nan])
    rows = (sample(model, N, exact=exact) == "no").to_numpy(int)
    assert_follows(rows, [(0, 1)] * 3 + [(0,)], lambda x: quadratic(COUPLINGS)(x[:3]))


def test_a_poisson_network_with_a_positive_edge_needs_a_top_count():
    model = network("poisson", dict.fromkeys("abc", "count"), {}, COUPLINGS, field=FIELDS)
    with pytest.raises(InputError, match=r"'a' and 'b' have a positive coupling.*max_count"):
        sample(model, 5)
    assert_follows(sample(model, N, max_count=2).to_numpy(), [range(3)] * 3, counting(COUPLINGS))


@pytest.mark.parametrize(
    ("kind", "edge", "message"),
    [
        ("count", [[-0.1]], r"'b' and 'a' have an edge.*max_count"),
        ("continuous", [[1.1]], r"not positive definite.*'a' and 'b'"),
        ("continuous", [[0.1, 0.1]], r"shape \(1, 2\)"),
        ("binary", [[0.1, 0.1]], "no entry 'b'"),
    ],
)
def test_unusable_mixed_networks(kind, edge, message):
    tables = {("a",): [0], ("b",): [0], ("a", "b"): edge}
    model = network("mixed", {"a": "continuous", "b": kind}, {}, None, tables, residual_sd=[1, 1])
    with pytest.raises(InputError, match=message):
        sample(model, 5)


@pytest.mark.parametrize(
    ("sampler", "couplings", "options", "message"),
    [
        (sample_ising, np.triu(COUPLINGS), {}, "not symmetric between 'x0' and 'x1'"),
        (sample_ising, np.eye(2), {}, "coupled to itself"),
        (sample_ising, [[0, np.nan], [np.nan, 0]], {}, "NaN"),
        (sample_ising, [1, 2], {}, "square"),
        (sample_ising, "chain", {}, "array of numbers"),
        (sample_ising, COUPLINGS, {"fields": [1, 2]}, r"shape \(3,\)"),
        (sample_ising, COUPLINGS, {"fields": np.nan}, "field"),
        (sample_ising, COUPLINGS, {"coding": "spin"}, "coding"),
        (sample_ising, COUPLINGS, {"thinning": 0}, "thinning"),
        (sample_potts, np.zeros((2, 2, 3, 4)), {}, "table for each pair"),
        (sample_poisson, [[0]], {"exact": True}, "Drop exact"),
        (sample_poisson, [[0]], {"fields": 50}, "log of a mean"),
        (sample, np.eye(2), {"burn_in": 5}, "no burn_in"),
    ],
)
def test_bad_input(sampler, couplings, options, message):
    with pytest.raises(InputError, match=message):
        sampler(couplings, 5, **options)


def test_seeds_and_names():
    frame = pd.DataFrame(COUPLINGS, columns=list("abc"))
    first, again, other = (sample_ising(frame, 300, random_state=s, exact=False) for s in (1, 1, 2))
    assert list(first) == list("abc")
    assert_array_equal(first, again)
    assert not first.equals(other)


def test_thinning_adapts_to_a_slow_chain():
    def memory(**options):
        data = ising("block", 5, 4000, weights=0.5, exact=False, n_chains=100, **options).data
        totals = data.sum(axis=1)
        return totals.autocorr(100)

    assert memory(thinning=8) > 0.3
    assert abs(memory()) < 0.05


def test_stuck_chains_are_reported():
    with pytest.warns(AdviceWarning, match="still remember"):
        ising("block", 5, 10, weights=3, exact=False)
