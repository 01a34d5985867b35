"""Columns that are constant, alone, copied, or at the ends of the floating-point range."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import chain_rows, edge_set, ignore_advice

import condgraph as cg

ROWS = chain_rows(300, 6)
every_way_to_fit = pytest.mark.parametrize(
    "options",
    [{"alpha": 0.1}, {"alpha": 0}, {"select": "ebic"}, {"select": "qgraph"}, {"select": "cv"}],
    ids=str,
)


@every_way_to_fit
@pytest.mark.parametrize("value", [0.0, 0.1, 1e300, np.nan])
def test_a_constant_column_changes_nothing_else(options, value):
    plain = cg.GraphicalLasso(**options, tol=1e-12).fit(ROWS)
    with pytest.warns(cg.AdviceWarning, match="Constant.*'x2'"):
        padded = cg.GraphicalLasso(**options, tol=1e-12).fit(np.insert(ROWS, 2, value, axis=1))
    own = np.eye(7)[2] / ROWS.var(axis=0).min()
    expected = np.insert(np.insert(plain.precision_, 2, 0, axis=0), 2, own, axis=1)
    assert_allclose(padded.precision_, expected, atol=1e-5)
    assert padded.alpha_ == pytest.approx(plain.alpha_)


def test_a_column_that_varies_only_by_rounding_is_constant():
    with pytest.warns(cg.AdviceWarning, match="Constant.*'x6'"):
        cg.GraphicalLasso(0.1).fit(np.c_[ROWS, np.where(ROWS[:, 0] > 0, 0.1 + 0.2, 0.3)])


@every_way_to_fit
def test_nothing_but_constants_gives_an_empty_graph(options):
    with pytest.warns(cg.AdviceWarning, match="'x0', 'x1', 'x2'"):
        model = cg.GraphicalLasso(**options).fit(np.full((10, 3), 2.5))
    assert model.precision_.tolist() == np.eye(3).tolist()


@every_way_to_fit
def test_a_single_column_has_its_variance(options):
    model = cg.GraphicalLasso(**options).fit(3 * ROWS[:, :1])
    assert_allclose(model.covariance_, [[9 * ROWS[:, 0].var()]])
    assert model.network_.edges().empty


@pytest.mark.parametrize("factor", [1, -2.5])
def test_copies_share_their_edges(factor):
    with pytest.warns(cg.AdviceWarning, match="'x6' duplicates 'x2'"):
        model = cg.GraphicalLasso(0.1, tol=1e-12).fit(np.c_[ROWS, factor * ROWS[:, 2] + 7])
    weights, others = model.network_.weights.toarray(), [0, 1, 3, 4, 5]
    assert_allclose(weights[6, others], np.sign(factor) * weights[2, others], atol=1e-5)
    assert np.sign(factor) * weights[2, 6] == np.abs(weights).max()


@ignore_advice
@pytest.mark.parametrize("select", ["ebic", "qgraph", "cv"])
@pytest.mark.parametrize("extra", [ROWS[:, 2], ROWS[:, :3].sum(axis=1)], ids=["copy", "total"])
def test_one_redundant_column_does_not_cost_the_selected_graph_its_edges(select, extra):
    network = cg.GraphicalLasso(select=select).fit(np.c_[ROWS, extra]).network_
    assert edge_set(network) >= {(3, 4), (4, 5)}


@pytest.mark.parametrize(("unit", "origin"), [(1e300, 0), (1e-300, 0), (1, 1e9)])
def test_standardising_copes_with_extreme_numbers(unit, origin):
    expected = cg.GraphicalLasso(0.1).fit(ROWS).network_.weights.toarray()
    network = cg.GraphicalLasso(0.1).fit(ROWS * unit + origin).network_
    assert_allclose(network.weights.toarray(), expected, atol=1e-6)


@pytest.mark.parametrize("unit", [1e170, 1e-170])
def test_covariances_beyond_the_range_of_doubles_are_refused_or_solved(unit, tmp_path):
    np.save(path := tmp_path / "rows.npy", ROWS * unit)
    # In a process of its own: a kernel that was handed infinities could write out of bounds.
    script = (
        "import sys, numpy as np, condgraph as cg\n"
        "model = cg.GraphicalLasso(standardize=False)\n"
        "try:\n"
        "    print(model.fit(np.load(sys.argv[1])).network_.n_edges)\n"
        "except cg.InputError:\n"
        "    print('refused')\n"
    )
    result = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.strip() in ("refused", "5")
