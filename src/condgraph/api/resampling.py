"""From a public call's arguments to what the resamplers take."""

import warnings
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import Any

from condgraph.api.learning import as_procedure
from condgraph.core.arrays import Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import AdviceWarning, InputError, whole_number
from condgraph.core.network import Network
from condgraph.core.protocols import Procedure
from condgraph.data import as_table, read_labels
from condgraph.data.cells import as_list
from condgraph.inference.centrality import LOCAL, MEASURES, Centralities
from condgraph.inference.communities import communities_of
from condgraph.inference.draws import Resampler
from condgraph.inference.units import Units, one_row_per_case
from condgraph.selection import EBIC
from condgraph.selection.procedure import Learner

_PATHS_UP_TO = 100  # variables; beyond this, shortest paths can take longer than the fit
_METHODS = {
    "Bayesian model averaging": "bayesian",
    "graphical lasso": "glasso",
    "neighbourhood lasso": "neighborhood",
    "stepwise": "stepwise",
    "latent graphical lasso": "latent",
    "latent thresholding": "latent-thresholding",
}
_SELECTORS = {"cross-validation": "cv", "StARS": "stars", "RIC": "ric"}


def read_without(
    estimator: Any, table: Any, labels: Iterable[Any], random_state: int, options: dict[str, Any]
) -> tuple[Dataset, Procedure]:
    """`as_procedure`, leaving out those of `labels` that name a column."""
    if named := [label for label in labels if isinstance(label, str)]:
        options = options | {"exclude": [*as_list(options.get("exclude")), *named]}
    if estimator is None:
        options = options | {"random_state": whole_number(0, random_state, "random_state")}
    return as_procedure(estimator, table, **options)


def read_with_clusters(
    estimator: Any, data: Any, clusters: Any, random_state: int, options: dict[str, Any]
) -> tuple[Dataset, Procedure, Integers | None]:
    table = as_table(data, transpose=options.pop("transpose", False))
    dataset, procedure = read_without(estimator, table, [clusters], random_state, options)
    if clusters is None:
        return dataset, procedure, None
    labels, _ = read_labels(table, clusters, missing_values=options.get("missing_values"))
    return dataset, procedure, labels


def prepare_resampling(
    estimator: Any,
    data: Any,
    clusters: Any,
    block_length: int | None,
    n_jobs: int | None,
    random_state: int,
    options: dict[str, Any],
) -> tuple[Resampler, Network, Units]:
    dataset, procedure, labels = read_with_clusters(
        estimator, data, clusters, random_state, options
    )
    cases, rows = one_row_per_case(dataset)
    units = Units.of(len(rows), None if labels is None else labels[rows], block_length)
    resampler = Resampler(procedure, cases, n_jobs, random_state)
    return resampler, whole_network(estimator, dataset, procedure), units


def whole_network(estimator: Any, dataset: Dataset, procedure: Procedure) -> Network:
    """The fit with the checks and the advice that a procedure leaves out."""
    if isinstance(procedure, Learner):
        network, reason = replace(procedure, whole=True)(dataset), procedure.plan.reason
        return network.with_info(reason=reason) if reason else network
    estimator = copy(estimator)
    for option in {"covariates", "weights", "exposure", "kinds"} & set(vars(estimator)):
        setattr(estimator, option, None)  # the dataset holds them now
    with warnings.catch_warnings(action="ignore", category=AdviceWarning):
        return estimator.fit(dataset).network_


def followed_in(
    network: Network, measures: Iterable[str] | None, communities: Any, random_state: int
) -> Centralities:
    size, labels = len(network.names), communities_of(network, communities, random_state)
    return Centralities.of(size, measures, labels, MEASURES if size <= _PATHS_UP_TO else LOCAL)


def options_behind(network: Network) -> dict[str, Any]:
    """The options of `learn_network` that repeat this fit, as far as its info tells."""
    info, selection = network.info, network.info.get("selection", {})
    shared = ("family", "correlation", "compositional", "rule")
    options = {name: info[name] for name in shared if name in info}
    if (method := _METHODS.get(info.get("method", ""))) is None:
        return options
    if selection.get("selector") == "EBIC":
        options["select"] = EBIC(selection["gamma"], selection["refit"])
    elif selection.get("selector") == "given":
        if info.get("weighted_penalty") or info.get("standardize") is False:
            raise InputError(
                "This network's penalty is a matrix, or is in the data's units, so the folds "
                "cannot repeat it. Give the estimator in place of its network_."
            )
        options["alpha"] = info["alpha"]
    elif selection.get("selector") in _SELECTORS:
        options["select"] = _SELECTORS[selection["selector"]]
    return options | {"method": method}
