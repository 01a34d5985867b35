"""How hard each sweep of the ascent should try. These rules affect speed, never the answer."""

import math


class Pace:
    """The over-relaxation and the accuracy of the columns, adapted from sweep to sweep.

    `overlap` is the mean squared row norm of W: the larger it is, the further an error spreads.
    `keep` is near 1 for a good warm start. The constants were fitted to real correlation matrices.
    """

    def __init__(self, overlap: float, keep: float, careful: bool, exact: bool) -> None:
        overlap = max(overlap, 1)
        self.relaxation = 1.65 - 0.65 / overlap**0.4
        # The gap is close to proportional to the mean squared change in a sweep.
        self.first_gap_per_change = 30 * overlap
        # Columns are solved to this share of the last sweep's change.
        self._rigour = 0.01 if careful else 0.3
        self.accuracy = 1e-8 if exact else self._rigour * (0.03 if keep < 0.8 else 0.003)
        self._next: tuple[float, float] | None = None
        if keep == 0:  # W is the covariance itself, perhaps singular, and one slip ruins it
            self._next = self.relaxation, min(self.accuracy, 1e-4)
            self.relaxation, self.accuracy = 1.0, 1e-7
        self._patience = 1000 if careful else 30
        self._last = self._record = math.inf
        self._record_age = 0

    @property
    def stalled(self) -> bool:
        """Whether the change has not halved for too long."""
        return self._record_age >= self._patience

    def observe(self, change: float) -> None:
        """Adapt to a sweep's mean squared change."""
        if self._next:
            (self.relaxation, self.accuracy), self._next = self._next, None
        fastest = (self.relaxation - 1) ** 2  # no sweep shrinks it by more than this, for long
        if change > self._last * max(1.5 * fastest, 0.25):
            self.relaxation += (1.9 - self.relaxation) / 10
            self._rigour = max(self._rigour / 2, 1e-3)
        self.accuracy, self._last = min(self.accuracy, self._rigour * math.sqrt(change)), change
        self._record_age += 1
        if change < self._record / 4:
            self._record, self._record_age = change, 0
