"""What `learn_temporal` finds, against known models and mlVAR."""

import pickle

import numpy as np
import pandas as pd
import pytest
from oracles import shared_file
from scipy import linalg, signal
from var_models import ITEMS, KEYS, LAGS, PRECISION, diary, n_cross_lags, runs, series, weights

import condgraph as cg
from condgraph.core.units import Units
from condgraph.fitting.temporal import prepare_temporal

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
ALONE = 0.4 * np.eye(4)
ALIKE = np.linalg.inv(0.5 + 0.5 * np.eye(4))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def standardised(lags=LAGS, precision=PRECISION):
    sd = np.sqrt(linalg.solve_discrete_lyapunov(lags.T, np.linalg.inv(precision)).diagonal())
    return lags * sd[:, np.newaxis] / sd


def test_one_series_gives_its_standardised_effects_and_its_innovations_graph(rng):
    networks = cg.learn_temporal(series(rng, 3000) * [1, 10, 100, 1000])
    assert list(networks) == ["temporal", "contemporaneous"]
    assert ((weights(networks) != 0) == (LAGS != 0)).all()
    assert weights(networks) == pytest.approx(standardised(), abs=0.05)
    assert weights(networks, "contemporaneous") == pytest.approx(np.eye(4) - PRECISION, abs=0.05)
    assert networks.variation is None
    assert all(network.report.n_samples and network.report.method for network in networks.values())


def test_standard_errors_are_those_of_least_squares(rng):
    table = series(rng, 2000)
    edges = cg.learn_temporal(table)["temporal"].edges().query("target == 'v1'")
    scores = ((table - table.mean()) / table.std()).to_numpy()
    past, present = scores[:-1, :2], scores[1:, 1]
    slopes, squares = np.linalg.lstsq(past, present)[:2]
    errors = np.sqrt(np.linalg.inv(past.T @ past).diagonal() * squares / len(past))
    edges = edges.sort_values("source")
    assert edges["weight"].to_numpy() == pytest.approx(slopes, abs=0.003)
    assert edges["standard_error"].to_numpy() == pytest.approx(errors, rel=0.1)


def test_each_further_lag_is_a_member(rng):
    rows = rng.normal(size=(800, 3))
    rows[2:, 1] += 0.5 * rows[:-2, 0]
    networks = cg.learn_temporal(rows, lags=2)
    assert networks["temporal"].n_edges == 0
    assert networks["temporal_2"].edges()[["source", "target"]].values.tolist() == [["x0", "x1"]]


def test_centring_short_series_leaves_no_bias(rng):
    networks = cg.learn_temporal(runs(rng, 400, 7, ALONE, np.eye(4)))
    assert weights(networks).diagonal().mean() == pytest.approx(0.4, abs=0.03)  # uncorrected, 0.16


def test_an_effect_that_varies_about_zero_is_variation_and_no_mean_effect(rng):
    lags = np.tile(ALONE, (40, 1, 1))
    lags[:, 0, 1] = own = 0.3 * np.tile([1, -1], 20)
    networks = cg.learn_temporal(diary(rng, 40, 15, lags=lags, precision=np.eye(4)), **KEYS)
    assert n_cross_lags(networks) == 0
    first, second = networks.variation.head(2).itertuples()
    assert (first.source, first.target) == ("v0", "v1")
    assert first.sd == pytest.approx(0.28, abs=0.06)
    assert second.sd < 0.1
    found = np.array([weights(subject)[0, 1] for subject in networks.subjects.values()])
    assert np.corrcoef(found, own)[0, 1] > 0.9


def test_differences_between_subjects_widen_the_mean_effects_error(rng):
    lags = np.tile(LAGS, (30, 1, 1))
    lags[:, 0, 1] += 0.25 * np.tile([1, -1], 15)
    edges = cg.learn_temporal(diary(rng, 30, 30, lags=lags), **KEYS)["temporal"].edges()
    errors = edges.set_index(["source", "target"])["standard_error"]
    assert errors["v0", "v1"] == pytest.approx(0.23 / np.sqrt(30), rel=0.25)
    assert errors["v2", "v3"] < errors["v0", "v1"] / 2


