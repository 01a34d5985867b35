"""One seed for every step of a simulation."""

from enum import IntEnum
from numbers import Integral
from typing import TypeAlias

import numpy as np

from condgraph.core.errors import InputError

Seed: TypeAlias = int | np.random.Generator


class Step(IntEnum):
    GRAPH = 0
    WEIGHTS = 1
    ROWS = 2
    COUPLINGS = 3
    HIDDEN = 4
    NOISE = 5
    GAPS = 6


def generator(random_state: Seed, step: Step) -> np.random.Generator:
    """Each step has its own stream, so steps that share a seed are still independent."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if not isinstance(random_state, Integral) or random_state < 0:
        raise InputError(
            f"random_state is {random_state!r}. Give a whole number of at least 0, or a NumPy "
            "Generator."
        )
    return np.random.default_rng(np.random.SeedSequence(int(random_state), spawn_key=[step]))
