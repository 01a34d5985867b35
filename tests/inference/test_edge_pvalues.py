import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, stats

import condgraph as cg
from condgraph.inference.partial_correlations import given_neighbours

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")


def residuals(columns, given):
    design = np.column_stack([np.ones(len(columns)), given])
    return columns - design @ np.linalg.lstsq(design, columns)[0]


def positions(table):
    return [table[end].str[1:].astype(int).to_numpy() for end in ("source", "target")]


def outcome(kind, size, n_rows, seed, spoil=lambda x, rng: x, **options):
    """Each pair's test, beside the truth."""
    truth = cg.simulate.gaussian(kind, size, n_rows, random_state=seed)
    table = cg.edge_pvalues(spoil(truth.data.to_numpy(), np.random.default_rng(seed)), **options)
    real = truth.network.weights.toarray()[*positions(table)]
    covered = (table["partial_low"] <= real) & (real <= table["partial_high"])
    found = table["qvalue"] <= 0.1
    false = (found & (real == 0)).sum() / max(found.sum(), 1)
    return table.assign(
        edge=real != 0,
        covered=covered,
        found=found,
        false=false,
        **{key: table.attrs[key] for key in ("test", "standard_errors")},
    )


@pytest.mark.parametrize("n_covariates", [0, 3])
def test_the_exact_test_is_the_t_test_of_a_regression(n_covariates):
    rng = np.random.default_rng(0)
    x, extra = rng.normal(size=(30, 5)).cumsum(axis=1), rng.normal(size=(30, n_covariates))
    table = cg.edge_pvalues(x, correlation="pearson", covariates=extra if n_covariates else None)
    assert table.attrs["test"] == "exact"
    assert len(table) == 10
    assert table["pvalue"].is_monotonic_increasing
    for j, k, row in zip(*positions(table), table.itertuples(), strict=True):
        design = np.c_[x[:, k], np.ones(30), np.delete(x, [j, k], axis=1), extra]
        coef, squares, *_ = np.linalg.lstsq(design, x[:, j])
        freedom = 30 - design.shape[1]
        error = np.sqrt(squares[0] / freedom * np.linalg.inv(design.T @ design)[0, 0])
        assert row.pvalue == pytest.approx(2 * stats.t.sf(abs(coef[0] / error), freedom))
    scaled = table["pvalue"] * 10 / np.arange(1, 11)
    assert_allclose(table["qvalue"], np.minimum.accumulate(scaled[::-1])[::-1])


def test_two_variables_give_pearsons_test_and_interval():
    x = np.random.default_rng(0).normal(size=(25, 2)).cumsum(axis=1)
    row, expected = cg.edge_pvalues(x).iloc[0], stats.pearsonr(*x.T)
    assert_allclose(
        row.iloc[2:].astype(float),
        [*[expected.pvalue] * 2, expected.statistic, *expected.confidence_interval()],
    )


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.floats(0, 1))
def test_partial_correlations_given_neighbours_match_least_squares(seed, density):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(30, 7)).cumsum(axis=1)
    chosen = (rng.random((7, 7)) < density) & ~np.eye(7, dtype=bool)
    found = given_neighbours(np.corrcoef(x.T), sparse.csr_array(1.0 * chosen), None)
    for j, k, correlation, count in zip(*np.triu_indices(7, 1), *found, strict=True):
        fixed = np.setdiff1d(np.flatnonzero(chosen[j] | chosen[k]), [j, k])
        assert count == len(fixed)
        expected = np.corrcoef(residuals(x[:, [j, k]], x[:, fixed]).T)[0, 1]
        assert correlation == pytest.approx(expected)


def test_pairs_across_groups_of_lanes_match_the_inverse():
    rng = np.random.default_rng(0)
    matrix = np.corrcoef(rng.normal(size=(200, 70)).cumsum(axis=1).T)
    chosen = (rng.random((70, 70)) < rng.random((70, 1)) / 10) & ~np.eye(70, dtype=bool)
    expected = []
    for j, k in zip(*np.triu_indices(70, 1), strict=True):
        members = [j, k, *np.setdiff1d(np.flatnonzero(chosen[j] | chosen[k]), [j, k])]
        inverse = np.linalg.inv(matrix[np.ix_(members, members)])
        expected.append((-inverse[0, 1] / np.sqrt(inverse[0, 0] * inverse[1, 1]), len(members) - 2))
    found = given_neighbours(matrix, sparse.csr_array(1.0 * chosen), 2)
    assert_allclose(np.transpose(found), expected, atol=1e-10)


@pytest.mark.parametrize(("kind", "size"), [("chain", 40), ("chain", 140), ("hub", 140)])
def test_false_discoveries_and_coverage(kind, size):
    results = pd.concat([outcome(kind, size, 120, seed) for seed in range(12)])
    assert set(results["test"]) == {"exact" if size < 60 else "debiased"}
    assert results["false"].mean() <= 0.12
    assert results.query("edge")["found"].mean() > 0.1
    assert results.groupby("edge")["covered"].mean().between(0.92, 0.97).all()


