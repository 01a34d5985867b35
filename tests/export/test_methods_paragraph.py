"""The methods paragraph states every option and correction, and is true of the fit."""

from dataclasses import dataclass, fields
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from oracles import chain_rows

import condgraph as cg
from condgraph.core.recipe import CORRECTIONS
from condgraph.fitting.registry import all_keywords

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
ROWS = pd.DataFrame(chain_rows(300, 4), columns=list("abcd"))
LEVELS = ROWS.apply(pd.qcut, q=3, labels=["red", "green", "blue"]).astype(str)
COUNTS = np.exp(ROWS / ROWS.std() / 2).round()
EXTRA = np.random.default_rng(0).uniform(1, 2, 300)
# Options that are told in other words than their value's, each with a fit and those words.
REWORDED = {
    "family": (COUNTS, {"family": "poisson"}, "a Poisson graphical model"),
    "method": (ROWS, {"method": "latent-thresholding"}, "thresholding the precision matrix"),
    "alpha": (ROWS, {"alpha": 0.875, "method": "bayesian"}, "probability above 0.875;"),
    "select": (ROWS, {"select": cg.RIC(7, 0.25)}, "from 7 shuffles, at their 0.25 quantile"),
    "gamma": (ROWS, {"gamma": 0.125}, "gamma = 0.125"),
    "covariance": (ROWS.cov(), {"covariance": True, "n_samples": 77}, "covariance matrix of 77"),
    "n_samples": (ROWS, {"n_samples": 77}, "declared to be worth 77"),
    "refit_weights": (ROWS, {"alpha": 0.1, "refit_weights": True}, "without shrinkage"),
}
CASES = [
    *REWORDED.values(),
    (ROWS, {"alpha": 0.1}, "shrunk by the penalty"),
    (ROWS, {"alpha": 0.1, "max_eigenvalue": 7.5}, "eigenvalues were limited to 7.5"),
    (ROWS, {"alpha": np.full((4, 4), 0.1)}, "The penalty of each pair was set by hand"),
    (ROWS, {"method": "latent", "alpha": 0.1, "rank_penalty": 0.75}, "0.75 on the rank"),
    (ROWS, {"method": "stepwise", "alpha": 0.2, "backward": 0.125}, "backward 0.125"),
    (ROWS, {"method": "tests", "alpha": 0.125, "test": "exact"}, "q at most 0.125"),
    (ROWS, {"select": "cv", "random_state": 41}, "with seed 41"),
    (ROWS, {"block_length": 25}, "blocks of 25 consecutive rows"),
    (ROWS, {"weights": EXTRA}, "weighted by values given separately"),
    (ROWS.assign(age=EXTRA), {"covariates": "age"}, "adjusted for"),
    (COUNTS.assign(hours=EXTRA), {"exposure": "hours"}, "'hours' as the exposure"),
    (COUNTS, {"family": "poisson", "max_count": 30}, "truncated at 30"),
    (ROWS > 0, {}, "coded 0 and 1"),
    ((ROWS > 0).astype(float).mask(np.eye(300, 4) > 0), {}, "4 cells (0.3%) were missing"),
]


@pytest.fixture(scope="module")
def network():
    return cg.learn_network(ROWS)


def told_with(network, **keywords):
    """The paragraph of a recipe that also has these keywords, be their values valid or not."""
    own = network.recipe.keywords() | keywords
    recipe = SimpleNamespace(keywords=own.copy, method=network.recipe.method)
    return cg.methods_paragraph(network.with_recipe(recipe))


@pytest.mark.parametrize("name", sorted({*all_keywords(), "yet_to_come"} - {*REWORDED, "n_jobs"}))
def test_no_option_can_be_left_out(network, name):
    assert "sentinel" in told_with(network, **{name: "sentinel"})


@pytest.mark.parametrize(("data", "options", "phrase"), CASES)
def test_options_are_told_in_words_and_survive_a_file(tmp_path, data, options, phrase):
    fitted = cg.learn_network(data, **options)
    cg.write_network(fitted, tmp_path / "net.json")
    text = cg.methods_paragraph(fitted)
    assert phrase in text
    assert text == cg.methods_paragraph(cg.read_network(tmp_path / "net.json"))


def test_every_setting_of_a_selector_is_told(network):
    @dataclass
    class Own:
        patience: int = 17

    chosen = network.with_info(expected_false_edges=None, selection={"selector": "Own"})
    assert "Own, patience = 17" in told_with(chosen, select=Own())
    select = cg.StARS(0.125, 7, 0.625, random_state=41)
    text = cg.methods_paragraph(cg.learn_network(ROWS, select=select))
    assert all(str(getattr(select, f.name)) in text for f in fields(select) if f.name != "n_jobs")


def test_every_correction_is_told_once(network):
    made = {name: f"We saw to the {name}." for name in (*CORRECTIONS, "novelties")}
    lines = [f"{text} To undo: no." for text in made.values()]
    text = cg.methods_paragraph(network.with_info(corrections=made, treatment=[*lines, "More."]))
    assert [text.count(sentence) for sentence in (*made.values(), "More.")] == [1] * (len(made) + 1)
    assert "To undo" not in text


def test_a_threshold_at_its_cap_is_not_said_to_be_chosen(network):
    assert "chosen" not in cg.methods_paragraph(network.with_info(threshold=0.5))
    assert "0.3, a threshold chosen" in cg.methods_paragraph(network.with_info(threshold=0.3))


@pytest.mark.parametrize(
    ("data", "family"),
    [
        (ROWS, "gaussian"),
        (ROWS > 0, "ising"),
        (LEVELS, "potts"),
        (COUNTS, "poisson"),
        (ROWS.assign(a=LEVELS["a"]), "mixed"),
    ],
)
def test_the_default_of_each_family(data, family):
    fitted = cg.learn_network(data, family=family)
    text = cg.methods_paragraph(fitted)
    assert ("Gibbs sampler" in text) == ("probability" in fitted.edge_statistics)
    assert ("no sign" in text) == (family in ("potts", "mixed"))
    assert "without shrinkage" not in text  # a ridge or a slight penalty is always there
    assert "Further settings" not in text


def test_the_command_line_writes_it_with_its_inference(run_fit):
    line = "survey.csv --case-dropping 10 --predictability --seed 3 -o m.txt -o n.json"
    assert run_fit(*line.split()).exit_code == 0
    text = Path("m.txt").read_text("utf-8")
    assert text == cg.methods_paragraph(cg.read_network("n.json")) + "\n"
    for phrase in ("on 10 ever smaller subsamples", "for strength", "predictability", "seed 3"):
        assert phrase in text
