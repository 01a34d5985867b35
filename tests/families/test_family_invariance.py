"""Ways of writing the same data that must give the same model."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from family_oracles import FAMILIES, assert_same_model, fitted, table_of
from numpy.testing import assert_allclose
from oracles import advice, ignore_advice
from scipy.special import softmax

import condgraph as cg

pytestmark = ignore_advice


@pytest.mark.parametrize("labels", [(-1, 1), (1, 2), (False, True), ("no", "yes"), (0.5, 7.25)])
def test_any_two_labels(labels):
    table = table_of("ising")
    network = fitted(table.map(labels.__getitem__), "ising")
    assert_same_model(network, fitted(table, "ising"), atol=1e-9)


def test_swapping_two_labels_changes_the_signs_of_that_variables_edges():
    table, signs = table_of("ising"), np.array([1, -1, 1, 1, 1])
    swapped = fitted(table.assign(x1=1 - table["x1"]), "ising").weights.toarray()
    expected = fitted(table, "ising").weights.toarray() * np.outer(signs, signs)
    assert_allclose(swapped, expected, atol=1e-4)


@pytest.mark.parametrize("alpha", [None, 0.03])
@pytest.mark.parametrize("family", ["potts", "mixed"])
def test_relabelling_levels_only_reorders_the_tables(family, alpha):
    table = table_of(family)
    before = fitted(table, family, alpha)
    after = fitted(table.assign(x2=table["x2"].replace("a", "z")), family, alpha)
    assert_allclose(after.weights.toarray(), before.weights.toarray(), atol=1e-4)
    assert_allclose(after.tables["x1", "x2"], before.tables["x1", "x2"][:, [1, 2, 0]], atol=1e-4)


def test_mixed_weights_do_not_depend_on_units():
    table = table_of("mixed")
    rescaled = fitted(table.assign(x0=table["x0"] * 1e6 + 1e7, x4=table["x4"] / 1e6), "mixed")
    assert_allclose(rescaled.weights.toarray(), fitted(table, "mixed").weights.toarray(), atol=1e-5)


def test_both_ising_codings_describe_one_distribution():
    network = fitted(table_of("ising"), "ising")

    def chances(coding, values):
        couplings, fields = cg.ising_parameters(network, coding)
        states = np.array(list(product(values, repeat=5)))
        return softmax(states @ fields + (states @ couplings.toarray() * states).sum(axis=1) / 2)

    assert network.n_edges == 4
    assert_allclose(chances("-1/+1", (-1, 1)), chances("0/1", (0, 1)), rtol=1e-10)


@pytest.mark.parametrize("alpha", [None, 0.05])
@pytest.mark.parametrize("family", FAMILIES)
def test_weights_equal_repeated_rows(family, alpha):
    table = table_of(family)
    times = np.random.default_rng(0).integers(4, size=len(table))
    repeated = fitted(table.loc[table.index.repeat(times)], family, alpha, face_value=True)
    assert_same_model(fitted(table, family, alpha, weights=times), repeated)
    assert_same_model(fitted(table.assign(w=times), family, alpha, weights="w"), repeated)
    model = cg.NeighborhoodSelection(alpha, family=family).fit(table, sample_weight=times)
    assert_same_model(model.network_, repeated)


def test_a_table_of_frequencies_has_no_rare_levels():
    table = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "n": [500, 100, 200, 400]})
    assert advice(fitted(table, "ising", weights="n")) == ""


def test_a_combination_with_a_frequency_of_zero_never_occurs():
    table = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "n": [500, 0, 200, 400]})
    assert "never occurs for 'a' with 'b'" in advice(fitted(table, "ising", weights="n"))


@pytest.mark.parametrize("family", FAMILIES)
def test_rows_of_gaps_change_nothing(family):
    table = table_of(family)
    assert_same_model(fitted(table.reindex(range(900)), family), fitted(table, family))
