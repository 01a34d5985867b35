"""Exactly independent rows from a model whose states can be listed."""

from itertools import combinations

import numpy as np
from numpy.random import Generator
from scipy import special

from condgraph.core.arrays import Floats
from condgraph.simulate.limits import require_room_for_rows
from condgraph.simulate.pairwise import Pairwise


def exact_rows(model: Pairwise, n_rows: int, rng: Generator) -> Floats:
    require_room_for_rows(n_rows, len(model.variables))
    rows = np.zeros((n_rows, len(model.variables)))
    # Constants get no axis: NumPy allows only 64.
    if varying := np.flatnonzero(model.sizes > 1).tolist():
        weights = _log_weights(model, varying)
        states = rng.choice(weights.size, n_rows, p=special.softmax(weights.ravel()))
        rows[:, varying] = np.transpose(np.unravel_index(states, weights.shape))
    return rows


def _log_weights(model: Pairwise, varying: list[int]) -> Floats:
    """An axis for each of these variables."""
    variables, total = model.variables, np.zeros(model.sizes[varying].astype(np.intp))
    own = {j: slice(model.starts[j], model.starts[j + 1]) for j in varying}

    def add(term: Floats, *axes: int) -> None:
        shape = [int(model.sizes[j]) if j in axes else 1 for j in varying]
        np.add(total, term.reshape(shape), out=total)

    for j in varying:
        add(variables[j].by_value(model.field[own[j]]) + variables[j].log_base(), j)
    for j, k in combinations(varying, 2):
        if (table := model.couplings[own[k], own[j]]).nnz:
            add(variables[j].by_value(variables[k].by_value(table.toarray()).T), j, k)
    return total
