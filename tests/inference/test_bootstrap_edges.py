"""The bootstrap against a plain loop over the same draws, and against sampling theory."""

import pickle
import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import chain_rows, ignore_advice
from scipy import signal

import condgraph as cg
from condgraph.data import as_dataset
from condgraph.inference import intervals
from condgraph.inference.draws import Resampler
from condgraph.methods import bayesian

pytestmark = ignore_advice
ROWS = chain_rows(120, 5, 0.4)


def interval(draws):
    return np.quantile(draws, [0.025, 0.975], axis=0, method="weibull")


def width(result):
    return float(np.diff(result.edges().loc[0, ["low", "high"]].to_numpy(float))[0])


@pytest.fixture(scope="module")
def result():
    return cg.bootstrap_edges(cg.GraphicalLasso(), ROWS, 40, random_state=3)


@pytest.fixture(scope="module")
def loop():
    draws = (np.random.default_rng([3, index]).integers(120, size=120) for index in range(40))
    model = cg.GraphicalLasso(face_value=True)  # a draw's repeated rows are not a flaw
    return np.array([model.fit(ROWS[d]).network_.weights.toarray() for d in draws])


def column_of(loop, source, target):
    return loop[:, int(source[1:]), int(target[1:])]


def test_the_defaults_resamples_get_fewer_sweeps_and_the_table_all(monkeypatch):
    lengths, average = [], bayesian.average_graphs

    def recorded(matrix, n_samples, errors, sweeps, rng):
        lengths.append(sweeps)
        return average(matrix, n_samples, errors, sweeps, rng)

    monkeypatch.setattr(bayesian, "average_graphs", recorded)
    walk = np.random.default_rng(0).normal(size=(200, 4)).cumsum(axis=1)
    result = cg.bootstrap_edges(cg.BayesianGGM(sweeps=80), walk, 3, n_jobs=1)
    assert lengths == [80, 40, 40, 40]
    assert result.network.recipe.keywords()["sweeps"] == 80


def test_the_edges_are_those_of_a_plain_loop(result, loop):
    edges, whole = result.edges(), cg.GraphicalLasso().fit(ROWS).network_
    assert list(edges) == ["source", "target", "weight", "inclusion", "low", "high"]
    assert len(edges) == loop.any(axis=0).sum() // 2 > whole.n_edges
    for edge in edges.itertuples():
        draws = column_of(loop, edge.source, edge.target)
        assert_allclose([edge.low, edge.high], interval(draws), atol=1e-12)
        assert edge.inclusion == np.mean(draws != 0)
    pd.testing.assert_frame_equal(result.network.edges(), edges.head(whole.n_edges))
    pd.testing.assert_frame_equal(result.network.edges().iloc[:, :3], whole.edges())


def test_so_are_the_nodes_and_the_differences(result, loop):
    strength = np.abs(loop).sum(axis=1)
    assert_allclose(result.nodes()[["strength_low", "strength_high"]].T, interval(strength))
    nodes = result.centrality_differences("strength")
    assert len(nodes) == 10
    for row in nodes.itertuples():
        low, high = interval(strength[:, int(row.first[1])] - strength[:, int(row.second[1])])
        assert_allclose([row.low, row.high], [low, high])
        assert row.significant == (not low <= 0 <= high)
    pairs = [("x1", "x0"), ("x2", "x3"), ("x0", "x4")]
    rows = result.edge_differences(pairs).itertuples()
    for row, (first, second) in zip(rows, combinations(pairs, 2), strict=True):
        expected = interval(column_of(loop, *first) - column_of(loop, *second))
        assert_allclose([row.low, row.high], expected, atol=1e-12)
    n_edges = result.network.n_edges
    assert len(result.edge_differences()) == n_edges * (n_edges - 1) // 2


def test_the_result_can_be_saved(result, tmp_path):
    assert pickle.loads(pickle.dumps(result)).edges().equals(result.edges())
    cg.write_network(result.network, tmp_path / "net.json")
    assert cg.read_network(tmp_path / "net.json").info["bootstrap"]["n_resamples"] == 40


