"""Tables with a known graph whose rows, codes or totals are untidy, as those of real tables are.

A case takes a `Source` and returns two frames: the table as a user would hand it over, and the same
after the right step is done by hand. The graph's variables are x0, x1, ...; any other column has no
true edge. A control needs no step, and a correction would harm it.

The standard cases guide the design of the corrections. The further ones are a test of it: tuning a
correction on them would spoil that.
"""

import numpy as np
import pandas as pd
from scipy import signal

import condgraph as cg

SETS = {"standard": {}, "further": {}}


class Source:
    """Draws the clean rows of one table, and keeps their true precision matrix."""

    def __init__(self, rng, empty):
        self.rng, self.empty = rng, empty
        self.precision = None

    def rows(self, n, p=30, graph="random", **options):
        """Independent Gaussian rows of unit variance, with no edges if the source is empty."""
        options = {"negative": 0.2, "unit": "variance", "random_state": self.rng} | options
        truth = cg.simulate.gaussian(graph, p, n, **options)
        self.precision = np.eye(p) if self.empty else np.asarray(truth.precision)
        return self.rng.standard_normal((n, p)) if self.empty else np.array(truth.data)

    def some(self, n, count):
        """A mask that picks `count` of `n` rows at random."""
        return self.rng.permutation(n) < count


def standard(case):
    SETS["standard"][case.__name__] = case
    return case


def further(case):
    SETS["further"][case.__name__] = case
    return case


def _frame(values):
    return pd.DataFrame(values).add_prefix("x")


def _ratings(z, cuts=(-1.3, -0.5, 0.3, 1.1), lowest=1):
    return _frame(lowest + np.digitize(z, cuts))


def _skewed_ratings(z):
    """Answers from 1 to 5. Every other item runs the opposite way."""
    signs = (-1) ** np.arange(z.shape[1])
    return _ratings(z * signs, (-0.3, 0.5, 1.1, 1.7))


def _autoregress(z, coefficient):
    return signal.lfilter([1], [1, -coefficient], z, axis=0)


def _innovations(frame):
    """What each column's previous value does not predict."""
    return (frame - frame.shift() * frame.corrwith(frame.shift())).dropna()


def _directions(frame):
    return frame.div(np.linalg.norm(frame, axis=1), axis=0)


def _centred(frame, groups):
    return frame - frame.groupby(groups).transform("mean")


def _clustered_scale(rng, n):
    """A column of standard deviations with calm and stormy spells."""
    return np.exp(_autoregress(rng.normal(0, 0.17, (n, 1)), 0.97))


# The standard cases


@standard
def autocorrelated(source):
    table = _frame(_autoregress(source.rows(2000), 0.8))
    return table, _innovations(table)


@standard
def band_passed(source):
    band = signal.butter(4, [0.02, 0.25], "bandpass", output="sos")
    table = _frame(signal.sosfiltfilt(band, source.rows(2000), axis=0))
    return table, table[::4]


@standard
def prices(source):
    table = _frame(100 * np.exp(np.cumsum(source.rows(500) / 100, axis=0)))
    return table, np.log(table).diff()[1:]


@standard
def repeated_subjects(source):
    subject = source.rng.permutation(500) % 25
    table = _frame(source.rows(500) + source.rng.standard_normal((25, 30))[subject])
    return table.assign(subject=100 + subject), _centred(table, subject)


@standard
def repeated_rows(source):
    table = _frame(source.rows(500)[source.rng.permutation(2000) % 500])
    return table, table.drop_duplicates()


@standard
def shared_volatility(source):
    table = _frame(source.rows(500) * np.sqrt(3 / source.rng.chisquare(3, (500, 1))))
    return table, _directions(table)


@standard
def outlying_rows(source):
    bad = source.some(500, 10)
    table = _frame(source.rows(500) + 8 * bad[:, None])
    return table, table[~bad]


@standard
def straight_liners(source):
    table, bad = _skewed_ratings(source.rows(1000)), source.some(1000, 30)
    table.loc[bad] = 5
    return table, table[~bad]


@standard
def missing_codes(source):
    items = _skewed_ratings(source.rows(1000))
    gave_up = (source.rng.random((1000, 1)) < 0.04) & (np.arange(30) >= 10)
    gaps = gave_up | (source.rng.random(items.shape) < 0.02)
    return items.mask(gaps, -99), items.mask(gaps)


@standard
def total_score(source):
    items = _skewed_ratings(source.rows(1000))
    return items.assign(score=items.iloc[:, :12].mean(axis=1).round(2)), items


@standard
def control_sorted_rows(source):
    z = source.rows(500)
    return (_frame(z[z.mean(axis=1).argsort()]),) * 2


# The further cases.


@further
def weekly_averages(source):
    """Each day reports the mean of the last seven."""
    table = _frame(source.rows(3500, 20, "small-world")).rolling(7).mean()[6:]
    return table, table[::7]


