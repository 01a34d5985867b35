"""Which family and method a call asks for, or a table calls for."""

from typing import Any, NamedTuple

from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, one_of
from condgraph.data import as_dataset, is_tall
from condgraph.methods.family import FAMILIES, KIND_OF, guess_family
from condgraph.selection.ebic import EBIC
from condgraph.selection.outcome import as_selector

_PENALTY = ("alpha", "select")
_DATA = ("correlation", "missing", "noise", "reliability", "covariates", "compositional", "project")
_OWN = {
    "bayesian": ("alpha",),
    "glasso": (*_PENALTY, "max_eigenvalue"),
    "neighborhood": (*_PENALTY, "rule", "radius"),
    "stepwise": (*_PENALTY, "backward"),
    "latent": (*_PENALTY, "rank_penalty"),
    "latent-thresholding": ("alpha",),
}
METHOD_OPTIONS = {name for own in _OWN.values() for name in own}
_OPTIONS = {method: (*own, *_DATA, "n_samples") for method, own in _OWN.items()}
_DISCRETE_OPTIONS = (*_PENALTY, "rule", "weights", "exposure", "counts", "max_count")
_GAUSSIAN_ONLY = {name for own in _OPTIONS.values() for name in own} - set(_DISCRETE_OPTIONS)
_NEED_WHOLE_TABLE = {"transpose", "kinds", "weights", "exposure", "covariates", "compositional"}
_SPELLINGS = {"graphical-lasso": "glasso", "neighbourhood": "neighborhood"}
_AVERAGING = " Averaging over graphs recovers more of a known graph than any one penalty does."


class Plan(NamedTuple):
    """`reason` explains whatever the user left to be chosen."""

    family: str
    method: str
    reason: str


def given_among(options: dict[str, Any]) -> list[str]:
    """The options that were not left at None or False."""
    return [name for name, value in options.items() if value is not None and value is not False]


def asked_family(method: str | None, family: str | None, options: dict[str, Any]) -> str | None:
    """The family that the call names or implies, if it does."""
    if family is not None:
        return one_of(FAMILIES, family, "family")
    only_gaussian = method is not None and _method_name(method) != "neighborhood"
    implied = not _GAUSSIAN_ONLY.isdisjoint(given_among(options))
    return "gaussian" if only_gaussian or implied or options.get("select") == "qgraph" else None


def read_for(data: Any, family: str | None, kinds: Any = None, **reading: Any) -> Dataset:
    """The table, with its columns read as the family needs them."""
    if kinds is not None and family in KIND_OF:
        raise InputError(
            f"The {family} family reads every column as {KIND_OF[family]}. Drop kinds (--kind), or "
            "use the mixed family."
        )
    kinds = KIND_OF.get(family or "", kinds)
    return as_dataset(data, categories=family != "gaussian", kinds=kinds, **reading)


def is_streamed(data: Any, options: dict[str, Any]) -> bool:
    """Whether this is a very tall file, and a Gaussian fit with these options needs no rows."""
    by_covariance = is_tall(data) and isinstance(as_selector(options.get("select")), EBIC)
    return by_covariance and _NEED_WHOLE_TABLE.isdisjoint(given_among(options))


def plan(
    dataset: Dataset | None, method: str | None, family: str | None, options: dict[str, Any]
) -> Plan:
    """Choose what was left open, and refuse options that the result has no use for."""
    given = [
        name
        for name in given_among(options)
        if name in (*_GAUSSIAN_ONLY, *_DISCRETE_OPTIONS, "kinds")
    ]
    reason = ""
    if family is None and dataset is not None:
        declared = bool({"kinds", "weights", "exposure", "counts", "max_count"} & set(given))
        family, reason = guess_family(dataset, declared)
    elif options.get("family") is None and dataset is not None and set(dataset.kinds) == {"binary"}:
        reason = "The columns are binary, but the options given are for the Gaussian family."
    family = family or "gaussian"
    if method is not None:
        method = _method_name(method)
    elif family != "gaussian":
        method = "neighborhood"
    elif "rank_penalty" in given:
        method = "latent"
    elif set(_PENALTY) & set(given):
        method = "glasso"
    else:
        method, reason = "bayesian", (reason + _AVERAGING).strip()

    if family != "gaussian" and (method != "neighborhood" or dataset is None):
        raise InputError(
            f"The {family} family is fitted to a table, by the method 'neighborhood'. Drop the "
            "family, or whatever says otherwise."
        )
    if family == "gaussian" and dataset is not None and "categorical" in dataset.kinds:
        raise InputError(
            "The Gaussian family cannot take categorical columns. Use the mixed family."
        )
    usable = ("kinds", *(_OPTIONS[method] if family == "gaussian" else _DISCRETE_OPTIONS))
    for option in (name for name in given if name not in usable):
        users = [f"the method {name!r}" for name in _OPTIONS if option in _OPTIONS[name]]
        remedy = " or ".join(users) if family == "gaussian" else "the gaussian family"
        raise InputError(
            f"The method {method!r} has no use for {option} in the {family} family. Drop it, or "
            f"use {remedy or 'the mixed family'}."
        )
    return Plan(family, method, reason)


def _method_name(method: str) -> str:
    spelled = str(method).lower().replace("_", "-")
    return one_of(_OPTIONS, _SPELLINGS.get(spelled, spelled), "method")
