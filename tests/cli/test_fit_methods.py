"""`condgraph fit` passes each method its options, and says what it did."""

import re

import pytest
from numpy.testing import assert_allclose

import condgraph as cg

CASES = {
    "": (cg.BayesianGGM(), r"Bayesian model averaging\nThreshold +edges more than \d+% probable"),
    "--seed 3": (cg.BayesianGGM(random_state=3), "expected to be false"),
    "--method neighborhood": (cg.NeighborhoodSelection(), r"AND rule\nPenalty .*chosen by EBIC"),
    "--method neighbourhood --rule OR --alpha 0.1": (
        cg.NeighborhoodSelection(0.1, rule="or"),
        r"OR rule\nPenalty +0.1, as given\nCertificate +KKT residual",
    ),
    "--method neighborhood --select ric --seed 5 --jobs 2": (
        cg.NeighborhoodSelection(select=cg.RIC(random_state=5)),
        "chosen by RIC",
    ),
    "--method stepwise --seed 2": (
        cg.StepwiseGGM(select=cg.CrossValidation(random_state=2)),
        r"stepwise\nThreshold +forward .*, backward .*5-fold cross-validation",
    ),
    "--method stepwise --alpha 0.2 --backward 0.1": (
        cg.StepwiseGGM(0.2, 0.1),
        "forward 0.2, backward 0.1, as given",
    ),
    "--method stepwise --gamma 0.25": (cg.StepwiseGGM(select=cg.EBIC(0.25)), r"gamma 0.25\)"),
}


@pytest.mark.parametrize("arguments", CASES)
def test_the_command_gives_the_estimators_network(run_fit, survey, arguments):
    model, summary = CASES[arguments]
    result = run_fit("survey.csv", "-o", "network.json", *arguments.split())
    assert result.exit_code == 0
    assert re.search(summary, result.stdout)
    network, expected = cg.read_network("network.json"), model.fit(survey).network_
    assert network.info["alpha"] == pytest.approx(expected.info["alpha"])
    assert network.info.get("random_state") == expected.info.get("random_state")
    assert_allclose(network.weights.toarray(), expected.weights.toarray(), atol=1e-6)


def test_stars_is_named_in_the_summary(run_fit):
    assert "chosen by StARS" in run_fit("survey.csv", "--select", "stars").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--method pc", "'bayesian', 'glasso', 'neighborhood', 'stepwise'"),
        ("--rule or", "no use for rule"),
        ("--method bayesian --select ric", "no use for select"),
        ("--method stepwise --alpha 0.1 --backward 0.3", "above forward"),
        ("--select stars --gamma 0.5", "--gamma belongs to EBIC"),
    ],
)
def test_options_that_do_not_go_together_are_refused(run_fit, arguments, message):
    result = run_fit("survey.csv", *arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
