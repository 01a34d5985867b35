"""What spoils real tables: measurement noise, gaps and hidden variables."""

from collections.abc import Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import linalg, optimize, special

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, check_known, number_at_least, quoted
from condgraph.covariance.noise import noise_of
from condgraph.simulate.options import Seed, Step, generator, probability

Table = TypeVar("Table", pd.DataFrame, Floats)

_SLOPE = 2.0  # of a gap's log odds, per standard deviation of the column that it depends on


def add_noise(data: Table, noise: Any, *, random_state: Seed = 0) -> Table:
    """A copy of a frame or an array, plus independent Gaussian noise in each row.

    Parameters
    ----------
    data : frame or array of shape (n_rows, n_variables)
    noise : number, vector, mapping by name or matrix
        The noise's variances, or its covariance. Columns that a mapping leaves out get none.
    random_state : int or Generator

    Returns
    -------
    frame or array, like `data`

    Raises
    ------
    InputError
        If a column is not numeric, or the noise does not match the columns.

    Examples
    --------
    >>> add_noise(np.zeros((10_000, 2)), [4, 0]).std(axis=0).round(1)
    array([2., 0.])
    """
    frame = _as_frame(data)
    if wrong := [name for name, its in frame.dtypes.items() if its.kind not in "biuf"]:
        raise InputError(f"Noise cannot be added to {quoted(wrong)}. Give columns of numbers.")
    covariance = noise_of(noise, _names(frame))
    draws = generator(random_state, Step.NOISE).standard_normal(frame.shape)
    if covariance.ndim == 1:
        return _like(data, frame + draws * np.sqrt(covariance))
    variances, axes = np.linalg.eigh(covariance)  # it may be singular
    return _like(data, frame + draws * np.sqrt(np.maximum(variances, 0)) @ axes.T)


def add_gaps(
    data: Table,
    share: float,
    depends_on: Hashable | Sequence[Hashable] | None = None,
    *,
    random_state: Seed = 0,
) -> Table:
    """A copy of a frame or an array, with NaN in about this share of all its cells.

    Parameters
    ----------
    data : frame or array of shape (n_rows, n_variables)
    share : float
    depends_on : column or list of columns, optional
        Names, or positions in an array. These columns stay complete, and each of the others is
        missing more often where one of them, taken in turn, is high: the log odds rise by 2 for
        each unit of its normal score. By default, gaps are completely at random.
    random_state : int or Generator

    Returns
    -------
    frame or array, like `data`

    Raises
    ------
    InputError
        If the share cannot be reached, or a column in `depends_on` is unknown or has gaps.

    Examples
    --------
    >>> np.isnan(add_gaps(np.eye(10_000, 2), 0.2, depends_on=0)).mean(axis=0).round(1)
    array([0. , 0.4])
    """
    frame, share = _as_frame(data), probability(share, "The share of gaps")
    chance = share if depends_on is None else _dependent_chance(frame, share, depends_on)
    return _like(data, frame.mask(generator(random_state, Step.GAPS).random(frame.shape) < chance))


def hidden_effects(precision: Floats, count: int, strength: float, random_state: Seed) -> Floats:
    """G, where independent hidden variables h add Gh to a row whose precision is K.

    Each is joined to every variable, about equally and with a random sign. G'KG is p `strength` I.
    """
    size = len(precision)
    if count >= size:
        raise InputError(f"hidden is {count}. Give fewer hidden variables than the {size} columns.")
    strength = number_at_least(0, strength, "hidden_strength", "the default is 0.25")
    rng = generator(random_state, Step.COUPLINGS)
    couplings = rng.choice([-1, 1], (size, count)) * rng.uniform(0.5, 1, (size, count))
    couplings *= np.sqrt(precision.diagonal())[:, np.newaxis]
    effects = linalg.cho_solve(linalg.cho_factor(precision), couplings)
    values, vectors = np.linalg.eigh(couplings.T @ effects)
    return effects @ (vectors * np.sqrt(size * strength / values) @ vectors.T)


def _as_frame(data: Any) -> pd.DataFrame:
    if not isinstance(data, pd.DataFrame | np.ndarray) or data.ndim != 2:
        raise InputError(
            f"Expected rows and columns, but got {type(data).__name__}. Give a pandas frame or a "
            "two-dimensional array, such as a simulation's data."
        )
    return pd.DataFrame(data)


def _names(frame: pd.DataFrame) -> tuple[str, ...]:
    return tuple(map(str, frame.columns))


def _like(data: Any, frame: pd.DataFrame) -> Any:
    return frame if isinstance(data, pd.DataFrame) else frame.to_numpy(copy=True)


def _dependent_chance(frame: pd.DataFrame, share: float, depends_on: Any) -> Floats:
    listed = depends_on if pd.api.types.is_list_like(depends_on) else [depends_on]
    wanted, names, (n_rows, size) = [str(name) for name in listed], _names(frame), frame.shape
    check_known(wanted, names, "column for depends_on")
    causes = [names.index(name) for name in wanted]
    others = np.setdiff1d(np.arange(size), causes)
    if not causes or share * size >= len(others):
        raise InputError(
            f"{share:.0%} of the cells cannot depend on {len(causes)} of {size} columns, which "
            "stay complete. Name at least one, and leave enough others to hold the gaps."
        )
    ranks = frame.iloc[:, causes].rank().to_numpy()
    if np.isnan(ranks).any():
        raise InputError("Gaps can depend only on complete columns. Name others in depends_on.")
    odds = _SLOPE * special.ndtri((ranks - 0.5) / n_rows)
    turns = np.arange(len(others)) % len(causes)
    uses = np.bincount(turns, minlength=len(causes))

    def excess(level: float) -> float:
        return float(special.expit(level + odds).mean(axis=0) @ uses) - share * size

    chance = np.zeros(frame.shape)
    chance[:, others] = special.expit(optimize.brentq(excess, -1e3, 1e3) + odds)[:, turns]
    return chance
