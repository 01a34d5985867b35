"""How well each variable is predicted by the others, on rows that the fit has not seen."""

from functools import partial
from typing import cast

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, whole_number
from condgraph.core.gaussian import GaussianModel, is_model
from condgraph.core.network import Network
from condgraph.core.pairwise import PairwiseModel
from condgraph.core.protocols import Procedure
from condgraph.core.recipe import Recipe
from condgraph.core.units import Units
from condgraph.covariance.margins import Ranks
from condgraph.covariance.preprocessing import preprocess
from condgraph.covariance.weights import in_cases
from condgraph.methods.coding import Coding, Covariates, row_weights
from condgraph.methods.gaussian import Fit, GaussianMethod
from condgraph.methods.penalty import as_graph
from condgraph.methods.sample import Sample
from condgraph.model.rows import Rows, read_rows
from condgraph.model.scoring import natural_given_seen, slopes_on
from condgraph.runtime.parallel import blas_threads_for, parallel_map

_FEWEST_ROWS = 3  # that a fit accepts


def predictability(
    procedure: Procedure,
    dataset: Dataset,
    folds: int = 5,
    n_jobs: int | None = None,
    random_state: int = 0,
) -> "pd.Series[float]":
    """The share of each variable's error that the others remove, in cross-validation.

    That is R-squared for a number, and (accuracy - chance) / (1 - chance) for a discrete variable.
    Chance is the training rows' mean or commonest level, so a variable with no edges scores 0. One
    whose edges mislead scores less, and a constant one NaN. The whole procedure runs in each fold.
    """
    units = Units.of(dataset)
    n_rows, folds = len(units.rows), whole_number(2, folds, "folds")
    if folds > n_rows or n_rows * (folds - 1) < _FEWEST_ROWS * folds:
        raise InputError(
            f"{n_rows:,} rows are too few for predictability with {folds:,} folds. Give more rows "
            "or another number of folds."
        )
    rng = np.random.default_rng(whole_number(0, random_state, "random_state"))
    one, parts = partial(_errors, procedure, units), units.folds(folds, rng)
    errors = parallel_map(one, parts, n_jobs, activity="Predicting held-out rows")
    left, at_first = np.sum(list(errors), axis=0)
    shares = 1 - left / np.where(at_first > 0, at_first, np.nan)
    return pd.Series(shares, list(dataset.names), name="predictability")


def _errors(procedure: Procedure, units: Units, fold: Integers) -> Floats:
    """Each variable's total error with the others' help, and without."""
    train, test = units.split(fold)
    network = procedure(train)
    if network.report.family != "gaussian":
        return _pairwise_errors(network, train, test)
    with blas_threads_for(len(train.names)):
        return _gaussian_errors(network, train, test)


def _gaussian_errors(network: Network, train: Dataset, test: Dataset) -> Floats:
    """A variable is judged as it was fitted: as normal scores, say, or less its covariates."""
    treatment = (network.recipe or Recipe()).treatment
    if not is_model(network):  # only a graph, on which the likelihood is maximised
        method = GaussianMethod(Sample.of_part(train, treatment))
        graph = Fit(alpha=0.0, precision=as_graph(network, network.names))
        network = method.network(method.model(graph))
    model = cast(GaussianModel, network.model)
    preprocessor = preprocess(train, treatment).preprocessor
    if treatment.compositional:
        return _ratio_errors(
            model, preprocessor.sd * preprocessor.transform(test), row_weights(test)
        )
    values = preprocessor.in_model_units(test)
    predicted = model.conditionals(values)[0]
    squares = np.array([(values - predicted) ** 2, (values - model.mean) ** 2])
    return np.nansum(squares * row_weights(test)[:, np.newaxis], axis=1)


def _ratio_errors(model: GaussianModel, ratios: Floats, weights: Floats) -> Floats:
    """For a composition, each row's total is unknown, and is judged from the other parts."""
    errors = []
    for precision in (model.precision, np.diag(1 / model.covariance.diagonal())):
        sums = precision.sum(axis=1)
        precision = precision - np.outer(sums, sums) / sums.sum()
        errors.append(weights @ (ratios @ precision / precision.diagonal()) ** 2)
    return np.array(errors)


def _pairwise_errors(network: Network, train: Dataset, test: Dataset) -> Floats:
    """Chance knows the exposure and the covariates too. A new level is always missed."""
    model = cast(PairwiseModel, network.model)
    known, rows = read_rows(network, train), read_rows(network, test)
    for j in map(network.names.index, network.report.normal_scores):  # judged as it was fitted
        coding = Coding.of(known.values[:, j], row_weights(train), "continuous", False)
        ranks = Ranks.of(known.values[:, j], in_cases(train).weights)
        for values in (known.values, rows.values):
            values[:, j] = coding.mean + coding.scale * ranks.standard_scores(values[:, j])
    natural, chance = natural_given_seen(model, rows, known.values), None
    if len(terms := (covariates := Covariates.of(train)).statistics(train)):
        natural, chance = _with_covariates(
            model, known, rows, terms, covariates.statistics(test), row_weights(train)
        )
    statistics = model.statistics(known.values)
    errors = np.zeros((2, len(network.names))) + row_weights(test) @ rows.unknown
    for j, variable in model.varying.items():
        seen, fitted = ~np.isnan(rows.values[:, j]), ~np.isnan(known.values[:, j])
        values, weights = rows.values[seen, j], row_weights(train)[fitted]
        expected = variable.expected(natural[model.spans[j], seen])
        usual = statistics[model.spans[j], fitted] @ weights / weights.sum()
        if model.is_count[j]:  # per unit of exposure; a log link extrapolates wildly
            before, exposure = np.exp(known.offset[fitted]), np.exp(rows.offset[seen])
            usual = usual * exposure / np.average(before, weights=weights)
            expected = np.minimum(expected, (known.values[fitted, j] / before).max() * exposure)
        if chance is not None:
            usual = variable.expected(chance[model.spans[j], seen])
        if model.is_levels[j]:
            misses = [values != variable.best(expected), values != usual.argmax(axis=0)]
        else:
            misses = [(values - expected[0]) ** 2, (values - usual.ravel()) ** 2]
        errors[:, j] += np.array(misses) @ row_weights(test)[seen]
    return errors


def _with_covariates(
    model: PairwiseModel, known: Rows, rows: Rows, terms: Floats, new_terms: Floats, weights: Floats
) -> list[Floats]:
    """The rows' natural parameters with the neighbours' help and without, by the known slopes."""
    terms, new_terms = (np.vstack([np.ones(x.shape[1]), x]) for x in (terms, new_terms))
    usual = model.predictors(np.full((1, len(model.variables)), np.nan), known.values)
    helped = [natural_given_seen(model, x, known.values) for x in (known, rows)]
    alone = [model.natural(usual.repeat(len(x.values), axis=1), x.offset) for x in (known, rows)]
    return [
        new + slopes_on(terms, model, old, known.values, weights) @ new_terms
        for old, new in (helped, alone)
    ]
