"""Reading the data that a recipe is for, and carrying the recipe out."""

import warnings
import zlib
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from condgraph.core.dataset import Dataset
from condgraph.core.errors import AdviceWarning, InputError
from condgraph.core.network import Network, network_in
from condgraph.core.network_set import set_in
from condgraph.core.recipe import NOT_KEPT, PER_ROW_KEYWORDS, OfTable, Recipe, names_columns
from condgraph.data import is_tall, stream
from condgraph.data.hints import DECLARE
from condgraph.data.streaming import seems_transposed
from condgraph.fitting.corrections import corrections_of, tidied, with_corrections
from condgraph.fitting.rehearsals import rehearsing
from condgraph.fitting.resolve import asked_family, resolve
from condgraph.methods.family import KIND_OF, with_rare_counts
from condgraph.methods.sample import Sample, streamed_sample
from condgraph.methods.spec import Fitted, Spec
from condgraph.runtime import progress
from condgraph.runtime.parallel import blas_threads_for, one_blas_thread
from condgraph.selection import EBIC
from condgraph.tidying.columns import Categories, read_measurements


@dataclass(frozen=True, eq=False)
class Plan:
    """A recipe with nothing left open. Called on a resample of the table, it is a `Procedure`."""

    recipe: Recipe
    spec: Spec
    reason: str = ""

    @classmethod
    def of(cls, recipe: Recipe, dataset: Dataset | None) -> Self:
        """Resolve the recipe for this table or, with None, for a covariance."""
        carried = _carried_by(dataset)
        for name, value in recipe.keywords().items():
            if isinstance(value, OfTable) and value.checksums.isdisjoint(_checksums(dataset)):
                raise InputError(
                    f"This network's {name} were given row by row, for a table with other rows or "
                    f"another order. Give {name}= again."
                )
            if value is NOT_KEPT and name not in carried:
                raise _not_kept(name)
        plan = cls.on_same_table(recipe, dataset)
        given = plan.recipe.keywords()
        # No result depends on the cores. What came with a Dataset must come again with other rows.
        unnamed = {name: NOT_KEPT for name in carried if name not in (*given, "time")}
        arrays = {
            name: OfTable(given[name], _checksums(dataset))
            for name in carried
            if dataset and name in given and _is_array(given[name], len(dataset.values))
        }
        return replace(plan, recipe=plan.recipe.changed(n_jobs=None, **unnamed | arrays))

    @classmethod
    def on_same_table(cls, recipe: Recipe, dataset: Dataset | None) -> Self:
        """`of`, for a recipe that was read with this table, which may since have been tidied."""
        recipe, spec, reason = resolve(recipe, dataset)
        return cls(recipe, spec(**recipe.options_of(spec)), reason)

    def evidence(self, data: Dataset | Sample, is_resample: bool = False) -> Dataset | Sample:
        """What the method works from: in the Gaussian family, a covariance."""
        if isinstance(data, Sample) or self.recipe.family != "gaussian":
            return data
        return Sample.of_part(
            data, self.recipe.treatment, 1 / data.design_effect.typical, not is_resample
        )

    def fit(self, data: Dataset | Sample) -> Fitted:
        """The fit to the user's own data, with its checks, advice and reasons."""
        names = data.covariance.names if isinstance(data, Sample) else data.names
        with rehearsing(self.recipe, len(names)):
            network, method = self._fit(self.evidence(data))
        network = network.with_info(reason=self.reason) if self.reason else network
        return Fitted(with_corrections(network, data), method)

    def __call__(self, resample: Dataset) -> Network:
        return self._fit(self.evidence(resample, is_resample=True)).network

    def for_bootstrap(self) -> Self:
        """The same, but no more exact than an interval needs each resample's fit to be."""
        return replace(self, spec=self.spec.for_bootstrap())

    def path(self, data: Dataset | Sample, alphas: Iterable[float] | None) -> list[Network]:
        """A network for each penalty, each with the recipe that gives it."""
        evidence = self.evidence(data)
        with _blas_threads(evidence):
            networks = self.spec.path(evidence, alphas)
        at = self.recipe.changed(select=None)
        if np.ndim(at.alpha):  # a matrix, which each penalty multiplies
            at = at.changed(penalty_weights=at.alpha)
        networks = [with_corrections(network, data) for network in networks]
        return [network.with_recipe(at.changed(alpha=network.report.alpha)) for network in networks]

    def _fit(self, evidence: Dataset | Sample) -> Fitted:
        with _blas_threads(evidence):
            network, method = self.spec.fit(evidence)
        return Fitted(network.with_recipe(self.recipe), method)


def prepare(data: Any, recipe: Recipe, may_stream: bool = True) -> tuple[Dataset | Sample, Plan]:
    """Read the data, and resolve the recipe for it.

    A covariance matrix, and a file that is streamed, leave no rows and so come as a `Sample`.
    """
    progress.report("Reading")
    if recipe.covariance:
        plan = Plan.of(recipe, None)
        return Sample.of_matrix(data, recipe.n_samples, plan.recipe.treatment), plan
    if may_stream and is_tall(data) and (streamed := _streamed(data, recipe)):
        return streamed
    return prepare_rows(data, recipe)


