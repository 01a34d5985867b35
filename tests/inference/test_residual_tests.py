"""P-values outside the Gaussian family."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from typer.testing import CliRunner

import condgraph as cg
from condgraph.cli import app

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
every_family = pytest.mark.parametrize("family", ["ising", "potts", "poisson", "mixed"])


def steps(table):
    """How far apart each pair is on the chain."""
    return abs(table["source"].str[1:].astype(int) - table["target"].str[1:].astype(int))


@pytest.mark.parametrize("levels", ["ab", "abc"])
def test_two_columns_get_about_pearsons_chi_squared(levels):
    table = pd.DataFrame(np.random.default_rng(3).choice(list(levels), (2000, 2)))
    (found,) = cg.edge_pvalues(table).itertuples()
    pearson = stats.chi2_contingency(pd.crosstab(table[0], table[1]), correction=False)
    assert found.df == pearson.dof
    assert found.pvalue == pytest.approx(pearson.pvalue, rel=0.02)
    assert np.isnan(found.partial_correlation) == (found.df > 1)


@every_family
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_edges_are_found_and_the_other_pairs_are_uniform(family, gaps):
    data = getattr(cg.simulate, family)("chain", 16, 800).data
    table = cg.edge_pvalues(
        data.mask(np.random.default_rng(0).random(data.shape) < gaps), family=family
    )
    assert (table["qvalue"][steps(table) == 1] < 0.05).mean() > 0.85
    assert stats.kstest(table["pvalue"][steps(table) > 1], "uniform").pvalue > 0.01


@pytest.mark.parametrize("shares", [[0.97, 0.03], [0.5, 0.46, 0.02, 0.01, 0.01]])
def test_coincidences_of_rare_levels_are_no_evidence(shares):
    cells = np.random.default_rng(0).choice(list("abcde")[: len(shares)], (300, 30), p=shares)
    assert cg.edge_pvalues(pd.DataFrame(cells))["qvalue"].min() > 0.1


def test_the_exact_test_and_other_labels_agree_with_the_default():
    data = cg.simulate.potts("chain", 4, 1000).data.astype(str)
    found = [
        cg.edge_pvalues(table, test=test).sort_values(["source", "target"])["pvalue"]
        for table, test in [(data, "auto"), (data.replace("0", "z"), "auto"), (data, "exact")]
    ]
    assert_allclose(np.log(found[1]), np.log(found[0]), rtol=0.02, atol=0.02)
    assert_allclose(np.log(found[2]), np.log(found[0]), rtol=0.2, atol=0.5)


@pytest.mark.parametrize("added", ["text", "rare"])
def test_an_unrelated_column_leaves_the_tests_of_ordinal_items(added):
    rng, z = np.random.default_rng(0), cg.simulate.gaussian("chain", 5, 1500).data
    items = z.apply(lambda x: np.digitize(x, [-0.5, 0.5, 1.2]))
    extra = rng.choice(list("abc"), 1500) if added == "text" else 1 * (rng.random(1500) < 0.02)
    alone, beside = (
        cg.edge_pvalues(x).set_index(["source", "target"])["partial_correlation"]
        for x in (items, items.assign(extra=extra))
    )
    assert_allclose(beside[alone.index], alone, atol=0.01)


def test_constants_and_copies_leave_the_other_pairs_tested():
    data = cg.simulate.ising("chain", 4, 600).data
    table = cg.edge_pvalues(data.assign(x9=data["x0"], x8=1), face_value=True)
    pvalues = table.set_index(["source", "target"])["pvalue"]
    assert max(pvalues["x0", "x9"], pvalues["x2", "x3"]) < 1e-4
    assert np.isnan(pvalues["x0", "x8"])


@every_family
def test_the_significant_network_is_of_the_family(family):
    data = getattr(cg.simulate, family)("chain", 4, 1500).data
    network = cg.significant_network(data, 0.001, family=family)
    assert network.info["family"] == family
    assert steps(network.edges()).tolist() == [1, 1, 1]
    assert network.edges()["qvalue"].max() <= 0.001


def test_the_command_line_writes_every_pairs_verdict(tmp_path):
    cg.simulate.mixed("chain", 5, 2000).data.to_csv(tmp_path / "t.csv", index=False)
    command = ["fit", str(tmp_path / "t.csv"), "--kind", "x2=categorical", "--negligible", "0.1"]
    assert "--pairs" in CliRunner().invoke(app, command).output
    assert CliRunner().invoke(app, [*command, "--pairs", str(tmp_path / "p.csv")]).exit_code == 0
    table = pd.read_csv(tmp_path / "p.csv")
    expected = np.select([steps(table) == 1, table["df"] == 1], ["present", "absent"], "undecided")
    assert table["verdict"].tolist() == expected.tolist()
