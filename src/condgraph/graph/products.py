"""From factors to the distribution that is their product."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from condgraph.core.arrays import Floats
from condgraph.core.discrete import parameter_tables
from condgraph.core.errors import InputError, quoted
from condgraph.core.network import Network
from condgraph.graph.distribution import Distribution, real_array
from condgraph.graph.names import Name, Named, axis_names
from condgraph.graph.normal import Gaussian
from condgraph.graph.table import JointTable, require_room, spread

_SUM_ERROR = 1e-6


def joint_from_potentials(
    potentials: Mapping[Name, ArrayLike], names: Iterable[Name] | None = None, *, log: bool = False
) -> JointTable:
    """The distribution proportional to a product of potentials.

    It has every Markov property of the graph in which each potential's variables form a clique.

    Parameters
    ----------
    potentials : dict
        From a tuple of names, or one name, to an array with an axis for each. Zeros are allowed.
    names : sequence, optional
        The order of the table's axes. By default, the order in which the names first appear.
    log : bool
        Whether the arrays hold the logarithms of the potentials.

    Examples
    --------
    >>> agree = [[2, 1], [1, 2]]
    >>> joint_from_potentials({("a", "b"): agree, ("b", "c"): agree})
    <JointTable of 'a', 'b', 'c': 8 states>
    """
    if not isinstance(potentials, Mapping):
        raise InputError("Give the potentials as a dict from tuples of names to arrays.")
    keys = [key if isinstance(key, tuple) else (key,) for key in potentials]
    terms = [
        _logarithm(values, key, log) for key, values in zip(keys, potentials.values(), strict=True)
    ]
    levels: dict[Name, int] = {}
    for key, term in zip(keys, terms, strict=True):
        for name, size in zip(key, term.shape, strict=True):
            if levels.setdefault(name, size) != size:
                raise InputError(
                    f"{quoted([name])} has {levels[name]} levels in one potential and {size} in "
                    "another. Give it the same number in each."
                )
    require_room(list(levels.values()))
    order = Named(levels if names is None else axis_names(names, len(levels)))
    axes = [order.positions(list(key)) for key in keys]
    total = np.zeros([levels[name] for name in order.names])
    for term, own in zip(terms, axes, strict=True):
        total += spread(term, own, total.ndim)
    if not np.isfinite(total).any():
        raise InputError("The potentials' product is 0 in every state. Make some state possible.")
    return JointTable(np.exp(total - total.max()), order.names)


def _logarithm(values: ArrayLike, key: tuple[Name, ...], is_log: bool) -> Floats:
    """Sums of these neither overflow nor underflow, whatever the potentials' scales."""
    array = real_array(values, what := f"potential of {quoted(key)}")
    if not array.ndim == len(key) == len(set(key)):
        raise InputError(f"The {what} has shape {array.shape}. Give one axis per distinct name.")
    if not is_log and (array < 0).any():
        raise InputError(f"The {what} has a negative entry. For logarithms, give log=True.")
    with np.errstate(divide="ignore"):
        return array if is_log else np.log(array)


def markov_chain(
    initial: ArrayLike, transitions: Sequence[ArrayLike], names: Iterable[Name] | None = None
) -> JointTable:
    """The joint table of a chain: p(x0) p(x1 | x0) p(x2 | x1) ...

    `transitions` has a matrix for each step, with a row for each state that the step starts from.

    >>> markov_chain([0.5, 0.5], [[[0.9, 0.1], [0.2, 0.8]]]).marginal("x1").probabilities
    array([0.55, 0.45])
    """
    factors = [real_array(values, "chain's factors") for values in (initial, *transitions)]
    names = axis_names(names, len(factors))
    table = joint_from_potentials(dict(zip([names[:1], *pairwise(names)], factors, strict=True)))
    for name, factor in zip(names, factors, strict=True):
        if abs(factor.sum(axis=-1) - 1).max() > _SUM_ERROR:
            raise InputError(
                f"The probabilities of {quoted([name])} do not add up to 1 along each row. Scale "
                "them, or transpose the matrix."
            )
    return table


def as_distribution(model: Distribution | Network) -> Distribution:
    """The Gaussian or the joint table that a fitted Gaussian, Ising or Potts network stands for.

    >>> import condgraph as cg
    >>> as_distribution(cg.simulate.ising("chain", 3, 10).network)
    <JointTable of 'x0', 'x1', 'x2': 8 states>
    """
    if isinstance(model, Distribution):
        return model
    if not isinstance(model, Network):
        raise InputError(
            f"The distribution is a {type(model).__name__}. Give a Network, JointTable(array), "
            "Gaussian(covariance=matrix) or Gaussian(precision=matrix)."
        )
    family = model.info.get("family", "gaussian")
    if family == "gaussian":
        return Gaussian.from_network(model)
    if family not in ("ising", "potts") or "levels" not in model.info:
        raise InputError(
            f"This {family} network is neither a Gaussian nor a joint table. Ask about its graph."
        )
    sizes = [len(model.info["levels"][name]) for name in model.names]
    require_room(sizes)
    flat = {(name,): np.zeros(size) for name, size in zip(model.names, sizes, strict=True)}
    # A constant has one level and no edges, and its stored field means nothing.
    varying = {key: term for key, term in parameter_tables(model).items() if term.size > 1}
    return joint_from_potentials(flat | varying, log=True)
