"""Recovery scores against scikit-learn's metrics and closed forms."""

import math
import pickle
import tracemalloc

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.spatial.distance import squareform
from sklearn import covariance, metrics

import condgraph as cg
from condgraph.diagnostics import recovery

TRUTH = cg.simulate.gaussian("random", 9, 400, negative=0.5, unit="variance")
OTHER = cg.simulate.gaussian("grid", 9, 1)
NAMES = list(TRUTH.network.names)
ERRORS = ("frobenius", "spectral", "maximum", "kl")


class Nodewise:
    """An estimator whose network has no residual_sd, and whose precision takes a refit."""

    def fit(self, simulation):
        self.network_ = cg.Network(simulation.network.names, simulation.network.weights)
        self.matrix = simulation.precision
        return self

    @property
    def precision_(self):
        if self.matrix is None:
            raise cg.NoOptimumError("The graph is too dense.")
        return self.matrix


signs = st.lists(st.sampled_from([-1, 0, 0, 1]), min_size=15, max_size=15).map(np.array)


@pytest.mark.filterwarnings("ignore:A single label")
@settings(max_examples=50, deadline=None, derandomize=True)
@given(estimate=signs, truth=signs)
def test_support_scores_match_scikit_learn(estimate, truth):
    scores = recovery(squareform(estimate / 2), squareform(truth / 4))
    found, real = estimate != 0, truth != 0
    assert metrics.confusion_matrix(real, found, labels=[False, True]).tolist() == [
        [scores.true_negatives, scores.false_positives],
        [scores.false_negatives, scores.true_positives],
    ]
    assert scores.matthews == pytest.approx(metrics.matthews_corrcoef(real, found))
    assert scores.sensitivity == metrics.recall_score(real, found, zero_division=1)
    assert scores.share_found == scores.sensitivity
    assert scores.specificity == metrics.recall_score(~real, ~found, zero_division=1)
    precision = metrics.precision_score(real, found, zero_division=1)
    assert scores.false_discovery_proportion == pytest.approx(1 - precision)
    assert scores.exact == (found == real).all()
    assert scores.signed_exact == (estimate == truth).all()


def test_a_wrong_sign_spoils_only_signed_recovery():
    flipped = TRUTH.precision.copy()
    j, k = np.argwhere(np.triu(flipped, 1))[0]
    flipped[[j, k], [k, j]] *= -1
    scores = recovery(flipped, TRUTH)
    assert (scores.exact, scores.signed_exact, scores.matthews) == (True, False, 1)


def test_errors_match_their_definitions():
    scores, difference = recovery(OTHER, TRUTH), OTHER.precision - TRUTH.precision
    ratio = OTHER.precision @ np.linalg.inv(TRUTH.precision)
    assert scores.frobenius == pytest.approx(np.linalg.norm(difference))
    assert scores.spectral == pytest.approx(np.linalg.norm(difference, 2))
    assert scores.maximum == pytest.approx(abs(difference).max())
    assert scores.kl == pytest.approx((np.trace(ratio) - np.linalg.slogdet(ratio)[1] - 9) / 2)


def test_the_divergence_is_an_expectation_under_the_truth():
    true, estimated = stats.norm(scale=1), stats.norm(scale=0.5)
    expected = true.expect(lambda x: true.logpdf(x) - estimated.logpdf(x))
    assert recovery([[4.0]], [[1.0]]).kl == pytest.approx(expected)


def test_indefinite_matrices():
    indefinite = np.array([[1.0, 2], [2, 1]])
    assert recovery(indefinite, np.eye(2)).kl == math.inf
    with pytest.raises(cg.InputError, match="not positive definite"):
        recovery(np.eye(2), indefinite).to_dict()


@pytest.mark.parametrize(
    ("form", "signed", "has_precision"),
    [
        (TRUTH, True, True),
        (TRUTH.network, True, True),
        (TRUTH.precision, True, True),
        (TRUTH.precision.tolist(), True, True),
        (sparse.coo_matrix(TRUTH.precision), True, True),
        (pd.DataFrame(TRUTH.precision), True, True),
        (pd.DataFrame(TRUTH.precision, NAMES, NAMES).iloc[::-1], True, True),
        (pd.DataFrame(TRUTH.precision, NAMES, NAMES).iloc[::-1, ::-1], True, True),
        (Nodewise().fit(TRUTH), True, True),
        (Nodewise().fit(TRUTH).network_, True, False),
        (TRUTH.network.weights, True, False),
        (TRUTH.network.to_networkx(), True, False),
        (TRUTH.graph, None, False),
        (nx.Graph(list(TRUTH.graph.edges)[::-1] + [(n, n) for n in NAMES]), None, False),
        (nx.from_numpy_array(nx.to_numpy_array(TRUTH.graph)), None, False),
        (nx.to_numpy_array(TRUTH.graph), None, False),
        (TRUTH.precision != 0, None, False),
    ],
)
def test_every_form_of_the_truth_recovers_it(form, signed, has_precision):
    for scores in (recovery(form, TRUTH), recovery(TRUTH, form)):
        assert (scores.exact, scores.signed_exact) == (True, signed)
        errors = [getattr(scores, name) for name in ERRORS]
        assert errors == (pytest.approx([0] * 4, abs=1e-12) if has_precision else [None] * 4)


