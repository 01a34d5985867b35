"""The networks of a vector autoregression: lagged effects, and each subject's own."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.matrices import unit_diagonal
from condgraph.core.network import DirectedNetwork, Network
from condgraph.core.network_set import NetworkSet
from condgraph.core.report import Report
from condgraph.covariance.preprocessing import standardised
from condgraph.methods.bayesian import BayesianMethod, BayesianSpec, best_threshold
from condgraph.methods.sample import Sample
from condgraph.runtime.versions import SOFTWARE
from condgraph.solvers.autoregression import by_subject
from condgraph.solvers.bayesian.gibbs import CorrelationNoise

_SHRUNK = "shrinking one subject's estimates towards the mean"


class _Detectable(BayesianMethod):
    def noise(self, order: Integers) -> tuple[float, CorrelationNoise]:
        n_samples, errors = super().noise(order)
        return n_samples, errors._replace(hides_edges=False)


class DetectableSpec(BayesianSpec):
    """The default method, expecting no faint edges: among few variables they add false ones."""

    def method(self, data: Sample, searching: bool = False) -> BayesianMethod:
        return _Detectable(data, self)


def lag_names(lags: int) -> list[str]:
    """What a set calls the network of each lag."""
    return ["temporal", *(f"temporal_{lag}" for lag in range(2, lags + 1))]


def probable_effects(probabilities: Floats) -> tuple[Booleans, float]:
    """The effects to keep, and the threshold for those on other variables."""
    size = probabilities.shape[1]
    is_own = np.tile(np.eye(size, dtype=bool), (len(probabilities) // size, 1))
    others = probabilities[~is_own]
    threshold = best_threshold(others, len(others), np.inf)
    return probabilities > np.where(is_own, 0.5, threshold), threshold


def lagged_networks(
    names: tuple[str, ...], slopes: Floats, report: dict[str, Any], **statistics: Floats
) -> dict[str, Network]:
    """A network for each lag's block of rows of `slopes`, whose edges hold these statistics."""
    size, networks = len(names), dict[str, Network]()
    for lag, name in enumerate(lag_names(len(slopes) // size)):
        block = slice(lag * size, (lag + 1) * size)
        kept = slopes[block] != 0
        own = {key: values[block][kept] for key, values in statistics.items()}
        described = Report(**report, family="gaussian", software=SOFTWARE)
        weights = sparse.csr_array(slopes[block])
        networks[name] = DirectedNetwork(names, weights, described, edge_statistics=own)
    return networks


def variation_table(names: tuple[str, ...], variances: Floats) -> pd.DataFrame:
    """Each lagged effect's standard deviation among subjects, largest first."""
    (rows, targets), labels = np.indices(variances.shape).reshape(2, -1), pd.Index(names)
    lags, sources = np.divmod(rows, len(names))
    table = pd.DataFrame({"source": labels[sources], "target": labels[targets]})
    if lags.any():
        table["lag"] = lags + 1
    table["sd"] = np.sqrt(variances.ravel())
    return table.sort_values("sd", ascending=False, kind="stable", ignore_index=True)


def subject_networks(
    mean: Network,
    slopes: Floats,
    innovations: Floats,
    series: Integers,
    independence: float,
) -> Iterator[NetworkSet]:
    """Each subject's networks, from their slopes and the correlations of their innovations.

    Those are drawn towards the `mean` network's, as by an inverse Wishart prior whose weight is
    set by how far the subjects differ beyond chance.
    """
    names, size = mean.names, len(mean.names)
    centre = unit_diagonal(np.linalg.inv(np.eye(size) - mean.weights.toarray()))
    parts = by_subject(innovations, series)
    rows = np.array([len(part) - 1 for part in parts]) * independence
    own = np.array([_correlations(part, centre) for part in parts])
    squares = ((own - np.average(own, 0, rows)) ** 2).sum(axis=(1, 2)) / (1 - 1 / len(own))
    chance = ((1 - centre**2) ** 2).sum() / rows + 1e-12
    real = max(np.average(squares - chance, weights=rows), 0)
    for i, share in enumerate(np.minimum(real / (real + chance), rows / (rows + size))):
        precision = np.linalg.inv(centre + share * (own[i] - centre))
        weights = (np.eye(size) - unit_diagonal((precision + precision.T) / 2)).round(9)
        report = {"method": _SHRUNK, "n_rows": len(parts[i]), "n_samples": float(rows[i])}
        networks = lagged_networks(names, slopes[i], report)
        described = networks["temporal"].report
        networks["contemporaneous"] = Network(names, sparse.csr_array(weights), described)
        yield NetworkSet(networks, described)


def _correlations(rows: Floats, otherwise: Floats) -> Floats:
    """Their correlations, and for the columns that do not vary those of `otherwise`."""
    scores = standardised(rows)
    flat = scores.constant
    matrix = unit_diagonal(scores.values @ scores.values.T + np.diag(flat))
    matrix[np.ix_(flat, flat)] = otherwise[np.ix_(flat, flat)]
    return matrix
