"""Tests of each pair in the Ising, Potts, Poisson and mixed families.

Each end is regressed on its neighbours in its own family, and the test is of the covariance of the
two residuals: a score test, with a degree of freedom for each of the edge's parameters. It is the
generalised covariance measure of Shah and Peters (2020), with a variance that suits rare levels.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import special

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.dataset import Dataset, DesignEffect
from condgraph.core.errors import one_of
from condgraph.core.recipe import Recipe
from condgraph.inference import pvalues
from condgraph.inference.pvalues import Tests
from condgraph.methods.coding import effective_rows, row_weights
from condgraph.methods.exponential import ExponentialMethod, ExponentialSpec, JoinedFit
from condgraph.methods.family import Family
from condgraph.methods.imputation import expected
from condgraph.methods.node import NodeFit
from condgraph.methods.penalty import as_graph
from condgraph.methods.sample import Sample
from condgraph.methods.spec import Fitted, Spec
from condgraph.runtime.parallel import one_blas_thread, parallel_map

_Z = special.ndtri(0.975)
_LENIENT, _ROWS_PER_CHANCE_NEIGHBOUR = 0.05, 100
_ROWS_PER_TERM = 5
_RARE, _COINCIDENCES = 0.15, 10  # a share; and the rows in which two such levels would meet
_DETERMINED = 5.0  # rows: a residual sd under this over n is what a refit's penalty leaves


class _Residuals(NamedTuple):
    """A row for each statistic of some variables, 0 in their gaps."""

    values: Floats  # uncorrelated within a variable, and of variance 1
    variances: Floats  # as the family has them in each row, with a mean of 1
    seen: Floats
    is_level: Booleans  # whose variance follows from its mean
    costs: Floats  # the regression's terms; infinite if they determine the variable

    @classmethod
    def stacked(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def are_rare_answers(dataset: Dataset) -> Booleans:
    """The binary columns with a level so rare that latent correlations would spoil every test."""
    result = np.array(dataset.kinds) == "binary"
    values, weights = dataset.values[:, result], row_weights(dataset)
    low, high = (weights @ (values == end.reduce(values)) for end in (np.fmin, np.fmax))
    shares = np.minimum(low, high) / np.maximum(low + high, 1e-300)
    result[result] = (shares < _RARE) | (shares**2 * effective_rows(weights) < _COINCIDENCES)
    return result


class FamilyTests(ExponentialMethod):
    """Its fits are the unpenalised regressions on a graph."""

    def __init__(self, dataset: Dataset, family: str, random_state: int) -> None:
        spec = ExponentialSpec(family=family, random_state=random_state)
        super().__init__(dataset, Family(family), spec, non_normal=0.0)
        self._weights = np.max([*self.seen.values()], axis=0, initial=0)
        self._widths = np.array([coding.width for coding in self.codings])

    def table(self, test: str, n_jobs: int | None = None) -> pd.DataFrame:
        """As `pvalue_table`, with each test's degrees of freedom."""
        test = one_of(("auto", "exact", "debiased"), test, "test")
        pvalues.check_pairs(self.n_variables)
        width, used = len(self.design.rows), "exact" if test == "exact" else "debiased"
        if test != "exact" or self.n_samples < width + 2:
            pvalues.check_can_debias(test, self.n_samples, width)
        first, second = np.triu_indices(len(self.codings), 1)
        with one_blas_thread():
            results = self._results(used == "exact", n_jobs)
        self._test_ordinal_pairs(results, test, n_jobs)
        tests = Tests(*results[:, first, second])
        table = pvalues.ranked(
            self.dataset.names, tests, df=self._widths[first] * self._widths[second]
        )
        advice = (*self.dataset.notes, *pvalues.advice_on_untested(table))
        table.attrs = {"test": used, "standard_errors": "sandwich", "advice": advice}
        return table

    def _results(self, is_exact: bool, n_jobs: int | None) -> Floats:
        """The fields of `Tests`, each as a matrix that is right above its diagonal."""
        size, varying = len(self.codings), np.array([*self.nodes])
        # A neighbour that both ends miss looks like an edge, so only few rows make this strict.
        chance = self.n_samples / _ROWS_PER_CHANCE_NEIGHBOUR / len(self.design.rows)
        errors = -special.ndtri(min(chance, _LENIENT) / 2)
        fits = self.each_node(lambda j: self.nodes[j].screen(errors), "Finding neighbours")
        chosen = np.zeros((size, size), bool)
        for j, fit in fits.items():
            chosen[j, varying[varying != j] if is_exact else fit.regression.support] = True

        results = np.full((3, size, size), np.nan)
        everyone = _Residuals.stacked([self._residuals(j, fit) for j, fit in fits.items()])
        results[:, varying[:, np.newaxis], varying] = self._compare(
            everyone, everyone, varying, varying
        )
        pairs = np.argwhere(np.triu(chosen | chosen.T))
        one = partial(self._given_both_neighbourhoods, fits, chosen)
        found = parallel_map(one, pairs, n_jobs, activity="Testing each pair", threads_only=True)
        for (j, k), result in zip(pairs, found, strict=True):
            results[:, j, k] = result[:, 0, 0]
        return results

    def _given_both_neighbourhoods(
        self, fits: dict[int, NodeFit], chosen: Booleans, pair: Integers
    ) -> Floats:
        given = np.setdiff1d(np.flatnonzero(chosen[pair].any(axis=0)), pair)
        left, right = (self._residuals(j, self.nodes[j].moved(fits[j], given)) for j in pair)
        return self._compare(left, right, pair[:1], pair[1:])

    def _residuals(self, j: int, fit: NodeFit) -> _Residuals:
        coding, response = self.codings[j], self.responses[j]
        weights, seen = response.weights, response.weights > 0
        values, means = response.statistics, expected(self.design, response, fit.whole)
        if is_level := coding.kind in ("binary", "categorical"):
            # Indicators of all but the commonest level, so that a rare one has its own statistic.
            values, means = coding.indicators(values), coding.indicators(means)
            shares = values @ weights
            kept = np.arange(len(shares)) != shares.argmax()
            variances = (means * (1 - means))[kept]
            left = (values - means)[kept] / np.sqrt(shares * (1 - shares))[kept, np.newaxis]
        else:
            left = values - means
            is_count = coding.kind == "count"
            variances = response.mean + response.scale * means if is_count else np.ones(left.shape)
        left, variances = left * seen, np.maximum(variances, 1e-12) * seen
        spreads, axes = np.linalg.eigh((left * weights) @ left.T)
        least = min(_DETERMINED / self.nodes[j].n_samples, 0.1) ** 2
        cost = fit.whole.coef.shape[1] if spreads[-1] > least else np.inf
        return _Residuals(
            (axes / np.sqrt(np.maximum(spreads, least))) @ axes.T @ left,
            variances / (variances @ weights)[:, np.newaxis],
            np.broadcast_to(1.0 * seen, left.shape),
            np.full(len(left), is_level),
            np.full(len(left), cost),
        )

    def _compare(
        self, left: _Residuals, right: _Residuals, sources: Integers, targets: Integers
    ) -> Floats:
        """The fields of `Tests`, for each of the left variables with each of the right."""
        weights = self._weights / self._weights.sum()
        shared = np.maximum((left.seen * weights) @ right.seen.T, 1e-300)

        def mean(first: Floats, second: Floats) -> Floats:
            return (first * weights) @ second.T / shared

        squares, others = left.values**2, right.values**2
        covariances, fourth = mean(left.values, right.values), mean(squares, others)
        modelled = np.maximum(mean(left.variances, right.variances), 1e-12)
        # Numbers may vary more than their family says. Between levels an excess is a coincidence
        # of rare ones, and a third of it gives Bernstein's bound on the tail of their count.
        are_levels = np.outer(left.is_level, right.is_level)
        variances = modelled + np.where(are_levels, 1 / 3, 1) * np.maximum(fourth - modelled, 0)
        rows = self.n_samples * shared - np.maximum.outer(left.costs, right.costs)
        rows[rows < 3] = np.nan
        skews = np.outer((squares * left.values) @ weights, (others * right.values) @ weights)

        down, across = (np.cumsum(self._widths[x]) - self._widths[x] for x in (sources, targets))

        def by_pair(cells: Floats) -> Floats:
            return np.add.reduceat(np.add.reduceat(cells, down), across, axis=1)

        # Two levels that are expected to meet less than once add less than a degree of freedom.
        freedom = np.maximum(by_pair(1 / (1 + are_levels * skews**2 / (5 * rows))), 1)
        corner = np.ix_(down, across)
        rows, effects = rows[corner], self.dataset.design_effect.pairs
        rows = rows if effects is None else rows / effects[np.ix_(sources, targets)]
        found = special.chdtrc(freedom, rows * by_pair(covariances**2 / variances))

        sds = np.sqrt(mean(squares, right.seen) * mean(left.seen, others))
        correlations = np.clip(covariances / np.maximum(sds, 1e-300), -1 + 1e-15, 1 - 1e-15)[corner]
        correlations[(by_pair(np.ones(sds.shape)) > 1) | np.isnan(rows)] = np.nan
        spread = np.maximum(modelled[corner], fourth[corner] / (1 + 2 * correlations**2))
        # As in Wilson's interval, the variance is that at the far end, which skewness raises.
        shift = _Z**2 * np.abs(skews[corner]) / (2 * rows)
        return np.array([correlations, found, shift + np.sqrt(shift**2 + _Z**2 * spread / rows)])

    def _test_ordinal_pairs(self, results: Floats, test: str, n_jobs: int | None) -> None:
        """Coarse levels leave dependence behind, so the Gaussian family tests what it can hold."""
        data, owner = self.dataset, np.repeat(np.arange(len(self._widths)), self._widths)
        kept = data.is_of("continuous", "ordinal", "binary") & (self._widths > 0)
        kept &= ~are_rare_answers(data)
        given = [self.codings[j].statistics(data.values[:, j])[0] for j in np.flatnonzero(~kept)]
        terms = np.vstack([data.values.T[:0], *given, self._covariates.statistics(data)]).T
        is_ample = _ROWS_PER_TERM * np.count_nonzero(~kept[owner]) <= self.n_samples
        if "ordinal" not in data.kinds or kept.sum() < 2 or not is_ample:
            return
        typical, pairs = data.design_effect
        numeric = replace(
            data,
            values=data.values[:, kept],
            names=tuple(compress(data.names, kept)),
            kinds=tuple(compress(data.kinds, kept)),
            covariates=terms if terms.size else None,
            design_effect=DesignEffect(typical, pairs if pairs is None else pairs[kept][:, kept]),
        )
        sample = Sample.of_part(
            numeric, Recipe.of(method="tests", correlation="auto").treatment, self.independence
        )
        first, second = np.flatnonzero(kept)[np.array(np.triu_indices(kept.sum(), 1))]
        results[:, first, second] = pvalues.run_tests(sample, test, n_jobs, self.spec.random_state)[
            0
        ]

    def describe(self, point: JoinedFit) -> dict[str, Any]:
        return {"method": "tests of partial correlations"}


@dataclass(frozen=True, eq=False, kw_only=True)
class FamilyTestsSpec(Spec):
    """The options of `significant_network` outside the Gaussian family."""

    name = "tests"
    families = ("ising", "potts", "poisson", "mixed")
    is_penalised = False

    family: str
    alpha: float = 0.05
    test: str = "auto"

    def fit(self, data: Dataset) -> Fitted:
        fdr = pvalues.check_rate(self.alpha)
        method = FamilyTests(data, self.family, self.random_state)
        table = method.table(self.test)
        passed = table[table["qvalue"] <= fdr]
        graph = as_graph(passed[["source", "target"]], data.names).to_scipy().toarray() != 0
        np.fill_diagonal(graph, False)
        network = method.network(method.model(JoinedFit(0.0, {}, graph))).with_statistics(passed)
        tests = {key: table.attrs[key] for key in ("test", "standard_errors")} | {"fdr": fdr}
        return Fitted(network.with_info(pvalues=tests), method)
