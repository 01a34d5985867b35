"""Tables as survey, diary and price tools export them give the fit of their tidy twins."""

import numpy as np
import pandas as pd
import pytest

import condgraph as cg
from condgraph.tidying.ratings import rating_order

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
OFTEN = np.array(["Never", "Rarely", "Sometimes", "Often", "Always"], object)


def assert_same(first, second):
    assert first.names == second.names
    assert first.n_edges > 0
    np.testing.assert_allclose(first.weights.toarray(), second.weights.toarray(), atol=1e-6)


@pytest.mark.parametrize(
    "scale",
    [
        "Strongly disagree|Somewhat disagree|Neither agree nor disagree|Agree|Strongly agree",
        "Disagree strongly|Disagree a little|Neutral|Agree a little|Agree strongly",
        "Strongly disagree|Disagree|Neutral",
        "Not at all|Several days|More than half the days|Nearly every day",
        "Not at all|A little bit|Moderately|Quite a bit|Extremely",
        "Not at all important|Slightly important|Very important|Extremely important",
        "Very Inaccurate|Moderately Inaccurate|Slightly Accurate|Very Accurate",
        "None|Mild|Moderate|Severe",
        "Poor|Fair|Good|Very good|Excellent",
        "0 - Never|1 - Sometimes|2 - Often",
        "1 (calm)|2|3|4|5 (tense)",
    ],
)
def test_a_scale_is_put_in_order(scale):
    assert rating_order(sorted(scale.split("|"))) == tuple(scale.split("|"))


@pytest.mark.parametrize(
    "levels",
    [
        "1 - White|2 - Black|3 - Asian",
        "Never|Former|Current",
        "employed|unemployed|retired",
        "Agree|Disagree",
        "No college|Some college|Graduate",
        "Not very likely|Neutral|Very likely",
    ],
)
def test_other_labels_have_no_order(levels):
    assert rating_order(levels.split("|")) is None


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(0)
    scores = cg.simulate.gaussian("chain", 6, 400).data
    numbers = scores.apply(np.digitize, bins=[-1.2, -0.4, 0.4, 1.2]).add_prefix("q")
    total, words = numbers.sum(axis=1) + 6, numbers.map(OFTEN.__getitem__)
    numbers["sex"] = (scores.iloc[:, 0] + rng.normal(size=400) > 0) * 1
    words["sex"] = np.where(numbers["sex"], "Male", "Female")
    is_gap = rng.random(numbers.shape) < 0.02
    words = words.astype(object).mask(is_gap, "-99").assign(total=total)
    words["comments"] = ["no"] * 20 + ["too long", "fine"] + [None] * 378
    return numbers.mask(is_gap), words


def test_answers_in_words_give_the_network_of_their_numbers(survey):
    numbers, words = survey
    network = cg.learn_network(words)
    assert_same(network, cg.learn_network(numbers))
    assert "'total'" in network.report.corrections["totals"]
    assert_same(network, cg.learn_network(words, recipe=network))
    declared = cg.learn_network(words, kinds={words.columns[0]: "categorical"}, exclude="total")
    assert declared.report.kinds[words.columns[0]] == "categorical"


def test_a_network_of_words_reads_writes_and_scores_words(survey, tmp_path):
    numbers, words = survey
    items = list(numbers.columns[:6])
    estimator = cg.BayesianGGM().fit(words[items])
    some = (numbers.iloc[:, 0] > 1).to_numpy()  # so that two levels do not occur
    expected = cg.BayesianGGM().fit(numbers[items]).score(numbers.loc[some, items])
    assert estimator.score(words.loc[some, items]) == pytest.approx(expected)
    cg.write_network(cg.learn_network(words), tmp_path / "saved.json")
    network = cg.read_network(tmp_path / "saved.json")
    mixed = cg.learn_network(words.assign(town=[*"abcd"] * 100))
    for fit in (network, mixed):
        filled = cg.model.fill_missing(fit, words.assign(town="a").replace("-99", None))
        assert {*filled["qx0"]} == {*OFTEN}
    assert {*cg.model.sample(network, 200)["qx0"]} == {*OFTEN}
    assert ". We read -99 as missing" in cg.methods_paragraph(network)


