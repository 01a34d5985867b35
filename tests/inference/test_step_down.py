"""Corrected permutation p-values against their definitions, and their error rates."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from condgraph.inference.step_down import StepDown


def table_of(observed, draws, others=None):
    test = StepDown(np.array([0 * observed, observed]))
    for index, draw in enumerate(draws):
        test.add(draw, () if others is None else others[index])
    return test.table(["a", "b"])


@pytest.mark.parametrize("seed", range(3))
def test_they_follow_their_definitions_and_are_in_order(seed):
    rng = np.random.default_rng(seed)
    observed = rng.exponential(size=12) * rng.choice([1, 4], 12)
    draws, others = rng.exponential(size=(50, 12)), rng.exponential(size=(50, 3))
    order, steps = np.argsort(-observed), []
    for found, j in enumerate(order):
        false = (np.c_[draws[:, order[found:]], others] >= observed[j]).sum(axis=1)
        steps.append([1 + (false > 0).sum(), 1 + (false / np.maximum(false + found, 1)).sum()])
    p, q = np.maximum.accumulate(steps).T / 51
    table = table_of(observed, draws, others).iloc[order]
    assert_allclose(table["pvalue"], p)
    assert_allclose(table["qvalue"], np.maximum(q, table["uncorrected_pvalue"]))
    assert table.eval("uncorrected_pvalue <= qvalue <= pvalue").all()


@pytest.mark.parametrize("shared", [0, 0.7])
def test_the_false_discovery_rate_holds_and_finds_more(shared):
    rng, shares, counts = np.random.default_rng(0), [], []
    for _ in range(100):
        noise = shared * rng.normal(size=(60, 1)) + rng.normal(size=(60, 60))
        table = table_of(abs(noise[0] + 3.5 * (np.arange(60) < 12)), abs(noise[1:]))
        found = table[["pvalue", "qvalue"]].to_numpy() <= 0.1
        shares.append(found[12:, 1].sum() / max(found[:, 1].sum(), 1))
        counts.append(found[:12].sum(axis=0))
    assert np.mean(shares) < 0.125  # 0.1, and two standard errors
    assert np.diff(np.mean(counts, axis=0)) > 1
