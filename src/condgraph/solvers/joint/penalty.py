"""The penalty on one pair's entries x in all the groups:  alpha |x|_1 + joint_alpha P(x).

P is the 2-norm or, if fused, the sum of the absolute differences of consecutive groups. The dual
set is the penalty's subdifferential at 0: the gradients under which the pair stays 0 everywhere.
"""

import math
from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.runtime.jit import inlined, kernel
from condgraph.solvers.linalg.dense import clip

_NEWTON_STEP = 1e-3  # relative; the error that is left is about its square


class Penalty(NamedTuple):
    alpha: float
    joint_alpha: float
    is_fused: bool

    def least_bound(self, n_groups: int) -> float:
        """The dual set holds every gradient whose entries are at most this in size."""
        return self.alpha + (0.0 if self.is_fused else self.joint_alpha / math.sqrt(n_groups))


def prox_workspace(n_groups: int) -> Floats:
    return np.zeros((6, 2 * n_groups + 2))


@kernel
def penalty_of(penalty: Penalty, entries: Floats) -> float:
    """The penalty on one pair."""
    total, joint = 0.0, 0.0
    for g in range(len(entries)):
        total += abs(entries[g])
        joint += abs(entries[g] - entries[max(g - 1, 0)]) if penalty.is_fused else entries[g] ** 2
    return penalty.alpha * total + penalty.joint_alpha * (joint if penalty.is_fused else joint**0.5)


@kernel
def measure_excess(penalty: Penalty, gradients: Floats, size: int, out: Floats) -> None:
    """Write into out[0] how far each column of `gradients` is outside the dual set, if positive.

    `gradients` has a row for each group. Two more rows of `out` are scratch.
    """
    alpha, joint = penalty.alpha, penalty.joint_alpha
    excess, low, high = out[0, :size], out[1, :size], out[2, :size]
    for i in range(size):
        excess[i], low[i], high[i] = 0, 0, 0
    for g in range(len(gradients)):
        row = gradients[g, :size]
        if penalty.is_fused:  # the interval in which the next difference's multiplier may lie
            bound = joint if g < len(gradients) - 1 else 0.0
            for i in range(size):
                least = max(low[i] + row[i] - alpha, -bound)
                most = min(high[i] + row[i] + alpha, bound)
                excess[i], low[i], high[i] = max(excess[i], least - most), least, most
        else:
            for i in range(size):
                beyond = max(abs(row[i]) - alpha, 0.0)
                excess[i] += beyond * beyond
    if not penalty.is_fused:
        for i in range(size):
            excess[i] = np.sqrt(excess[i]) - joint


@kernel
def prox(penalty: Penalty, linear: Floats, curvature: Floats, x: Floats, work: Floats) -> None:
    """Minimise  sum_g curvature_g x_g^2 / 2 - linear_g x_g  plus the penalty, starting from x."""
    if not penalty.is_fused:
        _shrink_group(penalty, linear, curvature, x, work[0])
        return
    # A level set of x depends only on the slopes at that level. So the positive and the negative
    # parts are those of two problems with no kink at 0.
    alpha, joint = penalty.alpha, penalty.joint_alpha
    up = down = rise = fall = 0.0  # what the best run of groups would gain by leaving 0
    for g in range(len(x)):
        up, down = max(up + linear[g] - alpha, -joint), max(down - linear[g] - alpha, -joint)
        x[g], rise, fall = 0, max(rise, up - joint), max(fall, down - joint)
    for sign in (1.0, -1.0):
        if (max(rise, up) if sign > 0 else max(fall, down)) > 0:
            _add_fused(penalty, sign, linear, curvature, x, work)


@inlined
def _shrink_group(
    penalty: Penalty, linear: Floats, curvature: Floats, x: Floats, soft: Floats
) -> None:
    """Newton's method on the secular equation for the norm of x. Equal curvatures need none."""
    joint, squares, old, steepest = penalty.joint_alpha, 0.0, 0.0, 0.0
    for g in range(len(x)):
        soft[g] = linear[g] - clip(linear[g], -penalty.alpha, penalty.alpha)
        squares, old = squares + soft[g] * soft[g], old + x[g] * x[g]
        steepest, x[g] = max(steepest, curvature[g]), 0
    if not squares > joint * joint:
        return
    least = (np.sqrt(squares) - joint) / steepest
    norm, step = max(np.sqrt(old), least), np.inf
    while abs(step) > _NEWTON_STEP * norm:
        total, slope = 0.0, 0.0
        for g in range(len(x)):
            inverse = 1 / (curvature[g] * norm + joint)
            term = (soft[g] * inverse) ** 2
            total, slope = total + term, slope + term * inverse * curvature[g]
        step = max(total * (np.sqrt(total) - 1) / slope, least - norm)
        norm += step
        if norm * steepest < 1e-12 * joint:  # rounding decides the step
            break
    for g in range(len(x)):
        x[g] = soft[g] * norm / (curvature[g] * norm + joint)


@inlined
def _add_fused(
    penalty: Penalty, sign: float, linear: Floats, curvature: Floats, x: Floats, work: Floats
) -> None:
    """Add the part of the solution that has this sign, by Johnson's (2013) dynamic programme.

    The cost of the groups so far has a piecewise linear derivative in the last one's value. Its
    knots are knot[first:last], where its slope and its intercept change by `slopes` and `offsets`.
    """
    knot, slopes, offsets, lows, highs = work[0], work[1], work[2], work[3], work[4]
    first = last = np.uintp(len(x))
    joint, outer, one = penalty.joint_alpha, 0.0, np.uintp(1)
    for g in range(len(x)):
        bound = joint if g < len(x) - 1 else 0.0
        own = penalty.alpha - sign * linear[g]
        slope, offset = curvature[g], own - outer
        while first < last and slope * knot[first] + offset < -bound:
            slope, offset = slope + slopes[first], offset + offsets[first]
            first += one
        first -= one
        lows[g] = knot[first] = (-bound - offset) / slope
        slopes[first], offsets[first] = slope, offset + bound
        slope, offset = curvature[g], own + outer
        while last - one > first and slope * knot[last - one] + offset > bound:
            last -= one
            slope, offset = slope - slopes[last], offset - offsets[last]
        highs[g] = knot[last] = (bound - offset) / slope
        slopes[last], offsets[last] = -slope, bound - offset
        last, outer = last + one, joint
    value = lows[len(x) - 1]
    for g in range(len(x) - 1, -1, -1):
        value = clip(value, lows[g], highs[g]) if g < len(x) - 1 else value
        x[g] += sign * max(value, 0.0)
