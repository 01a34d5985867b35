"""Where a `Covariance` comes from: a table in memory, a file of rows, or the user's own matrix.

For a table, `sample_covariance` estimates the correlations of the preprocessed columns and says how
uncertain they are. Whatever concerns the rows, such as their number, enters there, and reaches the
methods only through the `Uncertainty`. The corrections that need no rows come last.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from condgraph.core.arrays import Booleans, Floats
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, number_at_least, quoted
from condgraph.core.recipe import Treatment
from condgraph.covariance import wide
from condgraph.covariance.adjustments import EXPLAINED
from condgraph.covariance.censoring import with_censoring
from condgraph.covariance.coincidences import within_chance
from condgraph.covariance.copula import from_ranks
from condgraph.covariance.levels import from_levels
from condgraph.covariance.missing import IncompleteScores, refitted_precision
from condgraph.covariance.model import Covariance, Uncertainty
from condgraph.covariance.noise import noise_of, projected, without_noise
from condgraph.covariance.preprocessing import (
    Preprocessor,
    Scores,
    preprocess,
    standardised,
)
from condgraph.covariance.tall import ColumnFile, plain_moments
from condgraph.covariance.weights import in_cases, n_cases, note_on, root_weighted
from condgraph.runtime.jit import kernel, read_only
from condgraph.runtime.memory import needed_bytes, require_bytes, require_memory
from condgraph.runtime.parallel import blas_threads_for, parallel_map
from condgraph.solvers.linalg.vectors import (
    LANES,
    filled,
    larger,
    load,
    load_first,
    mirror_tile,
    prefetch,
    store,
    store_first,
)

_HALVED_FROM, _HALVED_UP_TO = 5e8, 5e9  # multiplications
_TOTALS_ROUNDS = 10
_TOTALS_UP_TO = 1000  # parts; centring adds partial correlations of about 1 / p
_FEW_GAPS = 0.1  # of the cells
_RATIOS = "The columns are centred log-ratios"
_TOO_MANY_GAPS = (
    f"The whole matrix is needed because over {_FEW_GAPS:.0%} of the cells are missing. Leave out "
    "the emptiest rows or columns, or impute the gaps."
)
PREDICTED_GAPS = (
    "In so wide a table each gap was predicted from the columns most related to its own. This "
    "assumes that whether a cell is missing does not depend on the values."
)
# On the scale of correlations:
_INVISIBLE = 1e-14  # no result changes
_ROUNDING = 1e-5  # single precision or a few printed digits explain it


def sample_covariance(
    dataset: Dataset, treatment: Treatment, strict: bool = True, file: ColumnFile | None = None
) -> Covariance:
    """The covariance with divisor n, or the unbiased one if noise is subtracted.

    Unless `strict`, a pair that is hardly seen together is uncorrelated and not an error, and so
    on: a fold must not fail on what the whole table can do. A `file` stands for the values.
    """
    dataset = in_cases(dataset)
    size, n_rows = file.shape if file else dataset.values.T.shape
    cases = n_cases(n_rows, dataset.weights)
    if strict and dataset.weights is not None and cases < 2:
        raise InputError(
            f"With these weights the table is worth {math.floor(100 * cases) / 100:g} rows, and a "
            "covariance needs 2. Give weights that are spread over more rows."
        )
    cases = cases if dataset.weights is None else max(cases, 2)
    has_totals = treatment.compositional and size <= _TOTALS_UP_TO  # they need the matrix
    factored = wide.is_factored(n_rows, size, treatment) and not has_totals
    very_wide = wide.is_very_wide(cases, size, treatment)
    if not factored:
        require_memory(size)
    with blas_threads_for(size, n_rows):
        scores, gaps = preprocess(dataset, treatment, file, keep_levels=not very_wide), ""
        few = _FEW_GAPS * (1 if strict else 2)  # a fold may have somewhat more than its table
        if very_wide and scores.seen is not None:
            share_seen = np.average(scores.seen.mean(axis=0), weights=scores.weights)
            if 1 - share_seen <= few:
                scores, gaps = wide.with_predicted_gaps(scores, scores.seen), PREDICTED_GAPS
        notes, n_terms = _notes_on(scores, dataset.names, treatment), scores.basis.shape[1]
        if scores.seen is not None or scores.ordinal or treatment.by_ranks:
            if factored:
                require_bytes(needed_bytes(size), f"{size:,} variables", _TOO_MANY_GAPS)
            covariance = _of_imperfect(scores, dataset.names, treatment, strict, notes)
        else:
            rows = max(cases - n_terms, 2) if n_terms else cases
            known = dataset.names, Uncertainty(rows, rows)
            if factored:
                notes += (f"{_RATIOS}.",) * treatment.compositional
                scale = _constants_as_least(scores.preprocessor.sd, scores.constant)
                return wide.FactoredCovariance(
                    scores, *known, scale=scale, notes=notes, note_on_gaps=gaps
                )
            covariance = Covariance.of_scores(scores, _mean_products(scores), *known)
            covariance = replace(covariance, notes=notes, note_on_gaps=gaps)
        if treatment.compositional:
            covariance = _with_unknown_totals(covariance)
        elif file is None and cases <= max(n_rows, 2):  # rows of many cases have more orders
            covariance = within_chance(covariance, dataset)
    unadjusted_sd = None
    if n_terms and treatment.reliability is not None:
        unadjusted_sd = scores.preprocessor.unadjusted_sd * np.sqrt(cases / (cases - 1))
    if dataset.shuffled and np.ndim(treatment.noise) == 2:
        treatment = replace(treatment, noise=noise_of(treatment.noise, dataset.names).diagonal())
    return corrected(covariance, treatment, cases, n_terms, unadjusted_sd, strict)


def one_pass_covariance(
    blocks: Iterable[Floats], names: tuple[str, ...], treatment: Treatment
) -> Covariance | None:
    """`sample_covariance` from blocks of continuous rows, if they only need standardising."""
    if treatment.correlation not in ("auto", "pearson"):
        return None
    require_memory(size := len(names))
    judged = treatment.correlation == "auto" and not treatment.corrects_noise
    if (moments := plain_moments(blocks, judged)) is None:
        return None
    (n_rows, mean, sd, matrix), no = moments, np.zeros(size, bool)
    scores = Scores(np.empty((size, 0)), None, no, no, {}, Preprocessor.scaling(mean, sd, n_rows))
    covariance = Covariance.of_scores(scores, matrix, names, Uncertainty(n_rows, n_rows))
    return corrected(covariance, treatment, n_rows)


def corrected(
    covariance: Covariance,
    treatment: Treatment,
    n_rows: float | None = None,
    n_terms: int = 0,
    unadjusted_sd: Floats | None = None,
    strict: bool = True,
) -> Covariance:
    """The steps that need no rows. `n_terms` covariates were removed from the columns.

    `n_rows` is the covariance's divisor, or None if the user gave the matrix.
    """
    if treatment.corrects_noise:
        unbias = n_rows / max(n_rows - 1 - n_terms, 1) if n_rows else 1.0
        covariance = without_noise(covariance, treatment, unbias, unadjusted_sd, strict)
    covariance = projected(covariance) if treatment.project else covariance
    if not covariance.constant.any():
        return covariance
    sd = _constants_as_least(covariance.sd, covariance.constant)
    return replace(covariance, scale=np.where(covariance.constant, sd, covariance.scale))


def _constants_as_least(sd: Floats, constant: Booleans) -> Floats:
    """Give each constant column the least standard deviation of the others, or 1 if there is none.

    That follows the data's units. Anything nearer to 0 would dominate the precision matrix, and
    so a portfolio of least variance, and the score of any new row in which the column does vary.
    """
    return np.where(constant, 1 if constant.all() else sd[~constant].min(), sd)


def _notes_on(scores: Scores, names: tuple[str, ...], treatment: Treatment) -> tuple[str, ...]:
    notes = () if scores.weights is None else (note_on(scores.weights),)
    if treatment.by_ranks or not scores.ranked.any():
        return notes
    ranked = quoted(compress(names, scores.ranked), 3)
    return (*notes, f"Normal scores replaced {ranked}, against skew and outliers.")


def _mean_products(scores: Scores) -> Floats:
    """The correlations of complete scores."""
    values = root_weighted(scores.values, scores.weights)
    size, n_rows = values.shape
    parts = (values[:, block] for block in scores.blocks)
    products: Iterator[Floats] = (part @ part.T for part in parts)
    is_brief = _HALVED_FROM <= n_rows * size**2 <= _HALVED_UP_TO and len(scores.blocks) == 1
    if is_brief and n_rows >= 4 * size:
        # BLAS's own threads would spin for a while afterwards, taking cores from a brief fit.
        halves = np.array_split(values[:, scores.blocks[0]], 2, axis=1)
        products = parallel_map(lambda x: x @ x.T, halves, all_cores=True, threads_only=True)
    total = next(products)
    for product in products:
        total += product
    total /= scores.n_cases
    return total


def _of_imperfect(
    scores: Scores,
    names: tuple[str, ...],
    treatment: Treatment,
    strict: bool,
    notes: tuple[str, ...],
) -> Covariance:
    """The covariance of scores that have gaps, or that stand for ranks or ordinal levels."""
    fitted, basis = scores.preprocessor, scores.basis
    if basis.size and not treatment.by_ranks:
        scores = _followed_by(scores, basis)
    if scores.seen is None:
        n_rows, pairwise = scores.n_cases, _mean_products(scores)
        covariance = Covariance.of_scores(scores, pairwise, names, Uncertainty(n_rows, n_rows))
    else:
        gaps = IncompleteScores(scores, scores.seen, names)
        if strict:
            gaps.check_pairs()
        covariance = gaps.by_em() if gaps.calls_for_em(treatment) else gaps.by_pairs()
        pairwise = gaps.pairwise if treatment.by_ranks or scores.ordinal else covariance.matrix
    covariance = replace(covariance, notes=notes, preprocessor=fitted)
    if treatment.by_ranks:
        covariance = from_ranks(covariance, scores, pairwise, treatment.correlation)
    elif scores.ordinal:
        latent = from_levels(covariance, scores, pairwise, treatment)
        covariance = with_censoring(latent, covariance, scores)
    return _partial_out(covariance, basis.shape[1]) if basis.size else covariance


def _followed_by(scores: Scores, basis: Floats) -> Scores:
    """With the covariates as further columns, which inform EM and serve the ordinal columns."""
    size, fitted = len(scores.values), scores.preprocessor
    table = np.hstack([scores.table(), basis])
    if scores.seen is not None:  # a row with nothing seen must not count
        table[~scores.seen[~scores.constant].any(axis=0)] = np.nan
    joint = standardised(table, scores.weights)
    units, levelled = joint.preprocessor, list(scores.ordinal)
    units.mean[:size], units.sd[:size] = fitted.mean, fitted.sd
    units.sd[levelled] = fitted.unadjusted_sd[levelled]  # they still hold the covariates' part
    joint.ranked[:size] = scores.ranked
    return joint._replace(ordinal=scores.ordinal)


def _partial_out(joint: Covariance, n_terms: int) -> Covariance:
    """The covariance of the named variables, given any unnamed ones that follow them."""
    own, terms = slice(len(joint.names)), slice(len(joint.names), None)
    across = joint.matrix[terms, own]
    matrix = joint.matrix[own, own] - across.T @ np.linalg.pinv(joint.matrix[terms, terms]) @ across
    constant = joint.constant[own] | (matrix.diagonal() < EXPLAINED)
    spread = np.sqrt(np.where(constant, 1, matrix.diagonal()))
    matrix = (matrix + matrix.T) * np.outer(~constant / spread, ~constant / spread) / 2
    np.fill_diagonal(matrix, 1)
    rows, shared, efficiency, noise, overlap = joint.uncertainty
    noise = noise[own] / spread**2 if len(noise) else noise
    uncertainty = Uncertainty(
        max(rows - n_terms, 2), max(shared - n_terms, 2), efficiency, noise, overlap[own, own]
    )
    return replace(
        joint,
        matrix=matrix,
        scale=np.where(constant, 1, joint.scale[own] * spread),
        constant=constant,
        uncertainty=uncertainty,
        signal=None if joint.signal is None else 1 / (1 + (1 / joint.signal[own] - 1) / spread**2),
        **{name: getattr(joint, name)[own] for name in ("variances", "mean", "ranked", "ordinal")},
    )


def _with_unknown_totals(covariance: Covariance) -> Covariance:
    """From the covariance of centred log-ratios, that of the logarithms of the amounts themselves.

    The ratios sum to 0, which alone joins every pair. EM undoes that, with each row's mean
    logarithm as missing data: under a precision K it has variance 1 / 1'K1.
    """
    parts = np.flatnonzero(~covariance.constant)
    if not 0 < len(parts) <= _TOTALS_UP_TO:
        return covariance.noting(f"{_RATIOS}.")
    block, scale = np.ix_(parts, parts), covariance.scale.copy()
    ratios = covariance.matrix[block] * np.outer(scale[parts], scale[parts])
    amounts = _of_amounts(ratios, 1 / ratios.diagonal())
    for done in range(_TOTALS_ROUNDS - 1):
        # EM is quick under a sparse model, so the first ones are sparser. Shrunken weights would
        # leave the totals too variable, and so join every pair after all.
        error = max(covariance.uncertainty.rows**-0.5, 0.08 * 0.8**done)
        amounts = _of_amounts(ratios, refitted_precision(amounts, error).sum(axis=1))
    matrix, scale[parts] = np.eye(len(scale)), np.sqrt(amounts.diagonal())
    matrix[block] = amounts / np.outer(scale[parts], scale[parts])
    np.fill_diagonal(matrix, 1)
    restored = replace(covariance, matrix=matrix, scale=scale)
    return restored.noting(f"{_RATIOS}, with each row's unknown total integrated out by EM.")


def _of_amounts(ratios: Floats, row_sums: Floats) -> Floats:
    """The covariance of the logarithms, under a precision with these row sums."""
    weights, total_variance = row_sums / row_sums.sum(), 1 / row_sums.sum()
    shift = ratios @ weights
    amounts = ratios - np.add.outer(shift, shift) + shift @ weights + total_variance
    # The ratios' covariance may be indefinite.
    np.fill_diagonal(amounts, np.maximum(amounts.diagonal(), total_variance))
    return amounts


def given_covariance(matrix: Floats, names: tuple[str, ...], n_samples: Any) -> Covariance:
    """Check the user's own matrix. It may be singular or indefinite, but not asymmetric."""
    n_samples = number_at_least(
        2, n_samples, "n_samples (--samples)", "it is the number of rows behind the covariance"
    )
    size = len(matrix)
    require_memory(size)
    # The transpose of a symmetric matrix is the same matrix, and saves a copy.
    matrix = read_only(np.ascontiguousarray(matrix.T if matrix.flags.f_contiguous else matrix))
    variances = matrix.diagonal().copy()
    constant = variances == 0
    variances[constant] = 1
    for j in np.flatnonzero(~((variances > 0) & (variances < np.inf)) | constant):
        if not constant[j] or matrix[j].any():
            raise InputError(
                f"The variance of {quoted([names[j]])} is {matrix[j, j]:g}. It must be positive, "
                "or zero with zero covariances. Check the diagonal, or leave the variable out."
            )

    asymmetry = np.zeros(size)
    _measure_asymmetry(matrix, 1 / np.sqrt(variances), np.zeros((2 * LANES, 2 * LANES)), asymmetry)
    if not asymmetry.max() <= _ROUNDING:
        raise _not_symmetric(matrix, names, int(np.argmax(asymmetry)))
    if asymmetry.max() > _INVISIBLE:
        matrix = (matrix + matrix.T) / 2
    ones, zeros, neither = np.ones(size), np.zeros(size), np.zeros(size, bool)
    known = Uncertainty(n_samples, n_samples), Preprocessor.scaling(zeros, ones, None)
    return Covariance(matrix, variances, ones, zeros, constant, neither, neither, names, *known)


