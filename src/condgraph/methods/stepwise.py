"""The stepwise search as a `Method`, whose penalty is the forward threshold."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, NoOptimumError, number_at_least, whole_number
from condgraph.core.protocols import Selector
from condgraph.methods.gaussian import Fit, GaussianMethod, NodewiseFit
from condgraph.methods.penalty import as_penalty
from condgraph.methods.sample import Sample
from condgraph.methods.spec import Fitted, Spec
from condgraph.solvers.least_squares import read_coefficients
from condgraph.solvers.linalg.dense import is_definite
from condgraph.solvers.stepwise import CYCLED, TOO_DENSE, StepwiseSearch

_BACKWARD_SHARES = (0.5, 1.0)  # of the forward threshold, as in the method's own R package
_DENSEST = 60  # mean degree
_CYCLE = (
    "The search kept adding and removing the same edges, and was stopped there. Make the backward "
    "threshold smaller than the forward one."
)
_SHRUNK = (
    "The correlation matrix is not positive definite, so the search used correlations shrunk by "
    "{:.0%}, which makes it so. The weights are fitted to the unshrunk ones."
)


class StepwiseMethod(GaussianMethod):
    """The backward threshold is `backward`, or `backward_share` of the forward one.

    In a search for the threshold, a graph with a mean degree over n / 4
    or 60 counts as having no fit: from there, overfitting makes the search run away.
    """

    name = "stepwise"

    def __init__(
        self, sample: Sample, spec: "StepwiseSpec", searching: bool, backward_share: float | None
    ) -> None:
        super().__init__(sample, spec, searching, backward_share=backward_share)
        backward, max_degree = spec.backward or 0, spec.max_degree
        self._backward = number_at_least(0, backward, "backward", "0 never removes an edge")
        if self._backward > 1:
            raise InputError(
                f"backward is {backward:g}. It is a correlation: give one from 0 to 1."
            )
        self._backward_share = backward_share
        most = max(int(self.n_samples) - 2, 1)  # leaves each residual some variance
        if max_degree is not None:
            most = min(most, whole_number(1, max_degree, "max_degree"))
        self._max_degree = most
        size = len(self.covariance.names)
        densest = min(self.n_samples / 4, _DENSEST) if searching else size
        self._max_edges = math.ceil(size * densest / 2)
        self._search: StepwiseSearch | None = None
        self._reached = math.inf

    @cached_property
    def largest_alpha(self) -> float:
        largest = self.covariance.largest_correlation() / (1 + self._ridge)
        return largest * (1 + 1e-9)  # the threshold is inclusive

    @cached_property
    def _ridge(self) -> float:
        """On an indefinite matrix residual variances vanish by chance, and the search runs away."""
        if self.sample.is_plain_table or is_definite(self.covariance.shared_correlation, 1e-6):
            return 0.0
        least = linalg.eigvalsh(self.covariance.shared_correlation, subset_by_index=(0, 0))[0]
        return -1.001 * float(least)

    @cached_property
    def _matrix(self) -> Floats:
        matrix = self.covariance.shared_correlation
        if self._ridge:
            matrix = matrix / (1 + self._ridge)
            np.fill_diagonal(matrix, 1)
        return matrix

    def _backward_at(self, forward: float) -> float:
        share = self._backward_share
        return min(self._backward, forward) if share is None else share * forward

    def fit(self, alpha: float, precise: bool = False) -> NodewiseFit:
        if alpha > 1.001:
            raise InputError(f"forward is {alpha:g}. It is a correlation: give one from 0 to 1.")
        backward = self._backward_at(alpha)
        # Without backward steps the order of entry is the same at every threshold, so the whole
        # path is one run.
        if self._search is None or backward > 0 or alpha > self._reached:
            self._search = StepwiseSearch(self._matrix, self._max_degree)
        status, fits = self._search.run(alpha, backward, self._max_edges), self._search.fits
        self._reached = alpha
        if status == TOO_DENSE:
            raise NoOptimumError(f"The graph is too dense at forward = {alpha:g}. Raise it.")
        advice: tuple[str, ...] = (_CYCLE,) if status == CYCLED else ()
        if self._ridge:
            advice += (_SHRUNK.format(self._ridge / (1 + self._ridge)),)
        capped = np.count_nonzero(fits.size >= self._max_degree)
        if capped and self._max_degree < self.n_variables - 1:
            advice += (f"{capped:,} variables reached the limit of {self._max_degree} neighbours.",)
        return NodewiseFit.of(
            read_coefficients(fits), fits.variance, both_ends=False, alpha=alpha, advice=advice
        )

    def least_deviance(self, refit: bool) -> float:
        if not refit:
            raise InputError(
                "The stepwise search has no penalised fits for EBIC(refit=False) to score. "
                "Use EBIC(), which scores refits."
            )
        return super().least_deviance(refit)

    def describe(self, point: Fit) -> dict[str, Any]:
        return {"forward": point.alpha, "backward": self._backward_at(point.alpha)}


@dataclass(frozen=True, eq=False, kw_only=True)
class StepwiseSpec(Spec):
    """The options of `StepwiseGGM`, whose forward threshold is `alpha`."""

    name = "stepwise"

    select: Selector | None = None
    backward: float | None = None
    max_degree: int | None = None

    @classmethod
    def default_selector(cls, has_rows: bool) -> str:
        return "cv" if has_rows else "ebic"

    def method(
        self, data: Sample, searching: bool = False, backward_share: float | None = None
    ) -> StepwiseMethod:
        return StepwiseMethod(data, self, searching, backward_share)

    def fit(self, data: Sample) -> Fitted:
        if self.alpha is None:
            shares = _BACKWARD_SHARES if self.backward is None else [None]
            return self.choose(None, *(self.method(data, True, share) for share in shares))
        forward, method = as_penalty(self.alpha, "forward"), self.method(data)
        if (self.backward or 0) > forward:
            raise InputError(
                f"backward ({self.backward:g}) is above forward ({forward:g}), so edges would be "
                "removed as soon as they were added. Make it smaller, such as half of forward."
            )
        return self.choose(forward, method)

    def refits(self, on_path: bool) -> bool:
        return not on_path
