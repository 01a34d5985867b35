"""When the graphical lasso has a minimum, and when a model can be normalised."""

import math
from typing import Any

import numpy as np

from condgraph.core.discrete import as_couplings
from condgraph.core.network import Network, network_in
from condgraph.core.pairwise import Count, Levels, Normal, PairwiseModel, Variable, variable_type
from condgraph.core.report import Report
from condgraph.diagnostics.findings import Condition, Guarantee, non_negative
from condgraph.diagnostics.truths import (
    ROUNDING,
    as_estimate,
    as_gaussian,
    as_symmetric,
    eigenvalues,
    largest_entry,
)
from condgraph.runtime.memory import require_memory

_HAS_MINIMUM = "The graphical lasso has a minimum."


def graphical_lasso_existence(
    covariance: Any, penalty: float, *, penalize_diagonal: bool = False
) -> Guarantee:
    """Whether a simple condition proves that this covariance, even if indefinite, can be fitted.

    Any penalty above `safe_penalty` has a minimum, and one of at least `largest_penalty` leaves no
    edge. With a free diagonal and μ the least eigenvalue of the correlations, `safe_penalty` is
    largest_penalty max(0, -μ) / (1 - μ),  and none is safe if a variance is not positive. With a
    penalised diagonal it is minus the least eigenvalue. A smaller penalty may work too: a fit with
    `standardize=False` decides that exactly, and raises `NoOptimumError` if not.

    Parameters
    ----------
    covariance : matrix
        The estimate.
    penalty : float
    penalize_diagonal : bool

    Returns
    -------
    Guarantee

    Raises
    ------
    InputError
        If the matrix is not symmetric, or the penalty is negative.

    Examples
    --------
    >>> result = graphical_lasso_existence([[0.8, 1.1], [1.1, 0.8]], 0.25)
    >>> print(round(result["safe_penalty"], 3), result.holds)
    0.3 False
    """
    matrix, penalty = as_symmetric(covariance, "covariance")[0], non_negative(penalty, "penalty")
    variances = matrix.diagonal()
    largest, safe, definite = largest_entry(np.triu(matrix, 1)), math.inf, False
    conditions = [] if penalize_diagonal else [Condition("variances > 0", variances.min(), ">", 0)]
    if variances.min() > 0:
        least = eigenvalues(matrix / np.sqrt(np.outer(variances, variances)))[0]
        safe = largest * least / (least - 1) if least < -ROUNDING else 0.0
        definite = least > ROUNDING
    if penalize_diagonal and safe:  # that only widens the dual box, so either condition will do
        safe = min(safe, max(0.0, -eigenvalues(matrix)[0]))
    relation = ">=" if definite else ">"
    conditions.append(Condition(f"penalty {relation} safe_penalty", penalty, relation, safe))
    return Guarantee(_HAS_MINIMUM, conditions, safe_penalty=safe, largest_penalty=largest)


def corrected_existence(
    precision: Any, covariance: Any, penalty: float, *, penalize_diagonal: bool = False
) -> Guarantee:
    """A minimum exists if the true covariance is in the dual box of its corrected estimate.

    That needs  penalty >= `covariance_error`,  the largest error of an entry. A free diagonal must
    also be estimated without error, so in practice it has to be penalised.

    Parameters
    ----------
    precision : matrix or Network
        The true model.
    covariance : matrix
        The estimate.
    penalty : float
    penalize_diagonal : bool

    Returns
    -------
    Guarantee

    Raises
    ------
    InputError
        If the model is not positive definite, or a number is out of range.

    Examples
    --------
    >>> truth, estimate = np.linalg.inv([[1, 0.9], [0.9, 1]]), [[0.8, 1.1], [1.1, 0.8]]
    >>> corrected_existence(truth, estimate, 0.25).holds
    False
    >>> corrected_existence(truth, estimate, 0.25, penalize_diagonal=True).holds
    True
    """
    model, penalty = as_gaussian(precision), non_negative(penalty, "penalty")
    errors = as_estimate(covariance, model) - model.covariance
    conditions = [Condition("penalty >= covariance_error", penalty, ">=", largest_entry(errors))]
    if not penalize_diagonal:
        relative = largest_entry(errors.diagonal() / model.covariance.diagonal())
        conditions.append(Condition("the free diagonal has no error", relative, "<=", ROUNDING))
    return Guarantee(_HAS_MINIMUM, conditions, covariance_error=largest_entry(errors))


def model_existence(network: Any) -> Guarantee:
    """Whether a network's conditionals form a joint distribution. This is necessary and sufficient.

    Counts with no `max_count` may have no positive coupling between them, and no edge to a
    continuous variable. The continuous variables' precision must be positive definite.

    Parameters
    ----------
    network : Network, fitted estimator or simulation of any family, or matrix of Poisson couplings

    Returns
    -------
    Guarantee

    Raises
    ------
    InputError
        If a matrix is not symmetric with a zero diagonal.

    Examples
    --------
    >>> model_existence([[0, 0.1], [0.1, 0]]).holds
    False
    """
    if (given := network_in(network)) is None:
        couplings, names = as_couplings(network)
        given = Network(names, couplings, Report(family="poisson"))
    # Only the weights decide it, so there is no field, and every residual_sd is 1.
    variables = [_standardized(given.report, name) for name in given.names]
    model = PairwiseModel.from_scalars(variables, np.zeros(len(variables)), given.weights)
    counts, continuous = model.is_unbounded_count.sum(), int(model.is_normal.sum())
    positive, joined = (int(edges.count_nonzero()) for edges in model.runaway_couplings())

    conditions = []
    if counts:
        conditions.append(Condition("no positive coupling between counts", positive // 2, "<=", 0))
    if counts and continuous:
        conditions.append(
            Condition("no edge joins a count to a continuous variable", joined, "<=", 0)
        )
    if continuous:
        require_memory(continuous)
        precision = model.normal_precision()
        if (loadings := given.node_parameters.get("loadings")) is not None:
            precision -= loadings @ loadings.T
        least = eigenvalues(precision)[0]
        conditions.append(Condition("the precision's least eigenvalue > 0", least, ">", 0))
    return Guarantee("The conditionals form a joint distribution.", conditions)


def _standardized(report: Report, name: str) -> Variable:
    if (kind := variable_type(report, name)) is Count:
        return Count(name, report.max_count)
    return Normal(name, 1) if kind is Normal else Levels(name, ())
