"""The two-step estimator as a `Method`: invert the covariance, and keep the large entries."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from scipy import linalg

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, quoted
from condgraph.core.network import Network
from condgraph.methods.gaussian import Fit, GaussianMethod, ModelFit
from condgraph.methods.latent_rank import EXTREME_SD, unexplained_pairs, usable_inverse
from condgraph.methods.sample import Sample
from condgraph.methods.spec import Fitted, Spec
from condgraph.solvers.linalg.sparse import Sparse

_ROUNDING = 1e-10
_FEW_ROWS = 4  # per variable


class ThresholdingMethod(GaussianMethod):
    """Keeps the entries of the unbiased inverse Y that exceed a threshold, and its diagonal.

    If `standardize`, the entries compared are the partial correlations.
    """

    name = "latent thresholding"

    def __init__(self, sample: Sample, spec: "ThresholdingSpec", searching: bool = False) -> None:
        super().__init__(sample, spec)
        standardize, self._freedom = spec.standardize, self.n_samples - self.n_variables - 2
        if self._freedom <= 0:
            raise InputError(
                f"Thresholding inverts the covariance, which for {self.n_variables:,} variables "
                f"needs more than {self.n_variables + 2:,} rows, and there are "
                f"{self.n_samples:,.0f}. Use the latent graphical lasso, which needs fewer."
            )
        self._inverse = self._invert() * (self._freedom / self.n_samples)
        unit = np.sqrt(self._inverse.diagonal()) if standardize else self.checked_sd(EXTREME_SD)
        self._sizes = np.abs(self._inverse) / np.outer(unit, unit)
        np.fill_diagonal(self._sizes, 0)

    def _invert(self) -> Floats:
        if (inverse := usable_inverse(self.covariance.correlation())) is not None:
            return inverse
        values, vectors = linalg.eigh(self.covariance.correlation(), subset_by_index=(0, 0))
        size = np.abs(vectors[:, 0])
        columns = quoted(compress(self.covariance.names, size > size.max() / 3))
        cause = (
            f"is not positive definite, above all in {columns}. Use project=True"
            if values[0] < -_ROUNDING
            else f"is singular: {columns} determine each other. Drop one of them"
        )
        raise InputError(
            f"The covariance has no usable inverse. It {cause}, or use the latent graphical lasso."
        )

    @cached_property
    def largest_alpha(self) -> float:
        return float(self._sizes.max())

    def fit(self, alpha: float, precise: bool = False) -> Fit:
        kept = (self._sizes > alpha) | np.eye(len(self._sizes), dtype=bool)
        advice = (
            f"With under {_FEW_ROWS} rows per variable, the inverse covariance is noisy and "
            "thresholding misses many edges. The latent graphical lasso needs fewer rows.",
        )
        few = self.n_samples < _FEW_ROWS * self.n_variables
        precision = Sparse.from_dense(self._inverse * kept)
        return Fit(alpha=alpha, precision=precision, advice=advice if few else ())

    def model(self, point: Fit) -> ModelFit:
        """The sparse part less the rest, which is the whole inverse at every threshold."""
        scale = 1 / np.sqrt(self.covariance.variances)
        log_det = float(np.linalg.slogdet(self._inverse)[1] + 2 * np.log(scale).sum())
        whole = Sparse.from_dense(self._inverse)
        return ModelFit(alpha=point.alpha, precision=whole, scale=scale, log_det=log_det)

    def describe(self, point: Fit) -> dict[str, Any]:
        return {"threshold": point.alpha, "standardize": bool(self.spec.standardize)}

    def best_threshold(self) -> float:
        """The one that best separates the pairs that neither noise nor factors explain."""
        upper = np.triu_indices(len(self._sizes), 1)
        edges = unexplained_pairs(self._inverse, self._freedom)[upper]
        if not edges.any():
            return self.largest_alpha
        order = np.argsort(-self._sizes[upper])
        overlap = edges[order].cumsum() / (edges.sum() + np.arange(1, len(order) + 1))
        last = int(overlap.argmax())
        return float(np.r_[self._sizes[upper][order], 0][last : last + 2].mean())


@dataclass(frozen=True, eq=False, kw_only=True)
class ThresholdingSpec(Spec):
    """The options of `LatentThresholding`, whose threshold is `alpha`."""

    name = "latent-thresholding"

    standardize: bool = True

    def method(self, data: Sample, searching: bool = False) -> ThresholdingMethod:
        return ThresholdingMethod(data, self)

    def fit(self, data: Sample) -> Fitted:
        return self.at_best_threshold(self.method(data), "separation from noise and factors")

    def joint_model(self, sample: Sample, network: Network) -> Network:
        method = self.method(sample)
        return method.network(method.model(method.fit(0.0)))