def prepare_rows(
    data: Any,
    recipe: Recipe,
    tidy: Callable[[Dataset, Recipe], Dataset] = tidied,
    categories: Categories | None = None,
) -> tuple[Dataset, Plan]:
    """Read a whole table as the recipe's family needs it, and resolve the recipe for it."""
    if recipe.covariance:
        raise InputError("Resampling needs the rows. Give the table, not its covariance.")
    if recipe.metadata is NOT_KEPT:
        raise _not_kept("metadata")
    family, reading = asked_family(recipe), recipe.reading_values()
    if family in KIND_OF:
        if "kinds" in reading:
            raise InputError(
                f"The {family} family reads every column as {KIND_OF[family]}. Drop kinds "
                "(--kind), or use the mixed family."
            )
        reading["kinds"] = KIND_OF[family]
    corrections = corrections_of(recipe)
    dataset, found = read_measurements(
        data, corrections, categories=categories or family != "gaussian", **reading
    )
    if family is None and "kinds" not in reading:
        dataset = with_rare_counts(dataset)
    plan = Plan.of(recipe.changed(**found), dataset)
    return tidy(dataset, plan.recipe), plan


def as_recipe(given: Any, **keywords: Any) -> Recipe:
    """The recipe of an estimator or a fitted network, changed by keywords of `learn_network`.

    None stands for `learn_network`'s defaults.
    """
    recipe = Recipe() if given is None else getattr(given, "recipe", given)
    if not isinstance(recipe, Recipe):
        if (network := set_in(given) or network_in(given, may_be_directed=True)) is None:
            raise InputError(
                f"The estimator is a {type(given).__name__}. Give one such as GraphicalLasso(), "
                "with the brackets, a fitted network, or None for learn_network's own choice."
            )
        if (recipe := network.recipe) is None:
            raise InputError(
                "This network records no fit that can be repeated. Give an estimator in its place, "
                "or None with the options of learn_network. For a member of a set, give the set."
            )
    return recipe.overridden(**keywords)


def recipe_on_rows(given: Any, random_state: int, **keywords: Any) -> Recipe:
    """`as_recipe`, for repeating a fit on parts of a table.

    A network's fit is repeated on its own columns, and `random_state` seeds the fit too unless an
    estimator or a network has its own seed.
    """
    if given is None:
        return as_recipe(None, **keywords, random_state=random_state)
    recipe = as_recipe(given)
    if recipe.covariance:
        recipe = recipe.changed(covariance=None, n_samples=None)
    if not hasattr(given, "fit") and not set_in(given) and (network := network_in(given)):
        recipe = recipe.changed(columns=network.names, exclude=None)
    return recipe.overridden(**keywords)


def warn_of(advice: Iterable[str]) -> None:
    """One warning for the whole fit, at the user's line: call it from the public function."""
    if text := "\n".join(advice):
        warnings.warn(text, AdviceWarning, stacklevel=3)


def _streamed(path: Any, recipe: Recipe) -> tuple[Sample, Plan] | None:
    """A tall file's covariance, if the fit turns out to be Gaussian and to need nothing else."""
    family = asked_family(recipe)
    try:
        plan = Plan.of(recipe, None)
    except InputError:
        if family is not None:
            raise
        return None  # the options may suit the family that the columns call for
    if plan.recipe.family != "gaussian" or not isinstance(plan.recipe.select, EBIC | None):
        return None
    if recipe.transpose or (recipe.transpose is None and seems_transposed(path)):
        return None
    recipe = recipe.changed(transpose=None)
    if not recipe.reading.keys() <= {"columns", "exclude", "missing_values"}:
        return None
    corrections, reading = corrections_of(plan.recipe), recipe.reading
    if corrections:  # they need all the rows, so the first block must call for none
        head = next(stream(path, categories=family is None, **reading))
        tidy, _ = prepare_rows(head, recipe.changed(**dict.fromkeys([*reading, "n_samples"])))
        if tidy.corrections:
            return None
    treatment, is_named = plan.recipe.treatment, family is not None
    if (sample := streamed_sample(path, treatment, recipe.n_samples, is_named, **reading)) is None:
        return None
    has_codes = sample.head and any(note.endswith(DECLARE) for note in sample.head.notes)
    return None if has_codes and "codes" in corrections else (sample, plan)


def _not_kept(name: str) -> InputError:
    return InputError(
        f"This network's fit used {name}, which it has not kept: a file holds nothing "
        f"about single rows, nor very large matrices. Give {name}= again."
    )


def _is_array(value: Any, n_rows: int) -> bool:
    return not (value is NOT_KEPT or isinstance(value, OfTable) or names_columns(value, n_rows))


def _checksums(dataset: Dataset | None) -> frozenset[int]:
    """What tells this table's rows, in this order, from others."""
    columns = () if dataset is None else dataset.values.T[:20]
    return frozenset(
        zlib.crc32(x.tobytes()) for x in columns if np.fmin.reduce(x) < np.fmax.reduce(x)
    )


def _carried_by(dataset: Dataset | None) -> list[str]:
    """The per-row keywords whose values the table holds."""
    held = {"exposure": "log_exposure"}
    return [n for n in PER_ROW_KEYWORDS if getattr(dataset, held.get(n, n), None) is not None]


def _blas_threads(evidence: Dataset | Sample) -> AbstractContextManager[None]:
    if isinstance(evidence, Dataset):
        return one_blas_thread()  # the nodes take the cores
    return blas_threads_for(len(evidence.covariance.names))
