"""Filling in what a recipe leaves open, and refusing what does not go together.

Every decision on the family, the method, the correlation, the gaps and the selector is made here.
"""

from typing import Any, NamedTuple

from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, check_known
from condgraph.core.recipe import READING_KEYWORDS, Recipe
from condgraph.core.report import FamilyName
from condgraph.fitting.corrections import (
    corrections_of,
    defers_to_depth,
    has_depth,
    takes_exposure_as_depth,
)
from condgraph.fitting.registry import all_keywords, keywords_of, specs_named
from condgraph.methods.bayesian import BayesianSpec
from condgraph.methods.family import KIND_OF, guess_family
from condgraph.methods.spec import Spec
from condgraph.selection.named import as_selector, scores_penalised_fits
from condgraph.tidying.series import has_repeated_measures

_NEED_ROWS = (*READING_KEYWORDS, "correlation", "compositional")
_DECLARE_KINDS = {"kinds", "exposure", "counts", "max_count"}
_AVERAGING = "Averaging over graphs recovers more of a known graph than any one penalty does."


class Resolved(NamedTuple):
    """A recipe with nothing left open, its method, and the reasons for what was chosen."""

    recipe: Recipe
    spec: type[Spec]
    reason: str


def asked_family(recipe: Recipe) -> FamilyName | None:
    """The family that the recipe names, or that its options imply. It decides how to read."""
    specs = specs_named(recipe.method)
    if recipe.options:
        check_known(recipe.options, all_keywords(), "option")
    if recipe.family is not None:
        return recipe.family
    others = [spec for spec in specs if "gaussian" not in spec.families]
    is_open = any(recipe.keywords().keys() <= keywords_of(spec) for spec in others)
    is_qgraph = isinstance(recipe.select, str) and recipe.select.lower() == "qgraph"
    return None if is_open and not is_qgraph else "gaussian"


def resolve(recipe: Recipe, dataset: Dataset | None) -> Resolved:
    """Decide what the recipe leaves open, from the table if there is one.

    Raises
    ------
    InputError
        If an option is of no use to the family or the method, or contradicts another.
    """
    family, reason = _family(recipe, dataset)
    spec = _spec(recipe, family)
    if recipe.method is None and spec.name == "bayesian":
        reason = f"{reason} {_AVERAGING}".strip()
    judged = recipe
    if family == "gaussian" and dataset and dataset.log_exposure is not None:
        judged = recipe.changed(exposure=None) if has_depth(recipe, dataset) else recipe
    _refuse_unused(judged, spec, family)

    filled: dict[str, Any] = {"family": family, "method": spec.name, "gamma": None}
    select = recipe.select or ("ebic" if recipe.gamma is not None else None)
    if recipe.alpha is None:
        select = select or spec.default_selector(has_rows=not recipe.covariance)
    elif select is not None:
        raise InputError(
            "Both a penalty and a way to choose one (select) were given. Give one of them. In "
            "Python, to choose a graphical lasso penalty that differs between pairs, use "
            "penalty_weights."
        )
    filled["select"] = select and as_selector(select, recipe.gamma, recipe.random_state)
    if recipe.face_value is None and not recipe.covariance:
        filled["face_value"] = not corrections_of(recipe)
    if recipe.compositional and dataset is not None and defers_to_depth(recipe, dataset):
        filled["compositional"] = False
    if family in KIND_OF:
        filled["kinds"] = None  # they only served to choose it
    if family == "gaussian" and not recipe.covariance:
        filled["correlation"] = recipe.correlation or spec.default_correlation
        if recipe.missing == "auto" and scores_penalised_fits(filled["select"]):
            filled["missing"] = "pairwise"  # as in qgraph
    return Resolved(recipe.changed(**filled), spec, reason)


def _family(recipe: Recipe, dataset: Dataset | None) -> tuple[FamilyName, str]:
    family = asked_family(recipe)
    if dataset is None:
        return family or "gaussian", ""
    if family is None:
        if takes_exposure_as_depth(recipe, dataset) and _leaves_to_averaging(
            recipe.changed(exposure=None)
        ):
            return "gaussian", "The counts are overdispersed, so their log rates are Gaussian."
        declared = not _DECLARE_KINDS.isdisjoint(recipe.keywords())
        is_within = "subjects" in corrections_of(recipe) and has_repeated_measures(dataset)
        if is_within and not declared and "categorical" not in dataset.kinds:
            return "gaussian", "Deviations from each subject's own means are modelled as Gaussian."
        if not declared and "categorical" not in dataset.kinds and has_depth(recipe, dataset):
            return "gaussian", "Log abundances are modelled as Gaussian."
        family, reason = guess_family(dataset, declared)
        needs_mixed = "categorical" in dataset.kinds or (declared and "count" in dataset.kinds)
        if family == "mixed" and not needs_mixed and _leaves_to_averaging(recipe):
            return "gaussian", "Numeric and binary columns together are modelled as Gaussian."
        return family, reason
    if family == "gaussian" and "categorical" in dataset.kinds:
        raise InputError(
            "The Gaussian family cannot take categorical columns. Use the mixed family."
        )
    if recipe.family is None and set(dataset.kinds) == {"binary"}:
        return family, "The columns are binary, but the options given are for the Gaussian family."
    return family, ""


def _leaves_to_averaging(recipe: Recipe) -> bool:
    """Whether the recipe has no penalty, selector, method or option that asks for another way."""
    if recipe.method is not None:
        return recipe.method == "bayesian"
    own = keywords_of(BayesianSpec) - {"alpha", "refit_weights"}  # which the lasso takes too
    return recipe.keywords().keys() <= own | {"exposure"}


def _spec(recipe: Recipe, family: FamilyName) -> type[Spec]:
    method = recipe.method
    if method is None and family == "gaussian":
        penalised = any(value is not None for value in (recipe.alpha, recipe.select, recipe.gamma))
        method = "glasso" if penalised else "bayesian"
        method = "latent" if "rank_penalty" in recipe.options else method
    elif method is None and _leaves_to_averaging(recipe):
        method = "bayesian"
    specs = [spec for spec in specs_named(method) if family in spec.families]
    if not specs or (recipe.covariance and family != "gaussian"):
        methods = " or ".join(
            repr(spec.name) for spec in specs_named(None) if family in spec.families
        )
        raise InputError(
            f"The {family} family is fitted to the rows of a table, by the method {methods}. Drop "
            "the family, or whatever says otherwise."
        )
    return specs[0]


def _refuse_unused(recipe: Recipe, spec: type[Spec], family: FamilyName) -> None:
    usable = keywords_of(spec)
    for option, value in recipe.keywords().items():
        is_default = option == "correlation" and value == spec.default_correlation
        if recipe.covariance and option in _NEED_ROWS and not (is_default or value is False):
            raise InputError(
                f"{option} applies to a table of observations, not to a covariance matrix. "
                "Drop it, and edit the matrix itself."
            )
        if option not in usable:
            users = [other for other in specs_named(None) if option in keywords_of(other)]
            methods = [f"the method {other.name!r}" for other in users if family in other.families]
            remedy = " or ".join(methods) or f"the {users[0].families[-1]} family"
            raise InputError(
                f"The method {spec.name!r} has no use for {option} in the {family} family. Drop "
                f"it, or use {remedy}."
            )
