"""Rows from an Ising, Potts, Poisson or mixed network."""

from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy import sparse

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, quoted
from condgraph.core.network import Network
from condgraph.simulate.drawing import Sampling, draw
from condgraph.simulate.pairwise import (
    CONTINUOUS,
    COUNT,
    LEVELS,
    Pairwise,
    Variable,
    count,
    first_statistics,
    scalar_model,
)
from condgraph.simulate.seeds import Seed

FAMILIES = ("ising", "potts", "poisson", "mixed")


def network_rows(
    network: Network, n_rows: int, max_count: int | None, seed: Seed, **sampling: Unpack[Sampling]
) -> pd.DataFrame:
    top = network.info.get("max_count") if max_count is None else max_count
    try:
        model = _model(network, top)
    except KeyError as error:
        raise InputError(
            f"This network is not a whole {network.info['family']} model: it has no entry {error}. "
            "Give a fitted network, or one that was saved as .json."
        ) from None
    columns = zip(model.variables, draw(model, n_rows, seed, **sampling).T, strict=True)
    return pd.DataFrame({v.name: _column(network, v, values) for v, values in columns})


def _column(network: Network, variable: Variable, values: Floats) -> Any:
    if variable.kind == LEVELS:
        labels = pd.Index(network.info["levels"][variable.name])
        return pd.Categorical.from_codes(values.astype(np.intp), labels)
    return values.astype(np.int64) if variable.kind == COUNT else values


def _model(network: Network, max_count: int | None) -> Pairwise:
    variables = [_variable(network, j, max_count) for j in range(len(network.names))]
    if network.info["family"] in ("potts", "mixed"):
        return _of_tables(network, variables)
    field = np.where([v.size > 1 for v in variables], network.node_parameters["field"], 0)
    return scalar_model(variables, field, network.weights)


def _variable(network: Network, j: int, max_count: int | None) -> Variable:
    name, family = network.names[j], network.info["family"]
    kind = network.info["kinds"][name]
    if kind != "constant":  # a family of one kind reads every column as that kind
        kind = {"ising": "binary", "potts": "categorical", "poisson": "count"}.get(family, kind)
    if kind == "count":
        return count(name, max_count)
    if kind in ("continuous", "ordinal"):
        return Variable(name, CONTINUOUS, sd=float(network.node_parameters["residual_sd"][j]))
    return Variable(name, LEVELS, len(network.info["levels"][name]))


def _of_tables(network: Network, variables: list[Variable]) -> Pairwise:
    starts = first_statistics(variables)
    own = {v.name: np.arange(starts[j], starts[j + 1]) for j, v in enumerate(variables)}

    def table(*names: str) -> Floats:
        found, shape = network.tables[names], tuple(len(own[name]) for name in names)
        if found.shape != shape:
            raise InputError(
                f"The table of {quoted(names)} has shape {found.shape}. Give it shape {shape}: an "
                "entry per level, and one for a numeric variable."
            )
        return found.ravel()

    field = [table(v.name) if v.size > 1 else np.zeros(1) for v in variables]
    rows, columns, values = [starts[:0]], [starts[:0]], [np.empty(0)]
    for source, target in (key for key in network.tables if len(key) == 2):
        rows.append(np.repeat(own[source], len(own[target])))
        columns.append(np.tile(own[target], len(own[source])))
        values.append(table(source, target))
    entries = (np.concatenate(values), (np.concatenate(rows), np.concatenate(columns)))
    upper = sparse.csr_array(entries, shape=(starts[-1], starts[-1]))
    return Pairwise(variables, np.concatenate(field, dtype=np.float64), (upper + upper.T).tocsr())
