"""The command line's options for imperfect data give what Python's do."""

import numpy as np
import pandas as pd
import pytest
from imperfect_tables import with_noise
from numpy.testing import assert_allclose
from oracles import ignore_advice, with_gaps

import condgraph as cg

pytestmark = ignore_advice

VARIANCES = {"mood": 0.2, "sleep": 0.1}
MATRIX = pd.DataFrame([[0.2, 0.05], [0.05, 0.1]], list(VARIANCES), list(VARIANCES))


def assert_same_fit(result, expected):
    assert result.exit_code == 0, result.output
    assert_allclose(cg.read_network("net.json").weights.toarray(), expected.weights.toarray())


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ("--noise 0.2", {"noise": 0.2}),
        ("--noise 0.1,0.2,0,0", {"noise": VARIANCES}),
        ("--noise mood=0.2 --noise sleep=0.1", {"noise": VARIANCES}),
        ("--noise row.csv", {"noise": VARIANCES}),
        ("--noise matrix.csv", {"noise": MATRIX}),
        ("--reliability mood=0.8", {"reliability": {"mood": 0.8}}),
        ("--missing pairwise", {"missing": "pairwise"}),
        ("--correlation kendall", {"correlation": "kendall"}),
        ("--covariates mood", {"covariates": "mood"}),
        ("--reliability 0.5 --project", {"reliability": 0.5, "project": True}),
        ("--alpha 0.1 --max-eigenvalue 2", {"alpha": 0.1, "max_eigenvalue": 2}),
        ("--method neighborhood --radius 0.3", {"method": "neighborhood", "radius": 0.3}),
    ],
)
def test_an_option_is_its_keyword(run_fit, survey, arguments, options):
    survey[:] = with_gaps(survey.to_numpy(), 0.1) if "covariates" not in options else survey
    survey.to_csv("survey.csv", index=False)
    pd.DataFrame([VARIANCES]).to_csv("row.csv", index=False)
    MATRIX.to_csv("matrix.csv")
    result = run_fit("survey.csv", "-o", "net.json", *arguments.split())
    assert_same_fit(result, cg.learn_network(survey, **options))


def test_counts_as_a_composition(run_fit, survey):
    counts = np.exp(3 + survey).round()
    counts.to_csv("counts.csv", index=False)
    result = run_fit("counts.csv", "--compositional", "-o", "net.json")
    assert_same_fit(result, cg.learn_network(counts, compositional=True))
    assert "centred log-ratios" in result.stdout


def test_replicates_supply_the_noise(run_fit, survey):
    first, second = (with_noise(survey, 0.4, seed) for seed in (1, 2))
    first.to_csv("first.csv", index=False)
    second.iloc[:, ::-1].to_csv("second.csv", index=False)
    data, noise = cg.combine_replicates([first, second])
    result = run_fit("first.csv", "--replicate", "second.csv", "-o", "net.json")
    assert_same_fit(result, cg.learn_network(data, noise=noise))


def test_replicates_may_have_a_covariate_of_text(run_fit, survey):
    first, second = (with_noise(survey, 0.4, seed) for seed in (1, 2))
    site = pd.DataFrame({"site": ["north", "south"] * 250})
    first.join(site).to_csv("first.csv", index=False)
    second.to_csv("second.csv", index=False)
    data, noise = cg.combine_replicates([first, second])
    result = run_fit("first.csv", "--replicate=second.csv", "--covariates=site", "-o", "net.json")
    assert_same_fit(result, cg.learn_network(data, noise=noise, covariates=site))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--noise lots", "not a number"),
        ("--noise 0.1,mood=0.2", "every number or for none"),
        ("--noise mood=0.1,mood=0.2", "each column once"),
        ("--noise moood=0.1", "'mood'"),
        ("--noise 5", "no penalty has a solution"),
        ("--noise 0.1 --replicate survey.csv", "estimates the noise"),
        ("--missing drop", "pairwise"),
        ("--correlation tau", "kendall"),
        ("--radius 1", "neighborhood"),
    ],
)
def test_a_mistake_is_explained(run_fit, arguments, message):
    result = run_fit("survey.csv", *arguments.split())
    assert result.exit_code == 2
    assert message in " ".join(result.stderr.split())
