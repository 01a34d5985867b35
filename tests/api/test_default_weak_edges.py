"""The default on dense graphs of weak edges, as questionnaires have."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from oracles import chain_rows, ignore_advice

import condgraph as cg

pytestmark = ignore_advice


def weak_edges(n_rows, seed, size=16):
    """Rows, and their partial correlations: two pairs in five are joined, at about 0.13."""
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.uniform(0.5, 1.5, (size, size)) * (rng.random((size, size)) < 0.4), 1)
    truth = (upper + upper.T) * 0.9 / np.linalg.eigvalsh(upper + upper.T)[-1]
    covariance = np.linalg.inv(np.eye(size) - truth)
    return rng.multivariate_normal(np.zeros(size), covariance, n_rows, method="cholesky"), truth


def test_doubtful_weights_are_nearer_the_truth_than_maximum_likelihood():
    for seed in range(4):
        rows, truth = weak_edges(150, seed)
        network = cg.learn_network(rows)
        shrunk, free = network.weights.toarray(), cg.refit_network(rows, network).weights.toarray()
        assert_array_equal(shrunk != 0, free != 0)
        assert np.linalg.eigvalsh(np.eye(16) - shrunk)[0] > 0
        assert np.linalg.norm(shrunk - truth) < np.linalg.norm(free - truth)


def test_sure_weights_are_hardly_shrunk():
    rows = chain_rows(2000, 10)
    network = cg.learn_network(rows)
    free = cg.refit_network(rows, network)
    assert_allclose(network.weights.toarray(), free.weights.toarray(), rtol=0.01)


def test_the_weights_are_unshrunk_on_request():
    rows, _ = weak_edges(150, 0)
    network = cg.learn_network(rows, refit_weights=True)
    free = cg.refit_network(rows, cg.learn_network(rows))
    assert_allclose(network.weights.toarray(), free.weights.toarray(), atol=1e-3)
    assert "shrinkage" not in network.node_parameters


def test_each_edge_has_its_probability_in_tables_and_files(tmp_path):
    model = cg.BayesianGGM().fit(weak_edges(150, 0)[0])
    edges, names = model.network_.edges(), pd.Index(model.network_.names)
    assert list(edges) == ["source", "target", "weight", "probability"]
    ends = names.get_indexer(edges["source"]), names.get_indexer(edges["target"])
    assert_array_equal(edges["probability"], model.edge_probabilities_.toarray()[ends])
    for name in ("network.json", "edges.csv"):
        cg.write_network(model, tmp_path / name)
    pd.testing.assert_frame_equal(cg.read_network(tmp_path / "network.json").edges(), edges)
    assert_allclose(pd.read_csv(tmp_path / "edges.csv")["probability"], edges["probability"])


def test_an_empty_network_has_the_column_of_probabilities():
    edges = cg.BayesianGGM(threshold=1).fit(chain_rows(50, 4)).network_.edges()
    assert edges.empty
    assert "probability" in edges


def test_few_coarse_answers_give_as_good_a_graph_as_their_normal_scores():
    def score(network, truth):
        pairs = np.triu_indices(len(truth), 1)
        return np.corrcoef(network.weights.toarray()[pairs] != 0, truth[pairs] != 0)[0, 1]

    gains = []
    for seed in range(40):  # one seed's gain has a standard deviation of 0.02
        rows, truth = weak_edges(250, seed)
        answers = np.digitize(rows / rows.std(axis=0), [0, 0.8, 1.4])
        latent, plain = (
            score(cg.learn_network(answers, correlation=kind), truth)
            for kind in ("auto", "normal-scores")
        )
        gains.append(latent - plain)
    assert np.mean(gains) > -0.01


def test_probabilities_are_calibrated_where_many_edges_are_faint():
    stated, true = [], []
    for seed in range(12):
        rows, truth = weak_edges(150, seed)
        pairs = np.triu_indices(len(truth), 1)
        stated += [*cg.BayesianGGM().fit(rows).edge_probabilities_.toarray()[pairs]]
        true += list(truth[pairs] != 0)
    table = pd.DataFrame({"stated": stated, "true": true})
    means = table.groupby(np.digitize(stated, [0.2, 0.5, 0.8])).mean()
    assert_allclose(means["stated"], means["true"], atol=0.1)
