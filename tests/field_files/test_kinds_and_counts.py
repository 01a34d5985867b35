"""Files as people have them, whose columns' kinds, counts or gaps decide the answer."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import condgraph as cg

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
HERE = Path(__file__).parent


def links(network):
    """The number of edges between successive columns, and the number of others."""
    first, second = np.nonzero(np.triu(network.weights.toarray()))
    return np.sum(second - first == 1), np.sum(second - first > 1)


@pytest.mark.parametrize(
    ("name", "options", "least_true", "most_false"),
    [
        ("one_singleton.shared", {}, 18, 0),  # of 19
        ("featurecounts.txt", {"transpose": True}, 0, 0),
        ("metaphlan.tsv", {"transpose": True}, 11, 0),
        ("unequal_depth.csv", {}, 29, 2),
        ("rare_taxa60.csv", {}, 18, 1),  # of 19
        ("rare_taxa60.csv", {"compositional": True}, 18, 1),
        ("rare_taxa.csv", {}, 18, 1),
        ("dada2.csv", {}, 19, 2),
    ],
)
def test_the_chain_among_counts_is_found(name, options, least_true, most_false):
    network = cg.learn_network(HERE / name, **options)
    true, false = links(network)
    assert true >= least_true
    assert false <= most_false
    assert "--transpose" not in " ".join(network.report.advice)


def test_items_with_a_floor_are_ordinal_and_keep_their_severe_cases():
    table = pd.read_csv(HERE / "floor_items.csv")
    network = cg.learn_network(table)
    assert set(network.report.kinds.values()) == {"ordinal"}
    assert not network.report.corrections
    assert links(network)[0] == 9
    assert np.allclose(network.weights.toarray(), cg.learn_network(table + 1).weights.toarray())


def test_the_codes_of_regions_are_categories():
    edges = cg.learn_network(HERE / "nominal_codes.csv").edges()
    found = {frozenset(pair) for pair in edges[["source", "target"]].to_numpy()}
    assert found == {frozenset({"region", "income"}), frozenset({"region", "rent"})}


def test_rows_without_a_group_are_left_out_of_a_comparison():
    result = cg.compare_networks(
        HERE / "split_gap.csv", groups="group", n_permutations=20, n_jobs=1
    )
    assert [network.report.n_rows for network in result.networks.values()] == [204, 193]
    assert "Left out 3 rows" in " ".join(result.info["advice"])
    assert (result.tests["pvalue"] > 0.05).all()
