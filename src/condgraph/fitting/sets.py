"""The methods that give a set of networks, by their names in a recipe."""

from collections.abc import Callable
from typing import Any

from condgraph.core.dataset import Dataset
from condgraph.core.network_set import NetworkSet
from condgraph.core.recipe import Recipe
from condgraph.fitting.groups import prepare_groups
from condgraph.fitting.temporal import prepare_temporal

PREPARED_BY: dict[
    str | None, Callable[[Any, Recipe], tuple[Dataset, Callable[[Dataset], NetworkSet]]]
] = {
    "temporal": prepare_temporal,
    "graphical-var": prepare_temporal,
    "groups": prepare_groups,
}
"""What reads the data for each, and returns the rows with the fit of them or of a resample."""
