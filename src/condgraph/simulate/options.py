"""The sizes, shares and seeds that a simulation accepts, checked before any work starts."""

from enum import IntEnum
from numbers import Integral, Real
from typing import TypeAlias

import numpy as np

from condgraph.core.errors import InputError
from condgraph.runtime.memory import require_bytes

_MOST = 2**53  # beyond any memory, and still exact as a float
_BYTES_PER_NODE, _BYTES_PER_EDGE = 800, 500  # in networkx, while a graph is being renamed
_BYTES_PER_COUPLING = 100  # in a table, and while it is put in a sparse matrix
_MATRICES, _TABLES = 3, 2  # the most arrays of each shape held at once
Seed: TypeAlias = int | np.random.Generator


def whole_number(value: object, name: str, least: int = 1) -> int:
    """An option's value as an int, or an InputError."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}. Give a whole number of at least {least}.")
    if int(value) > _MOST:
        raise InputError(f"{name} is too large for any memory. Give a smaller number.")
    return int(value)


def probability(value: object, name: str) -> float:
    """An option's value as a probability, or an InputError."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} is {value!r}. Give a share from 0 to 1.")
    return float(value)


def require_room_for_graph(n_variables: int, n_edges: float) -> None:
    require_bytes(
        _BYTES_PER_NODE * n_variables + _BYTES_PER_EDGE * n_edges,
        f"{n_variables:,} variables with up to {n_edges:,.0f} edges",
        "Ask for fewer variables or fewer edges.",
    )


def require_room_for_model(n_variables: int, n_rows: int = 0) -> None:
    matrices = 8 * _MATRICES * n_variables**2
    require_bytes(matrices, f"{n_variables:,} variables", "Ask for fewer variables.")
    require_room_for_rows(n_rows, n_variables, matrices)


def require_room_for_rows(n_rows: int, n_variables: int, other_bytes: int = 0) -> None:
    require_bytes(
        other_bytes + 8 * _TABLES * n_rows * n_variables,
        f"{n_rows:,} rows of {n_variables:,} variables",
        "Ask for fewer rows.",
    )


def require_room_for_tables(n_edges: int, levels: int) -> None:
    require_bytes(
        _BYTES_PER_COUPLING * n_edges * levels**2,
        f"{n_edges:,} tables of {levels:,} levels",
        "Ask for fewer levels or fewer edges.",
    )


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