@further
def unequal_memory(source):
    """The graph is that of the shocks, which each column forgets at its own rate."""
    z = source.rows(1200, 24, "grid")
    rates = source.rng.uniform(0.55, 0.95, 24)
    table = _frame(np.column_stack(list(map(_autoregress, z.T, rates))))
    return table, _innovations(table)


@further
def interpolated(source):
    """Quarterly figures, brought to a monthly calendar."""
    quarters = _frame(source.rows(400, 16, "scale-free"))
    return quarters.set_axis(3 * quarters.index).reindex(range(1198)).interpolate(), quarters


@further
def seasons(source):
    month = np.arange(600) % 12
    phase, size = source.rng.uniform(0, 2 * np.pi, 20), source.rng.uniform(0.5, 2, 20)
    cycle = size * np.sin(2 * np.pi * month[:, None] / 12 + phase)
    table = _frame(source.rows(600, 20, "chain") + cycle)
    return table, _centred(table, month)


@further
def instrument_drift(source):
    """Each channel drifts along a curve of its own, and the run's number is a column."""
    powers = np.polynomial.legendre.legvander(np.linspace(-1, 1, 450), 2)
    table = _frame(source.rows(450, 50) + powers @ source.rng.normal(0, 1.2, (3, 50)))
    fitted = powers @ np.linalg.lstsq(powers, table, rcond=None)[0]
    return table.assign(injection=np.arange(1, 451)), table - fitted


@further
def unmarked_batches(source):
    """The levels jump between consecutive batches, which no column names."""
    batch = np.repeat(np.arange(6), [96, 96, 140, 48, 200, 70])
    table = _frame(source.rows(650, 40, "hub") + source.rng.normal(0, 0.8, (6, 40))[batch])
    return table, _centred(table, batch)


@further
def levels_beside_rates(source):
    """Half of the indicators are accumulated, with a drift, and half are not."""
    z = source.rows(600, 18)
    table = _frame(np.where(source.some(18, 9), np.cumsum(z + 0.1, axis=0), z))
    return table, _innovations(table)


@further
def unequal_visits(source):
    """Patients come 2 to 40 times, and their record numbers are arbitrary."""
    patient = np.repeat(np.arange(90), np.minimum(1 + source.rng.geometric(0.12, 90), 40))
    levels = source.rng.normal(0, 1.3, (90, 15))[patient]
    table = _frame(np.exp(0.2 * (source.rows(len(patient), 15) + levels)))
    numbers = source.rng.choice(900_000, 90, replace=False) + 100_000
    return table.assign(mrn=numbers[patient]), _centred(np.log(table), patient)


@further
def three_waves(source):
    """A panel in long form, one wave beneath the other."""
    wave, person = np.divmod(np.arange(1200), 400)
    z = source.rows(1200, 25, "small-world") + source.rng.normal(0, 1.5, (400, 25))[person]
    first, second, third = np.split(z, 3)
    contrasts = np.vstack([(first - second) / 2**0.5, (first + second - 2 * third) / 6**0.5])
    return _frame(z).assign(pid=person + 1, wave=wave + 1), _frame(contrasts)


