"""From options to a network with hidden variables, for the estimators and `learn_network`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import ConvergenceError, NoOptimumError, number_at_least
from condgraph.core.network import Network
from condgraph.core.protocols import AnyMethod
from condgraph.methods.latent import LatentMethod, as_rank_penalty
from condgraph.methods.latent_rank import find_pilot
from condgraph.methods.latent_thresholding import ThresholdingMethod
from condgraph.methods.penalty import as_penalty
from condgraph.methods.sample import Sample
from condgraph.runtime import progress
from condgraph.selection.outcome import as_selector, fit_network
from condgraph.selection.search import Choice, Selector, descending

_RATIO = 0.6
_DISCOUNT = 0.1  # the share of alpha that the pilot's edges pay
_POOR_OVERLAP = 0.6


def latent_network(
    sample: Sample,
    alpha: float | None,
    rank_penalty: float | None,
    select: Selector | str | None = None,
    refit: bool = False,
    **options: Any,
) -> Network:
    """The convex program's optimum, with each penalty that is None chosen.

    `select` chooses only alpha. `refit` frees the weights and loadings of shrinkage. `options` are
    `standardize` and `tol`.
    """
    alpha = None if alpha is None else as_penalty(alpha)
    rank_penalty = None if rank_penalty is None else as_rank_penalty(rank_penalty)
    select = None if select is None else as_selector(select)
    if rank_penalty is not None and (alpha is not None or select):
        method = LatentMethod(sample, rank_penalty=rank_penalty, **options)
        return fit_network([method], alpha, select, refit)
    pilot = find_pilot(sample)
    account: dict[str, Any] = {"ranks": [*pilot.scores], "rank_scores": [*pilot.scores.values()]}
    if alpha is None and select is None:
        # With one penalty for all pairs, shrinking the true edges calls in false ones.
        names = sample.covariance.names
        select, options["weights"] = _Agreement(pilot.pairs), _discounts(pilot.pairs, len(names))
        pairs = [[names[j] for j in divmod(pair, len(names))] for pair in pilot.pairs.tolist()]
        account |= {"discount": _DISCOUNT, "discounted_pairs": pairs}
    method = LatentMethod(sample, rank_penalty=rank_penalty, rank=pilot.rank, **options)
    network = fit_network([method], alpha, select, refit)
    return network.with_info(selection={**network.info["selection"], **account})


def _discounts(pairs: Integers, size: int) -> Floats:
    weights = np.ones((size, size))
    weights.flat[pairs] = _DISCOUNT
    return np.minimum(weights, weights.T)


def thresholded_network(sample: Sample, threshold: float | None, **options: Any) -> Network:
    """The two-step estimator's sparse part. The one option is `standardize`."""
    method = ThresholdingMethod(sample, **options)
    if threshold is None:
        network = fit_network([method], method.best_threshold(), None, refit=False)
        return network.with_info(selection={"selector": "separation from noise and factors"})
    threshold = number_at_least(0, threshold, "threshold", "or leave it out to have it chosen")
    return fit_network([method], threshold, None, refit=False)


@dataclass(frozen=True)
class _Agreement:
    """Chooses the least alpha whose graph overlaps most with `pairs`, by Dice's coefficient."""

    pairs: Integers

    def choose(self, method: AnyMethod) -> Choice:
        fits: dict[float, tuple[float, int]] = {}  # each alpha's overlap and edges
        agreement = -1.0
        for alpha in descending(method.largest_alpha, _RATIO):
            try:
                with progress.step(f"Choosing the penalty: trying {alpha:.3g}"):
                    point = method.fit(alpha)
            except (NoOptimumError, ConvergenceError):
                if not fits:
                    raise
                break
            total = len(self.pairs) + point.n_edges
            overlap = 2 * float(np.isin(point.pairs(), self.pairs).sum()) / total if total else 1.0
            fits[alpha] = overlap, point.n_edges
            if overlap >= agreement:
                agreement, best = overlap, point
            elif point.n_edges > len(self.pairs):
                break

        scores, n_edges = zip(*fits.values(), strict=True)
        account = {"selector": "agreement with an unshrunk fit", "alphas": list(fits)}
        account |= {"n_edges": list(n_edges), "scores": list(scores)}
        advice = (
            f"At best, this graph overlaps by {agreement:.0%} with that of an unpenalised search. "
            "The data do not clearly separate edges from hidden factors, so trust only the "
            "strongest edges."
        )
        return Choice(best, account, [advice] if agreement < _POOR_OVERLAP else [])
