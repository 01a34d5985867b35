"""Refuse a problem that cannot fit, before the operating system ends the process for it."""

import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from condgraph.core.errors import InputError

_MATRICES = 5  # the most p x p arrays of doubles that a fit holds at once
_ALWAYS_FITS = 2**28  # bytes not worth asking the system about
_MEMBERSHIPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# A control group's files for its limit and its usage, and the prefix of its totals in memory.stat.
_CGROUP_V1 = "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"
_CGROUP_V2 = "memory.max", "memory.current", ""
_FILE_CACHE = "active_file", "inactive_file"


def available_bytes() -> int:
    """The memory that this process can still take.

    That is the least of what the computer has free and, on Linux, of what is left under the limits
    of its control groups (a container, a SLURM job) and of `ulimit -v`.
    """
    import psutil

    room = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        room += _room_in_cgroups()
        process = psutil.Process()
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            room.append(limit - process.memory_info().vms)
    return max(int(min(room)), 0)


def _room_in_cgroups() -> Iterator[int]:
    """What each limited group has left, from the process's own group up to the root."""
    for line in _read(_MEMBERSHIPS).splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        limit_file, usage_file, total = _CGROUP_V1 if controllers else _CGROUP_V2
        group = PurePosixPath(path.lstrip("/"))
        # A container may have its own group mounted as the root, and then the others are absent.
        for folder in (_CGROUPS / controllers / part for part in (group, *group.parents)):
            if (limit := _read(folder / limit_file)).isdigit():
                words = _read(folder / "memory.stat").split()
                counts = dict(zip(words[::2], words[1::2], strict=False))
                # Cached files count as usage, but the system drops them before it kills.
                cached = sum(int(counts.get(total + key, 0)) for key in _FILE_CACHE)
                yield int(limit) - max(int(_read(folder / usage_file) or 0) - cached, 0)


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def needed_bytes(n_variables: int) -> int:
    """The most memory that a dense fit of this many variables holds at once."""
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
