"""Which corrections a recipe allows, making them, and telling the user."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from condgraph.core.dataset import Dataset, DesignEffect
from condgraph.core.network import Network
from condgraph.core.network_set import NetworkSet
from condgraph.core.recipe import CORRECTIONS, Recipe
from condgraph.covariance.weights import n_cases, without_weightless_rows
from condgraph.fitting.categorical_rows import tidy_with_categories
from condgraph.fitting.registry import specs_named
from condgraph.methods.sample import Sample, independence_of
from condgraph.selection.named import as_selector, scores_penalised_fits
from condgraph.tidying.depth import parts_of, vary_beyond_exposure
from condgraph.tidying.rows import advice_at_face_value, tidy_rows

Result = TypeVar("Result", Network, NetworkSet)


def corrections_of(recipe: Recipe) -> frozenset[str]:
    """The corrections that the recipe allows.

    Unless it says otherwise, all do. But a given penalty or graph defines one exact problem, and
    qgraph's and IsingFit's numbers are those of the table as it is.
    """
    off = recipe.face_value
    if off is None:
        spec = specs_named(recipe.method or "glasso")[0]
        is_given = "graph" in recipe.options or (spec.is_penalised and recipe.alpha is not None)
        off = is_given or scores_penalised_fits(as_selector(recipe.select or "ebic"))
    return frozenset(CORRECTIONS).difference(CORRECTIONS if off is True else off or ())


def has_depth(recipe: Recipe, dataset: Dataset) -> bool:
    """Whether some columns share a depth or a constant sum, and may be freed of it."""
    is_allowed = "depth" in corrections_of(recipe) and not recipe.corrects_noise
    return is_allowed and len(parts_of(dataset)) > 0


def takes_exposure_as_depth(recipe: Recipe, dataset: Dataset) -> bool:
    """Whether an exposure's counts vary too much for a Poisson model, and none was asked for."""
    if dataset.log_exposure is None or _declares_counts(recipe.changed(exposure=None)):
        return False
    is_numeric = "categorical" not in dataset.kinds
    return is_numeric and has_depth(recipe, dataset) and vary_beyond_exposure(dataset)


def defers_to_depth(recipe: Recipe, dataset: Dataset) -> bool:
    """Whether a declared composition is better freed of depth: its zeros have no log-ratios."""
    has_zeros = bool(dataset.values.min(initial=1) == 0)  # a gap or a negative is still refused
    return has_zeros and has_depth(recipe, dataset)


def _declares_counts(recipe: Recipe) -> bool:
    """Whether the user asked for counts to be modelled as such."""
    kinds = recipe.kinds.values() if isinstance(recipe.kinds, Mapping) else [recipe.kinds]
    return "count" in kinds or not {"exposure", "counts", "max_count"}.isdisjoint(recipe.keywords())


def tidied(dataset: Dataset, recipe: Recipe) -> Dataset:
    """The rows after the corrections that a resolved recipe allows, with their design effect."""
    corrections, is_gaussian = corrections_of(recipe), recipe.family == "gaussian"
    independence_of(n_cases(len(dataset.values), dataset.weights), recipe.n_samples)  # checks it
    is_exact = recipe.compositional or recipe.corrects_noise
    may_change_values = not is_exact and (
        is_gaussian or (recipe.family == "mixed" and not _declares_counts(recipe))
    )
    dataset = without_weightless_rows(dataset)
    if "categorical" in dataset.kinds:
        dataset = tidy_with_categories(dataset, corrections, may_change_values)
    else:
        dataset = tidy_rows(dataset, corrections, may_change_values, is_gaussian)
    if recipe.n_samples is not None:
        others = {name: text for name, text in dataset.corrections.items() if name != "dependence"}
        effect = max(n_cases(len(dataset.values), dataset.weights) / recipe.n_samples, 1)
        return replace(dataset, corrections=others, design_effect=DesignEffect(effect))
    if is_gaussian and "dependence" not in corrections:
        return replace(dataset, notes=(*dataset.notes, *advice_at_face_value(dataset)))
    return dataset


def with_corrections(network: Result, data: Dataset | Sample) -> Result:
    """The network, with the corrections that were made to its table in its report."""
    dataset: Dataset | None = data.dataset if isinstance(data, Sample) else data
    if dataset is None or not dataset.corrections:
        return network
    entries = {
        "corrections": dict(dataset.corrections),
        "discounted_rows": {name: rows for name, rows in dataset.discounted.items() if rows},
        "treatment": [*_lines(dataset, routine=True), *network.report.treatment],
        "advice": [*advice_on_corrections(dataset), *network.report.advice],
    }
    return network.with_info(**entries)


def advice_on_corrections(dataset: Dataset | None) -> list[str]:
    """A line on each correction that changes what a network is of, or leaves something out."""
    return [] if dataset is None else _lines(dataset, routine=False)


def _lines(dataset: Dataset, routine: bool) -> list[str]:
    """Allowing for heavy tails is as routine as normal scores are, and calls for no warning."""
    has_structure = dataset.time is not None or dataset.subjects is not None
    quiet = ("volatility",) if has_structure else ("volatility", "dependence")
    return [
        f"{text} To undo: face_value={name!r} (--face-value {name})."
        for name, text in dataset.corrections.items()
        if (name in quiet) == routine
    ]
