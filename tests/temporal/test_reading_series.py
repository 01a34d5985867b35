"""Diaries in the forms in which people have them, and those that cannot be used."""

import numpy as np
import pandas as pd
import pytest
from var_models import ITEMS, KEYS, diary, series, weights

import condgraph as cg

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
TABLE = diary(np.random.default_rng(1), people=12)
ONE = series(np.random.default_rng(1), 60)


def with_empty_rows(table):
    keys = [*KEYS.values()]
    prompts = pd.MultiIndex.from_product([range(12), range(8), range(8)], names=keys)
    return table.set_index(keys).reindex(prompts).reset_index()


def stamped(table):
    """With the moments of the answers, over days that pause at 9 in the evening."""
    minutes = 90 * table["beep"] + np.random.default_rng(0).integers(20, size=len(table))
    days = pd.to_timedelta(table["day"] + 3 * table["person"], unit="D")
    sent = pd.Timestamp("2024-03-01 09:00") + days + pd.to_timedelta(minutes, unit="min")
    return table[["person", *ITEMS]].assign(sent=sent.where(table["v0"].notna()))


@pytest.fixture(scope="module")
def expected():
    return cg.learn_temporal(TABLE, **KEYS)


def test_only_successive_prompts_of_one_day_are_paired(expected):
    pairs = TABLE.merge(TABLE.assign(beep=TABLE["beep"] + 1), on=[*KEYS.values()])
    assert expected["temporal"].report.n_rows == len(pairs)


SHUFFLED = TABLE.sample(frac=1, random_state=0)
FORMS = {
    "shuffled": (SHUFFLED, KEYS),
    "recognised": (SHUFFLED, {}),
    "only days named": (SHUFFLED, {"days": "day"}),
    "only time named": (SHUFFLED, {"time": "beep"}),
    "day and prompt as time": (SHUFFLED, {"time": ["day", "beep"]}),
    "arrays": (SHUFFLED[ITEMS].to_numpy(), {k: SHUFFLED[c].to_numpy() for k, c in KEYS.items()}),
    "prompts run on": (SHUFFLED.assign(beep=SHUFFLED["beep"] + 8 * SHUFFLED["day"]), {}),
    "dates": (SHUFFLED.assign(day=pd.to_datetime(SHUFFLED["day"], unit="D").astype(str)), KEYS),
    "empty rows": (with_empty_rows(TABLE), KEYS),
    "empty rows and no time": (with_empty_rows(TABLE).drop(columns="beep"), {}),
    "timestamps": (stamped(SHUFFLED), {"time": "sent"}),
    "timestamps with gaps": (stamped(with_empty_rows(TABLE)).sample(frac=1, random_state=0), {}),
    "a table each": ([own.drop(columns="person") for _, own in TABLE.groupby("person")], {}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_diary_gives_the_same_networks(form, expected):
    data, keywords = FORMS[form]
    networks = cg.learn_temporal(data, **keywords)
    for name in expected:
        assert weights(networks, name) == pytest.approx(weights(expected, name), abs=1e-6)


@pytest.mark.parametrize("lacking", [[], ["day"]])
def test_counters_tell_a_long_wait_from_a_missed_prompt(lacking, expected):
    minutes = 90 * (TABLE["beep"] + np.random.default_rng(0).random(len(TABLE)))
    sent = pd.Timestamp("2024-03-01 09:00") + pd.to_timedelta(1440 * TABLE["day"] + minutes, "min")
    networks = cg.learn_temporal(table := TABLE.drop(columns=lacking).assign(sent=sent))
    assert weights(networks) == pytest.approx(weights(expected))
    assert weights(cg.learn_temporal(table, recipe=networks)) == pytest.approx(weights(expected))
    assert "Took 'beep' for the time." in networks.report.advice
    assert not [x for x in networks.report.advice if x.startswith("Left out") and "'beep'" in x]


def test_no_second_lag_crosses_a_short_night():
    sent = pd.date_range("2024-03-01", periods=200, freq="6h")
    table = series(np.random.default_rng(0), 150).assign(sent=sent[sent.hour > 0])
    assert cg.learn_temporal(table, time="sent", lags=2)["temporal"].report.n_rows == 50


def test_subjects_with_few_rows_or_a_constant_item_do_not_stop_the_fit():
    table = TABLE[(TABLE["person"] > 1) | (TABLE.groupby("person").cumcount() < 2)].copy()
    table.loc[table["person"] == 5, "v1"] = 2.0
    table.loc[table["person"] == 6, "v2"] = np.nan
    networks = cg.learn_temporal(table.assign(flat=1.0), **KEYS)
    assert list(networks.subjects) == [str(person) for person in range(2, 12)]
    advice = " ".join(networks.report.advice)
    assert "2 subjects had too few successive rows" in advice
    assert "nothing predicts 'flat'" in advice


def test_a_few_subjects_are_recognised_and_have_no_between_network():
    networks = cg.learn_temporal(TABLE[TABLE["person"] < 3])
    assert networks.names == tuple(ITEMS)
    assert networks["between"].n_edges == 0
    assert "3 subjects are too few" in networks.report.advice[-1]


@pytest.mark.parametrize(
    ("data", "keywords", "message"),
    [
        (pd.concat([TABLE, TABLE[3:4]]), KEYS, r"repeated for subject '0', on row 3 .* Delete one"),
        (TABLE.drop(columns="day"), {"time": "beep"}, "starts again each day, give days"),
        (TABLE.assign(beep=TABLE["beep"].mask(TABLE.index == 7)), KEYS, "time is missing on row 7"),
        (ONE[:6], {}, "too few usable pairs of rows: 5 of 6"),
        (ONE.assign(day=range(60)), {"days": "day"}, "give the day as time"),
        ([ONE, ONE[ITEMS[:3]]], {}, "Subjects '0' and '1' have different columns.*'v3'"),
        ([ONE, ONE], {"subjects": "v0"}, "Drop subjects"),
        (TABLE, {"days": "dya"}, "Did you mean 'day'"),
        (ONE, {"lags": 0}, "lags is 0"),
        (ONE, {"lag": 2}, "Did you mean 'lags'"),
        (ONE, {"weights": "v0"}, "no use for 'weights'"),
        (ONE, {"correlation": "kendall"}, "Give one of 'auto'"),
    ],
)
def test_bad_input_is_named(data, keywords, message):
    with pytest.raises(cg.InputError, match=message):
        cg.learn_temporal(data, **keywords)
