"""Rank the pairs of an alignment's positions by how directly they vary together."""

import warnings
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats
from condgraph.core.errors import (
    AdviceWarning,
    ConvergenceError,
    InputError,
    number_at_least,
    whole_number,
)
from condgraph.data.sequences import GAP, IDENTITY, Alignment, as_alignment, sequence_weights
from condgraph.runtime.memory import require_bytes
from condgraph.runtime.progress import progress_bar
from condgraph.solvers.pseudolikelihood import fit_couplings, needed_bytes

_RIDGE_PER_POSITION = 0.2
_MOST_LETTERS, _MOST_SEQUENCES = 32, 100_000
_MOST_WORK = 5e10  # sequences x positions^2 x letters: the additions in one pass over the rows
_SMALLER = "Keep one domain's positions, or fewer sequences."


def contact_scores(
    alignment: Any,
    *,
    min_separation: int = 1,
    identity: float = IDENTITY,
    ridge: float | None = None,
) -> pd.DataFrame:
    """Score every pair of positions in an alignment, for ranking contacts.

    A Potts model with all its couplings is fitted by pseudo-likelihood, with near-copies of a
    sequence sharing one weight. The scores only rank: they are neither probabilities nor tests.

    Parameters
    ----------
    alignment : strings of one length, path, frame or 2-D array
        A FASTA, A2M or A3M file, or a table with a row per sequence and a letter or a whole number
        in each cell. "-", ".", empty cells and ambiguous residues are gaps.
    min_separation : int
        Leave out pairs that are closer than this along the sequence. It changes no score.
    identity : float
        Sequences that agree at this share of the positions are near-copies.
    ridge : float, optional
        What multiplies the sum of the squared couplings. By default 0.2 (n_positions - 1).

    Returns
    -------
    frame
        A row per pair, best first: `source`, `target`, their `separation`, `score` and `norm`.
        `norm` is the Frobenius norm of the pair's couplings between letters other than the gap, and
        `score` is that after the average product correction. `attrs` holds `n_sequences`,
        `effective_sequences` (the sum of the weights), `n_positions`, `letters` and `advice`.

    Raises
    ------
    InputError
        If this is no alignment, or it has over 32 letters or 100,000 sequences, or sequences x
        positions^2 x letters is over 5e10, or the couplings do not fit in memory.
    ConvergenceError
        If the solver stops short, as it may under a very small `ridge`.

    Notes
    -----
    In A2M and A3M, lower-case letters and "." are insertions, and are left out. Elsewhere case is
    ignored. A table's columns before the first with letters name the sequences. A sequence's weight
    is 1 over the number of its near-copies, itself included. The couplings take 68 bytes x
    (positions x letters)^2.

    Examples
    --------
    >>> sequences = [a + b + c + a for a in "ACGU" for b in "ACGU" for c in "ACGU"]
    >>> contact_scores(sequences).loc[0, ["source", "target"]].tolist()
    ['pos1', 'pos4']
    """
    min_separation = whole_number(1, min_separation, "min_separation")
    if not isinstance(identity, Real) or not 0 < identity <= 1:
        raise InputError(
            f"identity is {identity!r}. Give a share above 0 and up to 1, such as 0.8."
        )
    if ridge is not None:
        ridge = number_at_least(1e-3, ridge, "ridge", "the default is 0.2 for each other position")
    codes, letters, names = read = as_alignment(alignment)
    _check(read, min_separation)
    with progress_bar():
        weights = sequence_weights(codes, identity)
        ridge = ridge or _RIDGE_PER_POSITION * (len(names) - 1)
        tables, converged = fit_couplings(codes, len(letters), weights, ridge)
    if not converged:
        raise ConvergenceError(f"The couplings did not converge. Give a ridge above {ridge:g}.")
    is_letter = np.array(letters) != GAP  # runs of gaps couple positions that do not touch
    norms = np.sqrt(np.einsum("jakb,a,b->jk", tables**2, is_letter, is_letter, dtype=np.float64))
    pairs = _ranked(norms, names, min_separation)
    advice = _advice(read, float(weights.sum()))
    pairs.attrs = {
        "n_sequences": len(codes),
        "effective_sequences": float(weights.sum()),
        "n_positions": len(names),
        "letters": letters,
        "advice": advice,
    }
    for text in advice:
        warnings.warn(text, AdviceWarning, stacklevel=2)
    return pairs


def _check(alignment: Alignment, min_separation: int) -> None:
    """Refuse at once what has no answer, or would take hours."""
    (n_rows, length), n_letters = alignment.codes.shape, len(alignment.letters)
    if n_letters > _MOST_LETTERS:
        raise InputError(
            f"The cells hold {n_letters:,} different values, and an alignment has at most "
            f"{_MOST_LETTERS}. Leave out any column that is no position, or use learn_network."
        )
    if (alignment.codes == alignment.codes[0]).all():
        raise InputError("All the sequences are the same. Give a family of differing sequences.")
    if min_separation >= length:
        raise InputError(
            f"No two of the {length:,} positions are {min_separation:,} apart. Give a smaller "
            "min_separation (--min-separation)."
        )
    size = f"{n_rows:,} sequences of {length:,} positions"
    if n_rows > (most := min(_MOST_SEQUENCES, int(_MOST_WORK / (length**2 * n_letters)))):
        raise InputError(f"{size} are too many: at that length the limit is {most:,}. {_SMALLER}")
    require_bytes(needed_bytes(n_rows, length, n_letters), size, "Keep one domain's positions.")


def _ranked(norms: Floats, names: tuple[str, ...], min_separation: int) -> pd.DataFrame:
    """Positions that merely vary a lot couple with everything, so that background is removed."""
    means = norms.sum(axis=1) / (len(names) - 1)
    scores = norms - np.outer(means, means) / (means.mean() or 1)
    left, right = np.triu_indices(len(names), min_separation)
    pairs = {
        "source": np.array(names, object)[left],
        "target": np.array(names, object)[right],
        "separation": right - left,
        "score": scores[left, right],
        "norm": norms[left, right],
    }
    return pd.DataFrame(pairs).sort_values(
        "score", ascending=False, kind="stable", ignore_index=True
    )


def _advice(alignment: Alignment, effective: float) -> list[str]:
    n_rows, length = alignment.codes.shape
    if effective >= length:
        return []
    return [
        f"With near-copies as one, the {n_rows:,} sequences count as {effective:,.0f}, which is "
        f"fewer than the {length:,} positions, so the ranking is unreliable. Add more distant ones."
    ]
