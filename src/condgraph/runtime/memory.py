"""Refuse a problem that cannot fit, before the operating system ends the process for it."""

from pathlib import Path

from condgraph.core.errors import InputError

_MATRICES = 5  # the most p x p arrays of doubles that a fit holds at once
_ALWAYS_FITS = 2**28
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available_bytes() -> int:
    """The memory that this process can still take."""
    import psutil

    available = int(psutil.virtual_memory().available)
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(available, int(limit)) if limit.isdigit() else available


def needed_bytes(n_variables: int) -> int:
    return _MATRICES * 8 * n_variables**2


def most_variables(wanted: int) -> int:
    """The most variables, up to `wanted`, whose dense fit has room in memory."""
    if needed_bytes(wanted) <= _ALWAYS_FITS:
        return wanted
    return min(wanted, int((available_bytes() / needed_bytes(1)) ** 0.5))


def require_bytes(n_bytes: float, what: str, remedy: str) -> None:
    """Raise an InputError unless `n_bytes` more fit in memory. Small sizes are not checked.

    The message is "<what> needs about 3.1 GB of memory, and 2.0 GB is available. <remedy>", with
    "need" if `what` starts with a count, as in "5,000 variables".
    """
    if n_bytes > _ALWAYS_FITS and n_bytes > (available := available_bytes()):
        raise InputError(
            f"{what} {'need' if what[0].isdigit() else 'needs'} about {n_bytes / 1e9:,.1f} GB of "
            f"memory, and {available / 1e9:,.1f} GB is available. {remedy}"
        )


def require_memory(n_variables: int) -> None:
    """Raise an InputError unless a dense fit of this many variables fits in memory."""
    require_bytes(
        needed_bytes(n_variables),
        f"{n_variables:,} variables",
        f"Keep at most {most_variables(n_variables):,} columns, such as those that vary most. "
        "If the variables are in the rows, use transpose (--transpose).",
    )