def test_an_item_with_two_answers_keeps_its_order_when_the_fit_is_repeated(survey):
    words = survey[1].drop(columns="total")
    words["qx0"] = np.where(words["qx0"].isin(OFTEN[3:]), "Always", "Rarely")
    network = cg.learn_network(words)
    assert network.weights[0, 1] * cg.learn_network(survey[0]).weights[0, 1] > 0
    assert_same(network, cg.learn_network(words, recipe=network))


def test_signs_within_subjects_refer_to_a_named_level(diary):
    table = diary[0].dropna().assign(company=lambda x: np.where(x.a > x.c, "others", "alone"))
    for fit in (cg.learn_network(table), cg.learn_temporal(table)):
        assert "'others' in 'company'" in cg.methods_paragraph(fit)
    table["place"] = np.resize([*"xyz"], len(table))
    mixed = cg.learn_network(table)
    assert cg.node_table(mixed, table).predictability["company"] > 0.3
    assert np.isfinite(cg.model.pseudo_log_likelihood(mixed, cg.model.sample(mixed, 3))).all()


def test_a_pair_that_is_hardly_seen_is_undecided():
    table = cg.simulate.gaussian("chain", 5, 300).data
    table["few"] = np.r_[np.random.default_rng(0).normal(size=4), np.full(296, np.nan)]
    tests = cg.edge_pvalues(table, negligible=0.2)
    assert {*tests.query("target == 'few'").verdict} == {"undecided"}
    assert "absent" in {*tests.verdict}


def test_groups_take_words_and_no_missing_code_is_a_group(survey):
    numbers, words = survey
    expected = cg.learn_groups(numbers, groups="sex")
    in_words = cg.learn_groups(words.assign(town=[*"abcd"] * 100), groups="sex")
    assert list(in_words) == ["Female", "Male"]
    assert_same(in_words["Male"], expected["1"])
    assert "Left out 'town'" in in_words.report.corrections["categories"]
    assert list(cg.learn_groups(numbers.fillna(-99), groups="sex")) == ["0", "1"]
    with pytest.raises(cg.InputError, match="'town' holds 'a'"):
        cg.learn_groups(numbers.assign(town=[*"abcd"] * 100), groups="sex", columns=["town", "qx0"])


@pytest.fixture(scope="module")
def diary():
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product(map(range, (14, 6, 5)), names=["person", "day", "beep"])
    values = rng.normal(size=(len(index), 3))
    values[1:, 1] += 0.6 * values[:-1, 0]
    values[rng.random(len(index)) < 0.2] = np.nan
    table = pd.DataFrame(values, index, [*"abc"]).reset_index()
    hours = 24 * table.day + 2 * table.beep + rng.random(len(table)) / 10
    moments = pd.Timestamp("2024-04-01 09:00") + pd.to_timedelta(hours, "h")
    return table, moments, cg.learn_temporal(table)


