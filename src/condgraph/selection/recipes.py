"""Each method's way from options to a network, shared by the estimators and `learn_network`."""

from typing import Any

from condgraph.core.errors import InputError, number_at_least
from condgraph.core.network import Network
from condgraph.core.protocols import AnyMethod, Separable
from condgraph.covariance import Treatment
from condgraph.methods.bayesian import BayesianMethod
from condgraph.methods.sample import Sample
from condgraph.methods.stepwise import StepwiseMethod
from condgraph.selection.ebic import EBIC
from condgraph.selection.outcome import as_selector, fit_network, named_selector
from condgraph.selection.search import Selector

_NODE_EBIC = EBIC(gamma=0.25)
_BACKWARD_SHARES = (0.5, 1.0)  # of the forward threshold, as in the method's own R package


def _is_qgraphs(select: Selector | str | None) -> bool:
    selector = None if select is None else as_selector(select)
    return isinstance(selector, EBIC) and not selector.refit


def treatment_for(options: dict[str, Any]) -> Treatment:
    """From a call's options. To give qgraph's numbers, its criterion treats gaps as it does."""
    if options.get("missing") in (None, "auto") and _is_qgraphs(options.get("select")):
        options = options | {"missing": "pairwise"}
    return Treatment.among(options)


def as_selector_counts(sample: Sample, select: Selector | str | None) -> Sample:
    """qgraph's criterion takes the rows at face value, and knows no noise."""
    plain = _is_qgraphs(select) and not sample.treatment.corrects_noise
    return sample.at_face_value() if plain else sample


def bayesian_network(method: BayesianMethod, threshold: float | None) -> Network:
    """The edges that are more probable than `threshold`, with maximum likelihood weights."""
    if threshold is None:
        network = bayesian_network(method, method.best_threshold())
        return network.with_info(selection={"selector": "expected Matthews correlation"})
    threshold = number_at_least(0, threshold, "threshold", "or leave it out to have it chosen")
    return fit_network([method], threshold, None, refit=True)


def stepwise_network(
    sample: Sample,
    forward: float | None,
    backward: float | None,
    select: Selector | str | None,
    running: dict[str, Any] | None = None,
    **options: Any,
) -> Network:
    """With `forward` alone, the forward-only search. With neither threshold, both are chosen.

    `running` holds the default selector's `n_jobs` and `random_state`.
    """
    if forward is not None:
        forward = number_at_least(0, forward, "forward", "or leave it out to have it chosen")
        method = StepwiseMethod(sample, backward=backward or 0, **options)
        if (backward or 0) > forward:
            raise InputError(
                f"backward ({backward:g}) is above forward ({forward:g}), so edges would be "
                "removed as soon as they were added. Make it smaller, such as half of forward."
            )
        return fit_network([method], forward, select, refit=True)
    variants = [{"backward_share": share} for share in _BACKWARD_SHARES]
    methods = [
        StepwiseMethod(sample, sparse_only=True, **variant, **options)  # type: ignore[arg-type]
        for variant in (variants if backward is None else [{"backward": backward}])
    ]
    default = named_selector("ebic" if sample.dataset is None else "cv", **(running or {}))
    return fit_network(methods, None, select or default, refit=True)


def neighborhood_network(
    method: AnyMethod, alpha: float | None, select: Selector | str | None, refit: bool | None
) -> Network:
    """Unless `refit` says otherwise, the weights are those that the selector scored."""
    if alpha is None:
        select = as_selector(select or (_NODE_EBIC if isinstance(method, Separable) else None))
    if refit is None:
        refit = isinstance(select, EBIC) and select.refit
    return fit_network([method], alpha, select, refit)