def test_the_between_network_has_a_row_for_each_subject(rng):
    table = diary(rng, 60, 4)
    table[["v0", "v3"]] += 2 * rng.normal(size=(60, 1))[table["person"]]
    between = cg.learn_temporal(table, **KEYS)["between"]
    assert between.edges()[["source", "target"]].values.tolist() == [["v0", "v3"]]
    assert between.report.n_samples <= 60


def test_means_that_differ_only_by_chance_have_no_network(rng):
    networks = cg.learn_temporal(runs(rng, 150, 20, precision=ALIKE))
    assert networks["between"].n_edges == 0
    assert "differ little more than chance" in networks.report.advice[-1]


FLAWS = {
    "trend": lambda x, t, rng: x + 0.4 * t[["day"]].to_numpy(),
    "own trends": lambda x, t, rng: (
        x + 0.4 * ((t["day"] - 3.5) * (t["person"] % 3 - 1)).values[:, None]
    ),
    "time of day": lambda x, t, rng: x + np.sin(t[["beep"]].to_numpy()),
    "skew": lambda x, t, rng: np.exp(x),
    "ratings": lambda x, t, rng: np.clip(np.rint(0.8 * x), -1, 3),
    "gaps": lambda x, t, rng: np.where(rng.random(x.shape) < 0.15, np.nan, x),
    "codes": lambda x, t, rng: np.where(rng.random(x.shape) < 0.03, -99, x),
    "own units": lambda x, t, rng: x * 3.0 ** (t[["person"]].to_numpy() % 4),
}


@pytest.mark.parametrize("flaw", FLAWS)
def test_flaws_add_no_cross_lags_among_correlated_items(flaw, rng):
    table = diary(rng, 60, lags=ALONE, precision=ALIKE)
    table[ITEMS] = FLAWS[flaw](table[ITEMS].to_numpy(), table, rng)
    networks = cg.learn_temporal(table, **KEYS)
    assert n_cross_lags(networks) == 0
    assert weights(networks).diagonal().mean() == pytest.approx(0.4, abs=0.06)


def test_a_covariate_with_a_lasting_effect_is_removed(rng):
    table, event = series(rng, 1500, lags=ALONE, precision=np.eye(4)), rng.normal(size=1500)
    table += signal.lfilter([1.5], [1, -0.4], event)[:, np.newaxis]
    networks = cg.learn_temporal(table.assign(event=event), covariates="event")
    assert n_cross_lags(networks) == networks["contemporaneous"].n_edges == 0


def test_unrelated_smooth_series_of_unequal_memory_are_worth_fewer_rows(rng):
    bands = [signal.butter(4, [0.02, top], "bandpass", output="sos") for top in (0.15, 0.4)]
    rows = np.vstack([signal.sosfiltfilt(band, rng.normal(size=(10, 600))) for band in bands]).T
    networks = cg.learn_temporal(rows[100:-100])
    assert n_cross_lags(networks) == networks["contemporaneous"].n_edges == 0
    assert networks.report.n_samples < 200


def test_noise_stays_empty(rng):
    assert cg.learn_temporal(rng.normal(size=(150, 8))).edges().empty


def test_the_recipe_repeats_the_fit_and_resamples_keep_their_lags(rng):
    for table in (diary(rng), series(rng, 900)):
        networks = cg.learn_temporal(table)
        dataset, fit = prepare_temporal(table, networks.recipe)
        fit = pickle.loads(pickle.dumps(fit))
        assert fit(dataset).edges().equals(networks.edges())
        again = fit(Units.of(dataset).resample(rng))
        assert weights(again) == pytest.approx(weights(networks), abs=0.15)
        has_seams = dataset.subjects is None
        assert not has_seams or again["temporal"].report.n_rows < networks["temporal"].report.n_rows


def test_the_weights_agree_with_mlvar():
    networks = cg.learn_temporal(shared_file("data/esm_koval.csv"))
    for name in ("temporal", "contemporaneous"):
        reference = pd.read_csv(shared_file(f"reference/esm_koval.mlvar.{name}.csv"))
        assert networks.names == tuple(reference)
        assert np.corrcoef(weights(networks, name).ravel(), reference.values.ravel())[0, 1] > 0.95
