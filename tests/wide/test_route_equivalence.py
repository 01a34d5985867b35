"""On random small tables, forcing the wide or the tall route changes the cost and nothing else."""

import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracles import chain_rows, edge_set, factor_rows, ignore_advice, with_gaps

import condgraph as cg
from condgraph.covariance import Treatment, sample_covariance, tall, wide
from condgraph.data import as_dataset, files, streaming
from condgraph.methods.gaussian import HeldOut
from condgraph.methods.neighborhood import NeighborhoodSpec
from condgraph.methods.sample import Sample
from condgraph.runtime import memory
from condgraph.runtime.parallel import using_cores

pytestmark = ignore_advice

FLAWS = st.sets(st.sampled_from(["skew", "levels", "gaps", "outlier", "constant", "sorted"]))
SEEDS = st.integers(0, 1000)


def flawed(n_rows, n_columns, seed, flaws):
    rows = chain_rows(n_rows, n_columns, 0.8, seed=seed)
    if "sorted" in flaws:
        rows = rows[np.argsort(rows[:, 0])]
    if "skew" in flaws:
        rows[:, 1] = np.exp(2 * rows[:, 1])
    if "levels" in flaws:
        rows[:, 2:4] = np.digitize(rows[:, 2:4], [-0.5, 0.5])
    if "outlier" in flaws:
        rows[-2, 4] = -9999
    if "constant" in flaws:
        rows[:, -1] = 0.5
    return with_gaps(rows, 0.03) if "gaps" in flaws else rows


def assert_same(first, second):
    assert edge_set(first) == edge_set(second)
    assert_allclose(first.weights.toarray(), second.weights.toarray(), atol=2e-3)
    assert first.report.n_samples == pytest.approx(second.report.n_samples, rel=1e-4)
    assert first.report.treatment == second.report.treatment


@settings(max_examples=20, derandomize=True, deadline=None)
@given(
    seed=SEEDS,
    flaws=FLAWS,
    very_wide=st.booleans(),
    method=st.sampled_from(["glasso", "neighborhood", "stepwise"]),
    select=st.sampled_from(
        ["ebic", cg.CrossValidation(folds=2), cg.RIC(n_shuffles=2), cg.StARS(n_subsamples=3)]
    ),
    options=st.fixed_dictionaries(
        {"correlation": st.sampled_from(["auto", "pearson", "normal-scores"])},
        optional={"covariates": st.just(np.linspace(0, 1, 30)[:, np.newaxis])},
    ),
)
def test_the_wide_route_gives_the_dense_result(seed, flaws, very_wide, method, select, options):
    rows, networks = flawed(30, 44, seed, flaws), []
    if method == "glasso":  # an edge that is within the tolerance of 0 may be on either side
        options = options | {"tol": 1e-12}
    for wide_from in (10**6, 10):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(wide, "WIDE_FROM", wide_from)
            patch.setattr(wide, "VERY_WIDE_FROM", 10 if very_wide else 10**6)
            networks.append(cg.learn_network(rows, method=method, select=select, **options))
    assert_same(*networks)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    seed=SEEDS,
    flaws=FLAWS,
    method=st.sampled_from(["bayesian", "glasso", "neighborhood", "stepwise"]),
    options=st.fixed_dictionaries(
        {"correlation": st.sampled_from(["auto", "pearson", "spearman", "kendall", "polychoric"])},
        optional={"missing": st.sampled_from(["em", "pairwise"]), "reliability": st.just(0.97)},
    ),
)
def test_a_streamed_file_gives_the_result_in_memory(tmp_path_factory, seed, flaws, method, options):
    table = pd.DataFrame(flawed(900, 7, seed, flaws)).add_prefix("x")
    table.to_parquet(path := tmp_path_factory.mktemp("tall") / "table.parquet")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "TALL_CELLS", 1000)
        patch.setattr(streaming, "BLOCK_CELLS", 2100)
        patch.setattr(tall, "_BATCH_CELLS", 2000)
        in_memory, streamed = (cg.learn_network(x, method=method, **options) for x in (table, path))
    assert_same(in_memory, streamed)
    assert in_memory.report.advice == streamed.report.advice


