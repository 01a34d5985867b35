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

from condgraph.core.arrays import Booleans, Floats, Integers

_MOST_ROUNDS, _SETTLED = 30, 1e-3  # of the correction for centring
_MOST_FEEDBACK = 0.8
_VARIANCE_ROUNDS = 3
_GRADIENT_STEPS, _SOLVED = 12, 1e-4  # at most, and the share of the residual at which they end
_CACHED_CELLS = 50_000
_EVIDENT = 5  # standard errors
_TINY = 1e-12


class Moments(NamedTuple):
    """Sums of products of the past (x) and the present (y), for each subject or for all."""

    xx: Floats
    xy: Floats
    yy: Floats  # of each outcome with itself

    def total(self) -> "Moments":
        return Moments(*(part.sum(axis=0) for part in self))

    def left_by(self, slopes: Floats) -> Floats:
        """The residual sums of squares."""
        return np.maximum(self.yy + (slopes * (self.xx @ slopes - 2 * self.xy)).sum(axis=-2), 0)

    def weighted(self, variance: float) -> "Moments":
        """Each subject's moments under the working model with this v."""
        if not variance:
            return self
        weights = np.linalg.inv(np.eye(self.xx.shape[1]) + variance * self.xx)
        xy = weights @ self.xy
        return Moments(weights @ self.xx, xy, self.yy - variance * (self.xy * xy).sum(axis=1))


def unbiased_moments(
    past: Floats, present: Floats, series: Integers, overlaps: Floats, noise: Floats, freedom: float
) -> tuple[Moments, Floats]:
    """Each subject's moments without two biases, and what that multiplies each x's errors by.

    The share `noise` of each predictor's variance is rounding, which would pass its effects on to
    the predictors that resemble it. And centring a series of T rows lowers an autoregression by
    about (1 + slope) / T: the mean holds later rows, and so each row's own innovation. That takes
    sum_h overlaps_h cov(x at h + 1 steps, e) from x'e, which depends on the slopes.
    """
    parts = zip(by_subject(past, series), by_subject(present, series), strict=True)
    sums = zip(*((x.T @ x, x.T @ y, (y * y).sum(axis=0)) for x, y in parts), strict=True)
    own = Moments(*map(np.array, sums))
    inflation = _remove_noise(own.xx, noise, freedom)
    (xx, xy, _), yy = own.total(), present.T @ present
    inverse = _ridged_inverse(xx, freedom)
    slopes, changes = inverse @ xy, [np.inf]
    for _ in range(_MOST_ROUNDS):
        shared = slopes.T @ xy
        innovations = (yy - shared - shared.T + slopes.T @ xx @ slopes) / freedom
        responses = _responses(slopes, innovations, overlaps.shape[1])
        before, slopes = slopes, inverse @ (xy + np.tensordot(overlaps.sum(axis=0), responses, 1))
        changes.append(float(np.linalg.norm(slopes - before)))
        # In a small sample there may be no fixed point.
        if len(changes) > 2 and not _SETTLED < changes[-1] < changes[-2]:
            break
    bias = np.tensordot(overlaps, responses, 1)
    feedback = min(changes[-1] / (changes[-2] + _TINY), _MOST_FEEDBACK)
    own = Moments(own.xx, own.xy + bias, own.yy + 2 * (bias * slopes).sum(axis=1))
    return own, inflation[:, np.newaxis] / (1 - feedback)


def by_subject(rows: Floats, series: Integers) -> list[Floats]:
    """Each subject's rows, of a table that is sorted by subject."""
    return np.split(rows, np.flatnonzero(np.diff(series)) + 1)


def _remove_noise(xx: Floats, shares: Floats, freedom: float) -> Floats:
    """Lower the subjects' variances in place; return what that multiplies the slopes' by."""
    if not shares.any():
        return np.ones(len(shares))
    total, own = xx.sum(axis=0), np.arange(len(shares))
    inverse, noise = _ridged_inverse(total, freedom), shares * total.diagonal()
    # Noise cannot be most of what a predictor, or any blend of them, has of its own.
    noise = np.minimum(noise, 0.5 / inverse.diagonal())
    noise *= min(0.7 / np.linalg.eigvalsh(inverse * np.sqrt(np.outer(noise, noise)) + _TINY)[-1], 1)
    xx[:, own, own] *= 1 - noise / (total.diagonal() + _TINY)
    return np.asarray(1 / (1 - noise * inverse.diagonal()))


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


def _ridged_inverse(xx: Floats, rows: float) -> Floats:
    """With a ridge that vanishes where there are ample rows for the predictors."""
    ridge = (len(xx) / rows) ** 2 * np.trace(xx) / len(xx) + 1e-9
    return np.linalg.inv(xx + ridge * np.eye(len(xx)))


