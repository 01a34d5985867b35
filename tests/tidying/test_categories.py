"""Codes that have no order, and scales that do."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import isotonic_regression

import condgraph as cg
from condgraph.core.recipe import Recipe
from condgraph.fitting.plan import prepare_rows
from condgraph.tidying.categories import _beyond_a_rise

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")


def regions(codes=(1, 2, 3, 4, 5), effects=(1, -1, 0.5, -0.5, 0), n_rows=400):
    rng = np.random.default_rng(0)
    region = rng.integers(0, len(codes), n_rows)
    values = rng.standard_normal((n_rows, 3)) + np.outer(np.take(effects, region), [1, 1, 0])
    return pd.DataFrame(values, columns=["a", "b", "c"]).assign(region=np.take(codes, region))


def kinds(table, **options):
    return prepare_rows(table, Recipe.of(**options))[0].kinds


@pytest.mark.parametrize("codes", [(1, 2, 3, 4, 5), (11, 24, 35, 42, 53)])
def test_codes_give_what_declared_categories_give(codes):
    table = regions(codes)
    table.loc[::17, "region"] = np.nan
    network = cg.learn_network(table)
    declared = cg.learn_network(table, kinds={"region": "categorical"})
    assert "'region'" in network.report.corrections["categories"]
    assert network.recipe.kinds == {"region": "categorical"}
    assert_allclose(network.weights.toarray(), declared.weights.toarray())


@pytest.mark.parametrize(
    "options",
    [{"face_value": "categories"}, {"kinds": {"region": "ordinal"}}, {"family": "gaussian"}],
)
def test_it_can_be_turned_off(options):
    assert "categorical" not in kinds(regions(), **options)


def test_uneven_steps_are_still_an_order():
    assert "categorical" not in kinds(regions(effects=(-3, 0, 0, 0.1, 3), n_rows=4000))


def test_slow_series_are_no_categories():
    for seed in range(5):
        walks = np.random.default_rng(seed).standard_normal((200, 10)).cumsum(axis=0)
        walks[:, 0] = np.digitize(walks[:, 0], np.quantile(walks[:, 0], [0.2, 0.4, 0.6, 0.8]))
        assert "categorical" not in kinds(walks)


def test_the_isotonic_regression_is_scipys():
    rng = np.random.default_rng(1)
    means, sizes = rng.standard_normal((7, 20)), rng.integers(1, 50, 7)
    fits = np.transpose([isotonic_regression(column, weights=sizes).x for column in means.T])
    assert_allclose(_beyond_a_rise(means, sizes), sizes @ (means - fits) ** 2)
