"""From a recipe with method="joint-glasso" and groups of rows, to a `NetworkSet`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, check_known, in_group, quoted
from condgraph.core.network_set import NetworkSet
from condgraph.core.recipe import OfTable, Recipe
from condgraph.data import dates
from condgraph.data.cells import MissingValues, to_number
from condgraph.data.sources import read_table
from condgraph.fitting.corrections import with_corrections
from condgraph.fitting.groups import read_groups, samples_of
from condgraph.fitting.plan import Plan
from condgraph.fitting.pooling import by_name
from condgraph.methods.joint import JointSpec
from condgraph.methods.sample import Sample
from condgraph.runtime.parallel import blas_threads_for

_OWN = [field.name for field in fields(JointSpec)]


@dataclass(frozen=True, eq=False)
class JointPlan:
    """A joint fit with nothing left open. Called on a resample of the table, it fits that."""

    reading: Plan  # how each group's rows become a covariance
    spec: JointSpec

    @property
    def recipe(self) -> Recipe:
        defaults = vars(JointSpec())
        own = {name: value for name, value in vars(self.spec).items() if value != defaults[name]}
        return self.reading.recipe.changed(method=JointSpec.name, **own)

    def fit(self, samples: Mapping[str, Sample], dataset: Dataset | None = None) -> NetworkSet:
        """The fit to these groups, with what was said of the table that they came from."""
        with blas_threads_for(len(next(iter(samples.values())).covariance.names)):
            networks = self.spec.fit(samples).with_recipe(self.recipe)
        if dataset is None:
            return networks
        networks = networks.with_info(advice=[*dataset.notes, *networks.report.advice])
        return with_corrections(networks, dataset)

    def fit_rows(self, dataset: Dataset) -> NetworkSet:
        """The fit to the user's own table, with its checks and advice."""
        return self.fit(samples_of(dataset, self.reading), dataset)

    def __call__(self, resample: Dataset) -> NetworkSet:
        return self.fit(samples_of(resample, self.reading, is_resample=True))


def prepare_joint(data: Any, recipe: Recipe) -> tuple[Dataset, JointPlan]:
    """Read one table with `recipe.groups`, or a table per group, and resolve the recipe for it."""
    reading, spec = _split(recipe)
    if reading.face_value is None:  # given penalties define one exact problem
        reading = reading.changed(face_value=not spec.selects)
    dataset, plan = read_groups(data, reading)
    if spec.penalty == "fused" and len(dataset.group_names) > 2:
        dataset = _in_order(dataset, data, recipe)
    return dataset, JointPlan(plan, spec)


def prepare_covariances(
    covariances: Any, n_samples: Any, recipe: Recipe
) -> tuple[dict[str, Sample], JointPlan]:
    """Read a covariance matrix for each group. Frames are matched by their columns' names."""
    reading, spec = _split(recipe)
    plan = Plan.of(reading.changed(covariance=True, n_samples=None), None)
    if isinstance(covariances, np.ndarray) and covariances.ndim == 3:
        covariances = list(covariances)
    if not isinstance(covariances, list | tuple | Mapping) or not covariances:
        raise InputError("Give a list or a mapping of covariance matrices, one for each group.")
    is_named = isinstance(covariances, Mapping)
    matrices = by_name((covariances,) if is_named else ([_as_table(m) for m in covariances],))
    if hasattr(n_samples, "items") and is_named:
        by_group = {str(name): size for name, size in n_samples.items()}
        n_samples = [by_group.get(name) for name in matrices]
    sizes = list(n_samples) if np.ndim(n_samples) else [n_samples] * len(matrices)
    if len(sizes) != len(matrices):
        raise InputError(
            f"There are {len(matrices):,} matrices, and n_samples has {len(sizes):,} entries. Give "
            "the number of rows behind each matrix, or one number for all."
        )
    samples: dict[str, Sample] = {}
    first = next(iter(matrices))
    for (name, matrix), size in zip(matrices.items(), sizes, strict=True):
        order = getattr(matrices[first], "columns", None)
        if order is not None and set(order) == set(getattr(matrix, "columns", ())):
            places = matrix.columns.get_indexer(order) if hasattr(matrix, "iloc") else None
            matrix = matrix if places is None else matrix.iloc[places, places]
        with in_group(name):
            samples[name] = Sample.of_matrix(matrix, size, plan.recipe.treatment)
        own, wanted = samples[name].covariance.names, samples[first].covariance.names
        if own != wanted:
            raise InputError(
                f"The matrices of the groups {first!r} and {name!r} differ in their variables: "
                f"{quoted(sorted({*own} ^ {*wanted}) or own)}. Give each the same, in one order."
            )
    return samples, JointPlan(plan, spec)


def _as_table(matrix: Any) -> Any:
    return np.array(matrix, object) if isinstance(matrix, list | tuple) else matrix


def _split(recipe: Recipe) -> tuple[Recipe, JointSpec]:
    """The recipe that reads the groups as the graphical lasso would, and the method's options."""
    check_known(recipe.options, _OWN, "option")
    if recipe.select is not None:
        raise InputError("The joint graphical lasso has one selector. Drop select, or set gamma.")
    spec = JointSpec(**recipe.options_of(JointSpec))
    return recipe.changed(**dict.fromkeys(_OWN), method="glasso"), spec


def _in_order(dataset: Dataset, data: Any, recipe: Recipe) -> Dataset:
    """The table with its groups in their own order, which the alphabet's is not."""
    names = dataset.group_names
    groups = recipe.groups.values if isinstance(recipe.groups, OfTable) else recipe.groups
    is_categorical = hasattr(getattr(groups, "dtype", None), "categories")
    if groups is None or is_categorical or None not in map(to_number, names):
        return dataset
    if np.ndim(groups) == 0:
        table = read_table(data, recipe.reading)
        column = table.position(str(groups))
        if table.categories.get(column) or column in table.value_labels:
            return dataset
    cells, missing = np.array(names, object), MissingValues()
    days = dates.to_days(cells, missing, "groups") if dates.holds_dates(cells, missing) else None
    if days is None:
        raise InputError(
            f"The fused penalty joins each group to the next, and {quoted(names)} have no order. "
            "Label the groups by numbers, dates or an ordered categorical, or give a list of "
            "tables. For groups with no order, use penalty='group'."
        )
    order = np.argsort(days, kind="stable")
    return replace(
        dataset,
        groups=np.argsort(order)[dataset.groups],
        group_names=tuple(names[group] for group in order),
        group_effects=tuple(dataset.group_effects[group] for group in order),
    )
