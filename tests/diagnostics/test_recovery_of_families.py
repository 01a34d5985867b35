"""Scores for networks that are not Gaussian."""

import pandas as pd
import pytest

from condgraph import simulate
from condgraph.diagnostics import recovery


@pytest.mark.parametrize(
    ("family", "signed"), [("ising", True), ("potts", None), ("poisson", True), ("mixed", True)]
)
def test_there_are_no_precision_errors(family, signed):
    truth = getattr(simulate, family)("chain", 5, 1)
    scores = recovery(truth.network, truth).to_dict()
    assert (scores["exact"], scores["signed_exact"]) == (True, signed)
    assert {scores[name] for name in ("frobenius", "spectral", "maximum", "kl")} == {None}


@pytest.mark.parametrize(("other", "right"), [("x2", True), ("x0", False)])
def test_edges_at_a_categorical_variable_have_no_sign(other, right):
    network = simulate.mixed("chain", 4, 1).network  # x2 is the categorical one
    flipped = pd.DataFrame(network.weights.toarray(), network.names, network.names).iloc[::-1, ::-1]
    flipped.loc["x1", other] = flipped.loc[other, "x1"] = -flipped.loc["x1", other]
    assert recovery(flipped, network).signed_exact is right
    assert recovery(network, flipped).signed_exact is right
