"""A pairwise model's prediction of each variable from the rest of its row, gaps and all."""

import numpy as np
from scipy import optimize

from condgraph.core.arrays import Floats
from condgraph.core.pairwise import Count, Levels, Normal, PairwiseModel, Variable
from condgraph.model.rows import Rows

_RIDGE = 0.05  # rows; it keeps a slope finite where a batch has no events


def natural_given_seen(model: PairwiseModel, rows: Rows, reference: Floats) -> Floats:
    """Each variable's natural parameters, with a missing neighbour at its conditional expectation.

    That is given the neighbour's own seen neighbours, except for the variable that is predicted.
    Anything else is at its mean among the `reference` rows.
    """
    statistics = model.predictors(rows.values, reference)
    natural = model.natural(statistics, rows.offset)
    if not (gaps := np.isnan(rows.values)).any():
        return natural
    usual = model.predictors(np.full((1, gaps.shape[1]), np.nan), reference)
    result, largest = natural.copy(), np.fmax.reduce(reference, initial=1)
    for k, variable in model.varying.items():
        own, missing = model.spans[k], np.flatnonzero(gaps[:, k])
        couplings = model.couplings[own] if len(missing) else model.couplings[:0]
        for j in np.unique(model.owner[couplings.indices]):
            other, block = model.spans[j], couplings[:, model.spans[j]].toarray()
            leak = block @ (statistics[other, missing] - usual[other])
            fill = variable.expected(natural[own, missing] - leak)
            fill = np.minimum(fill, largest[k]) if model.is_count[k] else fill  # a log link soars
            result[other, missing] += block.T @ (fill - statistics[own, missing])
    return result


def slopes_on(
    terms: Floats, model: PairwiseModel, natural: Floats, values: Floats, weights: Floats
) -> Floats:
    """The likeliest coefficients of these terms, each a row, if they add to the natural parameters.

    A network holds its covariates at their means, so rows that have them estimate their effects.
    """
    slopes, statistics = np.zeros((len(natural), len(terms))), model.statistics(values)
    for j, variable in model.varying.items():
        own, seen = model.spans[j], ~np.isnan(values[:, j]) & (weights > 0)
        if not seen.any():
            continue
        unit = variable.sd if isinstance(variable, Normal) else 1.0
        if isinstance(variable, Count):
            unit = float(np.sqrt(values[seen, j].mean() + 1))
        arguments = (variable, terms[:, seen] / unit, natural[own][:, seen])
        data = (values[seen, j], statistics[own][:, seen], weights[seen] / weights[seen].mean())
        found = optimize.minimize(
            _loss, slopes[own].ravel(), (*arguments, *data), method="L-BFGS-B", jac=True
        )
        slopes[own] = found.x.reshape(-1, len(terms)) / unit
    return slopes


def _loss(
    flat: Floats,
    variable: Variable,
    terms: Floats,
    offset: Floats,
    values: Floats,
    statistics: Floats,
    weights: Floats,
) -> tuple[float, Floats]:
    natural = offset + flat.reshape(-1, len(terms)) @ terms
    ridge = _RIDGE if isinstance(variable, Levels) else 0
    loss = ridge * flat @ flat / 2 - weights @ variable.log_probability(values, natural)
    gradient = ((variable.expected(natural) - statistics) * weights) @ terms.T
    return loss / len(values), (gradient.ravel() + ridge * flat) / len(values)
