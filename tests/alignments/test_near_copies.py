"""The default network counts an alignment's near-copies as one, and leaves other tables alone."""

import numpy as np
import pytest

import condgraph as cg
from condgraph.fitting.plan import prepare_rows

BASES = np.array(list("ACGU"))


def with_near_copies(seed=0):
    """200 unrelated sequences whose first two positions agree, and 300 mutants of 10 of them."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(4, size=(200, 24))
    codes[:150, 1] = codes[:150, 0]
    copies = codes[rng.integers(10, size=300)]
    copies[np.arange(300), rng.integers(24, size=300)] = rng.integers(4, size=300)
    return np.vstack([codes, copies])


def test_near_copies_make_no_edges():
    with pytest.warns(cg.AdviceWarning, match="the 500 count as 200"):
        network = cg.learn_network(BASES[with_near_copies()])
    assert network.info["n_samples"] == pytest.approx(200)
    assert network.edges().loc[0, ["source", "target"]].tolist() == ["x0", "x1"]
    assert network.n_edges <= 3


def test_gaps_and_constant_positions_do_not_hide_an_alignment():
    cells = np.c_[BASES[with_near_copies()], np.full(500, "A")].astype(object)
    cells[::7, 3], cells[::50, 5] = "-", None
    dataset, _ = prepare_rows(cells, cg.Recipe())
    assert dataset.weights.sum() == pytest.approx(200, rel=0.02)


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (BASES[with_near_copies()], {"face_value": "repeats"}),
        (BASES[with_near_copies()], {"alpha": 0.1}),
        (BASES[with_near_copies()][:200], {}),
        (BASES[with_near_copies()][:, :10], {}),
        (np.array(list("ABCD"))[with_near_copies()], {}),
        (np.array(["red", "green", "blue", "grey"])[with_near_copies()], {}),
        (np.random.default_rng(0).choice(BASES, (500, 60), p=[0.88, 0.04, 0.04, 0.04]), {}),
    ],
    ids=["undone", "penalty", "unrelated", "short", "answers", "words", "conserved"],
)
def test_other_tables_get_no_weights(cells, options):
    dataset, _ = prepare_rows(cells, cg.Recipe().overridden(**options))
    assert dataset.weights is None
