"""How well each variable is predicted by the others, on rows that the fit has not seen."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from condgraph.core import gaussian
from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, whole_number
from condgraph.core.network import Network
from condgraph.core.protocols import Procedure
from condgraph.core.units import Units
from condgraph.covariance import Treatment, sample_covariance
from condgraph.covariance.composition import centred_log_ratio
from condgraph.covariance.covariates import residuals
from condgraph.covariance.held_out import held_out_scores
from condgraph.methods.fits import Fit
from condgraph.methods.gaussian import GaussianMethod
from condgraph.methods.penalty import as_graph
from condgraph.methods.rows import row_weights
from condgraph.methods.sample import Sample
from condgraph.model.distributions import Levels, Poisson
from condgraph.model.nodes import nodes_of, predictors_of
from condgraph.model.rows import read_rows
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
        return _other_errors(network, train, test)
    with blas_threads_for(len(train.names)):
        return _gaussian_errors(network, train, test)


def _gaussian_errors(network: Network, train: Dataset, test: Dataset) -> Floats:
    """A variable is judged as it was fitted: as normal scores, say, or less its covariates."""
    report = network.report
    treatment = Treatment(report.correlation, compositional=report.compositional)
    if "residual_sd" not in network.node_parameters:  # only a graph
        method = GaussianMethod(Sample.of_part(train, treatment))
        graph = Fit(alpha=0.0, precision=as_graph(network, network.names))
        network = method.network(method.model(graph))
    # Unlike EM, pairwise correlations keep each column's own mean and scale, as the scores do.
    margins = sample_covariance(train, replace(treatment, missing="pairwise"), strict=False)
    scores = held_out_scores(margins, train, test, treatment)
    if treatment.compositional:
        return _ratio_errors(network, train, scores)
    values = margins.mean + margins.scale * scores
    predicted, mean = gaussian.conditionals(network, values)[0], network.node_parameters["mean"]
    return np.nansum([(values - predicted) ** 2, (values - mean) ** 2], axis=1)


def _ratio_errors(network: Network, train: Dataset, scores: Floats) -> Floats:
    """For a composition, each row's total is unknown, and is judged from the other parts."""
    ratios = centred_log_ratio(train).values
    ratios = ratios if train.covariates is None else residuals(ratios, train.covariates)
    rows, errors = scores * ratios.std(axis=0), []
    independent = np.diag(1 / gaussian.covariance(network).diagonal())
    for precision in (gaussian.precision(network), independent):
        totals = precision.sum(axis=1)
        precision = precision - np.outer(totals, totals) / totals.sum()
        errors.append(np.sum((rows @ precision / precision.diagonal()) ** 2, axis=0))
    return np.array(errors)


def _other_errors(network: Network, train: Dataset, test: Dataset) -> Floats:
    """A missing predictor counts as its mean, as in the fit. A new level is always missed."""
    nodes, known, rows = nodes_of(network), read_rows(network, train), read_rows(network, test)
    statistics = predictors_of(nodes, rows.values, known.values)
    errors = np.zeros((2, len(network.names)))
    errors += row_weights(test) @ rows.strange
    for j, node in nodes.items():
        seen, earlier = np.flatnonzero(~np.isnan(rows.values[:, j])), ~np.isnan(known.values[:, j])
        own, values, weights = node.distribution, rows.values[seen, j], row_weights(train)[earlier]
        expected = own.expected(node.natural(statistics, rows.offset, seen))
        usual = own.statistics(known.values[earlier, j]) @ weights / weights.sum()
        if isinstance(own, Levels):
            misses = [values != own.best(expected), values != usual.argmax()]
        else:
            if isinstance(own, Poisson):  # per unit of exposure; a log link extrapolates wildly
                earlier_exposure, exposure = (
                    np.exp(known.offset[earlier]),
                    np.exp(rows.offset[seen]),
                )
                usual = usual * exposure / np.average(earlier_exposure, weights=weights)
                most = (known.values[earlier, j] / earlier_exposure).max()
                expected = np.minimum(expected, most * exposure)
            misses = [(values - expected[0]) ** 2, (values - usual) ** 2]
        errors[:, j] += np.array(misses) @ row_weights(test)[seen]
    return errors
