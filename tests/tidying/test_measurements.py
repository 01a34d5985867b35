"""Codes, totals, counters, subjects and matrices: what is corrected, and what is left alone."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from condgraph import learn_network
from condgraph.core.errors import InputError
from condgraph.core.recipe import CORRECTIONS
from condgraph.data import as_dataset, as_table
from condgraph.tidying.columns import read_measurements

N = 400


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def read(data, **reading):
    return read_measurements(data, CORRECTIONS, categories=True, **reading)


def normal(rng, n=N, p=12):
    values = 0.8 * rng.normal(size=(n, p)) + 0.6 * rng.normal(size=(n, 1))
    return pd.DataFrame(values).add_prefix("q")


def ratings(rng, n=N, p=12, low=1, high=5):
    middle, spread = (low + high) / 2, (high - low) / 3.5
    return (middle + spread * normal(rng, n, p)).round().clip(low, high)


def diary(rng, n_people=20, n_days=5, n_beeps=4):
    grid = pd.MultiIndex.from_product(
        [rng.permutation(n_people) + 100, range(1, n_days + 1), range(1, n_beeps + 1)],
        names=["person", "day", "beep"],
    ).to_frame(index=False)
    traits = rng.normal(size=(n_people, 6))[grid.person - 100]
    return grid.join(normal(rng, len(grid), 6) + traits)


def is_in_order(dataset, frame, keys):
    order = np.lexsort([dataset.time, frame.get("person", np.zeros(len(frame)))])
    return frame.iloc[order].equals(frame.sort_values(keys))


CODED = {
    "ratings, -99": (ratings, [-99]),
    "ratings, 9": (ratings, [9]),
    "ratings, -1": (ratings, [-1]),
    "ratings, several": (ratings, [77, 88, 98, 99, -9]),
    "ratings, 8 and 9": (ratings, [8, 9]),
    "ratings, -1 to -3": (ratings, [-1, -2, -3]),
    "seven points, 9": (lambda rng: ratings(rng, high=7), [9]),
    "from zero, -1": (lambda rng: ratings(rng, low=0, high=3), [-1]),
    "eleven points, 99": (lambda rng: ratings(rng, low=0, high=10), [88, 99]),
    "bipolar, -9": (lambda rng: ratings(rng, low=-3, high=3), [-9]),
    "sliders, 999": (lambda rng: ratings(rng, low=0, high=100), [999, -1]),
    "binary, 9": (lambda rng: 1.0 * (normal(rng) > 0), [9]),
    "signs, -9": (lambda rng: np.sign(normal(rng)), [-9]),
    "continuous": (normal, [-999, 999]),
    "continuous, 999.9": (lambda rng: 200 + 40 * normal(rng), [999.9]),
    "skewed, -9": (lambda rng: np.exp(5 + normal(rng)), [-9, -9999]),
}


@pytest.mark.parametrize("case", CODED)
def test_codes_become_gaps(case, rng):
    make, codes = CODED[case]
    clean = make(rng)
    gaps = rng.random(clean.shape) < 0.03
    dataset, _ = read(clean.mask(gaps, rng.choice(codes, clean.shape)))
    expected = as_dataset(clean.mask(gaps))
    assert_array_equal(dataset.values, expected.values)
    assert dataset.kinds == expected.kinds
    assert f"{gaps.sum()} cells" in dataset.corrections["codes"]
    assert not dataset.notes


@pytest.mark.parametrize("form", [pd.DataFrame, np.array, as_table, as_dataset])
def test_one_code_is_found_in_any_form_of_table_which_stays_unchanged(form, rng):
    frame = ratings(rng)
    frame.iloc[3, 2] = -99
    data = form(frame)
    dataset, _ = read(data)
    assert np.isnan(dataset.values[3, 2])
    assert dataset.kinds[2] == "ordinal"
    assert not dataset.notes
    assert as_dataset(data).values[3, 2] == -99


@pytest.mark.parametrize("n_skipped", [1, 5])
def test_questions_skipped_after_an_extreme_answer_are_gaps(n_skipped, rng):
    frame = ratings(rng)
    frame.iloc[frame.q0 <= 2, 1 : 1 + n_skipped] = -9
    assert_array_equal(np.isnan(read(frame)[0].values), frame == -9)


def test_a_code_is_told_from_a_level_in_the_same_column(rng):
    frame = ratings(rng, low=0, high=4).replace(4, 7).mask(rng.random((N, 12)) < 0.05, -9)
    assert_array_equal(np.isnan(read(frame)[0].values), frame == -9)


def test_kinds_are_checked_without_the_codes_and_the_totals(rng):
    frame = 1.0 * (normal(rng) > 0)
    frame = frame.assign(correct=frame.sum(axis=1))
    frame.iloc[:3, 0] = -99
    assert read(frame, kinds="binary")[0].kinds == ("binary",) * 12


def test_codes_in_a_covariate_are_gaps(rng):
    frame = normal(rng).assign(age=np.r_[-99, rng.integers(18, 80, N - 1)])
    assert read(frame, covariates="age")[0].covariates.min(axis=0).tolist() == [18, 0]


def test_status_words_are_gaps_and_a_prompts_duration_is_left_out(rng):
    frame = ratings(rng).assign(Duration=rng.exponential(60, N)).astype(object)
    frame.loc[:4, ["q0", "Duration"]] = "Expired"
    dataset, _ = read(frame)
    assert len(dataset.names) == 12
    assert np.isnan(dataset.values[:5, 0]).all()


REAL = {
    "age": lambda rng: np.r_[99, 99, 99, rng.integers(18, 85, N - 3)],
    "visits": lambda rng: np.r_[99, rng.geometric(0.12, N - 1).clip(0, 60)],
    "reads": lambda rng: np.r_[999, np.exp(rng.normal(3, 1.2, N - 1)).round().clip(0, 400)],
    "pain": lambda rng: np.r_[9, rng.poisson(2.5, N - 1).clip(0, 7)],
    "slider": lambda rng: rng.integers(0, 100, N),
    "sign": lambda rng: rng.choice([-1, 1], N),
    "vote": lambda rng: rng.choice([-1, 0, 1], N),
    "bipolar": lambda rng: rng.integers(-3, 4, N),
    "forced": lambda rng: rng.choice([-3, -2, -1, 1, 2, 3], N),
    "importance": lambda rng: rng.choice([1, 3, 9], N),
    "ticked": lambda rng: rng.choice([1, -99], N),
}


@pytest.mark.parametrize("name", REAL)
def test_real_values_stay_even_where_other_columns_have_them_as_codes(name, rng):
    frame = ratings(rng)
    frame = frame.mask(rng.random(frame.shape) < 0.05, rng.choice([-1, 9, 99, 999], frame.shape))
    frame[name] = REAL[name](rng)
    assert_array_equal(read(frame)[0].values[:, -1], frame[name])


CLEAN = {
    "sparse counts": lambda rng: rng.poisson(np.exp(rng.normal(-2, 1.8, (150, 120)))),
    "rounded": lambda rng: (2 + normal(rng)).round(),
    "short": lambda rng: ratings(rng, n=25, p=40, low=0, high=10),
    "sliders": lambda rng: rng.integers(0, 101, (N, 10)),
    "composition": lambda rng: (100 * rng.dirichlet([9, 3, 2, 1, 1], N)).round(2),
    "log ratios": lambda rng: (z := normal(rng)).sub(z.mean(axis=1), axis=0),
    "indicators": lambda rng: np.eye(5)[rng.integers(0, 5, N)],
    "copy": lambda rng: (z := normal(rng)).assign(again=z.q0, feet=3.28 * z.q1),
    "predicted": lambda rng: (z := normal(rng)).assign(total=z.sum(axis=1) + rng.normal(0, 0.1, N)),
    "votes": lambda rng: 1 * (normal(rng) + 9 * rng.normal(size=(N, 1)) > 0),
    "sorted": lambda rng: normal(rng).assign(years=np.sort(rng.integers(18, 70, N))),
    "doses": lambda rng: normal(rng).assign(dose=np.tile([1, 2, 3, 4, 5], N // 5)),
    "factor": lambda rng: normal(rng).assign(salt=np.arange(N) % 6 + 1),
    "thirds": lambda rng: 33 * rng.integers(0, 4, (N, 8)),
    "days a week": lambda rng: ratings(rng, low=0, high=4).replace(4, 7),
    "from -1": lambda rng: (1.4 + normal(rng)).round().clip(-1, 3),
    "floor": lambda rng: (z := normal(rng)).where(z > -0.5, -9),
    "effect": lambda rng: normal(rng).add(x := rng.integers(20, 60, N), axis=0).assign(x=x),
    "site": lambda rng: normal(rng).add(x := rng.integers(0, 4, N), axis=0).assign(place=x),
    "flag": lambda rng: normal(rng).assign(patient=rng.integers(0, 2, N)),
    "weekday": lambda rng: normal(rng).assign(day=rng.integers(1, 8, N)),
    "follow-up": lambda rng: normal(rng).assign(time=np.sort(rng.exponential(300, N)).round()),
    "answered twice": lambda rng: normal(rng).assign(id=np.r_[0:5, 0 : N - 5]),
    "joined": lambda rng: normal(rng).assign(id=range(N)).iloc[np.repeat(range(N), 3)],
    "numbered": lambda rng: normal(rng).assign(n=range(N)),
    "submitted": lambda rng: normal(rng).assign(
        Timestamp=pd.Timestamp("2024") + pd.to_timedelta(rng.exponential(1, N).cumsum(), "h")
    ),
}


@pytest.mark.parametrize("case", CLEAN)
def test_tables_that_only_look_untidy_are_read_as_they_are(case, rng):
    dataset, found = read(data := CLEAN[case](rng))
    assert (dataset.corrections, found, dataset.time) == ({}, {}, None)
    assert_array_equal(dataset.values, as_dataset(data).values)


def reverse(items):
    return items.assign(q1=6 - items.q1, q4=6 - items.q4)


SCORES = {
    "sum": lambda x: x.sum(axis=1),
    "mean": lambda x: x.mean(axis=1),
    "one decimal": lambda x: x.mean(axis=1).round(1),
    "reversed sum": lambda x: reverse(x).sum(axis=1),
    "reversed mean": lambda x: reverse(x).mean(axis=1).round(1),
    "prorated": lambda x: (6 * x.mean(axis=1)).round(),
    "missing": lambda x: x.sum(axis=1, skipna=False),
    "percent": lambda x: (25 * (x.mean(axis=1) - 1)).round(),
}


@pytest.mark.parametrize("gaps", [0, 0.03, 0.2])
@pytest.mark.parametrize("score", SCORES)
def test_a_score_is_left_out_and_named_with_its_items(score, gaps, rng):
    items = ratings(rng, p=20).mask(rng.random((N, 20)) < gaps)
    dataset, _ = read(items.assign(anxiety=SCORES[score](items.iloc[:, :6])))
    assert dataset.names == tuple(items)
    assert "'q0' to 'q5'" in dataset.corrections["totals"]
    assert ("'q1', 'q4' reversed" in dataset.corrections["totals"]) == ("reversed" in score)


@pytest.mark.parametrize("make", [ratings, normal])
@pytest.mark.parametrize("how", ["sum", "mean"])
def test_subscales_and_their_grand_total_go_in_any_order_of_columns(make, how, rng):
    items = make(rng)
    scales = pd.DataFrame(
        {f"s{a}": items.iloc[:, a:b].agg(how, axis=1) for a, b in [(0, 2), (2, 7), (7, 12)]}
    ).round(2)
    frame = items.join(scales).assign(all=scales.agg(how, axis=1).round(2))
    assert set(read(frame.sample(frac=1, axis=1, random_state=1))[0].names) == set(items)


def test_other_derived_columns(rng):
    items = ratings(rng)
    for derived in (items.iloc[:, :5].mean(axis=1).round(), items.q1 - items.q0):
        assert read(items.assign(z=derived))[0].names == tuple(items)
    wide = ratings(rng, n=80, p=100)
    assert read(wide.assign(z=wide.iloc[:, :8].sum(axis=1)))[0].names == tuple(wide)


def test_subtotals_of_a_composition_go_and_its_parts_stay(rng):
    parts = pd.DataFrame(100 * rng.dirichlet(np.arange(1, 10), N)).add_prefix("species")
    genera = {f"genus{k}": parts.iloc[:, k : k + 3].sum(axis=1) for k in (0, 3, 6)}
    assert read(parts.assign(**genera).round(4))[0].names == tuple(parts)


def test_a_total_stays_if_it_is_asked_for_or_its_items_are_not(rng):
    frame = (items := ratings(rng)).assign(total=items.sum(axis=1))
    assert "total" in read(frame, columns=list(frame))[0].names
    assert "total" in read(frame, exclude=["q0", "q1"])[0].names
    assert "total" in read_measurements(frame, ["codes"], categories=False)[0].names


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_a_diary_gets_its_subjects_and_time_and_reads_the_same_again(is_shuffled, rng):
    frame = diary(rng).sample(frac=0.85, random_state=0)
    frame = (frame if is_shuffled else frame.sort_index()).assign(trait=frame.person % 7)
    dataset, found = read(frame)
    assert found == {"subjects": "person", "time": ["day", "beep"]}
    assert dataset.names == tuple(f"q{j}" for j in range(6))
    assert is_in_order(dataset, frame, ["person", "day", "beep"])
    assert "'trait'" in dataset.corrections["subjects"]
    again, _ = read(frame, columns=dataset.names, **found)
    for field in ("values", "subjects", "time", "kinds"):
        assert_array_equal(getattr(again, field), getattr(dataset, field))


@pytest.mark.parametrize("name", ["ID", "subj", "Participant_No", "who"])
@pytest.mark.parametrize("label", [int, "s{}".format])
def test_subjects_are_recognised_by_name_or_by_structure(name, label, rng):
    frame = diary(rng).drop(columns=["day", "beep"]).sample(frac=1, random_state=0)
    frame[name] = frame.pop("person").map(label)
    dataset, found = read_measurements(frame, CORRECTIONS, categories=False)
    assert found == {"subjects": name}
    assert dataset.subjects.max() == 19
    assert not dataset.corrections
    (note,) = dataset.notes
    assert note.startswith(f"Took {name!r} for the column of subjects.")
    assert not read(frame, subjects=name)[0].notes


@pytest.mark.filterwarnings("ignore::condgraph.core.errors.AdviceWarning")
@pytest.mark.parametrize("family", ["gaussian", "ising", "mixed"])
def test_the_advice_names_the_column_of_subjects_once(family, rng):
    frame = (1 * (normal(rng, p=4) > 0)).assign(subject=np.arange(N) // 20)
    advice = learn_network(frame, family=family).report.advice
    assert sum("'subject'" in line for line in advice) == 1


def test_a_measurement_in_whole_numbers_is_not_taken_for_the_subjects(rng):
    for _ in range(150):
        frame = pd.DataFrame(rng.integers(1, 16, (50, 4))).add_prefix("q")
        assert not read_measurements(frame, ["subjects"], categories=False)[1]


def test_shuffled_subjects_with_unequal_numbers_of_rows_need_no_name(rng):
    frame = diary(rng).drop(columns=["day", "beep"]).sample(frac=0.4, random_state=0)
    assert read(frame.rename(columns={"person": "who"}))[1] == {"subjects": "who"}


def test_sorted_classes_are_not_subjects(rng):
    dataset, found = read(normal(rng).assign(diagnosis=[f"d{i // 25}" for i in range(N)]))
    assert (dataset.kinds[-1], found) == ("categorical", {})


def test_a_subject_as_a_covariate_is_a_category_and_still_the_subject(rng):
    frame = diary(rng).assign(arm=lambda frame: frame.person % 2)
    dataset, found = read(frame, covariates="person", groups="arm")
    assert found["subjects"] == "person"
    assert dataset.covariates.shape[1] == 19
    assert "subjects" not in dataset.corrections


def test_a_counter_needs_no_name(rng):
    frame = diary(rng, n_days=1, n_beeps=12).rename(columns={"beep": "k"}).drop(columns="day")
    assert read(frame)[1] == {"subjects": "person", "time": "k"}
    dataset, _ = read(frame.drop(columns="person"))
    assert "k" not in dataset.names
    assert dataset.time is None


def test_dates_give_the_time_of_one_series_only_if_they_leave_no_doubt(rng):
    frame, days = normal(rng), pd.bdate_range("2020", periods=N)
    assert read(frame.assign(date=days.strftime("%d/%m/%Y")))[1] == {"time": "date"}
    assert read(frame.assign(scan=range(N)))[1] == {"time": "scan"}
    assert (np.diff(read(frame.set_axis(days[::-1]))[0].time) < 0).all()
    assert read(frame.assign(a=days, b=rng.permutation(days)))[0].time is None
    assert read(frame.assign(date=days[np.arange(N) // 10]))[0].time is None


@pytest.mark.parametrize(
    "form",
    [
        lambda r: r,
        lambda r: 7 * r.to_numpy(),
        lambda r: r.round(2).reset_index(),
        np.tril,
        lambda r: r.where(np.tri(12, dtype=bool)),
        lambda r: np.vstack([r, np.full(12, 3.5)]),
    ],
)
def test_a_matrix_given_as_rows_stops(form, rng):
    matrix = form(normal(rng).corr())
    with pytest.raises(InputError, match=r"covariance=True and n_samples.*--covariance --samples"):
        read(matrix)
    assert read_measurements(matrix, ["codes"], categories=False)[0].names


@pytest.mark.filterwarnings("ignore::condgraph.core.errors.AdviceWarning")
def test_the_fit_of_an_untidy_table_is_that_of_the_tidy_one(rng):
    items = ratings(rng).mask(rng.random((N, 12)) < 0.02)
    dataset, _ = read(items.assign(total=items.sum(axis=1)).fillna(-99))
    assert (learn_network(dataset).weights != learn_network(items).weights).nnz == 0
