"""What the corrections are for: consistent estimates, and better graphs than the usual remedies."""

import networkx as nx
import numpy as np
import pytest
from imperfect_tables import (
    as_items,
    chain_correlation,
    distorted,
    mean_filled,
    with_gaps_by_values,
    with_noise,
)
from oracles import chain_rows, ignore_advice, partial_correlations, with_gaps

import condgraph as cg

pytestmark = ignore_advice


def error(spoil, n_rows, options):
    truth = partial_correlations(np.linalg.inv(chain_correlation(12)))
    tables = (spoil(chain_rows(n_rows, 12, seed=seed)) for seed in (2, 3, 4))
    networks = (cg.learn_network(rows, alpha=1.5 / n_rows**0.5, **options) for rows in tables)
    return np.mean([np.linalg.norm(network.weights.toarray() - truth) for network in networks])


def noisy(rows):
    return with_noise(rows, 0.4)


@pytest.mark.parametrize(
    ("spoil", "corrected", "naive"),
    [
        (noisy, {"noise": 0.4}, {}),
        (noisy, {"noise": 0.4, "method": "neighborhood"}, {"method": "neighborhood"}),
        (with_gaps_by_values, {}, {"missing": "pairwise"}),
        (distorted, {"correlation": "spearman"}, {}),
        (as_items, {"correlation": "polychoric"}, {}),
    ],
)
def test_corrected_errors_fall_at_the_root_n_rate_and_naive_ones_level_off(spoil, corrected, naive):
    def slope(options):
        return np.log(error(spoil, 64_000, options) / error(spoil, 4000, options)) / np.log(16)

    assert slope(corrected) == pytest.approx(-0.5, abs=0.1)
    assert slope(naive) > -0.2


def problems():
    rng = np.random.default_rng(7)
    for n_rows, size in [(100, 30), (150, 80), (400, 10), (500, 30)] * 2:
        graph = nx.to_numpy_array(nx.gnm_random_graph(size, 3 * size // 2, seed=rng))
        upper = np.triu(graph) * rng.uniform(0.5, 1, graph.shape) * rng.choice([-1, 1], graph.shape)
        precision = upper + upper.T + (0.2 - np.linalg.eigvalsh(upper + upper.T)[0]) * np.eye(size)
        yield rng.multivariate_normal(np.zeros(size), np.linalg.inv(precision), n_rows), graph


def recovery(spoil, **options):
    """The mean Matthews correlation. Too few rows, or no edges, score 0."""
    scores = []
    for clean, graph in problems():
        rows, pairs = spoil(clean), np.triu_indices(len(graph), 1)
        found = len(rows) >= 5 and cg.learn_network(rows, **options).weights.toarray()[pairs] != 0
        scores.append(np.corrcoef(found, graph[pairs])[0, 1] if np.any(found) else 0)
    return np.mean(scores)


@pytest.mark.parametrize("spoil", [with_gaps_by_values, lambda rows: with_gaps(rows, 0.2)])
def test_with_a_fifth_missing_the_default_beats_dropping_rows_and_mean_filling(spoil):
    def complete_rows(rows):
        return (rows := spoil(rows))[~np.isnan(rows).any(axis=1)]

    default = recovery(spoil)
    assert default > recovery(lambda rows: mean_filled(spoil(rows)))
    assert default > recovery(complete_rows)


def test_distortion_costs_the_default_little_and_clean_data_nothing():
    clean = recovery(np.asarray)
    assert clean >= recovery(np.asarray, correlation="pearson") - 0.002
    assert recovery(distorted) >= clean - 0.03
    assert recovery(distorted, correlation="pearson") < clean - 0.03
