"""`condgraph fit --temporal` and `--group` give what the library gives."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import condgraph as cg

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")


@pytest.fixture
def diary(survey):
    """Ten people, and a sheet with each one's site and age."""
    steps = survey.index
    table = survey.assign(person=[f"p{i}" for i in steps // 50], d=steps // 5 % 10, b=steps % 5)
    table["energy"] += table["sleep"].shift(fill_value=0)
    table.to_csv("diary.csv", index=False)
    sheet = {"person": table["person"].unique(), "site": ["N", "S"] * 5, "age": range(20, 30)}
    pd.DataFrame(sheet).to_csv("sheet.csv", index=False)


def assert_repeats(learn, expected):
    saved = cg.read_network("net.json")
    assert saved.recipe == expected.recipe
    for networks in (saved, learn("diary.csv", recipe=saved)):
        columns = list(expected.edges())
        pd.testing.assert_frame_equal(networks.edges()[columns], expected.edges())


@pytest.mark.usefixtures("diary")
@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("--metadata sheet.csv --covariates age", {"metadata": "sheet.csv", "covariates": ["age"]}),
        ("--alpha 0.1 --set lag_alpha=0.2", {"alpha": 0.1, "lag_alpha": 0.2}),
    ],
)
def test_temporal_is_learn_temporal(run_fit, words, options):
    words += " --subject person --day d --time b --lags 2 --bootstrap 3 --jobs 1 --nodes nodes.csv"
    result = run_fit("diary.csv", "--temporal", *words.split(), "-o", "net.json")
    assert "sleep -> energy" in " ".join(result.stdout.split())
    roles = {"subjects": "person", "days": "d", "time": "b", "lags": 2}
    assert_repeats(cg.learn_temporal, cg.learn_temporal("diary.csv", **roles | options))
    assert "low" in cg.read_network("net.json")["temporal"].edges()
    nodes = pd.read_csv("nodes.csv").query("network == 'temporal'").set_index("name")
    assert nodes["out_strength"].idxmax() == "sleep"
    text = cg.methods_paragraph(cg.read_network("net.json"))
    assert "lag-2 vector autoregression" in text
    assert "Further settings" not in text


@pytest.mark.usefixtures("diary")
@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("", {}),
        (
            "--alpha 0.1 --set joint_alpha=0.05 --set penalty=fused",
            {"method": "joint-glasso", "alpha": 0.1, "joint_alpha": 0.05, "penalty": "fused"},
        ),
    ],
)
def test_group_is_learn_groups(run_fit, words, options):
    words += " --group site --metadata sheet.csv --exclude d,b,person --bootstrap 2 --jobs 1"
    result = run_fit("diary.csv", *words.split(), "-o", "net.json")
    assert "Strongest edges of 'S'" in result.stdout
    assert "Further settings" not in cg.methods_paragraph(cg.read_network("net.json"))
    options |= {"groups": "site", "metadata": "sheet.csv", "exclude": ["d", "b", "person"]}
    assert_repeats(cg.learn_groups, cg.learn_groups("diary.csv", **options))


@pytest.mark.usefixtures("diary")
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--temporal --group d", "either --temporal or --group"),
        ("--lags 2", "Add --temporal"),
        ("--group d --day b", "Add --temporal"),
        ("--temporal --pvalues", "--pvalues is for a single network"),
        ("--temporal --fdr 0.1", "--fdr is for a single network"),
        ("--group d --predictability", "--predictability is for a single network"),
        ("--group d --pairs pairs.csv", "--pairs is for a single network"),
        ("--group d --covariance", "--covariance is for a single network"),
        ("--temporal --rule or", "no use for 'rule'"),
        ("--group d --family ising", "Gaussian"),
        ("--method temporal", "--temporal"),
    ],
)
def test_options_that_make_no_sense_are_refused(run_fit, words, message):
    result = run_fit("diary.csv", *words.split())
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


@pytest.mark.usefixtures("diary")
def test_a_set_keeps_its_notes_and_all_its_resampling_for_the_charts(run_fit):
    words = "--temporal --day d --time b --bootstrap 3 --case-dropping 10 --jobs 1 -o net.json"
    result = run_fit("diary.csv", *words.split())
    assert "Took 'person' for the column of subjects" in result.stderr
    saved = cg.read_network("net.json")
    assert saved["temporal"].report.cs["out_strength"] > 0
    assert " in 'contemporaneous'" in cg.methods_paragraph(saved).split("case dropping")[1]
    expected = {
        "intervals": "sleep \N{RIGHTWARDS ARROW} energy",
        "edge-differences": "sleep \N{RIGHTWARDS ARROW} energy",
        "heatmap": "Predictor",
        "stability": "Out strength",
        "centralities": "Out strength",
    }
    for plot, text in expected.items():
        drawn = saved if plot == "centralities" else saved["temporal"]
        cg.write_network(drawn, "chart.svg", plot=plot)
        assert text in Path("chart.svg").read_text("utf-8")


@pytest.mark.usefixtures("diary")
def test_replicates_have_the_subjects_of_the_first_table(run_fit):
    table = pd.read_csv("diary.csv")
    names = table.columns[:-3]
    table[names] += 0.1 * np.random.default_rng(0).normal(size=table[names].shape)
    table.to_csv("again.csv", index=False)
    words = "--replicate again.csv --subject person --exclude d,b --predictability -o net.json"
    run_fit("diary.csv", *words.split())
    network = cg.read_network("net.json")
    assert network.names == tuple(names)
    assert "Subjects were identified" in cg.methods_paragraph(network)
    assert "5-fold cross-validation" in cg.methods_paragraph(network)
