"""Whole numbers that are the codes of categories, such as regions, and have no order.

The other columns rise or fall along an ordered scale. Along codes their means go up and down.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtri

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import quoted
from condgraph.covariance.preprocessing import standardised
from condgraph.data.kinds import MIN_PEERS
from condgraph.tidying.screening import columns_of, representative

_MOST_LEVELS = 20
_LEVEL_ROWS = 5  # a rarer level has no mean to speak of
_FIRST_ROWS, _JUDGED_ROWS = 64, 5000
_MOST_PEERS = 10  # more columns with the same levels are a questionnaire's items
_WILD = 3.0  # standard deviations
_FALSE_ALARMS = 1e-3  # for a table
_NOTICEABLE = 0.02  # of another column's variance
# Of all that the levels explain. A column that has the same levels as others is probably a scale.
_UNORDERED, _UNORDERED_AMONG_PEERS = 0.1, 0.4


def with_categories(dataset: Dataset, declared: Iterable[str]) -> tuple[Dataset, list[str]]:
    """The table with those columns made categorical that clearly act as no scale, and their names.

    The `declared` ones keep their kinds.
    """
    rows = slice(None, None, len(dataset.values) // _JUDGED_ROWS + 1)
    values = dataset.values[rows]
    ranges = _ranges_of_codes(dataset)
    peers = Counter(ranges.values())
    settled = set(declared)
    columns = [
        j for j in ranges if peers[ranges[j]] <= _MOST_PEERS and dataset.names[j] not in settled
    ]
    if not columns:
        return dataset, []
    others = representative(dataset, columns_of(dataset))
    scores = standardised(values[:, others]).values.T.clip(-_WILD, _WILD)
    if dataset.subjects is not None:  # people who differ in both columns would make any pattern
        means = pd.DataFrame(scores).groupby(dataset.subjects[rows]).transform("mean")
        scores = scores - means.to_numpy()
    chance, kinds, found = _FALSE_ALARMS / (len(columns) * len(others)), list(dataset.kinds), []
    for j in columns:
        least = _UNORDERED if peers[ranges[j]] < MIN_PEERS else _UNORDERED_AMONG_PEERS
        if _unordered_share(values[:, j], scores, np.flatnonzero(others != j), chance) > least:
            kinds[j] = "categorical"
            found.append(dataset.names[j])
    if not found:
        return dataset, []
    sentence = (
        f"Read {quoted(found)} as categories, since other columns go up and down along the codes."
    )
    return replace(dataset.corrected("categories", sentence), kinds=tuple(kinds)), found


def _ranges_of_codes(dataset: Dataset) -> dict[int, tuple[float, float]]:
    """The least and the greatest value of each column that holds a few whole numbers."""
    columns, head = columns_of(dataset, ("ordinal", "continuous")), dataset.values[:_FIRST_ROWS]
    columns = columns[~(head[0, columns] % 1 > 0)]
    head = np.sort(head[:, columns], axis=0)
    n_steps = (np.diff(head, axis=0) > 0).sum(axis=0)
    columns = columns[(n_steps < _MOST_LEVELS) & ~(head % 1 > 0).any(axis=0)]
    codes = dataset.values[:, columns]
    ends = zip(np.fmin.reduce(codes).tolist(), np.fmax.reduce(codes).tolist(), strict=True)
    return dict(zip(columns.tolist(), ends, strict=True))


def _unordered_share(column: Floats, scores: Floats, others: Integers, chance: float) -> float:
    """Of the variance that the levels explain in the `others`, what no rise or fall accounts for.

    It is 0 unless that is both significant and noticeable in one of them.
    """
    levels, sizes = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(levels) > _MOST_LEVELS or (is_common := sizes >= _LEVEL_ROWS).sum() < 3:
        return 0.0
    levels, sizes = levels[is_common], sizes[is_common]
    members = column == levels[:, np.newaxis]
    means = (members @ scores)[:, others] / sizes[:, np.newaxis]
    explained, limit = (
        sizes @ (means - sizes @ means / sizes.sum()) ** 2,
        chdtri(len(levels) - 1, chance),
    )
    related = explained > limit
    means = means[:, related]
    left = np.minimum(_beyond_a_rise(means, sizes), _beyond_a_rise(-means, sizes))
    # In a slow series, each stay at a level has a chance mean of its own.
    stays = (members[:, 1:] & members[:, :-1]).sum() / sizes.sum()
    within = scores[:, others[related]] - members.T @ means
    steps = (np.diff(within, axis=0) ** 2).sum(axis=0) / ((within**2).sum(axis=0) + 1e-9)
    memory = stays * np.clip(1 - steps / 2, 0, 1)
    is_sure = left * (1 - memory) > limit * (1 + memory)
    if not (is_sure & (left > _NOTICEABLE * sizes.sum())).any():
        return 0.0
    return float(left.sum() / explained[related].sum())


def _beyond_a_rise(means: Floats, sizes: Integers) -> Floats:
    """Each column's sum of squares about its isotonic regression, by the max-min formula."""
    sums = np.vstack([np.zeros(means.shape[1]), (means.T * sizes).T.cumsum(axis=0)])
    ends, fitted = np.r_[0, sizes.cumsum()], np.full(means.shape, -np.inf)
    for first in range(len(sizes)):
        pooled = ((sums[first + 1 :] - sums[first]).T / (ends[first + 1 :] - ends[first])).T
        fitted[first:] = np.maximum(fitted[first:], np.minimum.accumulate(pooled[::-1])[::-1])
    return np.asarray(sizes @ (means - fitted) ** 2)