@dataclass(frozen=True, eq=False)
class Autoregression:
    """The working model at one v, and what follows from it."""

    own: Moments
    freedom: float
    effects: Floats  # each slope's design effect within a subject
    variance: float = 0.0  # v

    @classmethod
    def of(cls, own: Moments, freedom: float, effects: Floats, start: float = 0.0) -> Self:
        """With the v at which the subjects' scores are as large as expected."""
        model = cls(own, freedom, effects, start)
        for _ in range(_VARIANCE_ROUNDS if len(own.xx) > 1 else 0):
            excess, spread = model._excess
            variance = np.mean(excess.sum(axis=0) / model._noise) / (spread.sum() + _TINY)
            model = cls(own, freedom, effects, max(float(variance), 0.0))
        return model

    @cached_property
    def _weighted(self) -> Moments:
        return self.own.weighted(self.variance)

    @cached_property
    def moments(self) -> Moments:
        """Those from which least squares gives the mean slopes."""
        return self._weighted.total()

    @cached_property
    def slopes(self) -> Floats:
        """The mean slopes, with none left out."""
        return _ridged_inverse(self.moments.xx, self.freedom) @ self.moments.xy

    @cached_property
    def _noise(self) -> Floats:
        """Each outcome's innovation variance."""
        return self.moments.left_by(self.slopes) / self.freedom + _TINY

    @cached_property
    def _scores(self) -> Floats:
        return self._weighted.xy - self._weighted.xx @ self.slopes

    @cached_property
    def _excess(self) -> tuple[Floats, Floats]:
        """The sums of squared scores less chance, and the matrix that gives them from var U."""
        spread = (self._weighted.xx**2).sum(axis=0)
        chance = self.moments.xx.diagonal() - self.variance * spread.sum(axis=1)
        total = (self._scores**2).sum(axis=0) / (1 - 1 / len(self._scores))
        return total - np.outer(chance, self._noise) * self.effects, spread

    @cached_property
    def design_effects(self) -> Floats:
        """Each mean slope's variance over the working model's, alone or given the other slopes."""
        effects, xx, count = self.effects, self.moments.xx, len(self.own.xx)
        for view in (np.eye(len(xx)), _ridged_inverse(xx, self.freedom)) if count > 1 else ():
            expected = np.outer(np.vecdot(view @ xx, view), self._noise) + _TINY
            observed = (view @ self._scores).var(axis=0, ddof=1) * count
            effects = np.maximum(effects, observed / expected)
        return effects

    def evident_slopes(self) -> Floats:
        """The mean slopes with only the effects that are beyond doubt."""
        variances = np.outer(_ridged_inverse(self.moments.xx, self.freedom).diagonal(), self._noise)
        return self.refit(self.slopes**2 > _EVIDENT**2 * variances * self.design_effects)[0]

    def refit(self, kept: Booleans) -> tuple[Floats, Floats]:
        """The mean slopes with no effects but those `kept`, and their standard errors."""
        (xx, xy, _), slopes, errors = self.moments, np.zeros(kept.shape), np.zeros(kept.shape)
        for k in np.flatnonzero(kept.any(axis=0)):
            own = np.flatnonzero(kept[:, k])
            inverse = np.linalg.pinv(xx[np.ix_(own, own)], hermitian=True)
            slopes[own, k], errors[own, k] = inverse @ xy[own, k], inverse.diagonal()
        noise = self.moments.left_by(slopes) / np.maximum(self.freedom - kept.sum(axis=0), 1)
        return slopes, np.sqrt(np.maximum(errors, 0) * noise * self.design_effects)

    @cached_property
    def variation(self) -> Floats:
        """The variance of each slope among the subjects.

        It equates the squared scores to their expectation, and is drawn towards the mean of its
        kind, which is an effect on oneself or on another, as far as chance explains the spread.
        """
        excess, spread = self._excess
        inverse = np.linalg.inv(spread + np.diag(0.01 * spread.diagonal() + _TINY))
        found = inverse @ excess
        error = (inverse @ self._scores**2).var(axis=0, ddof=1) * len(self._scores)
        varies = np.outer(spread.diagonal() > 1e-6, self._noise > 1e-9)
        is_own, variances = np.eye(len(found), found.shape[1]) > 0, np.zeros_like(found)
        for kind in (is_own & varies, ~is_own & varies):
            if kind.any():
                mean, chance = found[kind].mean(), error[kind].mean()
                variances[kind] = mean + (found[kind] - mean) * max(
                    1 - chance / (found[kind].var() + _TINY), 0
                )
        return np.maximum(variances, 0)

    def own_slopes(self, mean: Floats) -> Floats:
        """Each subject's most probable slopes about these, given their `variation`.

        Conjugate gradients solve (G_i + noise / variation) u = score, for a few subjects at a time.
        """
        xx, xy, _ = self.own
        if len(xx) == 1:
            return mean[np.newaxis]
        root = np.sqrt(self.variation / (self._noise * self.effects.mean()))
        slopes, count = np.empty_like(xy), max(_CACHED_CELLS // mean.size, 1)
        for some in (slice(first, first + count) for first in range(0, len(xx), count)):
            scores = root * (xy[some] - xx[some] @ mean)
            slopes[some] = mean + root * _conjugate_gradients(xx[some], root, scores)
        return slopes


def _conjugate_gradients(xx: Floats, root: Floats, target: Floats) -> Floats:
    """Solve  u + root * (xx @ (root * u)) = target,  for each subject and column at once."""

    def dot(first: Floats, second: Floats) -> Floats:
        return np.asarray(np.einsum("sjk,sjk->sk", first, second)[:, np.newaxis])

    solution, residual, direction = np.zeros_like(target), target, target
    size = start = dot(target, target)
    for _ in range(min(len(root), _GRADIENT_STEPS)):
        product = direction + root * (xx @ (root * direction))
        step = size / (dot(direction, product) + 1e-300)
        solution, residual = solution + step * direction, residual - step * product
        size, before = dot(residual, residual), size
        if (size <= _SOLVED**2 * start).all():
            break
        direction = residual + size / (before + 1e-300) * direction
    return solution
