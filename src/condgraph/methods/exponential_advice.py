"""What a reader of a discrete or mixed network should know about it."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import listed, quoted
from condgraph.methods.coding import Coding
from condgraph.methods.family import Family
from condgraph.methods.node import Node
from condgraph.methods.rows import row_weights
from condgraph.solvers.existence import is_definite

_RARE = 5  # rows
_OVERDISPERSED = 3.0


def is_joint_distribution(
    family: Family,
    codings: list[Coding],
    couplings: Floats,
    owner: Integers,
    parameters: dict[str, Floats],
) -> bool:
    """Whether the density can be normalised. If not, the fit is only a set of conditionals."""
    kinds = np.array([coding.kind for coding in codings])[owner]
    gaussian, unbounded = kinds == "continuous", (kinds == "count") & (family.max_count is None)
    if (couplings[unbounded][:, unbounded] > 0).any() or couplings[unbounded][:, gaussian].any():
        return False
    if not gaussian.any():
        return True
    sd = parameters["residual_sd"][owner[gaussian]]
    return is_definite(-couplings[gaussian][:, gaussian] * np.outer(sd, sd), 1.0)


def advice_on(
    dataset: Dataset, codings: list[Coding], nodes: dict[int, Node], graph: Booleans, joint: bool
) -> list[str]:
    """Sentences for the user."""
    advice = [*dataset.notes, *_gaps(dataset), *_rare_levels(dataset, codings)]
    advice.extend(_separated_pairs(dataset, codings, graph))
    if constant := [n for n, c in zip(dataset.names, codings, strict=True) if c.kind == "constant"]:
        advice.append(f"Constant, so kept as isolated nodes: {quoted(constant)}.")
    if loose := [j for j, node in nodes.items() if node.dispersion > _OVERDISPERSED]:
        advice.append(
            f"Overdispersed, with up to {max(nodes[j].dispersion for j in loose):,.0f} times the "
            f"variance of a Poisson count: {quoted(dataset.names[j] for j in loose)}. EBIC and "
            "cross-validation allow for that, but a Gaussian model of normal scores may fit better."
        )
    if not joint:
        advice.append(
            "These conditional distributions do not form a joint distribution, so the network "
            'cannot be sampled from. For counts, counts="truncated" (--counts truncated) gives one.'
        )
    return advice


def _gaps(dataset: Dataset) -> Iterator[str]:
    gaps = np.isnan(dataset.values).sum(axis=0)
    if gaps.any():
        yield (
            f"{gaps.sum():,} cells ({gaps.sum() / dataset.values.size:.1%}) are missing, in "
            f"{quoted(compress(dataset.names, gaps))}. No row was dropped: each variable is "
            "regressed on the rows in which it is seen, and a missing predictor counts as its "
            "mean. With many gaps, that can add edges between the neighbours of a gappy variable."
        )


def _rows_behind(dataset: Dataset) -> Integers:
    """Whole weights count rows. Under other weights, a row counts once unless its weight is 0."""
    weights = row_weights(dataset)
    return (weights if (weights == np.floor(weights)).all() else weights > 0).astype(np.intp)


def _rare_levels(dataset: Dataset, codings: list[Coding]) -> Iterator[str]:
    rare, behind = [], _rows_behind(dataset)
    for j, coding in enumerate(codings):
        name, column = dataset.names[j], dataset.values[:, j]
        if coding.kind in ("binary", "categorical"):
            counts = (column == coding.levels[:, np.newaxis]) @ behind
            if (fewest := counts.min()) < _RARE:
                level = dataset.level_names(j, coding.levels)[int(counts.argmin())]
                rare.append(f"{name!r} is {level!r} in {fewest} row{'s' * int(fewest > 1)}")
    if rare:
        yield f"Rare levels say little about a variable's edges: {listed(rare)}."


def _separated_pairs(dataset: Dataset, codings: list[Coding], graph: Booleans) -> Iterator[str]:
    binary = [j for j, coding in enumerate(codings) if coding.kind == "binary"]
    if len(binary) < 2:
        return
    values, levels = dataset.values[:, binary], np.array([codings[j].levels for j in binary])
    values = values[_rows_behind(dataset) > 0]
    indicators = np.hstack([values == levels[:, 0], values == levels[:, 1]]).astype(np.float32)
    cells = (indicators.T @ indicators).reshape(2, len(binary), 2, len(binary))
    separated = np.triu(graph[np.ix_(binary, binary)]) & (cells.min(axis=(0, 2)) == 0)
    names = [dataset.names[j] for j in binary]
    if pairs := [f"{names[j]!r} with {names[k]!r}" for j, k in np.argwhere(separated)]:
        yield (
            f"One combination of answers never occurs for {listed(pairs)}, as after a skip "
            "question. The penalty, not the data, sets the size of such an edge."
        )