@further
def diary(source):
    """40 people move sliders five times a day for two weeks, and moods linger."""
    person, prompt = np.divmod(np.arange(2800), 70)
    z = source.rows(2800, 14)
    moods = np.vstack([_autoregress(own, 0.4) for own in np.split(z, 40)])
    table = _frame(np.rint(50 + 9 * (moods + source.rng.standard_normal((40, 14))[person])))
    answered = source.some(2800, 2200)
    tidy = _innovations(_centred(table[answered], person[answered]))
    return table.assign(id=person + 1, day=prompt // 5 + 1, beep=prompt % 5 + 1)[answered], tidy


@further
def resubmitted_forms(source):
    """A fifth of the forms arrived many times, each time under a new number."""
    items = _ratings(source.rows(1000, 22, "scale-free"))
    copies = 1 + source.some(1000, 200) * source.rng.geometric(0.15, 1000)
    table = items.loc[items.index.repeat(copies)]
    return table.assign(response=5000 + np.arange(len(table))), items


@further
def technical_replicates(source):
    """Each specimen is measured three times running, with a little error."""
    z = np.repeat(source.rows(300, 60, "chain"), 3, axis=0)
    table = _frame(z + source.rng.normal(0, 0.1, z.shape))
    return table, table.groupby(table.index // 3).mean()


@further
def stormy_spells(source):
    table = _frame(source.rows(1200, 45, "scale-free") * _clustered_scale(source.rng, 1200) / 100)
    return table, _directions(table)


@further
def market_closes(source):
    """Prices with clustered volatility, carried over the weekends, beside the day's number."""
    returns = source.rows(750, 25) * _clustered_scale(source.rng, 750) / 100
    day = np.arange(1050)
    closes = _frame(50 * np.exp(returns.cumsum(axis=0)))
    table = closes.iloc[np.cumsum(day % 7 < 5) - 1].assign(day=43_831 + day)
    return table, _directions(np.log(closes).diff()[1:])


@further
def wrong_units(source):
    """A few specimens were entered in micrograms, not milligrams."""
    bad = source.some(350, 12)
    table = _frame(np.exp(0.4 * source.rows(350, 80, "chain")) * np.where(bad, 1000, 1)[:, None])
    return table, table[~bad]


@further
def failed_assays(source):
    """One row in twenty is noise around a low level."""
    z, bad = 10 + source.rows(700, 36, "grid"), source.some(700, 35)
    z[bad] = source.rng.normal(6, 2, (35, 36))
    return _frame(z), _frame(z[~bad])


@further
def bored_respondents(source):
    """8% of the people give one answer throughout, of their own choice, with a rare slip."""
    table = _ratings(source.rows(1500, 24), (-1.8, -1.1, -0.4, 0.4, 1.1, 1.8))
    bad = source.some(1500, 120)
    slips = source.rng.choice([-1, 0, 1], (120, 24), p=[0.03, 0.94, 0.03])
    table.loc[bad] = np.clip(source.rng.integers(1, 8, (120, 1)) + slips, 1, 7)
    return table, table[~bad]


@further
def refusals(source):
    """On a scale of 1 to 5, 8 is "don't know" and 9 "refused". Some people use them often."""
    items = _ratings(source.rows(2000, 18, "small-world"))
    gaps = source.rng.random(items.shape) < source.rng.beta(0.25, 4, (2000, 1))
    return items.mask(gaps, source.rng.choice([8, 9], items.shape)), items.mask(gaps)


@further
def logger_outages(source):
    """Four loggers of seven channels each write -9999 while they are down."""
    readings = _frame((15 + 4 * source.rows(900, 28)).round(2))
    down = np.kron(source.rng.random((90, 4)) < 0.07, np.ones((10, 7))) > 0
    return readings.mask(down, -9999), readings.mask(down)


@further
def scored_subscales(source):
    """Three sums, in which every fourth item is reversed, and the sum of those."""
    items = _ratings(source.rows(1500, 21), (-0.8, 0.1, 1), lowest=0)
    keyed = np.where(np.arange(21) % 4 == 0, 3 - items, items)
    a, b, c = keyed.reshape(1500, 3, 7).sum(axis=2).T
    return items.assign(dep=a, anx=b, stress=c, overall=a + b + c), items


@further
def derived_columns(source):
    """A rounded weighted index and a difference sit among the measurements."""
    measured = _frame((50 + 10 * source.rows(600, 20, "hub")).round(1))
    index = (measured.iloc[:, 3:11] @ source.rng.dirichlet(np.full(8, 5))).round(1)
    return measured.assign(risk=index, gap=(measured.x14 - measured.x2).round(1)), measured


@further
def survey_export(source):
    """Codes, a total of the answered items, and a part of the file appended twice."""
    items = _ratings(source.rows(1200, 26, "grid"))
    items = items.mask(source.rng.random(items.shape) < source.rng.beta(0.3, 10, (1200, 1)))
    table = items.fillna(99).astype(int).assign(sum=items.sum(axis=1).astype(int))
    return pd.concat([table, table[:700]]), items


@further
def control_sorted_by_age(source):
    """A true variable, in whole years, rises down the table as a counter would."""
    table = _frame(source.rows(700, 20, "scale-free"))
    return (table.assign(x0=np.rint(50 + 10 * table.x0)).sort_values("x0"),) * 2


@further
def control_ordered_by_grade(source):
    """A true variable of five grades orders the rows, as a subject's number would."""
    items = _ratings(source.rows(1500, 20, "hub", negative=0))
    return (items.sort_values("x0", kind="stable"),) * 2


@further
def control_floor(source):
    """Most people report few symptoms, so that many rows are all zeros, and equal."""
    return (_ratings(source.rows(4000, 9, negative=0), (0.6, 1.2, 1.8), lowest=0),) * 2


@further
def control_piled_ends(source):
    """Percentiles are reported from 1 to 99, and the values at both ends are real."""
    return (_frame(np.rint(50 + 55 * source.rows(700, 20, "small-world")).clip(1, 99)),) * 2


@further
def control_strong_hubs(source):
    """A hub is nearly the sum of its neighbours, and yet is measured."""
    return (_frame(source.rows(800, 30, "hub", negative=0, least_eigenvalue=0.05)),) * 2


@further
def control_long_tails(source):
    """Skewed concentrations, whose largest values are sound and lie in the same rows."""
    return (_frame(np.exp(1.5 * source.rows(500, 24, "small-world", negative=0))),) * 2
