"""A frame's categorical columns give the network of the numbers that they stand for."""

import numpy as np
import pandas as pd
import pytest

import condgraph as cg

SIZES = ["tiny", "small", "big", "huge"]
FREQUENCIES = ["Never", "Sometimes", "Often", "Always"]


@pytest.fixture
def codes():
    rows = np.random.default_rng(0).normal(size=(400, 5))
    for j in range(1, 5):
        rows[:, j] = 0.8 * rows[:, j] - 0.6 * rows[:, j - 1]
    return pd.DataFrame(np.digitize(rows, [-0.7, 0, 0.7]) + 1, columns=list("abcde"))


def labelled(codes, levels, ordered):
    return codes.apply(lambda x: pd.Categorical.from_codes(x - 1, levels, ordered=ordered))


def assert_same_weights(network, expected):
    assert expected.n_edges
    np.testing.assert_allclose(network.weights.toarray(), expected.weights.toarray(), atol=1e-9)


@pytest.mark.parametrize(
    "levels", [SIZES, [1, 2, 3, 4], pd.interval_range(0, 4)], ids=["words", "numbers", "intervals"]
)
def test_an_ordered_categorical_is_ordinal(codes, levels):
    network = cg.learn_network(labelled(codes, levels, ordered=True))
    assert set(network.report.kinds.values()) == {"ordinal"}
    assert not network.report.corrections
    assert_same_weights(network, cg.learn_network(codes))


def test_its_own_order_outranks_that_of_its_words(codes):
    table = codes.assign(a=labelled(codes, FREQUENCIES[::-1], ordered=True)["a"])
    assert_same_weights(cg.learn_network(table), cg.learn_network(codes))


def test_a_rating_in_words_stays_one_as_an_unordered_categorical(codes):
    table = labelled(codes, FREQUENCIES, ordered=False).astype(str).astype("category")
    with pytest.warns(cg.AdviceWarning, match="'Never' < 'Sometimes' < 'Often' < 'Always'"):
        assert_same_weights(cg.learn_network(table), cg.learn_network(codes))


@pytest.mark.parametrize("levels", [SIZES, [1, 2, 3, 4], list("1234")])
def test_other_unordered_categoricals_are_categories(codes, levels):
    network = cg.learn_network(labelled(codes, levels, ordered=False))
    assert set(network.report.kinds.values()) == {"categorical"}


def test_a_level_that_is_no_answer_is_a_gap(codes):
    codes.loc[:29, "a"] = 5
    table = labelled(codes, [*SIZES, "Don't know"], ordered=True)
    with pytest.warns(cg.AdviceWarning, match="as missing, in 30 cells"):
        network = cg.learn_network(table)
    with pytest.warns(cg.AdviceWarning, match="30 cells .* are missing"):
        assert_same_weights(network, cg.learn_network(codes.where(codes < 5)))


def test_two_ordered_levels_are_binary(codes):
    table = labelled((codes > 2) + 1, ["small", "big"], ordered=True)
    assert set(cg.learn_network(table).report.kinds.values()) == {"binary"}


def test_a_declared_kind_outranks_the_order(codes):
    network = cg.learn_network(labelled(codes, SIZES, ordered=True), kinds={"a": "categorical"})
    assert list(network.report.kinds.values()) == ["categorical"] + ["ordinal"] * 4


def test_regions_that_pandas_reads_from_stata_as_ordered_are_categories(tmp_path):
    rng = np.random.default_rng(0)
    region = rng.integers(4, size=400)
    table = pd.DataFrame(rng.normal(size=(400, 3)), columns=["income", "rent", "height"])
    table["income"] += region % 2
    table["region"] = pd.Categorical.from_codes(region, ["east", "north", "south", "west"])
    table.to_stata(tmp_path / "people.dta", write_index=False)
    table = pd.read_stata(tmp_path / "people.dta")
    assert table["region"].cat.ordered
    with pytest.warns(cg.AdviceWarning, match="Read 'region' as categories"):
        network = cg.learn_network(table)
    assert network.report.kinds["region"] == "categorical"
    assert network.edges()[["source", "target"]].to_numpy().tolist() == [["income", "region"]]


def test_subjects_tables_keep_their_order(codes):
    def contemporaneous(table):
        with pytest.warns(cg.AdviceWarning, match="2 subjects are too few"):
            return cg.learn_temporal([table[:200], table[200:]])["contemporaneous"]

    assert_same_weights(contemporaneous(labelled(codes, SIZES, True)), contemporaneous(codes))


def test_the_fit_can_be_bootstrapped_and_saved(codes, tmp_path):
    table = labelled(codes, SIZES, ordered=True)
    cg.write_network(cg.learn_network(table), tmp_path / "network.json")
    network = cg.read_network(tmp_path / "network.json")
    found = cg.bootstrap_edges(network, table, n_resamples=5).edges()
    expected = cg.bootstrap_edges(cg.learn_network(codes), codes, n_resamples=5).edges()
    pd.testing.assert_frame_equal(found, expected)
