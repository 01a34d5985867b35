"""The methods that give a set of networks, by their names in a recipe."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, NamedTuple

from condgraph.core.dataset import Dataset
from condgraph.core.network_set import NetworkSet
from condgraph.core.recipe import Recipe
from condgraph.fitting.groups import prepare_groups
from condgraph.fitting.joint import prepare_joint
from condgraph.fitting.temporal import prepare_temporal
from condgraph.methods.graphical_var import GraphicalVARSpec
from condgraph.methods.joint import JointSpec

KEYWORDS = [field.name for spec in (GraphicalVARSpec, JointSpec) for field in fields(spec)]
"""Those of the penalised ones."""


class FittedSet(NamedTuple):
    """The rows, the procedure that fits a resample of them, and their own fit."""

    dataset: Dataset
    procedure: Callable[[Dataset], NetworkSet]
    networks: NetworkSet


def fit_set(data: Any, recipe: Recipe) -> FittedSet:
    """Read the data and fit them, by a recipe whose method is one of `registry.SET_METHODS`."""
    if recipe.method == JointSpec.name:
        dataset, plan = prepare_joint(data, recipe)
        return FittedSet(dataset, plan, plan.fit_rows(dataset))
    prepare = prepare_groups if recipe.method == "groups" else prepare_temporal
    dataset, procedure = prepare(data, recipe)
    return FittedSet(dataset, procedure, procedure(dataset))
