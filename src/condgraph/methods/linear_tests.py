"""A table of any kinds of variables, as the sampler over graphs sees it.

A categorical variable becomes the indicators of its levels, and any other is one column. They get
the covariance of a Gaussian fit, and with it gaps, ranks, covariates and row weights.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import linalg

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.dataset import Dataset, DesignEffect
from condgraph.core.recipe import Treatment
from condgraph.methods.bayesian import BayesianMethod, BayesianSpec
from condgraph.methods.coding import row_weights
from condgraph.methods.pair_worth import given_coincidences, given_shared_doubt
from condgraph.methods.sample import Sample
from condgraph.solvers.bayesian.averaging import Posterior, average_graphs
from condgraph.solvers.bayesian.gibbs import CorrelationNoise
from condgraph.solvers.linalg.factor import Factor

_RARE = 10  # rows
_RIDGE = 1e-6


class LinearTests(BayesianMethod):
    """Averaging over graphs in which a variable is a node, however many columns it has.

    Attributes
    ----------
    widths : integer array
        Each variable's number of columns.
    """

    def __init__(
        self, dataset: Dataset, family: str, spec: BayesianSpec, log_rates: dict[int, Floats]
    ) -> None:
        self._table, self._owner = _as_columns(dataset, log_rates)
        self._kinds, self._is_mixed = np.array(dataset.kinds), family == "mixed"
        treatment = Treatment("auto" if self._is_mixed else "pearson")
        independence = 1 / dataset.design_effect.typical
        super().__init__(Sample.of_part(self._table, treatment, independence), spec)
        self.widths = np.bincount(self._owner)
        self.n_variables = len(np.unique(self._owner[~self.covariance.constant]))

    @cached_property
    def between_variables(self) -> Floats:
        """The posterior probability of each edge."""
        result, found = np.zeros((len(self.widths),) * 2), self.probabilities.tocoo()
        result[self._owner[found.row], self._owner[found.col]] = found.data
        return result

    @cached_property
    def explained(self) -> Floats:
        """The share of each variable's variance that the others explain, in its best column."""
        result = np.zeros(len(self.widths))
        np.maximum.at(result, self._owner, np.sum(self._slopes * self._correlation, axis=1))
        return result

    def statistics(self, graph: Booleans, tested: Booleans) -> Floats:
        """Each `tested` edge's chi-squared statistic in this graph, as the mean of both ends'."""
        result = np.zeros(graph.shape)
        for j in np.flatnonzero(tested.any(axis=1)):
            local = np.flatnonzero(graph[j, self._owner] | (self._owner == j))
            owner = self._owner[local]
            slopes = _regressions(self._correlation[np.ix_(local, local)], owner, _RIDGE)
            # Pillai's trace is that of the product of each end's slopes on the other.
            traces = np.sum(slopes[owner == j] * slopes.T[owner == j], axis=0)
            result[j] = np.bincount(owner, traces, len(graph))
        return np.asarray(tested * self.n_samples * (result + result.T) / 2)

    @cached_property
    def _correlation(self) -> Floats:
        return self.covariance.shared_correlation

    @cached_property
    def _slopes(self) -> Floats:
        """Of each column on all other variables, with a ridge of about the sampling error."""
        return _regressions(self._correlation, self._owner, len(self._owner) / self.n_samples)

    @cached_property
    def _nodes(self) -> list[Integers]:
        """Each node's columns, in an order that the data decide, with the single ones first."""
        columns: dict[int, list[int]] = {}
        for column in super().canonical_order().tolist():
            columns.setdefault(self._owner[column], []).append(column)
        return sorted(map(np.array, columns.values()), key=lambda own: len(own) > 1)

    def canonical_order(self) -> Integers:
        return np.concatenate([own[:1] for own in self._nodes] + [own[1:] for own in self._nodes])

    def _average(
        self, matrix: Floats | Factor, n_samples: float, errors: CorrelationNoise
    ) -> Posterior:
        if isinstance(matrix, Factor):
            matrix = matrix.rows @ matrix.rows.T
        order, widths = self.canonical_order(), np.array([len(own) for own in self._nodes])
        owner = self._owner[order]
        for j in owner[: len(widths)][widths > 1]:
            _decorrelate(matrix, np.flatnonzero(owner == j))
        worth = self._worth().astype(np.float32)[np.ix_(owner, owner)]
        errors = errors._replace(overlap=worth * errors.overlap if len(errors.overlap) else worth)
        rng, blocks = (
            np.random.default_rng(self.spec.random_state),
            widths if widths.max() > 1 else None,
        )
        return average_graphs(matrix, n_samples, errors, self.spec.sweeps, rng, blocks)

    def _worth(self) -> Floats:
        """What the rows are worth to each pair of variables, beside Gaussian ones."""
        table, owner, fitted = self._table, self._owner, self.sample.preprocessor
        scores, weights = fitted.transform(table), row_weights(table)
        known = ~np.isnan(scores)
        scores[~known] = 0
        skewness = weights @ (scores * scores * scores) / np.maximum(weights @ known, 1e-300)
        rare = given_coincidences(self._correlation, skewness, owner)
        if self._is_mixed:  # between numbers, the Gaussian family's own allowance stands
            rare[np.ix_(self._kinds != "categorical", self._kinds != "categorical")] = 1
        has_levels = table.is_of("binary", "categorical")
        low, high = np.fmin.reduce(table.values), np.fmax.reduce(table.values)
        predicted = fitted.mean - low + fitted.sd * (scores @ self._slopes.T)
        shares = np.divide(
            predicted, high - low, np.zeros_like(scores), where=has_levels & (high > low)
        )
        return np.minimum(rare, given_shared_doubt(shares, weights, owner))


