"""A pairwise model's distribution of a table's gaps, given the cells that each row has."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, quoted, whole_number
from condgraph.core.pairwise import Levels, PairwiseModel
from condgraph.model.rows import Rows
from condgraph.runtime import progress
from condgraph.simulate.gibbs import Chains

SWEEPS = 100
_RANGE_FROM = 10  # values; fewer say too little about a column's range
_CELLS, _MOST_COPIES = 100_000, 1000  # a few rows get many chains each, at little more cost


class GapSampler:
    """One or more Gibbs chains per row. A gap with no gap among its neighbours needs no sampling.

    `hidden` is a column that counts as a gap in every row.
    """

    def __init__(
        self,
        model: PairwiseModel,
        rows: Rows,
        rng: Generator,
        *,
        hidden: int | None = None,
        replicate: bool = True,
    ) -> None:
        seen = [column[~np.isnan(column)] for column in rows.values.T]
        gaps = np.isnan(rows.values) | (np.arange(len(seen)) == hidden)
        beside = np.add.reduceat(abs(model.couplings) @ gaps.T[model.owner], model.starts[:-1])
        linked = gaps & (beside.T > 0)
        many = replicate and linked.any()
        self._copies = int(np.clip(_CELLS // gaps.size, 1, _MOST_COPIES)) if many else 1
        values, self._gaps, linked, offset = (
            np.repeat(array, self._copies, axis=0)
            for array in (np.nan_to_num(rows.values), gaps, linked, rows.offset)
        )
        self._bounds = np.outer([-np.inf, np.inf], np.ones(len(seen)))
        for j, variable in model.varying.items():
            anywhere = np.arange(variable.size if isinstance(variable, Levels) else 1)
            starts = seen[j] if len(seen[j]) else anywhere
            values[linked[:, j], j] = rng.choice(starts, linked[:, j].sum())
            if rows.network.report.is_joint_distribution or isinstance(variable, Levels):
                continue
            # Without a joint distribution numbers can run away, so they stay among those seen.
            if len(seen[j]) >= _RANGE_FROM:
                self._bounds[:, j] = seen[j].min(), seen[j].max()
            elif linked[:, j].any():
                raise InputError(
                    "This network's conditionals do not form a joint distribution, so it cannot "
                    f"average over {quoted([variable.name])}. Give its values, or a table with at "
                    f'least {_RANGE_FROM}. For counts, a fit with counts="truncated" has no such '
                    "limit."
                )
        self._model, self._chains = model, Chains(model, values, rng, offset, self._bounds)
        self._linked = np.flatnonzero(linked)
        # Continuous variables that start at 0 can be far out, and would drag the others along.
        self._unseen = np.flatnonzero(linked & model.is_normal & [not len(own) for own in seen])

    def states(self, sweeps: int) -> Iterator[None]:
        """Stop at every other sweep after the first fifth; or once, if nothing needs sampling."""
        sweeps = whole_number(1, sweeps, "sweeps")
        if not len(self._linked):
            yield
            return
        self._chains.advance(sweeps, self._unseen)
        for left in reversed(range(sweeps)):
            progress.report("Sampling the gaps", 1 - left / sweeps)
            self._chains.advance(1, self._linked)
            if left % 2 == 0 and left < 0.8 * sweeps:
                yield

    def natural(self, j: int) -> Floats:
        """The natural parameters of a variable's gaps, in the present state."""
        return self._chains.natural[self._gaps[:, j], self._model.spans[j]].T

    def expected(self, sweeps: int, columns: list[int]) -> dict[int, Floats]:
        """The mean statistics of these variables, with a column for each gap."""
        totals, count = {j: np.zeros_like(self.natural(j)) for j in columns}, 0
        for _ in self.states(sweeps):
            count += 1
            for j in columns:
                totals[j] += self._model.variables[j].expected(self.natural(j))
        return {j: self.by_gap(total / count) for j, total in totals.items()}

    def by_gap(self, values: Floats) -> Floats:
        """Average the last axis over the chains of each row."""
        return values.reshape(*values.shape[:-1], -1, self._copies).mean(axis=-1)

    def best(self, sweeps: int, columns: list[int]) -> dict[int, Floats]:
        """The one value for each gap of these variables."""
        return {
            j: self._model.variables[j].best(mean).clip(*self._bounds[:, j])
            for j, mean in self.expected(sweeps, columns).items()
        }

    def drawn(self, sweeps: int, columns: list[int]) -> dict[int, Floats]:
        """A joint draw of those gaps, with one value per chain."""
        for _ in self.states(sweeps):
            pass
        self._chains.advance(1, np.flatnonzero(self._gaps))
        return {j: self._chains.values[self._gaps[:, j], j] for j in columns}
