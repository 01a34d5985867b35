"""The covariance of a table that is read a block of rows at a time, and never held whole.

All rows go into the sums of products. A random sample of them, which is held, decides which
columns to transform, and supplies any correction that sums cannot: for levels, ranks or gaps.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError
from condgraph.covariance.errors import Errors
from condgraph.covariance.model import Covariance
from condgraph.covariance.ranks import normal_scores
from condgraph.covariance.sample import corrected, sample_covariance
from condgraph.covariance.treatment import Treatment
from condgraph.runtime import progress

Blocks: TypeAlias = Callable[[], Iterable[Dataset]]

_SAMPLE_CELLS = 8_000_000
_KNOTS = 4096  # of the line that stands in for a column's normal scores


class Sums:
    """Sums over the rows in which each pair is seen. Column j's are in row j."""

    def __init__(self, first: Floats) -> None:
        self._origin = np.nan_to_num(np.fmax.reduce(first))  # a constant becomes exactly 0
        spread = np.fmax.reduce(self._origin - first)
        self._unit = np.where(spread > 0, spread, np.maximum(np.abs(self._origin), 1))
        self._counts, self._totals, self._squares, self._products = np.zeros((4, *spread.shape * 2))
        self.n_rows = 0

    def add(self, values: Floats) -> None:
        values = values - self._origin
        values /= self._unit
        self.n_rows += len(values)
        if np.isnan(totals := values.sum(axis=0)).any():
            seen = (values == values).astype(float)
            np.nan_to_num(values, copy=False)
            self._counts += seen.T @ seen
            self._totals += values.T @ seen
            self._squares += (values * values).T @ seen
            self._products += values.T @ values
            return
        products = values.T @ values
        self._counts += len(values)
        self._totals += totals[:, np.newaxis]
        self._squares += products.diagonal()[:, np.newaxis]
        self._products += products

    def moments(self) -> tuple[Floats, Floats, Floats]:
        """The means, the standard deviations and the pairwise correlations."""
        counts = np.maximum(self._counts, 1)
        means = self._totals / counts
        variances = np.maximum(self._squares / counts - means**2, 0)
        spread = np.sqrt(variances * variances.T)
        matrix = (self._products / counts - means * means.T) / np.where(spread > 0, spread, np.inf)
        np.fill_diagonal(matrix, 1)
        sd = np.sqrt(variances.diagonal()) * self._unit
        return self._origin + means.diagonal() * self._unit, sd, matrix


def streamed_covariance(
    sums: Sums, sample: Dataset, blocks: Blocks, treatment: Treatment
) -> Covariance:
    """From the results of `first_pass`. The blocks are read again if a column needs its ranks."""
    mean, sd, matrix = sums.moments()
    own = replace(treatment, noise=None, reliability=None, project=False)
    if treatment.corrects_noise and treatment.correlation == "auto":
        own = replace(own, correlation="pearson")
    try:
        guide, rows = sample_covariance(sample, own), sample.values
    except InputError as error:
        raise InputError(
            f"In a random sample of the file's {sums.n_rows:,} rows: {error}"
        ) from error

    if len(transformed := np.flatnonzero(guide.ranked)):
        transform = _transformation(rows, transformed)
        scored = Sums(rows := transform(rows))
        for block in blocks():
            progress.report(f"Reading again, for normal scores: {scored.n_rows:,} rows")
            scored.add(transform(block.values))
        matrix = scored.moments()[2]

    errors, notes = Errors(sums.n_rows, sums.n_rows), guide.notes
    if guide.n_samples < len(rows):
        plain = sample_covariance(replace(sample, values=rows), Treatment(missing="pairwise"))
        matrix = np.clip(matrix + guide.matrix - plain.matrix, -1, 1)
        errors = _errors_after_correction(guide, rows, sums.n_rows)
        notes += (f"That correction was estimated from {len(rows):,} random rows.",)
    scale, constant = np.where(sd > 0, sd, 1), sd == 0
    if guide.gaps:  # EM's means and variances stay right if gaps depend on the values
        mean, scale = mean + guide.mean - plain.mean, scale * guide.scale / plain.scale
    whole = replace(
        guide, matrix=matrix, scale=scale, mean=mean, constant=constant, errors=errors, notes=notes
    )
    return corrected(whole, treatment)


def first_pass(blocks: Iterable[Dataset]) -> tuple[Sums, Dataset, Floats]:
    """The sums, the first block, and a reservoir sample of all the rows."""
    rng = np.random.default_rng(0)
    for index, block in enumerate(blocks):
        if not index:
            first, sums, width = block, Sums(block.values), len(block.names)
            kept = np.empty((max(_SAMPLE_CELLS // width, 10 * width), width))
        numbers = sums.n_rows + np.arange(len(block.values))
        places = np.where(numbers < len(kept), numbers, rng.integers(numbers + 1))
        kept[places[places < len(kept)]] = block.values[places < len(kept)]
        sums.add(block.values)
        progress.report(f"Reading: {sums.n_rows:,} rows")
    return sums, first, kept[: sums.n_rows]


def _errors_after_correction(guide: Covariance, rows: Floats, n_rows: int) -> Errors:
    """A correction has the error of the sample's rows, in proportion to its columns' noise.

    The typical column's goes into the number of rows. One that is noisier keeps the rest as its
    own, or the error in its correction would pass for edges.
    """
    noise = 1 / np.maximum(np.mean(~np.isnan(rows), axis=0), 1 / len(rows)) - 1
    if len(guide.errors.noise):
        noise = np.maximum(noise, guide.errors.noise)
    noise[guide.constant] = 0
    typical = float(np.median(noise))
    worth = 1 / (1 / n_rows + ((1 + typical) ** 2 - 1) / len(rows))
    excess = np.maximum(noise - typical, 0) * (worth / n_rows + worth / len(rows))
    return Errors(worth, n_rows, noise=excess)


def _transformation(sample: Floats, columns: Integers) -> Callable[[Floats], Floats]:
    """A function that gives these columns their normal scores among the sample's rows."""
    lines = {}
    for j in columns:
        column = np.sort(sample[~np.isnan(sample[:, j]), j])
        share = (1 - np.cos(np.linspace(0, np.pi, _KNOTS))) / 2  # closest in the tails
        knots = np.unique(column[np.rint(share * (len(column) - 1)).astype(int)])
        lines[j] = knots, normal_scores(knots, column)

    def transform(values: Floats) -> Floats:
        values = np.array(values, order="F")
        for j, line in lines.items():
            values[:, j] = np.interp(values[:, j], *line)
        return values

    return transform
