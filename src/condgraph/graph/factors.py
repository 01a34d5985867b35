"""From factors to the distribution that is their product, and back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, quoted, whole_number
from condgraph.graph import limits
from condgraph.graph.adjacency import Graph, Name, Named, Names, axis_names
from condgraph.graph.distributions import (
    Gaussian,
    JointTable,
    as_distribution,
    real_array,
    require_room,
    spread,
)
from condgraph.graph.markov import Model, is_independent, markov_violations, pairwise_graph
from condgraph.graph.subgraphs import maximal_cliques

_SUM_ERROR = 1e-6
Potentials: TypeAlias = dict[tuple[Name, ...], Floats]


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

    Returns
    -------
    JointTable

    Raises
    ------
    InputError
        If the potentials' shapes disagree, or their product is 0 in every state.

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

    Parameters
    ----------
    initial : array of shape (n_levels,)
    transitions : sequence of matrices
        One for each step, with a row for each state that the step starts from.
    names : sequence, optional

    Returns
    -------
    JointTable

    Raises
    ------
    InputError
        If a row of probabilities does not add up to 1.

    Examples
    --------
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


def clique_potentials(
    distribution: Model, graph: "Graph | None" = None, *, tol: float | None = None
) -> Potentials:
    """A potential for each maximal clique, whose product is a positive table.

    This is the hard direction of the Hammersley-Clifford theorem, and `joint_from_potentials`
    undoes it. The potentials are not unique, and need no normalising constant.

    Parameters
    ----------
    distribution : JointTable with no zeros, or an Ising or Potts Network
    graph : Network or networkx.Graph, optional
        By default the minimal graph.
    tol : float, optional
        As in `is_independent`.

    Returns
    -------
    dict from tuples of names to arrays

    Raises
    ------
    InputError
        If the table has zeros, or does not factorize over the graph.

    Examples
    --------
    >>> list(clique_potentials(JointTable([[[4, 2], [1, 2]], [[2, 1], [2, 4]]], "abc")))
    [('a', 'b'), ('b', 'c')]
    """
    table = _positive_table(distribution)
    if graph is None:
        graph = pairwise_graph(table, tol=tol)
    elif (broken := next(markov_violations(table, graph, tol=tol), None)) is not None:
        raise InputError(
            f"The table does not factorize over this graph, which implies {broken!r}. Add that "
            "edge, or leave the graph out."
        )
    cliques, potentials = maximal_cliques(graph), {}
    rest = np.log(table.probabilities)
    level = rest.flat[0] / len(cliques)  # shared out, so that no one potential is tiny
    rest -= rest.flat[0]
    for clique in cliques:
        # With all else at the reference, what is left is this clique's unclaimed Möbius terms.
        axes = sorted(table.positions(clique))
        term = rest[tuple(slice(None) if j in axes else 0 for j in range(rest.ndim))].copy()
        rest -= spread(term, axes, rest.ndim)
        potentials[tuple(table.named(axes))] = np.exp(term + level)
    return potentials


def mobius_potentials(
    distribution: Model, reference: Mapping[Name, int] | None = None, *, tol: float | None = None
) -> Potentials:
    """The unique terms that add up to log p and are 0 wherever a variable is at its reference.

    The key () has log p at the reference. An interaction that is 0 throughout is left out, so every
    key is a clique of the minimal graph. ``joint_from_potentials(terms, log=True)`` undoes it.

    Parameters
    ----------
    distribution : JointTable with no zeros, or an Ising or Potts Network
    reference : dict, optional
        From names to the numbers of their reference levels, which are 0 by default.
    tol : float, optional
        The largest term that counts as 0. By default it allows only for rounding.

    Returns
    -------
    dict from tuples of names to arrays

    Raises
    ------
    InputError
        If the table has zeros.

    Examples
    --------
    >>> np.exp(mobius_potentials(JointTable([[3, 1], [1, 3]], "ab"))["a", "b"])  # the odds ratio
    array([[1., 1.],
           [1., 9.]])
    """
    table = _positive_table(distribution)
    terms, tol = np.log(table.probabilities), table.tolerance(tol)
    origin = _reference_state(table, reference or {})
    for j, level in enumerate(origin):
        slices = np.moveaxis(terms, j, 0)
        slices[np.arange(len(slices)) != level] -= slices[level].copy()
    # Each cell now holds the term of just those variables that are away from their reference.
    away = [np.arange(size) != level for size, level in zip(terms.shape, origin, strict=True)]
    bits = sum(spread(own << j, [j], terms.ndim) for j, own in enumerate(away))
    singles = 1 << np.arange(terms.ndim)  # kept even if 0, so that no variable is lost
    masks = np.union1d(np.asarray(bits)[abs(terms) > tol], [0, *singles])
    limits.require(len(masks), limits.CLIQUES, "terms", "Use clique_potentials.")
    potentials = {}
    for axes in sorted(sorted(np.flatnonzero(mask & singles).tolist() for mask in masks), key=len):
        term = np.array(terms[tuple(slice(None) if j in axes else o for j, o in enumerate(origin))])
        for place, j in enumerate(axes):
            np.moveaxis(term, place, 0)[origin[j]] = 0
        potentials[tuple(table.named(axes))] = term
    return potentials


def _reference_state(table: JointTable, reference: Mapping[Name, int]) -> list[int]:
    if not isinstance(reference, Mapping):
        raise InputError("Give the reference as a dict from names to the numbers of levels.")
    state = [0] * len(table.names)
    for name, level in reference.items():
        j, what = table.position(name), f"The reference level of {quoted([name])}"
        state[j] = whole_number(0, level, what)
        if level >= (size := table.probabilities.shape[j]):
            raise InputError(f"{what} is {level}. Give a number from 0 to {size - 1}.")
    return state


def _table(distribution: Model) -> JointTable:
    if not isinstance(table := as_distribution(distribution), JointTable):
        raise InputError("This needs a JointTable. For a Gaussian, use gaussian_factors.")
    return table


def _positive_table(distribution: Model) -> JointTable:
    if not (table := _table(distribution)).is_positive:
        raise InputError(
            "The table has zeros, and the Hammersley-Clifford theorem needs every state to be "
            "possible. Use factorizes to learn whether potentials exist."
        )
    return table


def chain_factors(
    distribution: Model, order: Names = None, *, tol: float | None = None
) -> Potentials:
    """The factors p(x0), p(x1 | x0), p(x2 | x1), ... of a table that is a Markov chain.

    The chain runs through the variables in `order`, by default the table's. Zeros are allowed: a
    state that is never reached gets a uniform row.

    Parameters
    ----------
    distribution : JointTable, or an Ising or Potts Network
    order : sequence of names, optional
    tol : float, optional
        The largest `dependence` that counts as none. By default it allows only for rounding.

    Returns
    -------
    dict from tuples of names to arrays

    Raises
    ------
    InputError
        If the table is not a Markov chain in this order.

    Examples
    --------
    >>> chain_factors(JointTable([[3, 1], [2, 2]], "ab"))["a", "b"]
    array([[0.75, 0.25],
           [0.5 , 0.5 ]])
    """
    table = _table(distribution)
    table = table if order is None else table.marginal(order)
    names = list(table.names)
    for j in range(2, len(names)):
        if not is_independent(table, [names[j]], names[: j - 1], [names[j - 1]], tol=tol):
            raise InputError(
                f"This is not a Markov chain: given {quoted([names[j - 1]])}, {quoted([names[j]])} "
                "still depends on earlier variables. Try another order, or clique_potentials."
            )
    factors = {tuple(names[:1]): table.margin([0])}
    for j, pair in enumerate(pairwise(names)):
        joint = table.margin([j, j + 1])
        joint[~joint.any(axis=1)] = 1
        factors[pair] = joint / joint.sum(axis=1, keepdims=True)
    return factors


@dataclass(frozen=True)
class GaussianFactor:
    """A function of one or two variables: exp(constant + coefficient (x - mean) (y - mean)).

    For one variable, y is x.
    """

    coefficient: float
    means: tuple[float, ...]
    constant: float = 0

    def log(self, *values: ArrayLike) -> Floats:
        """The factor's logarithm, with an argument for each variable."""
        centred = [np.subtract(x, mean) for x, mean in zip(values, self.means, strict=True)]
        return self.constant + self.coefficient * centred[0] * centred[-1]

    def __call__(self, *values: ArrayLike) -> Floats:
        return np.exp(self.log(*values))


