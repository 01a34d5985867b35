"""What can go wrong. Every message names the cause and the remedy."""

import math
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

from condgraph.core.wording import in_quotes


class InputError(ValueError):
    """The data or the options cannot be used as they are."""


class NoOptimumError(InputError):
    """The objective has no minimum at this penalty.

    `working_alpha` is a penalty at which it provably has one.
    """

    def __init__(self, message: str, working_alpha: float | None = None) -> None:
        super().__init__(message)
        self.working_alpha = working_alpha


class ConvergenceError(RuntimeError):
    """The solver could not certify an answer."""


class AdviceWarning(UserWarning):
    """The fit succeeded, but something about the data changes how to read it."""


@contextmanager
def in_group(name: str) -> Iterator[None]:
    """A block whose InputError names the group that it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In group {name!r}: {error}") from error


def quoted(names: Iterable[object], limit: int = 5) -> str:
    """List the first few names for a message, with control characters escaped.

    >>> quoted("abcd", limit=2)
    "'a', 'b' and 2 more"
    """
    return listed([in_quotes(str(x)) if k < limit else "" for k, x in enumerate(names)], limit)


def listed(phrases: list[str], limit: int = 5) -> str:
    """The first few phrases, and how many more there are."""
    shown = ", ".join(phrases[:limit])
    return shown if len(phrases) <= limit else f"{shown} and {len(phrases) - limit:,} more"


def check_known(names: Iterable[Any], known: Collection[Any], noun: str = "variable") -> None:
    """Refuse a name that is not among `known`, and suggest the nearest one."""
    lookup = set(known) if isinstance(known, list | tuple) else known
    if unknown := [name for name in names if name not in lookup]:
        spellings = {str(name).casefold(): str(name) for name in known}
        close = get_close_matches(str(unknown[0]).casefold(), spellings, n=1)
        choices = f"Choose from {quoted(known, limit=10)}."
        hint = f"Did you mean {spellings[close[0]]!r}?" if close else choices
        raise InputError(f"There is no {noun} named {quoted(unknown)}. {hint}")


def number_at_least(least: float, value: Any, name: str, hint: str) -> float:
    """An option's value as a finite float, or an InputError."""
    if not isinstance(value, Real) or not least <= float(value) < math.inf:
        raise InputError(
            f"{name} is {value!r}. Give a finite number of at least {least:g}; {hint}."
        )
    return float(value)


def one_of(choices: Iterable[str], value: Any, name: str) -> str:
    """An option's value, in any letter case, or an InputError."""
    if not isinstance(value, str) or value.lower() not in choices:
        raise InputError(f"{name} is {value!r}. Give one of {quoted(choices, limit=10)}.")
    return value.lower()


def whole_number(least: int, value: Any, name: str) -> int:
    """An option's value as an int, or an InputError."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}. Give a whole number of at least {least}.")
    return int(value)
