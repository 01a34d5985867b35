"""A table with a row for each answer is read as its wide twin is, or stops with the remedy."""

import numpy as np
import pandas as pd
import pytest

import condgraph as cg
from condgraph.data import as_dataset

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
RNG = np.random.default_rng(0)
ITEMS, KEYS = ["sad", "tense", "calm", "tired"], ["person", "day", "beep"]
INDEX = pd.MultiIndex.from_product([range(1, 13), range(1, 4), range(1, 6)], names=KEYS)
DIARY = pd.DataFrame(RNG.integers(1, 6, (180, 4)).cumsum(axis=1), INDEX, ITEMS).reset_index()
LONG = DIARY.melt(KEYS, var_name="item")
SURVEY = DIARY[ITEMS].assign(id=range(180), sex=RNG.choice(["f", "m"], 180))
ANSWERS = SURVEY.melt(["id", "sex"], var_name="Question", value_name="Response")


@pytest.mark.parametrize(
    "long",
    [
        LONG,
        LONG.sample(frac=1, random_state=0),
        LONG.set_index([*KEYS, "item"]),
        LONG.assign(seconds=RNG.random(len(LONG)), scale=LONG["item"].isin(ITEMS[:2])),
        LONG.reset_index(names="row"),
        LONG.drop(columns=KEYS[1:]).assign(
            time=pd.to_datetime(24 * LONG["day"] + LONG["beep"], unit="h").astype(str)
        ),
        ANSWERS,
    ],
)
def test_each_item_becomes_a_column(long):
    assert np.array_equal(as_dataset(long, columns=ITEMS).values, DIARY[ITEMS])


def test_a_file_gives_the_networks_of_its_wide_twin(tmp_path):
    LONG.to_csv(path := tmp_path / "diary.csv")
    long, wide = cg.learn_temporal(path, subjects="person"), cg.learn_temporal(DIARY)
    pd.testing.assert_frame_equal(long.edges(), wide.edges())
    assert (
        "Used each item's value as a variable, by person and day and beep." in long.info["advice"]
    )


def test_what_describes_a_person_stays_and_a_skipped_question_is_a_gap():
    dataset = as_dataset(ANSWERS[1:], exclude=["tired"])
    assert {*dataset.names} == {"sex", *ITEMS[:3]}
    assert np.argwhere(np.isnan(dataset.values)).tolist() == [[0, dataset.names.index("sad")]]


def test_answers_in_words_and_numbered_items():
    words = np.array(["Never", "Sometimes", "Often"])[ANSWERS["Response"] % 3]
    long = ANSWERS.assign(Response=words, Question=pd.factorize(ANSWERS["Question"])[0] + 1)
    assert cg.learn_network(long).report.levels["Question4"] == ("Never", "Sometimes", "Often")


def test_a_list_of_counts_has_left_out_its_zeros():
    counts = pd.DataFrame(RNG.poisson(2, (30, 5)), columns=[*"abcde"]).rename_axis("sample")
    long = counts.reset_index().melt("sample", var_name="taxon", value_name="count")
    assert np.array_equal(as_dataset(long[long["count"] > 0]).values, counts)


@pytest.mark.parametrize(
    ("long", "message"),
    [
        (pd.concat([LONG, LONG[:1]]), "'sad' is repeated for the same 'person', 'day', 'beep'"),
        (LONG.drop(columns="beep"), "add columns such as subject, day and beep"),
        (LONG[["item", "value"]], "which values belong together"),
        (LONG.rename(columns={"item": "Frage", "value": "Wert"}), "call these columns 'item' and"),
    ],
)
def test_a_doubtful_table_stops_with_the_remedy(long, message):
    with pytest.raises(cg.InputError, match=message):
        cg.learn_network(long)
    assert len(as_dataset(long, transpose=False, categories=True).values) == len(long)


def test_trials_with_several_measurements_stay_as_they_are():
    trials = LONG.assign(rt=RNG.random(len(LONG)), force=RNG.random(len(LONG)))
    assert len(as_dataset(trials, categories=True).values) == len(LONG)
    assert len(as_dataset(LONG, covariates="item").values) == len(LONG)


def test_each_subject_may_have_a_long_table():
    long, wide = (
        cg.learn_temporal([own.drop(columns="person") for _, own in table.groupby("person")])
        for table in (LONG, DIARY)
    )
    pd.testing.assert_frame_equal(long.edges(), wide.edges())