@pytest.mark.parametrize("estimator", [cg.GraphicalLasso(0.1), covariance.GraphicalLasso(0.1)])
def test_a_fitted_estimator_scores_as_its_precision(estimator):
    estimator.fit(TRUTH.data[NAMES[::-1]])
    expected = recovery(estimator.precision_[::-1, ::-1], TRUTH.precision).to_dict()
    assert recovery(estimator, TRUTH).to_dict() == pytest.approx(expected)


def test_integer_nodes_are_positions():
    assert recovery(nx.Graph([(2, 1), (0, 2)]), [[0, 0, 1], [0, 0, 1], [1, 1, 0]]).exact


def test_stored_zeros_are_not_edges():
    stored = sparse.csr_array(([0.0, 0.0], ([0, 1], [1, 0])), shape=(2, 2))
    for estimate in (stored, cg.Network(("a", "b"), stored.copy())):
        assert recovery(estimate, np.eye(2)).exact
    assert stored.nnz == 2


def test_empty_and_complete_graphs_give_numbers():
    for graph in (nx.empty_graph(1), nx.empty_graph(4), nx.complete_graph(4)):
        scores = recovery(graph, graph)
        assert (scores.sensitivity, scores.specificity) == (1, 1)
        assert (scores.false_discovery_proportion, scores.matthews) == (0, 0)


def test_the_result_is_a_snapshot():
    estimator, matrix = Nodewise().fit(OTHER), TRUTH.precision.copy()
    scores = recovery(estimator, matrix)
    estimator.fit(TRUTH)
    matrix *= 2
    expected = recovery(OTHER, TRUTH).to_dict()
    assert pickle.loads(pickle.dumps(scores)).to_dict() == pytest.approx(expected)
    for name in ("true_positives", "matthews", "kl"):
        with pytest.raises(AttributeError):
            setattr(scores, name, 0)


def test_an_estimator_that_cannot_refit_still_has_a_graph():
    estimator = Nodewise().fit(TRUTH)
    estimator.matrix = None
    scores = recovery(estimator, TRUTH)
    assert (scores.exact, scores.kl) == (True, None)


def test_large_networks_stay_sparse_and_do_not_overflow():
    size = 100_000
    names = tuple(f"x{j}" for j in range(size))

    def band(*offsets):
        upper = sparse.diags_array([0.1] * len(offsets), offsets=offsets, shape=(size, size))
        return cg.Network(names, (upper + upper.T).tocsr(), {}, {"residual_sd": np.ones(size)})

    estimate, truth = band(1, 2), band(1)
    tracemalloc.start()
    scores = recovery(estimate, truth)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e8
    assert scores.true_negatives == math.comb(size - 2, 2)
    assert scores.matthews == pytest.approx(0.5**0.5, rel=1e-4)
    assert scores.frobenius == pytest.approx(0.1 * (2 * (size - 2)) ** 0.5)


@pytest.mark.parametrize(
    ("estimate", "message"),
    [
        (nx.relabel_nodes(TRUTH.graph, {"x3": "y"}), "estimate has 'y'; only the truth has 'x3'"),
        (np.eye(4), "has 4 variables and the truth has 9"),
        (pd.DataFrame(np.eye(2), columns=["a", "a"]), "repeats the name 'a'"),
        (TRUTH.data, "square matrix"),
        (TRUTH.network.edges(), "square matrix"),
        (None, "Give a Network"),
        (np.triu(TRUTH.precision), "not symmetric"),
        (-TRUTH.precision, "positive diagonal"),
        (np.full((9, 9), np.nan), "NaN"),
        (nx.DiGraph(TRUTH.graph), "undirected"),
        (cg.GraphicalLasso(), "Fit it first"),
    ],
)
def test_bad_input_names_the_remedy(estimate, message):
    with pytest.raises(cg.InputError, match=message):
        recovery(estimate, TRUTH)