def _as_columns(dataset: Dataset, log_rates: dict[int, Floats]) -> tuple[Dataset, Integers]:
    """The table with numbers only, and the variable that each column belongs to."""
    weights, columns = row_weights(dataset), []
    for j, (values, kind) in enumerate(zip(dataset.values.T, dataset.kinds, strict=True)):
        if j in log_rates:
            values = _beyond_exposure(values, log_rates[j], weights)
        columns.append(
            _indicators(values, weights) if kind == "categorical" else values[np.newaxis]
        )
    owner = np.repeat(np.arange(len(columns)), [len(own) for own in columns])
    typical, pairs = dataset.design_effect
    terms = [x for x in (dataset.covariates, dataset.log_exposure) if x is not None]
    table = replace(
        dataset,
        values=np.vstack(columns).T,
        names=tuple(dataset.names[j] for j in owner),
        kinds=tuple(dataset.kinds[j] for j in owner),
        covariates=np.column_stack(terms) if terms else None,
        design_effect=DesignEffect(typical, pairs if pairs is None else pairs[owner][:, owner]),
    )
    return table, owner


def _indicators(values: Floats, weights: Floats) -> Floats:
    """A row for each level but the commonest. Rare levels, which only dilute a test, share one."""
    seen = ~np.isnan(values)
    levels, first, codes = np.unique(values[seen], return_index=True, return_inverse=True)
    counts = np.bincount(codes, weights[seen] > 0)
    is_rare = counts < min(_RARE, counts.sum() / max(len(levels), 1) / 2)
    rank = np.argsort(np.lexsort((first, -counts)))  # no label decides a tie
    rank = np.minimum(rank, np.count_nonzero(~is_rare))
    rows = np.full((max(rank.max(initial=0), 1), len(values)), np.nan)
    rows[:, seen] = rank[codes] == np.arange(1, len(rows) + 1)[:, np.newaxis]
    return rows


def _beyond_exposure(counts: Floats, log_exposure: Floats, weights: Floats) -> Floats:
    """Pearson's residuals from a constant rate, with a negative binomial's variance."""
    weights, seen = weights * ~np.isnan(counts), np.nan_to_num(counts)
    mean = np.exp(log_exposure - log_exposure.max())
    mean *= max(weights @ seen, 1e-9) / max(weights @ mean, 1e-300)
    excess = max(weights @ ((seen - mean) ** 2 - mean), 0) / max(weights @ mean**2, 1e-300)
    return (counts - mean) / np.sqrt(mean + excess * mean**2)


def _decorrelate(matrix: Floats, own: Integers) -> None:
    """Replace these columns of a correlation matrix by uncorrelated ones with the same span."""
    values, vectors = linalg.eigh(matrix[np.ix_(own, own)])
    root = vectors * np.where(values > 1e-6, values, np.inf) ** -0.5 @ vectors.T
    matrix[own] = root @ matrix[own]
    matrix[:, own] = matrix[own].T
    matrix[np.ix_(own, own)] = np.eye(len(own))


def _regressions(correlation: Floats, owner: Integers, ridge: float) -> Floats:
    """Each column's slopes on the columns of the other variables."""
    precision = np.linalg.inv(correlation + ridge * np.eye(len(owner)))
    precision /= precision.diagonal()[:, np.newaxis].copy()
    for j in np.flatnonzero(np.bincount(owner) > 1):
        rows = precision[owner == j]
        precision[owner == j] = np.linalg.solve(rows[:, owner == j], rows)
    return np.eye(len(owner)) - precision
