"""From a method and the user's choice of penalty to the finished network."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from condgraph.core.errors import AdviceWarning, InputError, one_of
from condgraph.core.network import Network
from condgraph.core.protocols import AnyMethod, Point
from condgraph.methods.penalty import as_penalty
from condgraph.selection.cross_validation import CrossValidation
from condgraph.selection.ebic import EBIC
from condgraph.selection.resampling import measure_path
from condgraph.selection.ric import RIC
from condgraph.selection.search import Choice, Selector, descending
from condgraph.selection.stars import StARS

SELECTORS: dict[str, Selector] = {
    "ebic": EBIC(),
    "qgraph": EBIC(refit=False),
    "isingfit": EBIC(gamma=0.25, refit=False),
    "cv": CrossValidation(),
    "stars": StARS(),
    "ric": RIC(),
}
_PATH_POINTS = 30


def named_selector(name: str, **options: Any) -> Selector:
    """The selector with this short name, and with those of the options that it has."""
    selector: Any = SELECTORS[one_of(SELECTORS, name, "select")]
    return replace(selector, **{key: options[key] for key in options if hasattr(selector, key)})


def as_selector(select: Selector | str | None) -> Selector:
    """A selector from itself or its short name; EBIC on refits by default."""
    if select is None or isinstance(select, str):
        return named_selector(select or "ebic")
    if isinstance(select, type) or not isinstance(select, Selector):
        raise InputError(
            f"select is {select!r}. Give EBIC(), CrossValidation(), StARS() or RIC(), with the "
            "brackets."
        )
    return select


def fit_network(
    methods: Sequence[AnyMethod], alpha: float | None, select: Selector | str | None, refit: bool
) -> Network:
    """The network at `alpha`, or at a selected penalty. `refit` frees its weights of shrinkage.

    A selector whose choices can be compared also chooses among the variants in `methods`.
    """
    method, *variants = methods
    if alpha is None:
        selector = as_selector(select)
        choice = selector.choose(method)
        for variant in variants if choice.merit is not None else ():
            other = selector.choose(variant)
            if (other.merit or 0) > (choice.merit or 0):
                method, choice = variant, other
    elif select is None:
        choice = Choice(method.fit(as_penalty(alpha)), {"selector": "given"}, [])
    else:
        raise InputError(
            "Both a penalty and a way to choose one (select) were given. Give one of them. In "
            "Python, to choose a graphical lasso penalty that differs between "
            "pairs, use penalty_weights."
        )
    network = method.network(method.model(choice.point) if refit else choice.point)
    advice = [*network.info["advice"], *choice.advice]
    return network.with_info(selection=choice.account, advice=advice)


def fit_path(method: AnyMethod, alphas: Iterable[float] | None, refit: bool) -> list[Network]:
    """A network per penalty; by default from the empty graph down to 1% of its penalty."""

    def network(point: Point) -> Network:
        return method.network(method.model(point) if refit else point)

    if alphas is None:
        grid = descending(method.largest_alpha, 0.01 ** (1 / (_PATH_POINTS - 1)))
        return measure_path(method, list(islice(grid, _PATH_POINTS)), network)
    if not isinstance(alphas, Iterable):
        raise InputError(f"alphas is {alphas!r}. Give a list of penalties, such as [0.3, 0.1].")
    return list(map(network, method.path([as_penalty(alpha) for alpha in alphas])))


def warn_of_advice(network: Network) -> None:
    """One warning for the whole fit, at the user's line: call it from the public function."""
    if network.info["advice"]:
        warnings.warn("\n".join(network.info["advice"]), AdviceWarning, stacklevel=3)
