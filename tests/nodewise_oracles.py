"""Slow and plain versions of the nodewise methods, which share no code with the package."""

from itertools import combinations

import numpy as np


def regression(R, j, others):
    """The weights of j's least-squares residual on `others`: 1 at j, and minus the coefficients."""
    others, weights = sorted(others), np.eye(len(R))[j]
    weights[others] = -np.linalg.solve(R[np.ix_(others, others)], R[others, j])
    return weights


def residual_weights(R, edges):
    """Row j gives variable j's residual on its neighbours."""
    return np.array([regression(R, j, neighbours(edges, j)) for j in range(len(R))])


def neighbours(edges, j):
    return {a + b - j for a, b in edges if j in (a, b)}


def _first_best(scores):
    top = max(scores.values())
    return min(pair for pair, score in scores.items() if score >= top - 1e-11), top


def _forward_scores(R, edges, max_degree):
    B = residual_weights(R, edges)
    C = B @ R @ B.T
    around = [neighbours(edges, j) for j in range(len(R))]
    free = [j for j in range(len(R)) if len(around[j]) < max_degree and C[j, j] > 1e-9]
    return {
        (j, k): abs(C[j, k]) / np.sqrt(C[j, j] * C[k, k])
        for j, k in combinations(free, 2)
        if (j, k) not in edges
    }


def _backward_score(R, edges, j, k):
    u, v = (regression(R, end, neighbours(edges - {(j, k)}, end)) for end in (j, k))
    return abs(u @ R @ v) / np.sqrt(max((u @ R @ u) * (v @ R @ v), 1e-18))


def stepwise_graphs(R, forward, backward=0.0, max_degree=np.inf):
    """Where the search ends, with every regression redone at every step: a graph, or a cycle."""
    history = [frozenset()]
    while True:
        edges = set(history[-1])
        scores = _forward_scores(R, edges, max_degree)
        while scores:  # a neighbour that the others determine would make a regression singular
            pair, top = _first_best(scores)
            left = [regression(R, b, neighbours(edges, a)) for a, b in (pair, pair[::-1])]
            if min(weights @ R @ weights for weights in left) > 1e-9:
                break
            del scores[pair]
        if not scores or top < forward:
            return [edges]
        edges.add(pair)
        if backward > 0:
            pair, top = _first_best({edge: -_backward_score(R, edges, *edge) for edge in edges})
            if -top <= backward:
                edges.remove(pair)
        if edges in history:
            return [set(graph) for graph in history[history.index(edges) :]]
        history.append(frozenset(edges))


def lasso_coefficients(rows, alpha):
    """Row j is scikit-learn's lasso of standardised column j on the others."""
    from sklearn.linear_model import Lasso

    Z = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    B = np.zeros((Z.shape[1], Z.shape[1]))
    for j, others in enumerate(~np.eye(len(B), dtype=bool)):
        lasso = Lasso(alpha, fit_intercept=False, tol=1e-12, max_iter=10**6)
        B[j, others] = lasso.fit(Z[:, others], Z[:, j]).coef_
    return B


def kkt_residual(R, B, alpha):
    """The most by which row j of B misses the optimality conditions of j's lasso."""
    slope = R - B @ R
    miss = np.where(B != 0, np.abs(slope - alpha * np.sign(B)), np.abs(slope) - alpha)
    np.fill_diagonal(miss, 0)
    return miss.max()


def joined(B, rule):
    """The edges that the AND or the OR rule makes of these regressions."""
    chosen = (B != 0) & (B.T != 0) if rule == "and" else (B != 0) | (B.T != 0)
    return {(int(j), int(k)) for j, k in np.argwhere(np.triu(chosen, 1))}


def adjacency(edges, size):
    matrix = np.zeros((size, size), bool)
    for j, k in edges:
        matrix[j, k] = matrix[k, j] = True
    return matrix


def star_rows(n_rows, size, noise=1.0, seed=0):
    """Rows whose true graph joins column 0 to every other."""
    rows = np.random.default_rng(seed).normal(size=(n_rows, size))
    rows[:, 1:] = rows[:, :1] + noise * rows[:, 1:]
    return rows
