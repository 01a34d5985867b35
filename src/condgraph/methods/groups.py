"""Bayesian model averaging for several groups, which borrow from each other what they share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
from scipy import sparse

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import whole_number
from condgraph.core.network import Network
from condgraph.covariance import Covariance
from condgraph.methods.bayesian import BayesianMethod, BayesianSpec
from condgraph.methods.differences import debiased, excess_variance, probability_of_differing
from condgraph.methods.sample import Sample
from condgraph.runtime import progress
from condgraph.runtime.memory import require_bytes
from condgraph.solvers.bayesian.averaging import Posterior
from condgraph.solvers.bayesian.gibbs import CorrelationNoise
from condgraph.solvers.bayesian.groups import average_group_graphs

_MATRICES_PER_GROUP = 5
_PLAUSIBLE = 0.01  # the probability of an edge in some group, from which a pair is compared
_ROWS_PER_NEIGHBOUR = 2.0  # that a group's weights borrow from the others, however it differs


class GroupFit(NamedTuple):
    """The groups' networks, and what they have in common."""

    networks: dict[str, Network]
    differences: pd.DataFrame
    change: float  # see `GroupPosterior`


class _Evidence(NamedTuple):
    """Each group's correlations and their errors, and last those of all the groups together."""

    matrices: Floats
    n_samples: Floats
    errors: Sequence[CorrelationNoise]


class _Member(BayesianMethod):
    """The default method, with a posterior that the groups found together."""

    name = "Bayesian model averaging over groups"

    def __init__(self, sample: Sample, spec: BayesianSpec, posterior: Posterior) -> None:
        super().__init__(sample, spec)
        vars(self)["_posterior"] = posterior

    def best_network(self) -> Network:
        return self.spec.at_best_threshold(self, "expected Matthews correlation").network


def fit_groups(samples: Mapping[str, Sample], spec: BayesianSpec) -> GroupFit:
    """A network for each of two or more samples of the same variables, in their order."""
    groups = list(samples.values())
    names = groups[0].covariance.names
    require_bytes(
        8 * _MATRICES_PER_GROUP * (len(groups) + 1) * len(names) ** 2,
        f"The joint fit of {len(groups):,} groups of {len(names):,} variables",
        "Keep fewer columns, or fit each group with learn_network.",
    )
    evidence = _evidence(groups, spec, np.arange(len(names)))
    pooled = _with_correlations(groups[0], evidence.matrices[-1], groups)
    posteriors, change = _posteriors(groups, pooled, evidence, spec)

    anywhere = sparse.coo_array((len(names), len(names))).tocsr()
    for posterior in posteriors:
        anywhere = anywhere.maximum(posterior.probabilities + posterior.probabilities.T)
    plausible = sparse.triu(anywhere.multiply(anywhere > _PLAUSIBLE), format="coo")
    pairs = plausible.row.astype(np.intp), plausible.col.astype(np.intp)

    common = Posterior(plausible, np.mean([own.residual for own in posteriors], axis=0))
    precision = _standardised_precision(_Member(pooled, spec, common).best_network())
    excess = excess_variance(np.vstack([*map(_scores, groups)]) @ precision, pairs)
    # A group's design effect may allow for that already.
    worth = 1 / np.maximum(np.outer([own.independence for own in groups], excess), 1)

    def differing(precisions: Iterable[Floats]) -> Floats:
        each = zip(precisions, *evidence, strict=False)
        estimates, weights = np.stack([debiased(*own, pairs) for own in each], axis=1)
        return probability_of_differing(estimates, weights * worth, plausible.data)

    # The weights are those of the pooled rows, as far as nothing is seen to differ from them.
    apart = differing([precision] * len(groups)).max(initial=0)
    networks = {}
    for g, (name, sample) in enumerate(samples.items()):
        progress.report("Fitting the groups' weights", g / len(groups))
        degree = 2 * posteriors[g].probabilities.sum() / len(names)
        own = apart * sample.n_samples / (sample.n_samples + _ROWS_PER_NEIGHBOUR * degree)
        blend = own * evidence.matrices[g] + (1 - own) * evidence.matrices[-1]
        with progress.listening(None):
            member = _Member(_with_correlations(sample, blend, [sample]), spec, posteriors[g])
            member.n_samples = 1 / (own**2 / sample.n_samples + (1 - own**2) / pooled.n_samples)
            network = member.best_network()
        networks[name] = network
    table = pd.DataFrame(
        {
            "source": np.array(names, object)[pairs[0]],
            "target": np.array(names, object)[pairs[1]],
            "probability": differing(map(_standardised_precision, networks.values())).round(9),
        }
    )
    table = table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)
    return GroupFit(networks, table, change)


