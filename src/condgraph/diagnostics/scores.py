"""How close an estimate, or a whole path of them, is to a known truth."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError
from condgraph.core.matrices import Matrix
from condgraph.core.network import Network, network_in
from condgraph.diagnostics.sides import Side, as_side
from condgraph.diagnostics.truths import eigenvalues, largest_entry
from condgraph.runtime.memory import require_memory
from condgraph.runtime.parallel import blas_threads_for

_SCORES = (
    *("exact", "signed_exact"),
    *("true_positives", "false_positives", "false_negatives", "true_negatives"),
    *("sensitivity", "specificity", "false_discovery_proportion", "matthews"),
    *("frobenius", "spectral", "maximum", "kl"),
)
_RATES = ["false_positive_rate", "true_positive_rate"]
_REMEDY = "Give a sequence of networks, such as estimator.path(data); recovery scores a single one."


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

    @cached_property
    def frobenius(self) -> float | None:
        """The root of the sum of squared differences."""
        return None if self._error is None else float(linalg.norm(self._error.data))

    @cached_property
    def spectral(self) -> float | None:
        """The largest absolute eigenvalue of the difference."""
        return None if self._error is None else _spectral_norm(self._error)

    @cached_property
    def maximum(self) -> float | None:
        """The largest absolute difference."""
        return None if self._error is None else largest_entry(self._error.data)

    @cached_property
    def kl(self) -> float | None:
        """KL(truth || estimate) with equal means; infinite if the estimate is indefinite."""
        return _divergence(*self._precisions) if self._precisions else None

    @cached_property
    def _error(self) -> "Matrix | None":
        return self._precisions[0] - self._precisions[1] if self._precisions else None

    @cached_property
    def _precisions(self) -> tuple[Matrix, Matrix] | None:
        estimate, truth = self._sides
        if (true := truth.precision()) is None or (estimated := estimate.precision()) is None:
            return None
        return estimated, true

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

    Returns
    -------
    Recovery

    Raises
    ------
    InputError
        If the two have different variables, or a matrix is not symmetric.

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


def _spectral_norm(matrix: Matrix) -> float:
    require_memory(matrix.shape[0])
    return largest_entry(eigenvalues(matrix.toarray("F")))


def _divergence(estimate: Matrix, truth: Matrix) -> float:
    """With Cholesky factors E and T, and M = inv(T) E, it is (|M|² - p) / 2 - log det M."""
    require_memory(size := truth.shape[0])
    with blas_threads_for(size):
        if (true_factor := _cholesky(truth)) is None:
            raise InputError(
                "The true precision matrix is not positive definite, so there is no divergence "
                "from it. If it is an adjacency matrix, set its diagonal to 0."
            )
        if (factor := _cholesky(estimate)) is None:
            return math.inf
        ratio = linalg.solve_triangular(true_factor, factor, lower=True, overwrite_b=True)
    trace = float(np.einsum("ij,ij", ratio, ratio))
    return max((trace - size) / 2 - float(np.log(ratio.diagonal()).sum()), 0.0)


def _cholesky(matrix: Matrix) -> Floats | None:
    try:
        return linalg.cholesky(matrix.toarray("F"), lower=True, overwrite_a=True)
    except linalg.LinAlgError:
        return None


def roc(path: Iterable[Network], truth: Any) -> pd.DataFrame:
    """The ROC curve: a row for each network, in the path's order.

    Parameters
    ----------
    path : iterable of Network
    truth : Network, simulation, networkx graph or matrix, as in `recovery`

    Returns
    -------
    frame
        The columns are `alpha` (NaN unless the network's info has one number for it), `n_edges`,
        `false_positive_rate`, `true_positive_rate` and `matthews`.

    Raises
    ------
    InputError
        If the path is empty, or holds anything but networks.

    Examples
    --------
    >>> from condgraph import simulate
    >>> path = [simulate.gaussian("star", 5, 1, degree=d).network for d in (1, 2, 4)]
    >>> roc(path, path[1]).round(2)
       alpha  n_edges  false_positive_rate  true_positive_rate  matthews
    0    NaN        1                 0.00                 0.5      0.67
    1    NaN        2                 0.00                 1.0      1.00
    2    NaN        4                 0.25                 1.0      0.61
    """
    if not isinstance(path, Iterable):
        raise InputError(f"The path is a {type(path).__name__}. {_REMEDY}")
    known = as_side(truth, "truth")
    rows = [_point(network, known) for network in path]
    if not rows:
        raise InputError(f"The path is empty. {_REMEDY}")
    return pd.DataFrame(rows, columns=["alpha", "n_edges", *_RATES, "matthews"])


def _point(given: Network, truth: Side) -> tuple[float, int, float, float, float]:
    if (network := network_in(given)) is None:
        raise InputError(f"The path holds a {type(given).__name__}. {_REMEDY}")
    scores, alpha = compare(as_side(network, "estimate"), truth), network.report.alpha
    return (
        float(alpha) if isinstance(alpha, Real) else math.nan,
        scores.true_positives + scores.false_positives,
        scores.false_positives / max(scores.false_positives + scores.true_negatives, 1),
        scores.sensitivity,
        scores.matthews,
    )


def auc(curve: pd.DataFrame) -> float:
    """The area under a table from `roc`, joined to (0, 0) and (1, 1) by straight lines.

    Parameters
    ----------
    curve : frame

    Returns
    -------
    float

    Raises
    ------
    InputError
        If `curve` lacks the two rates.

    Examples
    --------
    >>> auc(pd.DataFrame({"false_positive_rate": [0.0], "true_positive_rate": [0.5]}))
    0.75
    """
    if not isinstance(curve, pd.DataFrame) or not set(_RATES) <= set(curve.columns):
        raise InputError("auc takes the table that roc returns. Call auc(roc(path, truth)).")
    false, true = curve[_RATES].sort_values(_RATES).to_numpy().T
    return float(np.trapezoid(np.r_[0, true, 1], np.r_[0, false, 1]))
