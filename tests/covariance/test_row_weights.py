"""Whole-number weights equal repeated rows; others give weighted moments and Kish's size."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import chain_rows, edge_set, ignore_advice, with_gaps
from sklearn.base import clone

import condgraph as cg
from condgraph.covariance import Treatment, sample_covariance, wide
from condgraph.data import as_dataset
from condgraph.fitting.plan import Plan
from condgraph.methods.sample import Sample

pytestmark = ignore_advice

RNG = np.random.default_rng(0)
ROWS, COVARIATES = chain_rows(150, 6, 0.6), RNG.normal(size=(150, 2))
COUNTS, SURVEY = RNG.integers(0, 5, 150), RNG.lognormal(0, 0.7, 150)
MIXED = np.c_[np.exp(ROWS[:, 0]), ROWS[:, 1] > 0, ROWS[:, 2] > 1.5, ROWS[:, 3:]]
MIXED[:, 3] = np.digitize(ROWS[:, 3], [-1, 0, 1])
TABLES = {"complete": MIXED, "gaps": with_gaps(MIXED, 0.1)}
OPTIONS = [
    *({"correlation": name} for name in ("pearson", "auto", "normal-scores", "polychoric")),
    *({"correlation": name} for name in ("spearman", "kendall")),
    {"correlation": "pearson", "missing": "pairwise"},
    {"correlation": "kendall", "missing": "em"},
    {"correlation": "pearson", "reliability": 0.9},
]


def estimate(rows, weights=None, covariates=None, **options):
    dataset = as_dataset(rows, weights=weights, covariates=covariates)
    return sample_covariance(dataset, Treatment(**options))


def repeated(table, counts=COUNTS):
    return None if table is None else np.repeat(table, counts, axis=0)


def kish(weights):
    return weights.sum() ** 2 / (weights @ weights)


def assert_same(first, second, atol=1e-6):
    for name in ("matrix", "sd", "mean", "ranked", "ordinal"):
        assert_allclose(getattr(first, name), getattr(second, name), atol=atol, err_msg=name)
    for own, other in zip(first.uncertainty, second.uncertainty, strict=True):
        assert_allclose(own, other, rtol=1e-5, atol=atol)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("covariates", [None, COVARIATES], ids=["plain", "adjusted"])
@pytest.mark.parametrize("table", TABLES)
def test_counts_repeat_rows_and_other_weights_have_no_scale(table, covariates, options):
    rows = TABLES[table]
    found = estimate(rows, COUNTS, covariates, **options)
    expected = estimate(repeated(rows), None, repeated(covariates), **options)
    assert_same(found, expected)
    new = as_dataset(rows[:20] + 0.01, covariates=None if covariates is None else covariates[:20])
    assert_allclose(found.held_out_scores(new), expected.held_out_scores(new), atol=1e-6)

    kept = COUNTS > 0
    expected = estimate(
        rows[kept], SURVEY[kept], None if covariates is None else covariates[kept], **options
    )
    for scale in (1e-200, 1e200):
        assert_same(estimate(rows, scale * SURVEY * kept, covariates, **options), expected)


def test_counts_repeat_the_rows_of_a_composition():
    parts = np.exp(ROWS)
    parts[COUNTS == 0, 0] = 0  # a row without weight must not bring a pseudocount
    found = estimate(parts, COUNTS, compositional=True)
    assert_same(found, estimate(repeated(parts), compositional=True))


def test_counts_repeat_rows_where_em_needs_a_penalty():
    rows, counts = with_gaps(chain_rows(30, 25, 0.6), 0.1), COUNTS[:30]
    found = estimate(rows, counts, correlation="pearson")
    assert "lasso" in found.note_on_gaps
    assert_same(found, estimate(repeated(rows, counts), correlation="pearson"), atol=1e-4)


@pytest.mark.parametrize("share", [0, 0.03])
def test_counts_repeat_rows_on_the_wide_route(monkeypatch, share):
    monkeypatch.setattr(wide, "WIDE_FROM", 10)
    monkeypatch.setattr(wide, "VERY_WIDE_FROM", 10)
    rows, counts = with_gaps(chain_rows(30, 100, 0.8), share), COUNTS[:30]
    found = estimate(rows, counts, correlation="auto")
    assert isinstance(found, wide.FactoredCovariance)
    assert_same(found, estimate(repeated(rows, counts), correlation="auto"), atol=1e-5)


@pytest.mark.parametrize("name", ["auto", "kendall"])
def test_large_counts_are_not_expanded(name):
    found = estimate(TABLES["gaps"], COUNTS * 10**11, correlation=name)
    assert found.uncertainty.rows == COUNTS.sum() * 10**11
    expected = estimate(TABLES["gaps"], COUNTS * 1000, correlation=name)
    assert_allclose(found.matrix, expected.matrix, atol=0.01)


def test_survey_weights_give_weighted_moments_and_each_pair_its_kish_size():
    found = estimate(ROWS, SURVEY, correlation="pearson")
    expected = np.cov(ROWS.T, aweights=SURVEY, ddof=0)
    assert_allclose(found.matrix * np.outer(found.sd, found.sd), expected)
    assert found.n_samples == pytest.approx(kish(SURVEY))
    assert "Kish" in found.notes[0]

    rows, decay = ROWS[:, :2].copy(), 0.95 ** np.arange(150)
    rows[:100, 0] = np.nan  # the pair is seen only in rows that weigh little
    found = estimate(rows, decay, correlation="pearson", missing="pairwise")
    expected = np.cov(rows[100:].T, aweights=decay[100:])
    assert found.matrix[0, 1] == pytest.approx(expected[0, 1] / expected.diagonal().prod() ** 0.5)
    assert found.uncertainty.pair_rows == pytest.approx(kish(decay[100:]))


def test_a_level_seen_only_in_rows_of_negligible_weight_is_not_seen():
    rows, weights = MIXED.copy(), np.r_[1e-15, np.full(149, 1.5)]
    rows[:, 1] = np.arange(150) == 0
    assert estimate(rows, weights, correlation="auto").constant[1]


def test_weights_that_leave_one_row_are_refused():
    with pytest.raises(cg.InputError, match=r"worth 1\.0\d rows"):
        estimate(ROWS, np.r_[1, np.full(149, 1e-4)])


@pytest.mark.parametrize("method", [None, "glasso", "neighborhood", "stepwise"])
def test_a_weighted_table_of_numbers_stays_gaussian(method):
    found = cg.learn_network(ROWS, weights=COUNTS, method=method, face_value="repeats")
    expected = cg.learn_network(repeated(ROWS), method=method, face_value=True)
    assert (found.report.family, found.report.method) == ("gaussian", expected.report.method)
    assert found.report.n_samples == COUNTS.sum()
    assert edge_set(found) == edge_set(expected)


def test_the_default_finds_a_chain_and_nothing_in_noise():
    rng = np.random.default_rng(1)
    weights = rng.lognormal(0, 1, 1000)
    assert cg.learn_network(rng.normal(size=(1000, 15)), weights=weights).n_edges == 0
    chain = cg.learn_network(chain_rows(1000, 15, 0.5), weights=weights)
    assert len(edge_set(chain)) == 14
    assert (chain.weights.diagonal(1) > 0).all()


@pytest.mark.parametrize(
    "model",
    [
        cg.BayesianGGM(),
        cg.GraphicalLasso(select="cv"),
        cg.NeighborhoodSelection(select="ric"),
        cg.StepwiseGGM(),
        cg.LatentGraphicalLasso(),
        cg.LatentThresholding(),
    ],
    ids=repr,
)
def test_every_estimator_takes_weights_in_its_fit_and_its_score(model):
    model = clone(model).set_params(face_value=True)  # so that weights and copies count as cases
    expected = clone(model).fit(repeated(ROWS))
    table = pd.DataFrame(ROWS, columns=list("abcdef")).assign(times=COUNTS)
    named = clone(model).set_params(weights="times").fit(table)
    given = clone(model).fit(ROWS, sample_weight=COUNTS)
    for found, score in ((named, named.score(table)), (given, given.score(ROWS, None, COUNTS))):
        assert_allclose(found.precision_, expected.precision_, atol=1e-3)
        assert score == pytest.approx(expected.score(repeated(ROWS)), abs=1e-4)


@pytest.mark.parametrize("select", ["cv", "stars", "ric"])
def test_selectors_do_not_draw_rows_without_weight(select):
    kept = COUNTS > 0
    found = cg.learn_network(ROWS, weights=SURVEY * kept, select=select)
    expected = cg.learn_network(ROWS[kept], weights=SURVEY[kept], select=select)
    assert found.report.alpha == pytest.approx(expected.report.alpha)


@pytest.mark.parametrize(("n_rows", "share"), [(4, 0), (50, 0), (50, 0.2)])
def test_held_out_rows_are_weighted(n_rows, share):
    sample = Sample.of_rows(as_dataset(ROWS), Treatment())
    rows, counts = with_gaps(ROWS[:n_rows], share), 9 * COUNTS[:n_rows] + 1
    for model in (cg.GraphicalLasso(0.1), cg.NeighborhoodSelection(0.1)):
        method = Plan.of(model.recipe, None).fit(sample).method
        point = method.fit(0.1)
        found = method.scorer(as_dataset(rows, weights=counts / 7))(point)
        assert found == pytest.approx(method.scorer(as_dataset(repeated(rows, counts)))(point))


def test_inference_follows_the_weights():
    rows = np.r_[ROWS, np.random.default_rng(2).normal(size=ROWS.shape)]
    network = cg.learn_network(rows, weights=np.repeat([1.5, 1e-3], 150))
    expected = cg.node_table(cg.learn_network(ROWS), data=ROWS)["predictability"]
    assert_allclose(cg.node_table(network, data=rows)["predictability"], expected, atol=0.06)
    assert len(cg.edge_pvalues(ROWS, weights=COUNTS * 10**9)) == 15  # nothing is expanded


def test_weights_do_not_make_overdispersed_counts_poisson():
    counts = np.random.default_rng(3).poisson(np.exp(3 + ROWS))
    assert cg.learn_network(counts, weights=SURVEY).report.family == "gaussian"
