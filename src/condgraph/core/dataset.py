"""A table of observations, as every method receives it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers

Kind = Literal["continuous", "ordinal", "binary", "categorical", "count", "constant"]


class DesignEffect(NamedTuple):
    """The variance of a correlation, over what as many independent Gaussian rows would give."""

    typical: float = 1.0
    pairs: Floats | None = None  # each pair's over the typical one, if they differ


@dataclass(frozen=True, eq=False)
class Dataset:
    """Unscaled observations: scaling happens inside each fit, so that folds cannot leak.

    Attributes
    ----------
    values : float64 array of shape (n_rows, n_columns)
        Finite numbers, and NaN for a gap.
    names : tuple of str
        Distinct column names, in input order.
    kinds : tuple of str
        What each column looks like.
    notes : tuple of str
        What reading changed or left out, as sentences for the user.
    labels : dict
        For each column of text, its levels in order. Its values are positions among them.
    former_labels : dict
        The levels of those that became continuous, as when each subject's mean was removed.
    weights, log_exposure : arrays of shape (n_rows,), optional
        Each row's weight, and the offset of its counts. They follow the rows through resampling.
    covariates : array of shape (n_rows, n_terms), optional
        What the variables are to be adjusted for. They follow the rows too.
    adjusted_for : tuple of str
        The covariates, as the user knows them.
    shuffled : bool
        Each column was shuffled on its own, so that not even their noise is correlated.
    subjects : integer array of shape (n_rows,), optional
        Each row's subject, as a code from 0 up. A subject's rows are drawn together.
    original_subjects : integer array of shape (n_rows,), optional
        In a bootstrap resample, where each copy of a subject has its own code in `subjects`, the
        subject that it is a copy of.
    groups : integer array of shape (n_rows,), optional
        Each row's group, as a position in `group_names`. Every draw keeps the groups' shares.
    group_names : tuple of str
        The groups, as the user knows them.
    time : float array of shape (n_rows,), optional
        When each row was observed. Without subjects, rows are drawn in stretches of time.
    block_length : int, optional
        The number of rows in such a stretch. Without `time`, the rows are in time order.
    corrections : dict
        For each correction that changed the table, a sentence on what it did.
    changes : dict
        For each column that was replaced by its changes, whether they are of its logarithm.
    parts : dict
        For each count or share that was freed of depth, whether it was common enough to be fitted.
    positions : integer array of shape (n_rows,), optional
        Each row's place in the table as it was given, once some have been left out.
    discounted : dict
        For each correction, the places of the rows that it left out or gave little weight.
    design_effect : DesignEffect
        How much less the rows tell than independent ones would. Folds and resamples inherit it.
    group_effects : tuple of DesignEffect
        Each group's own, where the groups were judged apart.
    """

    values: Floats
    names: tuple[str, ...]
    kinds: tuple[Kind, ...]
    notes: tuple[str, ...] = ()
    labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    weights: Floats | None = None
    log_exposure: Floats | None = None
    covariates: Floats | None = None
    adjusted_for: tuple[str, ...] = ()
    shuffled: bool = False
    subjects: Integers | None = None
    original_subjects: Integers | None = None
    groups: Integers | None = None
    group_names: tuple[str, ...] = ()
    time: Floats | None = None
    block_length: int | None = None
    corrections: Mapping[str, str] = field(default_factory=dict)
    changes: Mapping[str, bool] = field(default_factory=dict)
    parts: Mapping[str, bool] = field(default_factory=dict)
    positions: Integers | None = None
    discounted: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    design_effect: DesignEffect = DesignEffect()  # noqa: RUF009  (it is immutable)
    group_effects: tuple[DesignEffect, ...] = ()
    former_labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def scales(self) -> dict[str, tuple[str, ...]]:
        """The named levels of the columns that count upwards along them."""
        known, columns = (
            {**self.former_labels, **self.labels},
            zip(self.names, self.kinds, strict=True),
        )
        return {
            n: known[n] for n, k in columns if n in known and k not in ("categorical", "constant")
        }

    def is_of(self, *kinds: str) -> Booleans:
        """Whether each column has one of these kinds. `np.isin` can swallow a Ctrl-C on text."""
        return np.array([kind in kinds for kind in self.kinds], bool)

    def take(self, rows: Integers) -> Self:
        """The same columns on some of the rows. Every array has an entry per row, and follows."""
        arrays: dict[str, Any] = {k: x for k, x in vars(self).items() if isinstance(x, np.ndarray)}
        return replace(self, **{name: _rows_of(array, rows) for name, array in arrays.items()})

    def with_positions(self) -> Self:
        """The table with each row's place recorded, so that it survives leaving some out."""
        known = self.positions is not None
        return self if known else replace(self, positions=np.arange(len(self.values)))

    def corrected(self, name: str, sentence: str, **changes: Any) -> Self:
        """A copy with these fields changed, which records that as the correction of this name."""
        sentence = f"{self.corrections.get(name, '')} {sentence}".lstrip()
        return replace(self, corrections={**self.corrections, name: sentence}, **changes)

    def level_names(self, column: int, values: Floats) -> list[str]:
        """These values of a column, as the user knows them."""
        if labels := self.labels.get(self.names[column]):
            return [labels[int(code)] for code in values]
        return [np.format_float_positional(value, trim="-") for value in values]


def _rows_of(array: Any, rows: Integers) -> Any:
    """A table that is stored by columns stays so, which saves transposing it twice."""
    return array.T.take(rows, axis=-1).T if array.flags.f_contiguous else array[rows]