def _evidence(groups: Sequence[Sample], spec: BayesianSpec, order: Integers) -> _Evidence:
    """A variable that is constant in a group has no rows there."""
    size = len(order)
    matrices, rows = np.zeros((len(groups) + 1, size, size)), np.zeros((size, size))
    counts, errors, noises, worth = [], [], np.zeros(size), np.zeros((size, size))
    for matrix, sample in zip(matrices, groups, strict=False):
        count, (noise, overlap, _) = BayesianMethod(sample, spec).noise(order)
        matrix[:], varies = sample.covariance.shared_correlation, ~sample.covariance.constant
        seen = np.outer(varies, varies)
        if not varies.all():
            overlap = (overlap if len(overlap) else np.float32(1)) * seen
        counts.append(count)
        errors.append(CorrelationNoise(noise, overlap))
        matrices[-1] += count * seen * matrix
        rows += count * seen
        noises += count * noise if len(noise) else 0
        worth += count * overlap if len(overlap) else count
    total = sum(counts)
    matrices[-1] /= np.maximum(rows, 1e-300)
    np.fill_diagonal(matrices[-1], 1)
    pooled = CorrelationNoise()
    if noises.any():
        pooled = pooled._replace(noise=noises / total)
    if any(len(own.overlap) for own in errors):
        pooled = pooled._replace(overlap=(worth / total).astype(np.float32))
    return _Evidence(matrices, np.r_[counts, total - len(groups) + 1.0], [*errors, pooled])


def _with_correlations(sample: Sample, matrix: Floats, groups: Sequence[Sample]) -> Sample:
    """The sample with these correlations, which are of the rows of `groups`."""
    known = {f.name: getattr(sample.covariance, f.name) for f in fields(Covariance)}
    constant = np.all([own.covariance.constant for own in groups], axis=0)
    matrix = matrix * np.outer(~constant, ~constant)
    np.fill_diagonal(matrix, 1)
    covariance = Covariance(**known | {"matrix": matrix, "constant": constant})
    vars(covariance)["n_samples"] = sum(own.n_samples for own in groups) / sample.independence
    blended = replace(sample, covariance=covariance)
    vars(blended).update(advice=sample.advice, description=sample.description)
    return blended


def _posteriors(
    groups: Sequence[Sample], pooled: Sample, evidence: _Evidence, spec: BayesianSpec
) -> tuple[list[Posterior], float]:
    """Run the sampler, on variables whose order and directions the pooled rows decide."""
    size, order = len(pooled.covariance.names), BayesianMethod(pooled, spec).canonical_order()
    if len(order) < 2:
        return [Posterior(sparse.coo_array((size, size)), np.ones(size))] * len(groups), 0.0
    block = np.ix_(order, order)
    matrices = np.ascontiguousarray(evidence.matrices[:, block[0], block[1]])
    matrices *= np.where(pooled.covariance.correlations_among(order) == matrices[-1], 1, -1)
    errors = [
        CorrelationNoise(noise[order] if len(noise) else noise, pair[block] if len(pair) else pair)
        for noise, pair, _ in evidence.errors
    ]
    sweeps, rng = whole_number(1, spec.sweeps, "sweeps"), np.random.default_rng(spec.random_state)
    found = average_group_graphs(matrices, evidence.n_samples, errors, sweeps, rng)
    posteriors = []
    for sample, upper, left in zip(groups, found.probabilities, found.residual, strict=True):
        varies, residual = ~sample.covariance.constant[order], np.ones(size)
        j, k = np.nonzero((upper > 1e-3) & np.outer(varies, varies))
        residual[order] = left
        half = sparse.coo_array((upper[j, k], (order[j], order[k])), (size, size))
        posteriors.append(Posterior(half, residual))
    return posteriors, found.change


def _scores(sample: Sample) -> Floats:
    return np.nan_to_num(sample.covariance.held_out_scores(cast(Dataset, sample.dataset)))


def _standardised_precision(network: Network) -> Floats:
    precision = np.eye(len(network.names)) - network.weights.toarray()
    sd = np.sqrt(np.abs(np.linalg.inv(precision).diagonal()))
    return np.asarray(precision * np.outer(sd, sd))
