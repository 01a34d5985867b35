"""Score a whole path against a known truth."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from condgraph.core.errors import InputError
from condgraph.core.network import Network
from condgraph.diagnostics.scores import compare
from condgraph.diagnostics.sides import Side, as_side

_RATES = ["false_positive_rate", "true_positive_rate"]
_REMEDY = "Give a sequence of networks, such as estimator.path(data); recovery scores a single one."


def roc(path: Iterable[Network], truth: Any) -> pd.DataFrame:
    """The ROC curve: a row for each network, in the path's order.

    The columns are `alpha` (NaN unless the network's info has one number for it), `n_edges`,
    `false_positive_rate`, `true_positive_rate` and `matthews`. `truth` is as in `recovery`.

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


def _point(network: Network, truth: Side) -> tuple[float, int, float, float, float]:
    if not isinstance(network, Network):
        raise InputError(f"The path holds a {type(network).__name__}. {_REMEDY}")
    scores, alpha = compare(as_side(network, "estimate"), truth), network.info.get("alpha")
    return (
        float(alpha) if isinstance(alpha, Real) else math.nan,
        scores.true_positives + scores.false_positives,
        scores.false_positives / max(scores.false_positives + scores.true_negatives, 1),
        scores.sensitivity,
        scores.matthews,
    )


def auc(curve: pd.DataFrame) -> float:
    """The area under a table from `roc`, joined to (0, 0) and (1, 1) by straight lines.

    Examples
    --------
    >>> auc(pd.DataFrame({"false_positive_rate": [0.0], "true_positive_rate": [0.5]}))
    0.75
    """
    if not isinstance(curve, pd.DataFrame) or not set(_RATES) <= set(curve.columns):
        raise InputError("auc takes the table that roc returns. Call auc(roc(path, truth)).")
    false, true = curve[_RATES].sort_values(_RATES).to_numpy().T
    return float(np.trapezoid(np.r_[0, true, 1], np.r_[0, false, 1]))