def with_gaps(x, rng):
    return np.where(rng.random(x.shape) < 0.25, np.nan, x)


@pytest.mark.parametrize(
    ("spoil", "options"),
    [
        (with_gaps, {}),
        (with_gaps, {"missing": "pairwise", "test": "debiased"}),
        (lambda x, rng: np.exp(x), {"correlation": "kendall"}),
        (lambda x, rng: np.digitize(x, [-1, 0, 0.7]), {}),
    ],
)
def test_gaps_ranks_and_levels_keep_the_level_of_the_test(spoil, options):
    results = pd.concat([outcome("chain", 10, 300, seed, spoil, **options) for seed in range(10)])
    assert set(results["standard_errors"]) == {"jackknife"}
    assert 0.02 < (results.query("not edge")["pvalue"] < 0.05).mean() < 0.08
    assert results.query("edge")["covered"].mean() > 0.88
    assert results.query("edge")["found"].mean() > 0.5


@pytest.mark.parametrize("size", [5, 70])
def test_a_matrix_an_effective_n_and_more_cores_agree_with_the_table(size):
    data = cg.simulate.gaussian("chain", size, 60).data
    table = cg.edge_pvalues(data, correlation="pearson", n_samples=50, n_jobs=2)
    pd.testing.assert_frame_equal(table, cg.edge_pvalues(data.cov(), covariance=True, n_samples=50))


def test_the_jackknife_ignores_the_cores_and_heeds_an_effective_n():
    x = with_gaps(cg.simulate.gaussian("chain", 4, 200).data.to_numpy(), np.random.default_rng(0))
    table = cg.edge_pvalues(x)
    assert table.equals(cg.edge_pvalues(x, n_jobs=2))
    widths = [
        np.arctanh(t["partial_high"]) - np.arctanh(t["partial_low"])
        for t in (table, cg.edge_pvalues(x, n_samples=50))
    ]
    assert_allclose(widths[1], 2 * widths[0])


def test_constants_and_copies_leave_the_other_pairs_tested(survey):
    with pytest.warns(cg.AdviceWarning, match="have no p-value"):
        table = cg.edge_pvalues(survey.assign(flat=1.0, again=2 * survey["energy"]))
    assert table.attrs["test"] == "debiased"
    pvalues = table.set_index(["source", "target"])["pvalue"]
    assert pvalues["energy", "again"] == 0
    assert pvalues["sleep", "mood"] < 1e-6
    assert np.isnan(pvalues["sleep", "flat"])
    assert table["qvalue"].isna().equals(table["pvalue"].isna())


@pytest.mark.parametrize("fdr", [0.01, 1e-300])
def test_the_significant_network_is_a_model_with_its_tests(survey, fdr):
    passed = cg.edge_pvalues(survey).query("qvalue <= @fdr").set_index(["source", "target"])
    cg.write_network(cg.significant_network("survey.csv", fdr), "network.json")
    network = cg.read_network("network.json")
    assert network.n_edges == (3 if fdr == 0.01 else 0)
    assert network.info["pvalues"] == {
        "test": "exact",
        "standard_errors": "normal theory",
        "fdr": fdr,
    }
    edges = network.edges().set_index(["source", "target"])
    assert_allclose(edges.loc[passed.index, passed.columns], passed)
    assert_allclose(
        network.weights.toarray(), cg.refit_network(survey, network).weights.toarray(), atol=1e-3
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: cg.edge_pvalues(x, noise=0.1), "noise.*bootstrap_edges"),
        (lambda x: cg.edge_pvalues(np.exp(x), compositional=True), "log-ratios.*bootstrap_edges"),
        (lambda x: cg.edge_pvalues(x > 0, correlation="pearson"), "binary.*bootstrap_edges"),
        (
            lambda x: cg.edge_pvalues(1.9 * np.eye(3) - 0.9, covariance=True, n_samples=99),
            "indefinite",
        ),
        (lambda x: cg.edge_pvalues(x[:5], test="exact"), "two more rows"),
        (lambda x: cg.edge_pvalues(x[:4]), "too few"),
        (lambda x: cg.edge_pvalues(x[["mood"]]), "no pair"),
        (lambda x: cg.edge_pvalues(x, test="wald"), "one of"),
        (lambda x: cg.edge_pvalues(x, alpha=0.1), "drop 'alpha'"),
        (lambda x: cg.significant_network(x, fdr=5), "between 0 and 1"),
    ],
)
def test_what_cannot_be_tested_is_refused(survey, call, message):
    with pytest.raises(cg.InputError, match=message):
        call(survey)
