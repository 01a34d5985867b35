"""What is drawn at random: rows, clusters of rows, or stretches of a series."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from condgraph.core.arrays import Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, whole_number

_FEWEST_UNITS = 4
_MOST_CELLS = 2e8


@dataclass(frozen=True, eq=False)
class Units:
    """Unit u is the next `sizes[u]` of `rows`."""

    name: str
    rows: Integers
    sizes: Integers

    @classmethod
    def of(cls, n_rows: int, clusters: Integers | None, block_length: int | None) -> Self:
        if clusters is not None and block_length is not None:
            raise InputError("Give clusters or block_length, not both: a cluster is kept whole.")
        if clusters is not None:
            sizes = np.unique(clusters, return_counts=True)[1]
            units = cls("clusters", np.argsort(clusters, kind="stable"), sizes)
        elif block_length is not None:
            count = max(n_rows // whole_number(1, block_length, "block_length"), 1)
            units = cls(
                "blocks", np.arange(n_rows), np.diff(np.arange(count + 1) * n_rows // count)
            )
        else:
            units = cls("rows", np.arange(n_rows), np.ones(n_rows, np.intp))
        if len(units) < _FEWEST_UNITS:
            raise InputError(
                f"Resampling needs at least {_FEWEST_UNITS} {units.name}, and the table has "
                f"{len(units)}. Give more rows, or divide them more finely."
            )
        return units

    def __len__(self) -> int:
        return len(self.sizes)

    def with_replacement(self, rng: np.random.Generator) -> Integers:
        return self._rows_of(rng.integers(len(self), size=len(self)), rng)

    def subset(self, share: float, rng: np.random.Generator) -> Integers:
        count = max(round(share * len(self)), 1)
        return self._rows_of(np.sort(rng.choice(len(self), count, replace=False)), rng)

    def _rows_of(self, chosen: Integers, rng: np.random.Generator) -> Integers:
        if self.name == "rows":
            return chosen
        sizes = self.sizes[chosen]
        places = np.repeat(self.sizes.cumsum()[chosen] - sizes.cumsum(), sizes)
        places += np.arange(len(places))
        if self.name == "blocks":  # the series is a circle, cut at new places in each draw
            places += rng.integers(len(self.rows))
        return self.rows[places % len(self.rows)]


def one_row_per_case(dataset: Dataset) -> tuple[Dataset, Integers]:
    """Whole weights count cases, which are drawn one by one. Also gives each case's old row."""
    weights = dataset.weights
    if weights is None or (weights != np.floor(weights)).any():
        return dataset, np.arange(len(dataset.values))
    if weights.sum() * len(dataset.names) > _MOST_CELLS:
        raise InputError(
            f"The weights are whole numbers, so they count {weights.sum():,.0f} cases, which are "
            "too many to resample. If they are survey weights, divide them by their mean."
        )
    rows = np.repeat(np.arange(len(weights)), weights.astype(np.intp))
    return replace(dataset.take(rows), weights=None), rows
