"""Groups are read alike, and their rows are judged apart."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from condgraph.core.errors import InputError
from condgraph.core.recipe import Recipe
from condgraph.core.units import Units
from condgraph.fitting.groups import read_groups, samples_of


def tables(sizes=(60, 80, 70), seed=0):
    rng = np.random.default_rng(seed)
    return {
        name: pd.DataFrame(rng.normal(5 * size, 1, (size, 6)), columns=list("abcdef"))
        for name, size in zip(("south", "north", "east"), sizes, strict=True)
    }


def long(groups):
    return pd.concat(groups, names=["site"]).reset_index("site").reset_index(drop=True)


def samples(data, **keywords):
    return samples_of(*read_groups(data, Recipe.of(**keywords)))


def test_every_form_of_input_gives_each_groups_own_correlations():
    groups = tables()
    table = long(groups).sample(frac=1, random_state=0)
    reordered = groups | {"north": groups["north"].iloc[:, ::-1]}
    for data, keywords in [
        (reordered, {}),
        (table, {"groups": "site"}),
        (table.drop(columns="site"), {"groups": table["site"].to_numpy()}),
    ]:
        dataset, plan = read_groups(data, Recipe.of(alpha=0.1, **keywords))
        for own in samples_of(dataset, plan), samples_of(*read_groups(data, plan.recipe)):
            for name, rows in groups.items():
                assert_allclose(own[name].covariance.matrix, rows.corr(), atol=1e-12)
    assert list(samples(groups)) == list(groups)
    assert list(samples([rows.to_numpy() for rows in groups.values()])) == ["1", "2", "3"]
    assert list(samples([groups["east"]])) == ["1"]


def test_errors_name_the_group():
    groups = tables()
    with pytest.raises(InputError, match="Group 'east' has no column 'c'"):
        samples(groups | {"east": groups["east"].drop(columns="c")})
    with pytest.raises(InputError, match="Group 'north' has 2 usable rows"):
        samples(long(tables((60, 2, 70))), groups="site")
    with pytest.raises(InputError, match="one table and its groups"):
        samples(groups["east"])


def test_what_describes_a_group_or_has_none_is_left_out():
    table = long(tables())
    table["label"] = table["site"].map({"south": "sick", "north": "well", "east": "well"})
    table["time"] = 0.72 * table.groupby("site").cumcount()
    table.loc[:2, "site"] = None
    dataset, _ = read_groups(table, Recipe.of(groups="site"))
    assert dataset.names == tuple("abcdef")
    assert "Left out 3 rows with no group." in dataset.notes


@pytest.mark.parametrize("value", [np.nan, 1.5])
@pytest.mark.parametrize("keywords", [{}, {"alpha": 0.1}, {"covariates": ["f"]}])
def test_a_column_may_be_constant_or_empty_in_one_group(value, keywords):
    groups = tables()
    groups["north"]["b"], groups["east"]["f"] = value, 2.0
    for own in samples(groups, **keywords), samples(long(groups), groups="site", **keywords):
        assert [own[name].covariance.constant[1] for name in groups] == [False, True, False]


def test_each_group_has_its_own_outliers_and_effective_size():
    groups = tables((300, 300, 300))
    groups["north"][:] = lfilter([1], [1, -0.7], groups["north"] - 1500, axis=0)
    groups["east"].iloc[7] += 40 * np.array([1, -1, 1, 1, -1, 1])
    dataset, plan = read_groups(groups, Recipe())
    assert dataset.discounted["outliers"] == (607,)
    assert "'north'" in dataset.corrections["dependence"]
    resample = Units.of(dataset).resample(np.random.default_rng(0))
    for own in samples_of(dataset, plan), samples_of(resample, plan, is_resample=True):
        assert own["south"].n_samples == 300
        assert own["north"].n_samples == pytest.approx(300 * 0.51 / 1.49, rel=0.25)
    assert [own.n_samples for own in samples(groups, alpha=0.1).values()] == [300] * 3


def test_prices_become_changes_in_every_group_and_drift_goes_where_there_is_one():
    groups = tables((300, 300, 300))
    walks = {name: (rows - 1500).cumsum() for name, rows in groups.items()}
    assert len(read_groups(walks, Recipe())[0].values) == 3 * 299
    groups["east"] += 4 * np.sin(np.arange(300) / 25)[:, np.newaxis]
    dataset, plan = read_groups(groups, Recipe())
    assert dataset.corrections["trends"].startswith("In group 'east'")
    assert samples_of(dataset, plan)["east"].covariance.largest_correlation() < 0.25
