"""From each node's regression to one network with parameters in the data's own terms."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.network import Network
from condgraph.methods.coding import Coding
from condgraph.methods.exponential_advice import advice_on, is_joint_distribution
from condgraph.methods.family import Family
from condgraph.methods.node import Node, NodeFit


def assemble(
    dataset: Dataset,
    family: Family,
    codings: list[Coding],
    nodes: dict[int, Node],
    fits: dict[int, NodeFit],
    graph: Booleans,
    info: dict[str, Any],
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
    coef *= graph[np.ix_(owner, owner)] / noise[:, np.newaxis]
    couplings = _symmetric(coef) / np.outer(scale, scale)
    fields = intercept / (scale * noise) - couplings @ mean

    parameters, tables, strengths = {}, {}, couplings
    if family.name in ("ising", "poisson"):
        parameters["field"] = _by_variable(fields, owner, len(names))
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
    joint = is_joint_distribution(family, codings, couplings, owner, parameters)
    info |= {
        "n_rows": len(dataset.values),
        "kinds": dict(zip(names, kinds, strict=True)),
        "levels": {
            names[j]: dataset.level_names(j, coding.levels)
            for j, coding in enumerate(codings)
            if coding.kind not in ("continuous", "count")
        },
        "is_joint_distribution": joint,
        "advice": advice_on(dataset, codings, nodes, graph, joint),
    }
    if family.name in ("potts", "mixed"):
        info["coding"] = family.coding
    if "count" in kinds:
        info |= {"counts": family.counts, "max_count": family.max_count}
    return Network(names, weights, info, parameters, tables)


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
