"""The sample-size planner, and `condgraph diagnose`."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import condgraph as cg
from condgraph.cli import app

PAIR = np.linalg.inv([[1, 0.3], [0.3, 1]])


def test_the_plan_matches_the_power_of_a_correlation():
    """With two variables, the graphical lasso finds the edge exactly when |r| > alpha."""
    plan = cg.plan_sample_size(PAIR, probability=0.9, estimator=cg.GraphicalLasso(0.2))
    rows, trials = plan.curve["n_rows"], plan.curve["n_trials"]
    power = sum(
        stats.norm.cdf((sign * np.arctanh(0.3) - np.arctanh(0.2)) * np.sqrt(rows - 3))
        for sign in (1, -1)
    )
    errors = (plan.curve["probability"] - power) / np.sqrt(power * (1 - power) / trials)
    assert errors.abs().max() < 3
    answer = plan.curve.assign(power=power).set_index("n_rows").loc[plan.n_rows]
    assert answer["power"] == pytest.approx(0.9, abs=0.06)
    assert answer["n_trials"] == 100
    interval = stats.binomtest(round(100 * answer["probability"]), 100).proportion_ci()
    assert (answer["low"], answer["high"]) == pytest.approx(tuple(interval))


def test_a_network_with_hidden_variables_is_planned_for_a_method_that_allows_for_them():
    rows = cg.simulate.gaussian("chain", 12, 2000, correlation=0.4, hidden=1).data
    fitted = cg.LatentGraphicalLasso().fit(rows)
    plan = cg.plan_sample_size(fitted, n_trials=3, min_rows=2000, max_rows=2000)
    assert plan.n_rows == 2000
    assert plan.curve["false_discovery_proportion"].item() < 0.1


@pytest.mark.parametrize("family", ["gaussian", "ising", "potts", "poisson", "mixed"])
def test_every_family_gets_a_size_that_works(family):
    truth = getattr(cg.simulate, family)("chain", 4, 2)
    plan = cg.plan_sample_size(truth, share=1, max_false=0, n_trials=5)
    assert plan.n_rows > 20
    fit = cg.learn_network(cg.simulate.sample(truth.network, 3 * plan.n_rows, random_state=99))
    assert cg.diagnostics.recovery(fit, truth).share_found == 1


def test_only_the_seed_changes_the_result():
    first, second, other = (
        cg.plan_sample_size(PAIR, n_trials=12, alpha=0.2, **options).curve
        for options in ({}, {"n_jobs": 2}, {"random_state": 1})
    )
    assert first.equals(second)
    assert not first.equals(other)


def at_one_size(precision, n_rows, **options):
    return cg.plan_sample_size(precision, min_rows=n_rows, max_rows=n_rows, n_trials=15, **options)


def test_weak_edges_and_false_edges_count_only_when_asked():
    precision = np.eye(4) - np.diag([0.5, 0.001, 0.5], 1) - np.diag([0.5, 0.001, 0.5], -1)
    missed = at_one_size(precision, 300, alpha=0.3)
    assert (missed.n_rows, missed.curve["n_trials"].item()) == (None, 15)
    assert "300 rows are not enough" in str(missed)
    assert at_one_size(precision, 300, alpha=0.3, min_weight=0.1).n_rows == 300
    assert at_one_size(precision, 300, alpha=0).n_rows == 300
    assert at_one_size(precision, 300, alpha=0, max_false=0.4).n_rows is None


def test_a_fit_that_fails_finds_nothing():
    plan = cg.plan_sample_size(cg.simulate.gaussian("chain", 6, 2), alpha=0, min_rows=3, n_trials=4)
    assert plan.n_rows == 7
    assert plan.curve["n_failed"].tolist()[0] == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"share": 90}, "share is 90"),
        ({"probability": 1}, "below 1"),
        ({"min_weight": 0.9}, "no edge to find"),
        ({"min_rows": 50, "max_rows": 40}, "max_rows is 40"),
        ({"method": "lasso"}, "method is 'lasso'"),
        ({"estimator": cg.GraphicalLasso(-1)}, "alpha"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.plan_sample_size(PAIR, **options)


@pytest.fixture
def diagnose(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(network, options=""):
        path = network
        if not isinstance(network, str):
            cg.write_network(network, path := "net.json")
        return CliRunner().invoke(app, ["diagnose", path, *options.split()], catch_exceptions=False)

    return run


def test_the_command_reads_a_network_or_a_matrix(diagnose):
    truth = cg.simulate.gaussian("chain", 3, 2, correlation=0.2)
    table = pd.DataFrame(np.asarray(truth.precision), columns=["a\x1b[2J", "b", "c"])
    table.to_csv("precision.csv", index=False)
    for source in (truth.network, "precision.csv"):
        output = diagnose(source).stdout
        assert "holds: alpha = 0.56, 1 - alpha = 0.44 (exact)" in output
        assert "holds: alpha = 0.8, 1 - alpha = 0.2 (exact)" in output
    assert "a\\x1b[2J -- c" in output


def test_the_command_describes_other_families(diagnose):
    assert (
        "0.4621 (exact)" in diagnose(cg.simulate.ising("chain", 5, 2, weights=0.5).network).stdout
    )
    assert "(estimate)" in diagnose(cg.simulate.ising("chain", 21, 2).network).stdout
    counts = cg.simulate.poisson("chain", 3, 2, negative=0, max_count=3).network
    assert "do not form a joint" in diagnose(counts.with_info(max_count=None)).stdout


def test_the_command_prints_what_the_library_returns(diagnose):
    network = cg.simulate.gaussian("chain", 4, 2, correlation=0.4).network
    plan = cg.plan_sample_size(network, share=1, n_trials=5, alpha=0.3, random_state=2)
    assert str(plan) in diagnose(network, "--share 1 --trials 5 --alpha 0.3 --seed 2").stdout
    theorem = cg.diagnostics.neighborhood_guarantee(network, 900, c0=2)
    options = "--theorem neighbourhood --samples 900 --constant c0=2"
    assert diagnose(network, options).stdout == f"{theorem}\n"
    wide = cg.simulate.gaussian("chain", 4, 2).network
    assert "variances <= 1: fails" in diagnose(wide, options).stdout
    assert "variances <= 1: holds" in diagnose(wide, f"{options} --standardize").stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--samples 9", "together"),
        ("--theorem frobenius --samples 9", "needs a delta"),
        ("--theorem frobenius --samples 9 --constant c0", "NAME=NUMBER"),
        ("--theorem frobenius --samples 9 --constant dleta=1", "Did you mean 'delta'"),
        ("--theorem ising --samples 9", "not an Ising"),
    ],
)
def test_the_command_refuses_bad_options(diagnose, options, message):
    result = diagnose(cg.simulate.gaussian("chain", 3, 2).network, options)
    assert result.exit_code == 2
    assert message in result.stderr


def test_the_command_refuses_a_table_of_rows(diagnose, survey):
    assert "condgraph fit data.csv" in diagnose("survey.csv").stderr