@settings(max_examples=60)
@given(st.integers(1, 200), st.integers(0, 30), st.integers(0, 2**31))
def test_the_tails_give_exact_percentiles(n_draws, n_failed, seed):
    rng = np.random.default_rng(seed)
    draws = rng.normal(rng.normal(0, 2, 12), 1, (n_draws, 12))
    draws *= rng.random(draws.shape) < rng.choice([0.01, 0.03, 0.5, 0.98, 1], 12)
    found = intervals.Tails(n_draws + n_failed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(intervals, "_BATCH", 20)
        for draw in draws:
            found.add(np.flatnonzero(draw), draw[draw != 0])
    pairs, columns = found.summary()
    assert_array_equal(pairs, np.flatnonzero(draws.any(axis=0)))
    assert_allclose(columns["inclusion"], (draws != 0).mean(axis=0)[pairs])
    assert_allclose([columns["low"], columns["high"]], interval(draws)[:, pairs], atol=1e-12)


def test_dense_draws_are_not_kept():
    found, codes, rng = intervals.Tails(1000), np.arange(2000), np.random.default_rng(0)
    tracemalloc.start()
    for _ in range(1000):
        found.add(codes.copy(), rng.normal(size=len(codes)))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 0.1 * 1000 * len(codes) * 16


@pytest.mark.parametrize("replace", [True, False])
def test_an_interval_is_as_wide_as_theory_says(replace):
    rows = chain_rows(1000, 2, 0.5)
    found = cg.bootstrap_edges(None, rows, 400, alpha=0, replace=replace, measures=[])
    assert width(found) == pytest.approx(3.92 * 0.75 / np.sqrt(1000), rel=0.15)


def test_clusters_are_not_mistaken_for_more_data():
    once = pd.DataFrame(chain_rows(150, 2, 0.5), columns=["a", "b"]).assign(person=range(150))
    repeated = pd.concat([once] * 9).sample(frac=1, random_state=0)
    found = cg.bootstrap_edges(None, repeated, 200, alpha=0, clusters="person")
    assert found.network.names == ("a", "b")
    assert width(found) == pytest.approx(width(cg.bootstrap_edges(None, once, 200, alpha=0)))


def test_blocks_widen_the_interval_of_a_time_series():
    series = signal.lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(3000, 2)), axis=0)
    found = cg.bootstrap_edges(None, series, 200, alpha=0, block_length=50)
    assert width(found) == pytest.approx(3.92 * np.sqrt(1.64 / 0.36 / 3000), rel=0.2)  # Bartlett


def test_whole_weights_count_cases():
    table, counts = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [40, 10, 15, 35]
    weighted = cg.bootstrap_edges(
        cg.NeighborhoodSelection(family="ising", weights=counts), table, 9
    )
    rows = table.repeat(counts, axis=0)
    plain = cg.bootstrap_edges(None, rows, 9, method="neighborhood")
    pd.testing.assert_frame_equal(weighted.edges(), plain.edges())
    by_default = cg.bootstrap_edges(None, table, 9, weights=counts)
    pd.testing.assert_frame_equal(by_default.edges(), cg.bootstrap_edges(None, rows, 9).edges())


def test_cross_validation_gets_draws_without_repeats():
    with pytest.warns(cg.AdviceWarning, match="random halves"):
        found = cg.bootstrap_edges(None, ROWS, 2, select="cv")
    assert not found.network.info["bootstrap"]["replace"]


def test_so_does_a_method_that_cross_validates_by_default():
    found = cg.bootstrap_edges(cg.StepwiseGGM(), ROWS, 2)
    assert not found.network.info["bootstrap"]["replace"]


