"""Where work that grows exponentially stops."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from condgraph.core.errors import InputError

CLIQUES = 250_000  # of three or more variables
LISTED = 2_000  # paths or separators: each costs several searches
CUTSET_CANDIDATES = 2**16
GLOBAL_VARIABLES = 12  # up to 8 million statements, produced lazily
CLOSURE_VARIABLES = 10  # up to 465,751 statements
IMPLICATION_VARIABLES = 12
TABLE_CELLS = 2**22
TABLE_VARIABLES = 32
CELL_VISITS = 2**28  # statements times cells
DESIGN_ENTRIES = 2**25  # states times maximal cliques

Item = TypeVar("Item")


def require(amount: int, limit: int, what: str, remedy: str) -> None:
    if amount > limit:
        raise InputError(f"Too many {what}: the limit is {limit:,}. {remedy}")


def at_most(limit: int, items: Iterable[Item], what: str, remedy: str) -> Iterator[Item]:
    """The items, and an InputError in place of the first one too many."""
    for count, item in enumerate(items, 1):
        require(count, limit, what, remedy)
        yield item
