"""The sizes and shares that a simulation accepts, checked before any work starts."""

from numbers import Integral, Real

from condgraph.core.errors import InputError
from condgraph.runtime import memory

_MOST = 2**53  # beyond any memory, and still exact as a float
_SMALL = 2**28  # bytes not worth asking the system about
_BYTES_PER_NODE, _BYTES_PER_EDGE = 800, 500  # in networkx, while a graph is being renamed
_BYTES_PER_COUPLING = 100  # in a table, and while it is put in a sparse matrix
_MATRICES, _TABLES = 3, 2  # the most arrays of each shape held at once


def whole_number(value: object, name: str, least: int = 1) -> int:
    """An option's value as an int, or an InputError."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}. Give a whole number of at least {least}.")
    if int(value) > _MOST:
        raise InputError(f"{name} is too large for any memory. Give a smaller number.")
    return int(value)


def share(value: object, name: str) -> float:
    """An option's value as a probability, or an InputError."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} is {value!r}. Give a share from 0 to 1.")
    return float(value)


def require_room_for_graph(n_variables: int, n_edges: float) -> None:
    _require(
        _BYTES_PER_NODE * n_variables + _BYTES_PER_EDGE * n_edges,
        f"{n_variables:,} variables with up to {n_edges:,.0f} edges",
        "Ask for fewer variables or fewer edges.",
    )


def require_room_for_model(n_variables: int, n_rows: int = 0) -> None:
    matrices = 8 * _MATRICES * n_variables**2
    _require(matrices, f"{n_variables:,} variables", "Ask for fewer variables.")
    require_room_for_rows(n_rows, n_variables, matrices)


def require_room_for_rows(n_rows: int, n_variables: int, other_bytes: int = 0) -> None:
    _require(
        other_bytes + 8 * _TABLES * n_rows * n_variables,
        f"{n_rows:,} rows of {n_variables:,} variables",
        "Ask for fewer rows.",
    )


def require_room_for_tables(n_edges: int, levels: int) -> None:
    _require(
        _BYTES_PER_COUPLING * n_edges * levels**2,
        f"Tables of {levels:,} levels",
        "Ask for fewer levels or fewer edges.",
    )


def _require(needed: float, what: str, remedy: str) -> None:
    if needed > _SMALL and needed > (available := memory.available_bytes()):
        raise InputError(
            f"{what} need about {needed / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB "
            f"is available. {remedy}"
        )
