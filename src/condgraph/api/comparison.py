"""Whether groups have the same network."""

from typing import Any

import numpy as np

from condgraph.api.pooling import pooled
from condgraph.api.resampling import read_without
from condgraph.core.arrays import Booleans, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import ConvergenceError, InputError, whole_number
from condgraph.core.network import Network
from condgraph.core.protocols import Procedure
from condgraph.covariance import Treatment
from condgraph.data import read_labels
from condgraph.data.cells import as_list
from condgraph.inference.comparison import Comparison, compare
from condgraph.inference.draws import Resampler
from condgraph.inference.groups import Groups, aligned
from condgraph.inference.units import one_row_per_case
from condgraph.runtime import progress
from condgraph.runtime.bar import progress_bar
from condgraph.selection.outcome import warn_of_advice
from condgraph.selection.procedure import Learner


def compare_networks(
    *data: Any,
    groups: Any = None,
    estimator: Any = None,
    paired: bool = False,
    subjects: Any = None,
    n_permutations: int = 1000,
    n_jobs: int | None = None,
    random_state: int = 0,
    **options: Any,
) -> Comparison:
    """Test whether groups differ in their network's structure, overall strength or single edges.

    The whole fit, selection included, is repeated with the groups shuffled. Differences in the
    means and spreads of numeric columns are removed first. Gaps are allowed.

    Parameters
    ----------
    *data : paths, frames or arrays
        A table for each group, a dict of them by name, or one table with `groups`.
    groups : column name or array of shape (n_rows,), optional
    estimator : estimator, optional
        By default, `learn_network(..., **options)`, with one family for all the groups.
    paired : bool
        The groups hold the same subjects, in the same order.
    subjects : column name or array, optional
        Each row's subject: for pairs that are incomplete or in any order, and repeated measures.
    n_permutations, n_jobs, random_state : int
        By default, a job that is long enough uses every core. The result is the same.

    Returns
    -------
    Comparison
        With `tests`, `edges()`, `nodes()` and `networks`. The p-values of edges and nodes are
        corrected for their number.

    Examples
    --------
    >>> import numpy as np
    >>> noise = np.random.default_rng(0).normal(size=(600, 3))
    >>> result = compare_networks(noise[:300], noise[300:].cumsum(1), alpha=0.1, n_permutations=99)
    >>> result.tests["pvalue"].to_dict()
    {'structure': 0.01, 'strength': 0.01}
    """
    n_permutations = whole_number(1, n_permutations, "n_permutations")
    with progress_bar():
        progress.report("Reading")
        settings = options | getattr(estimator, "__dict__", {})
        roles = [subjects, *map(settings.get, ("weights", "exposure"))]
        roles += as_list(settings.get("covariates"))
        table, labels, names = pooled(data, groups, roles, options)
        dataset, procedure = read_without(
            estimator, table, [groups, subjects], random_state, options
        )
        if subjects is not None:
            subjects, _ = read_labels(table, subjects, missing_values=options.get("missing_values"))
        elif paired:
            subjects = _subjects_by_order(labels)
        dataset, rows = one_row_per_case(dataset)
        design = Groups.of(names, labels[rows], None if subjects is None else subjects[rows])
        if paired and not design.is_paired:
            raise InputError("No subject is in two groups. Check the subjects, or drop paired.")
        networks = [
            _network_of(name, procedure, dataset.take(own))
            for name, own in zip(names, design.rows(), strict=True)
        ]
        treatment = (
            procedure.treatment if isinstance(procedure, Learner) else Treatment.among(settings)
        )
        movable, discrete = _columns(dataset, treatment, networks[0].info["family"])
        scale = treatment.noise is None and networks[0].info.get("standardize", True)
        resampler = Resampler(
            procedure, aligned(dataset, design, movable, scale), n_jobs, random_state
        )
        result = compare(resampler, design, networks, discrete, n_permutations)
    warn_of_advice(networks[0].with_info(advice=result.info["advice"]))
    return result


def _subjects_by_order(labels: Integers) -> Integers:
    sizes = np.bincount(labels)
    if np.ptp(sizes):
        raise InputError(
            f"Paired groups have the same number of rows, but these have {sizes.min():,} to "
            f"{sizes.max():,}. Name the column that matches them with subjects (--subject)."
        )
    return np.argsort(np.argsort(labels, kind="stable")) % sizes[0]


def _network_of(name: str, procedure: Procedure, part: Dataset) -> Network:
    try:
        with progress.step("Fitting the groups"):
            return procedure(part)
    except (InputError, ConvergenceError) as error:
        raise type(error)(f"In group {name!r}: {error}") from error


def _columns(dataset: Dataset, treatment: Treatment, family: str) -> tuple[Booleans, Booleans]:
    """The columns that a group can shift with no change in its fit, and the discrete ones."""
    numeric = ["continuous"]
    if treatment.correlation == "pearson":  # the others depend on which values are tied
        numeric += ["ordinal", "count", "binary"] if family == "gaussian" else ["ordinal"]
    movable, fitted_as_given = np.isin(dataset.kinds, numeric), not treatment.compositional
    return movable & fitted_as_given, ~movable & fitted_as_given
