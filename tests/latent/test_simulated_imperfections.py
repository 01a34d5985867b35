"""Simulated noise, gaps and hidden variables have the distributions that they claim."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import condgraph as cg
from condgraph.cli import app
from condgraph.simulate import add_gaps, add_noise

ZEROS = pd.DataFrame(np.zeros((40_000, 2)), columns=["a", "b"])


@pytest.mark.parametrize(
    ("noise", "covariance"),
    [
        (0.5, [[0.5, 0], [0, 0.5]]),
        ([2, 0], [[2, 0], [0, 0]]),
        ({"b": 2}, [[0, 0], [0, 2]]),
        ([[1, -1], [-1, 1]], [[1, -1], [-1, 1]]),
        (pd.DataFrame([[2, 1], [1, 1]], ["b", "a"], ["b", "a"]), [[1, 1], [1, 2]]),
    ],
)
def test_noise_has_the_covariance_asked_for(noise, covariance):
    assert np.allclose(add_noise(ZEROS, noise).cov(), covariance, atol=0.05)
    assert not ZEROS.to_numpy().any()


def test_gaps_depend_only_on_the_columns_named():
    rows = np.random.default_rng(0).normal(size=(20_000, 4))
    at_random, dependent = (np.isnan(add_gaps(rows, 0.2, cause)) for cause in (None, [0, 1]))
    assert [at_random.mean(), dependent.mean()] == pytest.approx([0.2, 0.2], abs=0.005)
    assert np.abs(np.corrcoef(at_random.T, rows.T)[:4, 4:]).max() < 0.03
    assert not dependent[:, :2].any()
    links = np.corrcoef(dependent[:, 2:].T, rows.T)[:2, 2:]
    assert np.allclose(links, 0.58 * np.eye(2, 4), atol=0.04)


def test_the_truth_holds_with_and_without_the_hidden_variables():
    truth = cg.simulate.gaussian("grid", 9, 200_000, hidden=2)
    sparse = cg.simulate.gaussian("grid", 9, 1).precision
    joint = np.linalg.inv(truth.data.join(truth.hidden).cov())
    assert np.allclose(joint[:9, :9], sparse, atol=0.03)
    assert np.allclose(np.linalg.inv(truth.data.cov()), truth.precision, atol=0.03)
    assert np.allclose(truth.network.model.precision, truth.precision)
    assert np.linalg.matrix_rank(sparse - truth.precision) == 2


def test_the_clean_rows_are_kept():
    plain = cg.simulate.gaussian("chain", 5, 50, random_state=3).data
    spoiled = cg.simulate.gaussian("chain", 5, 50, noise=0.3, gaps=0.1, random_state=3)
    assert spoiled.clean.equals(plain)
    assert spoiled.data.equals(add_gaps(add_noise(plain, 0.3, random_state=3), 0.1, random_state=3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": -1}, "negative variance"),
        ({"noise": [1, 2]}, "has shape"),
        ({"noise": 1 - np.eye(3)}, "not a covariance"),
        ({"noise": {"y": 1}}, "'y'"),
        ({"gaps": 2}, "from 0 to 1"),
        ({"gaps": 0.7, "gaps_depend_on": "x0"}, "stay complete"),
        ({"gaps_depend_on": "x0"}, "no share"),
        ({"hidden": 3}, "fewer hidden"),
        ({"hidden": -1}, "whole number"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.simulate.gaussian("chain", 3, 10, **options)


def test_the_command_writes_the_same_rows(tmp_path):
    command = "simulate chain --variables 6 --samples 40 --hidden 1 --noise 0.5 --gaps 0.2"
    files = ["-o", str(tmp_path / "data.csv"), "--truth", str(tmp_path / "net.json")]
    done = CliRunner().invoke(app, [*command.split(), "--gaps-depend-on", "x0", *files])
    truth = cg.simulate.gaussian("chain", 6, 40, hidden=1, noise=0.5, gaps=0.2, gaps_depend_on="x0")
    assert done.exit_code == 0
    assert np.allclose(pd.read_csv(tmp_path / "data.csv"), truth.data, equal_nan=True)
    assert cg.read_network(tmp_path / "net.json").node_parameters["loadings"].shape == (6, 1)
    assert CliRunner().invoke(app, [*command.split(), "--family", "ising"]).exit_code == 2