@pytest.mark.parametrize("tool", ["m-Path", "Ethica", "milliseconds", "expired", "started"])
def test_a_diary_export_has_the_lags_of_its_days_and_prompts(diary, tool):
    table, moments, expected = diary
    seconds = (moments - pd.Timestamp(0)) // pd.Timedelta(seconds=1)
    text = moments.dt.strftime("%Y-%m-%d %H:%M:%S CEST")
    added = {
        "m-Path": {
            "connectionId": table.person + 230_000,
            "questionListName": "Daily",
            "timeStampSent": seconds,
            "timeStampStop": (seconds + 60 + table.beep**2).where(table.a.notna()),
        },
        "Ethica": {
            "Name": table.person.map("P{}".format),
            "Issued Time": text,
            "Duration (minutes)": 1 + table.b.abs(),
            "Location": "Unknown",
            "company": ["alone", "family", "friends"] * (len(table) // 3),
        },
        "milliseconds": {"person": table.person, "timestamp": 1000 * seconds},
        "expired": {"person": table.person, "answered": text.where(table.a.notna(), "Expired")},
        "started": {"person": table.person, "start_time": seconds.where(table.a.notna())},
    }
    found = cg.learn_temporal(table[[*"abc"]].assign(**added[tool]))
    assert_same(found["temporal"], expected["temporal"])


def test_series_of_counts_are_turned_joined_and_freed_of_depth():
    rng = np.random.default_rng(0)
    rates = np.exp(4 + rng.normal(size=(20, 240)) + rng.normal(size=240))
    samples = [f"S{i}" for i in range(240)]
    counts = pd.DataFrame(rng.poisson(rates), [f"OTU_{j}" for j in range(20)], samples)
    sheet = pd.DataFrame({"id": samples, "host": np.arange(240) // 20, "week": np.arange(240) % 20})
    found = cg.learn_temporal(counts, metadata=sheet[::-1], subjects="host", time="week")
    assert found.names == tuple(counts.index)
    assert found["contemporaneous"].n_edges == 0


def test_prices_with_a_row_per_ticker_and_day_are_read_by_ticker():
    returns = cg.simulate.gaussian("chain", 4, 300).data
    wide = 100 * np.exp(0.01 * returns.cumsum())
    wide.insert(0, "Date", pd.bdate_range("2022-01-03", periods=300).astype(str))
    long = wide.melt("Date", var_name="Ticker", value_name="Close").assign(Volume=range(1200))
    assert_same(network := cg.learn_network(long), cg.learn_network(wide))
    assert "We used each ticker's Close" in cg.methods_paragraph(network)
    assert_same(cg.learn_network(long.set_index(["Date", "Ticker"])), network)
    assert cg.learn_network(long, columns=["Close", "Volume"]).names == ("Close", "Volume")


def test_empty_rows_change_nothing(diary):
    wide = 100 * np.exp(0.01 * cg.simulate.gaussian("chain", 4, 300).data.cumsum())
    wide.index = pd.bdate_range("2022-01-03", periods=300)
    for table in (wide.asfreq("D"), diary[0].assign(c=lambda x: x.a + x.c)):
        assert_same(cg.learn_network(table), cg.learn_network(table.dropna()))


@pytest.mark.parametrize("options", [{"select": "qgraph"}, {"family": "gaussian"}, {"alpha": 0.1}])
def test_two_levels_of_text_suit_every_gaussian_fit(options):
    table = cg.simulate.gaussian("chain", 4, 300).data
    coded = table.assign(x0=1 * (table["x0"] > 0))
    worded = coded.assign(x0=np.array(["Female", "Male"])[coded["x0"]])
    assert_same(network := cg.learn_network(worded, **options), cg.learn_network(coded, **options))
    assert network.report.levels["x0"] == ("Female", "Male")
    assert cg.BayesianGGM().fit(worded).score(worded) == cg.BayesianGGM().fit(coded).score(coded)
    with pytest.raises(cg.InputError, match="Column 'site' holds 'north'"):
        cg.learn_network(worded.assign(site=["north", "south", "west"] * 100), family="gaussian")


def test_arrays_of_covariates_outlast_the_rows_that_are_left_out():
    rng = np.random.default_rng(0)
    values, covariate = rng.normal(size=(300, 6)).cumsum(axis=1), rng.normal(size=300)
    values[:3] += 60 * rng.normal(size=(3, 6))
    assert cg.refit_network(values, [("x0", "x1")], covariates=covariate).n_edges == 1
    assert cg.significant_network(values, covariates=covariate).report.n_rows < 300


def test_a_file_is_scored_by_its_weights_and_without_its_remarks(tmp_path):
    table = cg.simulate.gaussian("chain", 4, 100).data.assign(w=np.linspace(0.1, 2, 100))
    table.assign(Remarks=["ok", "check"] * 50).to_csv(path := tmp_path / "rows.csv", index=False)
    model = cg.GraphicalLasso(0.1, weights="w").fit(path)
    assert model.n_features_in_ == 4
    assert model.score(path) == pytest.approx(model.score(table, sample_weight=table["w"]))