def test_a_network_is_resampled_by_its_own_subjects():
    table = pd.DataFrame(ROWS, columns=list("abcde")).assign(person=np.arange(120) // 4)
    network = cg.learn_network(table, subjects="person", select="cv")
    found = cg.bootstrap_edges(network, table, 2, replace=True).network.info
    assert (found["bootstrap"]["units"], found["bootstrap"]["n_units"]) == ("clusters", 30)
    assert not any("leak" in note for note in found["advice"])


def test_rare_levels_are_counted():
    table = pd.DataFrame(ROWS[:, :3] > 0, columns=list("abc"))
    table["rare"], table["colour"] = np.arange(120) == 0, ["red", "tan"] * 59 + ["red", "blue"]
    account = cg.bootstrap_edges(None, table, 20, face_value=True, replace=True).network.info[
        "bootstrap"
    ]
    draws = [np.random.default_rng([0, index]).integers(120, size=120) for index in range(20)]
    assert account["constant_column"] == sum(0 not in rows for rows in draws) > 0
    assert account["lost_level"] == sum(119 not in rows for rows in draws) > 0
    assert account["failed"] == account["redrawn"] == 0


def test_singular_draws_are_replaced_and_counted():
    rows = chain_rows(20, 12)
    with pytest.warns(cg.AdviceWarning, match="could not be fitted and were replaced"):
        found = cg.bootstrap_edges(cg.GraphicalLasso(0), rows, 20)
    assert found.network.info["bootstrap"]["redrawn"] > 0
    assert (found.edges()["inclusion"] == 1).all()
    with pytest.raises(cg.InputError, match="None of 100 resamples"):
        cg.bootstrap_edges(cg.GraphicalLasso(0), chain_rows(43, 37), 20)


def test_a_resample_that_never_fits_is_left_out():
    def procedure(dataset):
        if len(dataset.values) < 120:
            raise cg.ConvergenceError("Too few rows.")
        return cg.learn_network(dataset, alpha=0.1)

    def draw(index, _):
        return [as_dataset(ROWS[: 120 - (index == 1)])]

    resampler = Resampler(procedure, as_dataset(ROWS), 1, 0)
    assert [index for index, _ in resampler.run(draw, repr, 3, "")] == [0, 2]
    assert (resampler.tally["failed"], resampler.tally["redrawn"]) == (1, 9)
    assert "left out" in resampler.advice()[-1]


@pytest.mark.parametrize(
    "estimator",
    [
        None,
        cg.GraphicalLasso(0.95),
        cg.StepwiseGGM(0.2),
        cg.NeighborhoodSelection(),
        cg.NeighborhoodSelection(family="poisson"),
        cg.NeighborhoodSelection(family="mixed"),
    ],
    ids=repr,
)
def test_every_method_can_be_resampled_with_gaps(estimator):
    counts = np.random.default_rng(0).poisson(np.exp(ROWS[:, :3] / 2)).astype(float)
    counts[::17, 1] = np.nan
    found = cg.bootstrap_edges(estimator, counts, 3, communities="detect")
    assert (found.edges()["low"] <= found.edges()["high"]).all()
    assert found.nodes().notna().all(axis=None)
    assert len(found.edge_differences()) <= 3
    assert not hasattr(estimator, "network_")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_resamples": 0}, "n_resamples"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": -1}, "random_state"),
        ({"block_length": 60}, "at least 4 blocks"),
        ({"clusters": np.arange(120), "block_length": 2}, "not both"),
        ({"clusters": "family"}, "no column named 'family'"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.bootstrap_edges(cg.GraphicalLasso(0.1), ROWS, **options)


def test_case_dropping_equals_a_plain_loop():
    found = cg.case_dropping(None, ROWS, 6, alpha=0.1, dropped=[0.25, 0.5]).correlations
    whole, upper = cg.learn_network(ROWS, alpha=0.1).weights.toarray(), np.triu_indices(5, 1)
    for index, row in found.iterrows():
        kept = np.random.default_rng([0, index]).choice(120, [90, 60][index % 2], replace=False)
        part = cg.learn_network(ROWS[kept], alpha=0.1).weights.toarray()
        assert row["edge_weight"] == pytest.approx(np.corrcoef(whole[upper], part[upper])[0, 1])
        assert row["strength"] == pytest.approx(np.corrcoef(*np.abs([whole, part]).sum(1))[0, 1])


def test_the_cs_coefficient_tells_structure_from_noise():
    noise = np.random.default_rng(0).normal(size=(300, 6))
    assert cg.case_dropping(None, chain_rows(3000, 6), 100, alpha=0.05).cs()["strength"] == 0.75
    assert cg.case_dropping(None, noise, 200, alpha=0).cs()["strength"] <= 0.25
    assert (cg.case_dropping(None, noise, 10, alpha=0.9).cs() == 0).all()


def test_the_node_table_adds_predictability():
    rows = chain_rows(2000, 3, 0.6)
    table = cg.node_table(cg.GraphicalLasso(0.01), rows)
    assert_allclose(table["predictability"], [0.36, 0.72 / 1.36, 0.36], atol=0.05)
    beside = cg.node_table(cg.learn_network(rows, alpha=0.01), rows, alpha=0.01)
    pd.testing.assert_frame_equal(beside, table)
    with pytest.raises(cg.InputError, match="fitted estimator"):
        cg.node_table(cg.GraphicalLasso())


def test_the_default_method_does_not_take_repeated_rows_for_evidence():
    rows = np.random.default_rng(0).normal(size=(200, 60))
    found = cg.bootstrap_edges(None, rows, 10, measures=[])
    assert found.edges()["inclusion"].sum() < 1  # edges in a resample of pure noise