@kernel
def _measure_asymmetry(matrix: Floats, inverse_sd: Floats, tiles: Floats, out: Floats) -> None:
    """Each row's largest difference from its column, to the diagonal's tile; NaN if not finite."""
    size = len(matrix)
    for band in range(0, size, LANES):
        count = min(LANES, size - band)
        worst = poison = filled(out, 0)
        for first in range(0, band + 1, LANES):
            for j in range(count):
                store(tiles, (j, LANES), load_first(matrix, (band + j, first), size - first))
            mirror_tile(tiles, 0, LANES)
            for k in range(first, min(first + LANES, size)):
                for line in range(0, LANES + 1, LANES // 2):
                    prefetch(matrix, (k + LANES) * size + band + line)
                difference = load_first(matrix, (k, band), count) - load(tiles, LANES + k - first)
                worst = larger(worst, abs(difference) * inverse_sd[k])
                poison += 0 * difference
        store_first(out, band, count, worst * load_first(inverse_sd, band, count) + poison)


def _not_symmetric(matrix: Floats, names: tuple[str, ...], j: int) -> InputError:
    with np.errstate(invalid="ignore"):
        stop = (j // LANES + 1) * LANES
        k, j = sorted((j, int(np.argmax(np.abs(matrix[j, :stop] - matrix[:stop, j])))))
    values = sorted((matrix[j, k], matrix[k, j]), key=math.isfinite)
    pair = f"{quoted([names[k]])} and {quoted([names[j]])}"
    if not math.isfinite(values[0]):
        found = "missing" if math.isnan(values[0]) else values[0]
        return InputError(
            f"The covariance of {pair} is {found}. Fill in both triangles with finite numbers, "
            "or leave out one of the two variables."
        )
    return InputError(
        f"The covariance matrix is not symmetric: {pair} have {values[0]:g} on one side of the "
        f"diagonal and {values[1]:g} on the other. Correct it, for example with (S + S.T) / 2. "
        "If this is a table of observations, fit it as data."
    )
