"""`condgraph fit --temporal` and `--group` give what the library gives."""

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
        ("--group d --case-dropping 20", "--case-dropping is for a single network"),
        ("--group d --covariance", "--covariance is for a single network"),
        ("--temporal --rule or", "no use for 'rule'"),
        ("--group d --family ising", "Gaussian"),
        ("--method temporal", "--temporal"),
    ],
)
def test_options_that_make_no_sense_are_refused(run_fit, words, message):
    result = run_fit("diary.csv", *words.split())
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
