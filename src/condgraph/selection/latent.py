"""From options to a network with hidden variables, for the estimators and `learn_network`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from condgraph.core.arrays import Integers
from condgraph.core.errors import ConvergenceError, NoOptimumError, number_at_least
from condgraph.core.network import Network
from condgraph.core.protocols import AnyMethod, Point
from condgraph.methods.latent import LatentMethod, as_rank_penalty
from condgraph.methods.latent_rank import find_pilot
from condgraph.methods.latent_thresholding import ThresholdingMethod
from condgraph.methods.penalty import as_penalty
from condgraph.methods.sample import Sample
from condgraph.runtime import progress
from condgraph.selection.outcome import as_selector, fit_network
from condgraph.selection.search import Choice, Selector, descending

_RATIO = 0.75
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
    method = LatentMethod(sample, rank_penalty=rank_penalty, rank=pilot.rank, **options)
    select = select or (_Agreement(pilot.pairs) if alpha is None else None)
    network = fit_network([method], alpha, select, refit)
    ranks = {"ranks": list(pilot.scores), "rank_scores": list(pilot.scores.values())}
    return network.with_info(selection={**network.info["selection"], **ranks})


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
    """Chooses the alpha whose graph overlaps most with `pairs`, by Dice's coefficient."""

    pairs: Integers

    def choose(self, method: AnyMethod) -> Choice:
        wanted, top = self.pairs, method.largest_alpha
        fits: dict[float, tuple[float, Point]] = {}

        def overlap(alpha: float) -> float:
            """Negative where there is no fit."""
            try:
                with progress.step(f"Choosing the penalty: trying {alpha:.3g}"):
                    point = method.fit(alpha)
            except (NoOptimumError, ConvergenceError):
                if not fits:
                    raise
                return -1.0
            total = len(wanted) + point.n_edges
            shared = 2 * float(np.isin(point.pairs(), wanted).sum())
            fits[alpha] = shared / total if total else 1.0, point
            return fits[alpha][0]

        def best() -> float:
            return max(sorted(fits, reverse=True), key=lambda alpha: fits[alpha][0])

        for alpha in descending(top, _RATIO):
            now = overlap(alpha)
            if now in (-1, 1) or (alpha != best() and fits[alpha][1].n_edges > len(wanted)):
                break
        for step in (_RATIO**0.5, _RATIO**0.25):
            for alpha in (best() * step, best() / step):
                if alpha < top and fits[best()][0] < 1:
                    overlap(alpha)

        alphas, (agreement, point) = sorted(fits, reverse=True), fits[best()]
        account = {"selector": "agreement with an unshrunk fit", "alphas": alphas}
        account |= {"n_edges": [fits[alpha][1].n_edges for alpha in alphas]}
        account |= {"scores": [fits[alpha][0] for alpha in alphas]}
        advice = (
            f"At best, this graph overlaps by {agreement:.0%} with that of an unpenalised search. "
            "The data do not clearly separate edges from hidden factors, so trust only the "
            "strongest edges."
        )
        return Choice(point, account, [advice] if agreement < _POOR_OVERLAP else [])
