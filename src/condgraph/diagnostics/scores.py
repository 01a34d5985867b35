"""Score one estimate against a known truth."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from condgraph.diagnostics.distances import Distances
from condgraph.diagnostics.sides import Side, as_side

_SCORES = (
    *("exact", "signed_exact"),
    *("true_positives", "false_positives", "false_negatives", "true_negatives"),
    *("sensitivity", "specificity", "false_discovery_proportion", "matthews"),
    *("frobenius", "spectral", "maximum", "kl"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Recovery:
    """How well an estimate recovers the truth.

    The four errors compare precision matrices, and are None unless both sides have one. They are
    computed on first use, so scoring only the graph stays sparse.

    Attributes
    ----------
    true_positives, false_positives, false_negatives, true_negatives : int
        Counts of unordered pairs of variables.
    signed_exact : bool or None
        The graph and every sign are right. None if a side has no signs. An edge at a categorical
        variable has none to get wrong.
    """

    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int
    signed_exact: bool | None
    _sides: tuple[Side, Side] = field(kw_only=True)

    @property
    def exact(self) -> bool:
        """The two graphs are the same."""
        return not (self.false_positives or self.false_negatives)

    @property
    def sensitivity(self) -> float:
        """The share of true edges that were found; 1 if there are none."""
        edges = self.true_positives + self.false_negatives
        return self.true_positives / edges if edges else 1.0

    @property
    def share_found(self) -> float:
        """Another name for `sensitivity`."""
        return self.sensitivity

    @property
    def specificity(self) -> float:
        """The share of unjoined pairs that were left unjoined; 1 if there are none."""
        unjoined = self.true_negatives + self.false_positives
        return self.true_negatives / unjoined if unjoined else 1.0

    @property
    def false_discovery_proportion(self) -> float:
        """The share of estimated edges that are false; 0 if there are none."""
        return self.false_positives / max(self.true_positives + self.false_positives, 1)

    @property
    def matthews(self) -> float:
        """The correlation between the graphs over all pairs; 0 if one is empty or complete."""
        tp, fp = self.true_positives, self.false_positives
        fn, tn = self.false_negatives, self.true_negatives
        # Python's integers cannot overflow, and their quotient is never rounded above 1.
        covariance, variances = tp * tn - fp * fn, (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)
        return math.copysign(math.sqrt(covariance**2 / variances), covariance) if variances else 0.0

    @property
    def frobenius(self) -> float | None:
        """The root of the sum of squared differences."""
        return self._distances.frobenius if self._distances else None

    @property
    def spectral(self) -> float | None:
        """The largest absolute eigenvalue of the difference."""
        return self._distances.spectral if self._distances else None

    @property
    def maximum(self) -> float | None:
        """The largest absolute difference."""
        return self._distances.maximum if self._distances else None

    @property
    def kl(self) -> float | None:
        """KL(truth || estimate) with equal means; infinite if the estimate is indefinite."""
        return self._distances.kl if self._distances else None

    @cached_property
    def _distances(self) -> Distances | None:
        estimate, truth = self._sides
        if (true := truth.precision()) is None or (estimated := estimate.precision()) is None:
            return None
        return Distances(estimated, true)

    def to_dict(self) -> dict[str, Any]:
        """Every score by name, as a row for a table. This computes the four errors."""
        return {name: getattr(self, name) for name in _SCORES}

    def __repr__(self) -> str:
        return (
            f"<Recovery: {self.true_positives:,} of {self.true_positives + self.false_negatives:,} "
            f"edges found, {self.false_positives:,} false, Matthews {self.matthews:.3f}>"
        )


def recovery(estimate: Any, truth: Any) -> Recovery:
    """Compare an estimate's graph, signs and precision matrix with the truth's.

    Parameters
    ----------
    estimate, truth : Network, fitted estimator, simulation, networkx graph or matrix
        A matrix, dense, sparse or a frame, is a precision if its diagonal is positive, and an
        adjacency if its diagonal is zero or it holds only 0 and 1. Every non-zero entry is an edge.
        Variables are matched by name if both sides have names, and otherwise by position.

    Examples
    --------
    >>> import networkx as nx
    >>> recovery(nx.cycle_graph(5), nx.path_graph(5))
    <Recovery: 4 of 4 edges found, 1 false, Matthews 0.816>
    """
    return compare(as_side(estimate, "estimate"), as_side(truth, "truth"))


def compare(estimate: Side, truth: Side) -> Recovery:
    estimate = estimate.aligned_with(truth)
    found, real = estimate.weights.sign(), truth.weights.sign()
    agreement = found.multiply(real)
    n_found, n_real, n_both = (int(m.count_nonzero()) // 2 for m in (found, real, agreement))
    opposed = np.array((agreement < 0).nonzero())
    for side in (estimate, truth):
        if side.categorical is not None:
            opposed = opposed[:, ~side.categorical[opposed].any(axis=0)]
    signed_exact = n_found == n_real == n_both and not opposed.size
    return Recovery(
        true_positives=n_both,
        false_positives=n_found - n_both,
        false_negatives=n_real - n_both,
        true_negatives=math.comb(len(truth.names), 2) - n_found - n_real + n_both,
        signed_exact=signed_exact if estimate.signed and truth.signed else None,
        _sides=(estimate, truth),
    )
