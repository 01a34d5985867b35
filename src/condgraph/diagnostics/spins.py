"""Read an Ising model, and rows from it, into the 0/1 coding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Floats
from condgraph.core.discrete import ising_parameters
from condgraph.core.errors import InputError, one_of, quoted
from condgraph.core.network import network_in
from condgraph.data import as_dataset
from condgraph.diagnostics.sides import Matrix
from condgraph.diagnostics.truths import as_symmetric


@dataclass(frozen=True, eq=False)
class Ising:
    """0/1 couplings and fields. `unit` is a 0/1 coupling in the coding that the user chose."""

    names: tuple[str, ...]
    couplings: Matrix
    fields: Floats
    levels: Mapping[str, Sequence[str]]
    unit: float

    @property
    def curvature(self) -> float:
        """What turns a 0/1 Hessian into that of the user's coding."""
        return self.unit**-2

    def read(self, data: Any) -> Floats:
        """A row of 0 and 1 for each variable. A frame's columns are matched by name."""
        by_name = set(self.names) <= set(map(str, getattr(data, "columns", ())))
        dataset = as_dataset(data, columns=self.names if by_name else None, categories=True)
        if len(dataset.names) != len(self.names):
            raise InputError(
                f"data has {len(dataset.names):,} columns. Give one for each of the model's "
                f"{len(self.names):,} variables."
            )
        rows = np.empty(dataset.values.T.shape)
        for j, (name, column) in enumerate(zip(self.names, dataset.values.T, strict=True)):
            if np.isnan(column).any():
                raise InputError(f"{quoted([name])} has gaps. Give only complete rows.")
            seen, codes = np.unique(column, return_inverse=True)
            labels, levels = dataset.level_names(j, seen), list(self.levels[name])
            if unknown := [label for label in labels if label not in levels]:
                raise InputError(
                    f"{quoted([name])} has the value {quoted(unknown)}. Give only the model's "
                    f"levels, {quoted(levels)}, or name the coding."
                )
            rows[j] = np.array([levels.index(label) for label in labels])[codes]
        return rows


def as_ising(given: Any, fields: Any, coding: str) -> Ising:
    """From a network, simulation or estimator, or from couplings and fields in this coding."""
    spins = one_of(("0/1", "-1/+1"), coding, "coding") == "-1/+1"
    unit, pair = (0.25, ("-1", "1")) if spins else (1.0, ("0", "1"))
    if (network := network_in(given)) is not None:
        if fields is not None:
            raise InputError("A network has its own fields. Drop fields, or give a matrix.")
        levels = dict.fromkeys(network.names, pair) | dict(network.info.get("levels", {}))
        return Ising(network.names, *ising_parameters(network), levels, unit)
    matrix, names = as_symmetric(given, "couplings")
    if matrix.diagonal().any():
        raise InputError("couplings has a diagonal. Set it to 0, and give fields instead.")
    try:
        own = np.broadcast_to(
            np.asarray_chkfinite(0 if fields is None else fields, float), len(names)
        )
    except (TypeError, ValueError):
        raise InputError(f"fields must be one finite number, or {len(names):,} of them.") from None
    own = 2 * own - 2 * matrix.sum(axis=1) if spins else own
    return Ising(names, sparse.csr_array(matrix / unit), own, dict.fromkeys(names, pair), unit)
