"""Pytest puts this folder on the path because this file is in it, so tests can import `oracles`."""

import pandas as pd
import pytest
import scipy.linalg  # noqa: F401  (thread limits reach only the libraries already loaded)
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits
from typer.testing import CliRunner

pytest.register_assert_rewrite("oracles")

# No deadline: whichever test runs first pays for compiling the solver.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    """Threads make the oracles' small factorisations far slower on a busy computer."""
    with threadpool_limits(1, user_api="blas"):
        yield


@pytest.fixture
def survey(tmp_path, monkeypatch):
    """A chain of four variables, saved as survey.csv in an empty working folder."""
    from oracles import chain_rows

    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(chain_rows(500, 4), columns=["sleep", "mood", "appetite", "energy"])
    table.to_csv("survey.csv", index=False)
    return table


@pytest.fixture
def run_fit(survey):
    """Run `condgraph fit` in this process. An exception that escapes it fails the test."""
    from condgraph.cli import app

    return lambda *args: CliRunner().invoke(app, ["fit", *map(str, args)], catch_exceptions=False)
