"""Selectors by their short names."""

from dataclasses import replace
from typing import Any

from condgraph.core.errors import InputError, one_of
from condgraph.selection import EBIC, RIC, CrossValidation, Selector, StARS

SELECTORS: dict[str, Selector] = {
    "ebic": EBIC(),
    "qgraph": EBIC(refit=False),
    "isingfit": EBIC(gamma=0.25, refit=False),
    "cv": CrossValidation(),
    "stars": StARS(),
    "ric": RIC(),
}


def as_selector(
    select: Selector | str, gamma: float | None = None, random_state: int = 0
) -> Selector:
    """A selector from itself, or from its short name and these settings."""
    selector: Any = select
    if isinstance(select, str):
        selector = SELECTORS[one_of(SELECTORS, select, "select")]
        if hasattr(selector, "random_state"):
            selector = replace(selector, random_state=random_state)
    elif isinstance(select, type) or not isinstance(select, Selector):
        raise InputError(
            f"select is {select!r}. Give EBIC(), CrossValidation(), StARS() or RIC(), with the "
            "brackets."
        )
    if gamma is not None and not isinstance(selector, EBIC):
        raise InputError("gamma or --gamma belongs to EBIC. Drop it, or use select 'ebic'.")
    return selector if gamma is None else replace(selector, gamma=gamma)


def scores_penalised_fits(select: Selector | None) -> bool:
    """Whether this is EBIC as qgraph and IsingFit compute it."""
    return isinstance(select, EBIC) and not select.refit