def test_ebic_chooses_the_same_neighbourhoods_in_a_graph_with_cycles(monkeypatch):
    rows = factor_rows(40, 170, 12, noise=0.7)
    dense = cg.NeighborhoodSelection().fit(rows).network_
    monkeypatch.setattr(wide, "WIDE_FROM", 100)
    factored = cg.NeighborhoodSelection().fit(rows).network_
    assert_same(dense, factored)
    assert min(factored.report.selection["scores"]) == pytest.approx(
        min(dense.report.selection["scores"])
    )


def test_a_cycle_too_long_to_refit_is_scored_nearly_as_if_it_were(monkeypatch):
    monkeypatch.setattr(wide, "WIDE_FROM", 10)
    sample = Sample.of_rows(as_dataset(chain_rows(60, 240, 0.8)), Treatment())
    point = NeighborhoodSpec(rule="or").method(sample).fit(0.3)
    exact = NeighborhoodSpec().method(sample).refit(point).deviance
    monkeypatch.setattr(wide, "LARGEST_REFIT", 20)
    assert (
        0
        < abs(NeighborhoodSpec().method(sample).refit(point).deviance - exact)
        < 0.1 * (240 - exact)
    )


def test_predicted_gaps_do_not_weaken_edges_as_means_do(monkeypatch):
    monkeypatch.setattr(wide, "VERY_WIDE_FROM", 100)
    monkeypatch.setattr(wide, "WIDE_FROM", 100)
    rows = chain_rows(100, 400, 0.8)
    complete, filled = (
        sample_covariance(as_dataset(x), Treatment()) for x in (rows, with_gaps(rows, 0.08))
    )
    assert isinstance(filled, wide.FactoredCovariance)
    assert abs(np.diag(filled.matrix - complete.matrix, 1).mean()) < 0.02  # means lose 0.06


def test_held_out_gaps_are_scored_pair_by_pair_without_the_matrix(monkeypatch):
    dataset = as_dataset(with_gaps(chain_rows(50, 60, 0.8), 0.1))
    sample = Sample.of_part(dataset.take(np.arange(40)), Treatment(missing="pairwise"))
    method, held_out = NeighborhoodSpec().method(sample), dataset.take(np.arange(40, 50))
    points = method.fit(0.6), method.model(method.fit(0.6))
    expected = [HeldOut(sample, held_out).score(point) for point in points]
    monkeypatch.setattr("condgraph.methods.gaussian._MOMENTS_UP_TO", 0)
    monkeypatch.setattr(Sample, "moments", None)
    assert [HeldOut(sample, held_out).score(point) for point in points] == pytest.approx(expected)


def test_free_memory_can_refuse_a_fit_but_chooses_no_route(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**8)
    rows = np.random.default_rng(0).normal(size=(10, 8000))
    with pytest.raises(cg.InputError, match="GB of memory"):
        cg.GraphicalLasso(0.99).fit(rows[:, :3000])
    with pytest.raises(cg.InputError, match="over 10% of the cells are missing"):
        cg.GraphicalLasso(0.99).fit(with_gaps(rows, 0.2))


def test_a_search_does_not_pass_over_penalties_for_lack_of_memory(monkeypatch):
    monkeypatch.setattr(wide, "WIDE_FROM", 10)
    rows = chain_rows(30, 120, 0.8)
    roomy = cg.GraphicalLasso().fit(rows).network_
    monkeypatch.setattr(wide, "most_variables", lambda _: 5)
    assert_same(roomy, cg.GraphicalLasso().fit(rows).network_)


@pytest.mark.parametrize(
    ("shape", "gaps", "correlation"),
    [((3000, 20), 0, "kendall"), ((40_000, 10), 0.01, "pearson"), ((3200, 400), 0, "pearson")],
)
def test_one_core_starts_no_thread(monkeypatch, shape, gaps, correlation):
    dataset = as_dataset(with_gaps(np.random.default_rng(0).normal(size=shape), gaps))
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("a thread started"))
    with using_cores(1):
        sample_covariance(dataset, Treatment(correlation))
