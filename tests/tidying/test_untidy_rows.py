"""The default on rows that are not independent draws, and on tables that only look so."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import signal, stats
from typer.testing import CliRunner

import condgraph as cg
from condgraph.cli import app
from condgraph.export.description import methods_paragraph
from condgraph.fitting.plan import prepare_rows

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
SIZE = 16
TRUTH = cg.simulate.gaussian("chain", SIZE, 10, correlation=0.45).network


def draw(n_rows, empty, rng):
    if empty:
        return rng.normal(size=(n_rows, SIZE))
    return cg.simulate.sample(TRUTH, n_rows, random_state=rng).to_numpy(copy=True)


def autoregress(rows, rate):
    return signal.lfilter([1], [1, -rate], rows, axis=0)


def ratings(rows):
    return 1 + np.digitize(rows, [-1.2, -0.4, 0.4, 1.2])


def replaced(rows, count, by):
    rows[3 :: len(rows) // count][:count] = by
    return rows


def people(rows, rng, size=20):
    who = rng.permutation(np.arange(len(rows)) // size)
    return rows + rng.normal(size=(who.max() + 1, SIZE))[who], who


def diary(rows, rng, form=lambda rows: rows):
    rows, who = people(rows, rng)
    return pd.DataFrame(form(rows)).add_prefix("x").assign(person=who)


TIME = np.arange(1200)[:, np.newaxis]
FLAWS = {  # the correction that each calls for, and how it is made from 1,200 clean rows
    "autoregressive": ("dependence", lambda z, rng: autoregress(z, 0.75)),
    "only at lag 5": (
        "dependence",
        lambda z, rng: signal.lfilter([1], [1, 0, 0, 0, 0, -0.7], z, 0),
    ),
    "serial ratings": ("dependence", lambda z, rng: ratings(0.7 * autoregress(z, 0.7))),
    "prices": ("trends", lambda z, rng: 40 * np.exp(0.02 * z.cumsum(axis=0))),
    "drift": ("trends", lambda z, rng: z + TIME / 300 * rng.normal(size=SIZE)),
    "season": ("trends", lambda z, rng: z + 2 * np.sin(TIME / 3 + rng.uniform(0, 6, SIZE))),
    "many batches": ("trends", lambda z, rng: z + rng.normal(size=(30, SIZE))[TIME[:, 0] // 40]),
    "eight batches": ("trends", lambda z, rng: z + rng.normal(size=(8, SIZE))[TIME[:, 0] // 150]),
    "diary": ("subjects", diary),
    "diary of ratings": ("subjects", lambda z, rng: diary(z, rng, ratings)),
    "skewed diary": ("subjects", lambda z, rng: diary(z, rng, np.exp)),
    "copies": ("repeats", lambda z, rng: z[rng.integers(400, size=1200)]),
    "copied ratings": ("repeats", lambda z, rng: ratings(z)[rng.integers(500, size=1200)]),
    "replicates": ("repeats", lambda z, rng: z[rng.integers(400, size=1200)] + z[::-1] / 50),
    "heavy tails": ("volatility", lambda z, rng: z / np.sqrt(rng.chisquare(3, (1200, 1)))),
    "shifted rows": ("outliers", lambda z, rng: replaced(z, 30, z[:30] + 6)),
    "wrong units": ("outliers", lambda z, rng: replaced(z, 20, z[:20] * 100)),
    "censored scans": ("outliers", lambda z, rng: replaced(500 + z, 60, 0)),
    "straight-liners": ("outliers", lambda z, rng: replaced(ratings(z), 60, 5)),
}


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_is_corrected_and_named(flaw):
    (correction, spoil), rng = FLAWS[flaw], np.random.default_rng(5)
    table, noise = (spoil(draw(1200, empty, rng), rng) for empty in (False, True))
    network = cg.learn_network(table)
    assert cg.diagnostics.recovery(network, TRUTH).matthews > 0.9
    assert cg.learn_network(noise).n_edges <= 1
    assert network.report.corrections[correction] in methods_paragraph(network)
    assert f"face_value={correction!r}" in " ".join(
        network.info["advice"] + network.info["treatment"]
    )
    assert correction not in cg.learn_network(table, face_value=correction).report.corrections
    again = cg.learn_network(table, recipe=network, columns=network.names)
    assert_allclose(again.weights.toarray(), network.weights.toarray(), atol=1e-6)


def symptoms(rows, rng):
    return np.digitize(0.6 * rows + 0.8 * rng.normal(size=(len(rows), 1)), [0.5, 1.2, 1.9])


def by_pattern(rows, rng):
    patterns = np.unique(rows, axis=0, return_inverse=True)[1].ravel()
    return rows[np.argsort(rng.permutation(len(rows))[patterns])]


CONTROLS = {
    "plain": lambda z, rng: z,
    "sorted by the total": lambda z, rng: (x := z + z[:, :1])[np.argsort(x.sum(axis=1))],
    "sorted by three items": lambda z, rng: ratings(z)[np.lexsort(ratings(z).T[:3])],
    "sorted into classes": lambda z, rng: z + rng.normal(size=(3, SIZE))[TIME[:, 0] // 400],
    "healthy people": symptoms,
    "binary patterns": lambda z, rng: (z[:, :8] > 0.5) * 1,
    "frequencies written out": lambda z, rng: by_pattern((z[:, :5] > 0) * 1, rng),
    "rare events": lambda z, rng: np.c_[z, z[:, :3] > 2.6],
    "gaps among near copies": lambda z, rng: np.where(
        rng.random(z.shape) < 0.02, np.nan, z + 5 * rng.normal(size=(1200, 1))
    ),
    "skewed": lambda z, rng: np.exp(1.5 * z),
}


@pytest.mark.parametrize("control", CONTROLS)
def test_a_table_that_only_looks_untidy_is_left_alone(control):
    rng = np.random.default_rng(6)
    table = CONTROLS[control](draw(1200, False, rng), rng)
    network, plain = cg.learn_network(table), cg.learn_network(table, face_value=True)
    assert not network.report.corrections
    assert (network.weights != plain.weights).nnz == 0


def test_the_wine_is_no_time_series():
    assert not cg.learn_network(cg.load_example("wine")).report.corrections


def test_each_pair_has_bartletts_design_effect():
    rates, rng = np.array([0.8, 0.8, 0.5, 0, -0.6, -0.6]), np.random.default_rng(0)
    rows = np.column_stack([autoregress(rng.normal(size=40_000), rate) for rate in rates])
    typical, pairs = prepare_rows(rows, cg.Recipe())[0].design_effect
    products, off = np.outer(rates, rates), ~np.eye(6, dtype=bool)
    expected = np.maximum((1 + products) / (1 - products), 1)
    assert_allclose((typical * pairs)[off], expected[off], rtol=0.1)


def test_shared_volatility_has_the_design_effect_of_its_fourth_moment():
    rng = np.random.default_rng(0)
    variances = rng.choice([0.5, 1.5], (20_000, 1))
    rows = np.sqrt(variances) * rng.normal(size=(20_000, 10))
    dataset, _ = prepare_rows(rows, cg.Recipe(face_value="volatility"))
    squares = stats.norm.ppf(stats.rankdata(rows, axis=0) / 20_001) ** 2  # of the normal scores
    moment = np.mean(squares[:, 1:] * squares[:, :-1])
    assert dataset.design_effect.typical == pytest.approx(moment, abs=0.02)
    assert moment > 1.15


def test_subjects_at_face_value_have_kishs_design_effect():
    rng = np.random.default_rng(0)
    rows, who = people(draw(6000, True, rng), rng)
    dataset, _ = prepare_rows(rows, cg.Recipe(subjects=who, face_value="subjects"))
    assert dataset.design_effect.typical == pytest.approx(1 + 19 * 0.5**2, rel=0.1)


def test_the_discounted_rows_are_listed_by_their_place_in_the_table(tmp_path):
    rows = draw(400, False, np.random.default_rng(0))
    rows[[7, 300]] += 30
    rows[[2, 50]] = 0
    rows[390:] = rows[100:110]
    cg.write_network(cg.learn_network(rows), tmp_path / "net.json")
    report = cg.read_network(tmp_path / "net.json").report
    assert report.discounted_rows == {"outliers": (2, 7, 50, 300), "repeats": (*range(390, 400),)}
    assert report.n_rows == 386


@pytest.mark.parametrize("options", [{"alpha": 0.1}, {"select": "qgraph"}])
def test_a_given_penalty_and_qgraphs_mode_take_the_table_at_face_value(options):
    prices = 100 + draw(300, False, np.random.default_rng(0)).cumsum(axis=0)
    with pytest.warns(cg.AdviceWarning, match="taken at face value"):
        network = cg.learn_network(prices, **options)
    exact = cg.learn_network(np.corrcoef(prices.T), covariance=True, n_samples=300, **options)
    assert_allclose(network.weights.toarray(), exact.weights.toarray(), atol=1e-3)
    assert "trends" in cg.learn_network(prices, face_value=False, **options).report.corrections


@pytest.mark.parametrize(
    "estimator", [cg.GraphicalLasso(), cg.NeighborhoodSelection(), cg.StepwiseGGM(select="ebic")]
)
def test_ebic_counts_the_effective_rows_and_can_be_given_them(estimator):
    noise = autoregress(draw(1500, True, np.random.default_rng(1)), 0.8)
    network = estimator.fit(noise).network_
    assert (network.n_edges, network.report.n_samples) == (0, pytest.approx(1500 / 4.56, rel=0.1))
    assert estimator.set_params(n_samples=200).fit(noise).network_.report.n_samples == 200
    assert estimator.set_params(n_samples=None, face_value=True).fit(noise).network_.n_edges > 3


def test_a_binary_series_counts_its_effective_rows():
    noise = autoregress(draw(2000, True, np.random.default_rng(2)), 0.9) > 0
    network = cg.learn_network(noise)
    assert (network.report.family, network.n_edges) == ("ising", 0)
    assert cg.learn_network(noise, face_value=True).n_edges > 10


def test_there_is_one_effective_sample_size_and_it_is_explained(tmp_path):
    rows = ratings(0.7 * autoregress(draw(900, False, np.random.default_rng(0)), 0.7))
    pd.DataFrame(rows).add_prefix("x").to_csv(tmp_path / "series.csv", index=False)
    shown = CliRunner().invoke(app, ["fit", str(tmp_path / "series.csv")]).output
    worth = round(cg.learn_network(rows).report.n_samples)
    assert shown.count("worth") == 1
    assert f"rows and the coarseness of ordinal levels, the 900 rows are worth {worth}" in shown
    plain = CliRunner().invoke(app, ["fit", str(tmp_path / "series.csv"), "--face-value", "all"])
    assert "dependence" not in plain.output


def test_prices_are_scored_by_their_changes():
    returns = 0.01 * draw(1000, False, np.random.default_rng(0))
    prices = np.exp(returns.cumsum(axis=0) * 5)
    by_prices = cg.BayesianGGM().fit(prices[:500]).score(prices[499:])
    assert by_prices == pytest.approx(
        cg.BayesianGGM().fit(5 * returns[1:500]).score(5 * returns[500:])
    )


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.sampled_from(sorted(FLAWS)), st.integers(0, 99))
def test_the_corrections_depend_on_neither_the_columns_order_nor_their_units(flaw, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(FLAWS[flaw][1](draw(1200, False, rng), rng)).rename(columns=str)
    other = table.iloc[:, ::-1] * (1 if "rat" in flaw or "lin" in flaw or "diary" in flaw else 1000)
    first, second = (prepare_rows(own, cg.Recipe())[0] for own in (table, other))
    assert first.discounted == second.discounted
    assert first.design_effect.typical == pytest.approx(second.design_effect.typical, rel=1e-3)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 10_000))
def test_any_small_awkward_table_gets_a_network_or_a_reason(seed):
    rng = np.random.default_rng(seed)
    n_rows, size = rng.integers(19, 70), rng.integers(2, 12)
    rows = rng.standard_t(2, size=(n_rows, size))
    for change in rng.permutation(8)[:3]:
        rows = [
            rows.cumsum(axis=0),
            np.round(rows),
            rows[rng.integers(rng.integers(1, n_rows), size=n_rows)],
            np.where(rng.random(size) < 0.4, 3.0, rows),
            np.where(rng.random((n_rows, 1)) < 0.4, 0, rows),
            np.sort(rows, axis=0),
            rows * 10.0 ** rng.integers(-100, 100),
            np.abs(rows),
        ][change]
    rows[rng.random(rows.shape) < rng.choice([0, 0.1])] = np.nan
    subjects = rng.integers(rng.integers(1, n_rows), size=n_rows) if seed % 3 == 0 else None
    try:
        network = cg.learn_network(rows, subjects=subjects, family="gaussian")
    except cg.InputError as error:
        reason = str(error)
    else:
        reason = None
        assert np.isfinite(network.weights.data).all()
        assert 1 < network.report.n_samples <= n_rows
    assert reason is None or reason.endswith(".")


@pytest.mark.parametrize("flaw", ["prices", "drift", "diary", "heavy tails"])
def test_a_column_of_text_does_not_turn_a_correction_off(flaw):
    (correction, spoil), rng = FLAWS[flaw], np.random.default_rng(7)
    table = pd.DataFrame(spoil(draw(1200, False, rng), rng)).rename(columns=str)
    network = cg.learn_network(table.assign(place=rng.choice(["home", "work", "out"], 1200)))
    assert network.report.family == "mixed"
    assert correction in network.report.corrections
    found, true = network.weights.toarray()[:SIZE, :SIZE] != 0, TRUTH.weights.toarray() != 0
    assert np.triu(found != true).sum() <= 2


def test_a_few_held_out_prices_are_scored_as_the_fit_treated_its_own():
    returns = 0.01 * draw(600, False, np.random.default_rng(1))
    prices = 100 * np.exp(5 * returns.cumsum(axis=0))
    by_returns = cg.BayesianGGM().fit(5 * returns[1:590]).score(5 * returns[590:])
    assert cg.BayesianGGM().fit(prices[:590]).score(prices[589:]) == pytest.approx(by_returns)


def test_held_out_rows_of_a_drifting_table_score_as_steady_ones():
    rows = draw(1200, False, np.random.default_rng(2))
    drifting = rows + TIME / 100 * np.linspace(-1, 1, SIZE)
    steady, other = (cg.BayesianGGM().fit(x[:900]).score(x[900:]) for x in (rows, drifting))
    assert other == pytest.approx(steady, abs=0.3)


def test_prices_stored_as_zero_become_gaps():
    rng = np.random.default_rng(3)
    prices = FLAWS["prices"][1](draw(1200, False, rng), rng) * (rng.random((1200, SIZE)) > 0.004)
    network = cg.learn_network(prices)
    assert cg.diagnostics.recovery(network, TRUTH).matthews > 0.9
    assert "logarithmic" in network.report.corrections["trends"]


def test_a_stationary_series_has_no_shifts_in_level():
    rows = autoregress(draw(400, False, np.random.default_rng(0))[:, :10], 0.8)
    assert list(cg.learn_network(rows).report.corrections) == ["dependence"]


def test_copies_are_found_anywhere_in_a_tall_table():
    rows = np.tile(draw(9000, True, np.random.default_rng(4)), (3, 1))
    assert cg.learn_network(rows).report.n_samples == 9000


def test_rounded_survey_weights_are_no_numbers_of_cases():
    rng = np.random.default_rng(5)
    rows, weights = draw(600, True, rng), rng.integers(1, 6, 600)
    network = cg.learn_network(rows, weights=weights)
    assert network.report.n_samples == pytest.approx(weights.sum() ** 2 / (weights @ weights), 0.01)
    assert network.n_edges == 0
    counted = cg.learn_network(rows, weights=weights, face_value="repeats")
    assert counted.report.n_samples == weights.sum()