def gaussian_factors(
    distribution: Model, *, tol: float | None = None
) -> dict[tuple[Name, ...], GaussianFactor]:
    """A function for each variable and each edge, whose product is a Gaussian's density.

    Pairs are enough, even in larger cliques. With precision K, a variable's coefficient is
    -K[j, j] / 2 and an edge's is -K[j, k]. The variables share the normalising constant.

    Parameters
    ----------
    distribution : Gaussian, or a Gaussian Network
    tol : float, optional
        The largest `dependence` that counts as none. By default it allows only for rounding.

    Returns
    -------
    dict from tuples of names to GaussianFactor

    Raises
    ------
    InputError
        If the distribution is not Gaussian.

    Examples
    --------
    >>> factors = gaussian_factors(Gaussian(precision=[[2, -1], [-1, 2]], names="ab"))
    >>> factors["a", "b"].coefficient, float(factors["a", "b"](0, 3))
    (1.0, 1.0)
    """
    if not isinstance(normal := as_distribution(distribution), Gaussian):
        raise InputError("This needs a Gaussian. For a table, use clique_potentials.")
    precision, mean, size = normal.precision, normal.mean.tolist(), len(normal.names)
    constants = np.log(np.linalg.cholesky(precision).diagonal() / np.sqrt(2 * np.pi)).tolist()
    factors: dict[tuple[Name, ...], GaussianFactor] = {
        (name,): GaussianFactor(-float(precision[j, j]) / 2, (mean[j],), constants[j])
        for j, name in enumerate(normal.names)
    }
    for j, k in normal.dependent_pairs(np.ones((size, size), bool), normal.tolerance(tol)):
        pair = tuple(normal.named([j, k]))
        factors[pair] = GaussianFactor(-float(precision[j, k]), (mean[j], mean[k]))
    return factors
