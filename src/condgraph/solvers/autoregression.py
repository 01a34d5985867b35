"""The autoregression of several subjects, whose slopes vary about a mean:  y = x (B + U_i) + e.

With independent entries of U_i, of one variance, generalised least squares for B weights subject i
by (I + v G_i)^-1, where G_i = X_i'X_i and v is that variance over the innovations'. Every outcome
then has the same moments, and the spread of the subjects' own scores says how far each effect's
variance departs from that working model's. One series is the case v = 0.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from condgraph.core.arrays import Floats, Integers

_MOST_ROUNDS, _SETTLED = 30, 1e-3
_MOST_FEEDBACK = 0.8
_TINY = 1e-12


class Moments(NamedTuple):
    """Sums of products of the past (x) and the present (y), for each subject or for all."""

    xx: Floats
    xy: Floats
    yy: Floats  # of each outcome with itself

    def left_by(self, slopes: Floats) -> Floats:
        """The residual sums of squares."""
        return np.maximum(self.yy + (slopes * (self.xx @ slopes - 2 * self.xy)).sum(axis=-2), 0)

    def total(self) -> "Moments":
        return Moments(*(part.sum(axis=0) for part in self))


@dataclass(frozen=True, eq=False)
class Autoregression:
    """Each subject's moments, freed of the bias from centring, and what follows from them."""

    own: Moments
    freedom: float
    effects: Floats  # each slope's design effect within a subject

    @classmethod
    def of(
        cls,
        past: Floats,
        present: Floats,
        series: Integers,
        freedom: float,
        overlaps: Floats,
        effects: Floats,
    ) -> Self:
        """Correct the bias of about -(1 + slope) / T that centring a series of T rows causes.

        A subject's mean holds later rows, and so each row's own innovation. That takes
        sum_h overlaps_h cov(x at h + 1 steps, e) from x'e, which is given back. It depends on the
        slopes, so they are iterated, and their errors grow by that feedback.
        """
        cuts = np.flatnonzero(np.diff(series)) + 1
        parts = zip(np.split(past, cuts), np.split(present, cuts), strict=True)
        sums = zip(*((x.T @ x, x.T @ y, (y * y).sum(axis=0)) for x, y in parts), strict=True)
        own = Moments(*map(np.array, sums))
        (xx, xy, _), yy = own.total(), present.T @ present
        inverse = _ridged_inverse(xx, freedom)
        slopes, changes = inverse @ xy, [np.inf]
        while len(changes) <= _MOST_ROUNDS and (len(changes) < 3 or changes[-1] > _SETTLED):
            shared = slopes.T @ xy
            innovations = (yy - shared - shared.T + slopes.T @ xx @ slopes) / freedom
            responses = _responses(slopes, innovations, overlaps.shape[1])
            new = inverse @ (xy + np.tensordot(overlaps.sum(axis=0), responses, 1))
            changes.append(float(np.abs(new - slopes).max()))
            slopes = new
        bias = np.tensordot(overlaps, responses, 1)
        feedback = min(changes[-1] / (changes[-2] + _TINY), _MOST_FEEDBACK)
        own = Moments(own.xx, own.xy + bias, own.yy + 2 * (bias * slopes).sum(axis=1))
        return cls(own, freedom, effects / (1 - feedback) ** 2)

    @cached_property
    def _variance(self) -> float:
        """v, from how much the subjects' scores about the pooled slopes exceed chance."""
        own, total = self.own, self.own.total()
        if len(own.xx) < 2:
            return 0.0
        slopes = _ridged_inverse(total.xx, self.freedom) @ total.xy
        noise = total.left_by(slopes) / self.freedom + _TINY
        scores = (own.xy - own.xx @ slopes) ** 2 / (noise * self.effects)
        excess = scores.mean(axis=2).sum() / (1 - 1 / len(scores)) - np.trace(total.xx)
        return max(float(excess / (np.vdot(own.xx, own.xx) + _TINY)), 0.0)

    @cached_property
    def _weighted(self) -> Moments:
        """Each subject's moments under the working model."""
        xx, xy, yy = self.own
        if not self._variance:
            return self.own
        weights = np.linalg.inv(np.eye(xx.shape[1]) + self._variance * xx)
        weighted = weights @ xy
        return Moments(weights @ xx, weighted, yy - self._variance * (xy * weighted).sum(axis=1))

    @cached_property
    def moments(self) -> Moments:
        """Those from which least squares gives the mean slopes."""
        return self._weighted.total()

    @cached_property
    def _scores(self) -> tuple[Floats, Floats]:
        """Each subject's score for each slope, and each outcome's residual variance."""
        slopes = _ridged_inverse(self.moments.xx, self.freedom) @ self.moments.xy
        noise = self.moments.left_by(slopes) / self.freedom + _TINY
        return self._weighted.xy - self._weighted.xx @ slopes, noise

    @cached_property
    def design_effects(self) -> Floats:
        """Each mean slope's variance over the working model's, alone or given the other slopes."""
        if (count := len(self.own.xx)) < 2:
            return self.effects
        (scores, noise), xx = self._scores, self.moments.xx
        effects = self.effects
        for view in (np.eye(len(xx)), _ridged_inverse(xx, self.freedom)):
            expected = np.outer(np.vecdot(view @ xx, view), noise) + _TINY
            effects = np.maximum(effects, (view @ scores).var(axis=0, ddof=1) * count / expected)
        return effects

    def refit(self, kept: np.ndarray) -> tuple[Floats, Floats]:
        """The mean slopes with no effects but those `kept`, and their standard errors."""
        (xx, xy, _), slopes, errors = self.moments, np.zeros(kept.shape), np.zeros(kept.shape)
        for k in np.flatnonzero(kept.any(axis=0)):
            own = np.flatnonzero(kept[:, k])
            inverse = np.linalg.pinv(xx[np.ix_(own, own)], hermitian=True)
            slopes[own, k], errors[own, k] = inverse @ xy[own, k], inverse.diagonal()
        noise = self.moments.left_by(slopes) / np.maximum(self.freedom - kept.sum(axis=0), 1)
        return slopes, np.sqrt(errors * noise * self.design_effects)

    @cached_property
    def variation(self) -> Floats:
        """The variance of each slope among the subjects.

        It equates the squared scores to their expectation, and is drawn towards the mean of its
        kind, which is an effect on oneself or on another, as far as chance explains the spread.
        """
        (scores, noise), xx, count = self._scores, self._weighted.xx, len(self.own.xx)
        squares = (scores**2).sum(axis=0) / (1 - 1 / count)
        spread = (xx**2).sum(axis=0)
        chance = self.moments.xx.diagonal() - self._variance * spread.sum(axis=1)
        inverse = np.linalg.inv(spread + np.diag(0.01 * spread.diagonal() + _TINY))
        found = inverse @ (squares - np.outer(chance, noise) * self.effects)
        error = inverse**2 @ (2 * squares**2 / (count - 1)) + _TINY
        varies = np.outer(spread.diagonal() > 1e-6, noise > 1e-9)
        is_own, variances = np.eye(*found.shape, dtype=bool), np.zeros_like(found)
        for kind in (is_own & varies, ~is_own & varies):
            if kind.any():
                mean = np.median(found[kind])
                real = max(np.mean((found[kind] - mean) ** 2 - error[kind]), 0)
                variances[kind] = mean + (found[kind] - mean) * real / (real + error[kind])
        return np.maximum(variances, 0)

    def deviations(self, slopes: Floats) -> Floats:
        """Each subject's most probable U_i about these mean slopes, given their `variation`."""
        xx, xy, _ = self.own
        prior = self.variation / (self._scores[1] * self.effects.mean())
        target, deviations = xy - xx @ slopes, np.zeros_like(xy)
        # Conjugate gradients on (G + 1 / prior) u = target, for all subjects and outcomes at once.
        root = np.sqrt(prior)
        residual = direction = root * target
        size = (residual**2).sum(axis=1, keepdims=True)
        for _ in range(min(xx.shape[1], 12)):
            product = direction + root * (xx @ (root * direction))
            step = size / ((direction * product).sum(axis=1, keepdims=True) + 1e-300)
            deviations, residual = deviations + step * direction, residual - step * product
            size, before = (residual**2).sum(axis=1, keepdims=True), size
            direction = residual + size / (before + 1e-300) * direction
        return root * deviations


def _ridged_inverse(xx: Floats, rows: float) -> Floats:
    """With a ridge that vanishes where there are ample rows for the predictors."""
    ridge = (len(xx) / rows) ** 2 * np.trace(xx) / len(xx) + 1e-9
    return np.linalg.inv(xx + ridge * np.eye(len(xx)))


def _responses(slopes: Floats, innovations: Floats, count: int) -> Floats:
    """The covariance of the past with an innovation, 1, 2, ... `count` steps after it."""
    size, limit = len(innovations), 2 * innovations.diagonal().max()  # should the slopes explode
    responses = np.zeros((count, *slopes.shape))
    responses[0, :size] = innovations
    for h in range(1, count):
        responses[h, :size] = np.clip(slopes.T @ responses[h - 1], -limit, limit)
        responses[h, size:] = responses[h - 1, :-size]
        if np.abs(responses[h]).max() < 1e-4 * limit:
            break
    return responses
