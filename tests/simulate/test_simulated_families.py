"""Whole Ising, Potts, Poisson and mixed problems."""

import pytest
from typer.testing import CliRunner

from condgraph import simulate
from condgraph.cli import app
from condgraph.core.errors import InputError
from condgraph.diagnostics import recovery

MODELS = [
    ("ising", {}),
    ("potts", {}),
    ("poisson", {}),
    ("poisson", {"max_count": 6}),
    ("mixed", {}),
]


@pytest.mark.parametrize("kind", ["grid", "hub"])
@pytest.mark.parametrize(("family", "options"), MODELS)
def test_columns_are_balanced_and_the_network_has_the_graph(family, options, kind):
    truth = getattr(simulate, family)(kind, 25, 1000, **options)
    assert truth.precision is None
    assert recovery(truth.graph, truth).exact
    for name, column in truth.data.items():
        if labels := truth.network.info["levels"].get(name):
            shares = column.astype(str).value_counts(normalize=True)
            assert min(shares[label] for label in labels) > 0.5 / len(labels)
        elif truth.network.info["kinds"][name] == "count":
            assert 2 < column.mean() < 6
        else:
            assert abs(column.mean()) < 0.5


@pytest.mark.parametrize(("family", "options"), MODELS)
def test_a_single_variable(family, options):
    assert getattr(simulate, family)("chain", 1, 3, **options).data.shape == (3, 1)


def test_mixed_counts_need_a_top_beside_a_continuous_column():
    with pytest.raises(InputError, match="max_count"):
        simulate.mixed("chain", 5, 10, max_count=None)


def run(options):
    return CliRunner().invoke(app, f"simulate chain --variables 5 --samples 9 {options}")


def test_the_command_draws_from_a_family():
    data = simulate.mixed("chain", 5, 9, levels=4, max_count=3).data
    result = run("--family mixed --levels 4 --max-count 3")
    assert result.stdout == data.to_csv(index=False, lineterminator="\n")


@pytest.mark.parametrize("options", ["--family spin", "--levels 4", "--family potts --max-count 4"])
def test_the_command_refuses_what_a_family_lacks(options):
    assert run(options).exit_code == 2
