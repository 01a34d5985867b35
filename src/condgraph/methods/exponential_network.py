"""From each node's regression to one network in the data's own terms, with advice on reading it."""

from collections.abc import Iterator
from itertools import compress, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import listed, quoted
from condgraph.core.network import Network
from condgraph.core.pairwise import PairwiseModel
from condgraph.core.report import Report
from condgraph.methods.coding import Coding, row_weights
from condgraph.methods.family import Family
from condgraph.methods.node import Node, NodeFit

_NOT_JOINT = (
    "These conditional distributions do not form a joint distribution, so the network cannot be "
    'sampled from. For counts, counts="truncated" (--counts truncated) gives one.'
)
_RARE = 5  # rows
_OVERDISPERSED = 3.0


def assemble(
    dataset: Dataset,
    family: Family,
    codings: list[Coding],
    nodes: dict[int, Node],
    fits: dict[int, NodeFit],
    graph: Booleans,
    entries: dict[str, Any],
) -> Network:
    """An edge's parameters are the mean of its two ends' estimates."""
    names, edges = dataset.names, np.cumsum([0, *(coding.width for coding in codings)])
    owner = np.repeat(np.arange(len(names)), np.diff(edges))
    scale = np.array([coding.scale for coding in codings])[owner]
    mean = np.concatenate([coding.mean for coding in codings])

    # Between the standardised statistics. A Gaussian's coefficients are still to be divided by its
    # variance, and in comparing edges so are an overdispersed count's.
    coef, (intercept, noise, spread) = np.zeros((len(owner),) * 2), np.ones((3, len(owner)))
    dispersion = np.ones(len(owner))
    for j, fit in fits.items():
        own, found = slice(edges[j], edges[j + 1]), fit.regression
        chosen = np.zeros(len(names), bool)
        chosen[found.support] = True
        coef[own, chosen[owner]] = found.coef[:, 1:]
        intercept[own], spread[own], dispersion[own] = (
            found.coef[:, 0],
            found.variance,
            nodes[j].dispersion,
        )
        if codings[j].kind == "continuous":
            noise[own] = max(2 * found.loss, 1e-12)
            intercept[own] += mean[own] / scale[own]
    own_intercepts = (intercept - coef @ (mean / scale)) / scale  # before the two ends must agree
    coef *= graph[np.ix_(owner, owner)] / noise[:, np.newaxis]
    couplings = _symmetric(coef) / np.outer(scale, scale)
    fields = intercept / (scale * noise) - couplings @ mean

    parameters, tables, strengths = {}, {}, couplings
    if family.name in ("ising", "poisson"):
        parameters["field"] = _by_variable(fields, owner, len(names))
        parameters["intercept"] = _by_variable(own_intercepts, owner, len(names))
    else:
        tables = _tables(names, codings, graph, couplings, fields)
    if family.name == "mixed":
        root = np.sqrt(spread * noise * dispersion)
        strengths = _symmetric(coef / dispersion[:, np.newaxis]) * np.outer(root, root)
        gaussian = np.array([coding.kind == "continuous" for coding in codings])
        sd = _by_variable(scale * np.sqrt(noise), owner, len(names))
        parameters["residual_sd"] = np.where(gaussian, sd, np.nan)
    weights = _weights(strengths, owner, len(names), signed=family.name != "potts")

    kinds = [
        c.kind if c.kind != "continuous" else k for c, k in zip(codings, dataset.kinds, strict=True)
    ]
    entries |= {
        "n_rows": len(dataset.values),
        "kinds": dict(zip(names, kinds, strict=True)),
        "levels": dataset.scales
        | {
            names[j]: dataset.level_names(j, coding.levels)
            for j, coding in enumerate(codings)
            if coding.kind not in ("continuous", "count")
        },
        "is_joint_distribution": True,
        "advice": advice_on(dataset, codings, nodes, graph),
    }
    if ranked := [name for name, coding in zip(names, codings, strict=True) if coding.ranks]:
        entries["normal_scores"] = ranked
    if dataset.adjusted_for:
        terms = listed(list(dataset.adjusted_for), limit=10)
        entries["treatment"] = [f"The variables were adjusted for {terms}."]
    if family.name in ("potts", "mixed"):
        entries["coding"] = family.coding
    if "count" in kinds:
        entries |= {"counts": family.counts, "max_count": family.max_count}
    network = Network(names, weights, Report(**entries), parameters, tables)
    if family.name in ("ising", "potts") or not PairwiseModel.from_network(network).obstacle:
        return network
    return network.with_info(is_joint_distribution=False, advice=[*entries["advice"], _NOT_JOINT])


def _symmetric(matrix: Floats) -> Floats:
    return (matrix + matrix.T) / 2


def _by_variable(values: Floats, owner: Integers, size: int) -> Floats:
    result = np.zeros(size)
    result[owner] = values
    return result


def _weights(
    strengths: Floats, owner: Integers, size: int, signed: bool
) -> "sparse.csr_array[np.float64]":
    """Each block's norm, with its sign if it is one number."""
    rows, columns = np.nonzero(np.triu(strengths))
    values, ends = strengths[rows, columns], (owner[rows], owner[columns])
    single = np.bincount(owner, minlength=size) == 1
    negative = signed & single[ends[0]] & single[ends[1]] & (values < 0)
    upper = sparse.csr_array((np.where(negative, -1, 1) * values**2, ends), shape=(size, size))
    upper.data = np.sign(upper.data) * np.sqrt(np.abs(upper.data))
    return (upper + upper.T).tocsr()


def _tables(
    names: tuple[str, ...],
    codings: list[Coding],
    graph: Booleans,
    couplings: Floats,
    fields: Floats,
) -> dict[tuple[str, ...], Floats]:
    edges = np.cumsum([0, *(coding.width for coding in codings)])
    part = [slice(*ends) for ends in pairwise(edges)]
    tables: dict[tuple[str, ...], Floats] = {
        (name,): coding.basis @ fields[part[j]]
        for j, (name, coding) in enumerate(zip(names, codings, strict=True))
    }
    for j, k in np.argwhere(np.triu(graph)):
        block = couplings[part[j], part[k]]
        if block.any():
            tables[names[j], names[k]] = codings[j].basis @ block @ codings[k].basis.T
    return tables


def advice_on(
    dataset: Dataset, codings: list[Coding], nodes: dict[int, Node], graph: Booleans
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
    return advice


def _gaps(dataset: Dataset) -> Iterator[str]:
    gaps = np.isnan(dataset.values).sum(axis=0)
    if gaps.any():
        yield (
            f"{gaps.sum():,} cells ({gaps.sum() / dataset.values.size:.1%}) are missing, in "
            f"{quoted(compress(dataset.names, gaps))}. No row was dropped: each variable is "
            "regressed on the rows in which it is seen, and its predictors' gaps are imputed from "
            "the rest of their rows. This assumes that whether a cell is missing does not depend "
            "on its own value, given the cells that are seen."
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
