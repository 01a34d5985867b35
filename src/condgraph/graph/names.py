"""From variables' names to their positions, and back."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from itertools import chain
from typing import Any, TypeAlias

from condgraph.core.errors import InputError, check_known, quoted

Name: TypeAlias = Any  # a networkx node may be anything hashable
Names: TypeAlias = Any  # one name, or a collection of them


def is_collection(names: Names) -> bool:
    return isinstance(names, Iterable) and not isinstance(names, str | bytes)


def chosen(names: Names, known: Collection[Name]) -> list[Name]:
    """The distinct names in a collection, or the one name. A tuple that is a node is one name."""

    def is_known(name: Name) -> bool:
        try:
            return name in known
        except TypeError:  # it cannot be hashed
            return False

    if names is None:
        return []
    found = list(names) if is_collection(names) and not is_known(names) else [names]
    if unknown := [name for name in found if not is_known(name)]:
        # As text, so that 3 for "3" is not met with "did you mean 3?".
        check_known(map(str, unknown), [str(name) for name in known])
        raise InputError(
            f"There is no variable {unknown[0]!r} of type {type(unknown[0]).__name__}. One is "
            "spelled like that, but has another type: give the name exactly as it is stored."
        )
    return list(dict.fromkeys(found))


def check_disjoint(*groups: Collection[Name]) -> None:
    if shared := _repeated(chain(*groups)):
        raise InputError(
            f"The two sides and what is given overlap in {quoted(shared)}. Keep each variable in "
            "only one of them."
        )


def _repeated(names: Iterable[Name]) -> list[Name]:
    return [name for name, count in Counter(names).items() if count > 1]


def axis_names(names: Iterable[Name] | None, size: int) -> tuple[Name, ...]:
    """Names for the variables of an array. By default x0, x1, ..., as everywhere else."""
    found = tuple(f"x{j}" for j in range(size)) if names is None else tuple(names)
    if len(found) != size:
        raise InputError(f"There are {len(found):,} names for {size:,} variables. Give one each.")
    if not all(isinstance(name, Hashable) and name is not None for name in found):
        raise InputError("A name is None or a list. Give strings, numbers or tuples.")
    if repeated := _repeated(found):
        raise InputError(f"Several variables are named {quoted(repeated)}. Rename them.")
    return found


class Named:
    """Something that has variables in a fixed order."""

    def __init__(self, names: Iterable[Name]) -> None:
        self.names = tuple(names)
        self._position = {name: j for j, name in enumerate(self.names)}

    def positions(self, names: Names) -> list[int]:
        """Where one name, or each of a collection, is in `names`."""
        return [self._position[name] for name in chosen(names, self._position)]

    def position(self, name: Name) -> int:
        """The same where only one name makes sense."""
        found = self.positions(name)
        if len(found) != 1:
            raise InputError(f"{len(found):,} variables are named where one is needed. Give one.")
        return found[0]

    def disjoint(self, *groups: Names) -> list[list[int]]:
        """The positions of groups that must not overlap."""
        found = [self.positions(group) for group in groups]
        check_disjoint(*map(self.named, found))
        return found

    def named(self, positions: Iterable[Any]) -> list[Name]:
        """The names at these positions."""
        return [self.names[j] for j in positions]
