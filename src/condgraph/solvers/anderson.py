"""Anderson acceleration of a fixed-point iteration  x <- x + residual(x)."""

import numpy as np

from condgraph.core.arrays import Floats

_RIDGE = 1e-10  # relative; successive residuals are nearly dependent


class Anderson:
    """Mixes the last few steps, with the weights whose mixed residual is least."""

    def __init__(self, memory: int) -> None:
        self._memory = memory
        self.forget()

    def forget(self) -> None:
        """Start again, because the iteration has changed or a mixed step went wrong."""
        self._images: list[Floats] = []
        self._residuals: list[Floats] = []
        self._gram = np.empty((0, 0))

    @property
    def is_mixing(self) -> bool:
        """Whether the last step differed from the plain iteration's."""
        return len(self._images) > 1

    def step(self, image: Floats, residual: Floats) -> Floats:
        """The next point, given x + residual(x) and residual(x). Both are kept, not copied."""
        self._images = [*self._images[-self._memory :], image]
        self._residuals = [*self._residuals[-self._memory :], residual]
        gram = np.empty((len(self._images), len(self._images)))
        gram[:-1, :-1] = self._gram[-self._memory :, -self._memory :]
        gram[-1] = gram[:, -1] = [np.vdot(old, residual) for old in self._residuals]
        self._gram = gram
        if not gram.diagonal().all():
            return image
        weights = np.linalg.solve(gram + _RIDGE * np.diag(gram.diagonal()), np.ones(len(gram)))
        weights /= weights.sum()
        mixed = weights[-1] * image
        for weight, old in zip(weights[:-1], self._images, strict=False):
            mixed += weight * old
        return mixed
