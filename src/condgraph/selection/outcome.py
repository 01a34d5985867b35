"""From a method and the user's choice of penalty to the finished network."""

import warnings
from collections.abc import Iterable
from itertools import islice

from condgraph.core.errors import AdviceWarning, InputError
from condgraph.core.network import Network
from condgraph.core.protocols import AnyMethod
from condgraph.selection.cross_validation import CrossValidation
from condgraph.selection.ebic import EBIC
from condgraph.selection.search import Selector, descending, while_solvable

SELECTORS: dict[str, Selector] = {
    "ebic": EBIC(),
    "qgraph": EBIC(refit=False),
    "cv": CrossValidation(),
}
_PATH_POINTS = 30


def as_selector(select: Selector | str | None) -> Selector:
    """A selector from itself or its short name; EBIC on refits by default."""
    found = SELECTORS.get(select.lower()) if isinstance(select, str) else select or EBIC()
    if isinstance(found, type) or not isinstance(found, Selector):
        raise InputError(
            f"select is {select!r}. Give EBIC(), CrossValidation(), or one of "
            f"{', '.join(map(repr, SELECTORS))}."
        )
    return found


def fit_network(
    method: AnyMethod, alpha: float | None, select: Selector | str | None, refit: bool
) -> Network:
    """The network at `alpha`, or at a selected penalty. `refit` frees its weights of shrinkage."""
    if alpha is None:
        point, account, advice = as_selector(select).choose(method)
    elif select is None:
        point, account, advice = method.fit(alpha), {"selector": "given"}, []
    else:
        raise InputError(
            "Both a penalty (alpha) and a way to choose one (select) were given. Give one of them. "
            "To choose a penalty that differs between pairs, use penalty_weights."
        )
    network = method.network(method.refit(point) if refit else point)
    return network.with_info(selection=account, advice=[*network.info["advice"], *advice])


def fit_path(method: AnyMethod, alphas: Iterable[float] | None) -> list[Network]:
    """A network per penalty; by default from the empty graph down to 1% of its penalty."""
    if alphas is not None:
        return [method.network(method.fit(alpha)) for alpha in alphas]
    grid = islice(descending(method.largest_alpha, 0.01 ** (1 / (_PATH_POINTS - 1))), _PATH_POINTS)
    return [method.network(point) for point in while_solvable(method.fit, grid)]


def warn_of_advice(network: Network) -> None:
    """One warning for the whole fit, at the user's line: call it from the public function."""
    if network.info["advice"]:
        warnings.warn("\n".join(network.info["advice"]), AdviceWarning, stacklevel=3)
