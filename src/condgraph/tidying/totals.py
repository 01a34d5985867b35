"""Find the columns that were computed from others: sums and means, with or without reversed items.

A regression proposes a column's parts. They are accepted only if they reproduce it row by row, up
to rounding, so a variable that is merely well predicted stays.

A total may be weighted or prorated, and must be reproduced in 98% of the rows. Copies of a column,
and the parts of a constant sum, stay. With over three columns per row there is no search.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from condgraph.core.arrays import Floats, Integers

TOTAL_NAME = re.compile(r"tot|sum|score|mean|avg|average", re.IGNORECASE)
SPARE_ROWS = 10  # beyond the number of parts, so that a match is no accident
SAMPLE_ROWS = 2000
MAX_COLUMNS = 1500  # the most whose correlation matrix is inverted
MAX_SUSPECTS = 12
MAX_PARTS = 60


@dataclass(frozen=True)
class Total:
    """A column that is the `kind` of its `parts`, of which some may be `reversed`."""

    column: int
    kind: str
    parts: tuple[int, ...]
    reversed: tuple[int, ...] = ()


def find_totals(values: Floats, columns: Sequence[int], names: Sequence[str]) -> list[Total]:
    """The totals among these columns of the table."""
    if not (len(values) > SPARE_ROWS + 2 and 3 <= len(columns) <= 3 * len(values)):
        return []
    values = values[:: max(1, len(values) // max(SAMPLE_ROWS, 4 * len(columns)))]
    usable = np.fmin.reduce(values) < np.fmax.reduce(values)
    usable &= ~(abs(values) > 1e100).any(axis=0)
    left = sorted((j for j in columns if usable[j]), key=names.__getitem__)
    found: list[Total] = []
    while len(left) >= 3:
        before, table = len(found), values[:, left]
        for local in _totals(table, [names[j] for j in left]):
            column, parts = left[local.column], tuple(left[j] for j in local.parts)
            if not any(total.column in (column, *parts) for total in found):
                found.append(
                    Total(column, local.kind, parts, tuple(left[j] for j in local.reversed))
                )
        if len(found) == before:
            break
        left = [j for j in left if all(j != total.column for total in found)]
    return found


def _totals(values: Floats, names: list[str]) -> Iterator[Total]:
    constant_sums: list[Floats] = []
    for column, weights in _proposals(values, names):
        if (total := _verified(values, column, weights)) is None:
            continue
        if total.kind != "constant sum":
            yield total
            continue
        # A subtotal within a composition is also the whole less the other parts.
        members = np.isin(np.arange(len(names)), (total.column, *total.parts)).astype(float)
        for other in constant_sums:
            difference = members - other
            difference *= 1 if difference.sum() > 0 else -1
            if np.sum(difference < 0) == 1:
                subtotal = _verified(values, int(difference.argmin()), np.maximum(difference, 0))
                if subtotal and subtotal.kind == "sum":
                    yield subtotal
        constant_sums.append(members)


def _proposals(values: Floats, names: list[str]) -> Iterator[tuple[int, Floats]]:
    """Columns that may be totals, each with its parts' weights and zeros for the other columns."""
    (n_rows, n_columns), is_gap = values.shape, np.isnan(values)
    is_complete = ~is_gap.any(axis=1)
    is_exact = is_complete.sum() >= min(
        n_rows, np.clip(0.6 * n_rows, n_columns, 2 * n_columns) + SPARE_ROWS
    )
    is_tall = n_columns <= min(MAX_COLUMNS, n_rows - SPARE_ROWS)
    suspects: list[int] = []
    if is_tall:
        rows = values[is_complete] if is_exact else values
        suspects = _most_predictable(rows, is_exact)
        others = np.delete(np.arange(n_columns), suspects)
        if len(suspects) <= 2 * len(others):  # or else the whole table is of low rank
            yield from zip(suspects, _weights(rows, suspects, others), strict=True)
        if is_exact:
            return
    # With too few complete rows for that, a total must stand out by its name, gaps or spread.
    spread, n_gaps = np.log(np.nanstd(values, axis=0)), is_gap.sum(axis=0)
    distance = abs(spread - np.median(spread))
    oddness = distance / max(0.3, 4 * np.median(distance))
    oddness += n_gaps > 1.5 * np.median(n_gaps) + 0.05 * n_rows
    oddness += [2 * bool(TOTAL_NAME.search(name)) for name in names]
    odd = [j for j in np.argsort(-oddness)[: min(MAX_SUSPECTS, n_columns // 3)] if oddness[j] >= 1]
    for column in odd:
        rows = values[~is_gap[:, column]]
        pool: Integers = np.delete(np.arange(n_columns), odd)
        if len(rows) > 2 * SPARE_ROWS:
            if not is_tall or len(pool) > len(rows) - SPARE_ROWS:
                pool = _forward_selection(rows, column, pool)
            yield int(column), _weights(rows, [column], pool)[0]


def _standardised(values: Floats) -> tuple[Floats, Floats]:
    """Centred columns of length 1, with 0 for a gap, and their lengths before."""
    if (is_gap := np.isnan(values)).any():
        means = np.nansum(values, axis=0) / np.maximum(1, len(values) - is_gap.sum(axis=0))
        values = np.where(is_gap, means, values)
    centred = values - values.mean(axis=0)
    lengths = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    lengths[lengths == 0] = 1
    return centred / lengths, lengths


def _rounding(values: Floats, most_decimals: int = 8) -> Floats:
    """The unit of each column's last decimal, or 0 if it has more than these."""
    scaled = values[:200, :, None] * 10.0 ** np.arange(most_decimals + 1)
    fits = ~(abs(scaled - np.rint(scaled)) > np.minimum(2e-7 * abs(scaled), 1e-3)).any(axis=0)
    return np.where(fits.any(axis=1), 10.0 ** -fits.argmax(axis=1), 0)


def _most_predictable(values: Floats, is_exact: bool) -> list[int]:
    """The columns to take away so that none is determined by the rest.

    A total varies more than any of its terms, so it has the largest variance inflation.
    """
    scores, lengths = _standardised(values)
    n_rows, n_columns = values.shape
    inverse = np.linalg.inv(scores.T @ scores + 1e-6 * np.eye(n_columns))
    limit = np.full(n_columns, 0.4)  # on the share of a column's variance that is unexplained
    if is_exact and inverse.diagonal().max() * 0.4 > 1:
        steps = _rounding(values[:30], 2)
        rounding = (
            (np.ptp(values, axis=0) > steps) * steps**2 / 8 * (n_rows - n_columns) / lengths**2
        )
        limit = np.clip(rounding, 0.002, 0.4)
    taken: list[int] = []
    while (inflation := inverse.diagonal() * (inverse.diagonal() * limit > 1)).any():
        taken.append(j := int(inflation.argmax()))
        inverse -= np.outer(inverse[j], inverse[j] / inverse[j, j])
    return taken


def _forward_selection(values: Floats, column: int, others: Integers) -> Integers:
    """Those of the `others` that predict the column best, when there are too many to regress on."""
    scores, _ = _standardised(values)
    residual, pool = scores[:, column], scores[:, others]
    chosen: list[int] = []
    while len(chosen) < min(MAX_PARTS, len(values) // 2) and residual @ residual > 1e-12:
        squares = np.einsum("ij,ij->j", pool, pool) + 1e-9
        chosen.append(j := int(((residual @ pool) ** 2 / squares).argmax()))
        direction = pool[:, j] / np.sqrt(squares[j])
        residual = residual - direction * (direction @ residual)
        pool -= np.outer(direction, direction @ pool)
    return others[np.unique(chosen).astype(int)]


def _weights(values: Floats, columns: list[int], others: Integers) -> Floats:
    """Each column's regression on the `others`, with zeros where a coefficient is in doubt."""
    weights = np.zeros((len(columns), values.shape[1]))
    if columns and len(others):
        scores, lengths = _standardised(values)
        pool, targets = scores[:, others], scores[:, columns]
        inverse = np.linalg.inv(pool.T @ pool + 1e-10 * np.eye(len(others)))
        slopes = inverse @ (pool.T @ targets)
        noise = ((targets - pool @ slopes) ** 2).sum(axis=0) / (len(values) - len(others) - 1)
        errors = np.sqrt(np.outer(inverse.diagonal(), noise + 1e-14))
        slopes[abs(slopes) < 3 * errors] = 0
        weights[:, others] = (slopes * lengths[columns] / lengths[others, None]).T
    return weights


def _verified(values: Floats, column: int, weights: Floats) -> Total | None:
    """The total that the weights suggest, if the rows bear it out."""
    parts = np.flatnonzero(weights)
    is_complete = ~np.isnan(values[:, [column, *parts]]).any(axis=1)
    if len(parts) + 2 * SPARE_ROWS < is_complete.sum() < len(values):
        # Where a part had a gap, other columns stood in for it.
        (weights,) = _weights(values[is_complete], [column], parts)
        parts = np.flatnonzero(weights)
    if len(parts) < 2:
        return None
    sizes = abs(weights[parts])
    typical = np.sort(sizes)[len(sizes) // 2]
    alike = parts[(sizes > typical / 2) & (sizes < 2 * typical)]
    signs = np.sign(weights[alike])
    rows = values[~np.isnan(values[:, column])]
    total, items = rows[:, column], rows[:, alike]
    if len(alike) >= 2 and (weight := _common_weight(total, items, signs)):
        if weight == 1:
            return _sum_among(values, np.r_[column, alike], np.r_[-1, signs])
        kind = "mean" if weight == 1 / len(alike) else "rescaled sum"
        return Total(column, kind, tuple(alike.tolist()), tuple(alike[signs < 0].tolist()))
    rows = rows[~np.isnan(rows[:, parts]).any(axis=1)]
    if len(rows) < len(parts) + SPARE_ROWS:
        return None
    total, items = rows[:, column], rows[:, parts] - rows[:, parts].mean(axis=0)
    slopes = np.linalg.lstsq(items, total)[0]
    errors = total - total.mean() - items @ slopes
    is_largest = total.std() > 1.2 * (abs(slopes) * items.std(axis=0)).max()
    is_exact = _is_rounding(errors, total, _slack(_rounding(total[:, None])[0]))
    if is_largest and is_exact and errors.std() < 0.02 * total.std():
        return Total(column, "weighted sum", tuple(parts.tolist()))
    return None


def _common_weight(total: Floats, items: Floats, signs: Floats) -> float | None:
    """The factor that turns the items' signed sum into the total, apart from a constant."""
    n_items, is_gap = items.shape[1], np.isnan(items)
    is_complete = ~is_gap.any(axis=1)
    rows = is_complete if is_complete.sum() >= 2 * SPARE_ROWS else ~is_gap.all(axis=1)
    if rows.sum() <= SPARE_ROWS:
        return None
    total, items = total[rows], items[rows]
    scored = np.where(signs < 0, np.nanmin(items) + np.nanmax(items) - items, items)
    sums = [np.nansum(scored, axis=1)]
    if np.isnan(items).any():
        sums.append(n_items * np.nanmean(scored, axis=1))  # prorated
    for summed in sums:
        centred = summed - summed.mean()
        fitted = centred @ total / (centred @ centred or 1)
        if not (total - fitted * summed).var() < 0.45 * total.var():
            continue
        step, *steps = _rounding(np.c_[total, items])
        for weight in (1.0, 1 / n_items, fitted):
            errors = total - weight * summed
            if errors.std() < 0.03 * total.std():
                # The total may have been computed before fractional items were rounded.
                limit = _slack(step) + abs(weight) * sum(s / 2 for s in steps if s < 1)
                if _is_rounding(errors - np.median(errors), total, limit):
                    return float(weight)
            # Coarse rounding proves only the plain formula, and a majority vote is no mean.
            is_plain = weight != fitted and len(np.unique(total)) > 2
            if is_plain and _is_rounding(errors, total, step / 2, allows_slips=False):
                return float(weight)
    return None


def _slack(step: float) -> float:
    """How far rounding may move a total. A mean of subscale means has been rounded twice."""
    return 0.6 if step == 1 else 1.55 * step


def _is_rounding(errors: Floats, total: Floats, limit: float, allows_slips: bool = True) -> bool:
    """Whether the errors are within the limit. Rows at the commonest value prove little."""
    n_telling = len(total) - np.unique(total, return_counts=True)[1].max()
    n_wrong = np.sum(abs(errors) > limit + 1e-6 * abs(total).max())
    return bool(n_telling >= SPARE_ROWS and n_wrong <= 0.02 * n_telling * allows_slips)


def _sum_among(values: Floats, columns: Integers, signs: Floats) -> Total | None:
    """Which column is the total, given that their signed sum is constant."""
    terms = values[:, columns]
    spreads, is_signed = np.nanstd(terms, axis=0), (terms < 0).any(axis=0)
    minority = np.flatnonzero(signs == (1 if signs.sum() < 0 else -1))
    if not len(minority):
        return Total(int(columns[0]), "constant sum", tuple(columns[1:].tolist()))
    lead = int(spreads.argmax())
    has_constant = abs(np.nanmean(terms, axis=0) @ signs) > 0.25 * spreads[lead]
    if len(minority) == 1 and not has_constant and not is_signed.any():
        lead = minority[0]
    elif len(columns) == 3 and is_signed.sum() == 1:  # a change score
        lead = int(is_signed.argmax())
    elif has_constant and spreads[lead] < 1.1 * np.sort(spreads)[-2]:
        return None
    parts, is_reversed = np.delete(columns, lead), np.delete(signs == signs[lead], lead)
    return Total(
        int(columns[lead]), "sum", tuple(parts.tolist()), tuple(parts[is_reversed].tolist())
    )
