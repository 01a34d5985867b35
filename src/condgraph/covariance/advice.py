"""What a reader of a Gaussian network should know about the data behind it."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import quoted
from condgraph.covariance.model import Covariance

_DEPENDENT = 1e-9  # an unexplained share of variance this small is 0, up to rounding in a file
_CLEARLY_FREE = 0.1  # a residual standard deviation that single precision cannot invent
_FACTOR_UP_TO = 600  # variables; beyond this, looking for sums would slow every fit


def advice_on(covariance: Covariance, dataset: Dataset | None, n_samples: float) -> list[str]:
    """Sentences for the user. Of a tall table, `dataset` need hold only the first rows."""
    advice = [*_constants(covariance, dataset), *_redundancies(covariance)]
    return advice if dataset is None else [*dataset.notes, *advice, *_gaps(covariance, n_samples)]


def _names(covariance: Covariance, columns: Integers) -> str:
    return quoted(covariance.names[j] for j in columns)


def _constants(covariance: Covariance, dataset: Dataset | None) -> Iterator[str]:
    if covariance.constant.any():
        adjusted = dataset is not None and dataset.covariates is not None
        given = "a variance of 1" if covariance.constant.all() else "the least variance of the rest"
        yield (
            f"Constant{' given the covariates' * adjusted}, so kept as isolated nodes with "
            f"{given}: {_names(covariance, np.flatnonzero(covariance.constant))}."
        )


def _gaps(covariance: Covariance, n_samples: float) -> Iterator[str]:
    if not covariance.note_on_gaps:
        return
    gaps, n_rows = covariance.preprocessor.n_missing, covariance.preprocessor.n_rows or 1
    worst = np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)]
    yield (
        f"{gaps.sum():,} cells ({gaps.mean() / n_rows:.1%}) are missing, in "
        f"{_names(covariance, worst)}. No row was dropped for them, and the table has an "
        f"effective n of {n_samples:,.0f}. {covariance.note_on_gaps}"
    )


def _redundancies(covariance: Covariance) -> Iterator[str]:
    """Copies, exact linear combinations, and a matrix that no table could have produced."""
    size = len(covariance.names)
    original = covariance.originals
    if len(copies := np.flatnonzero(original >= 0)):
        pairs = [
            f"{_names(covariance, copies[i : i + 1])} duplicates "
            f"{_names(covariance, original[copies[i : i + 1]])}"
            for i in range(min(len(copies), 5))
        ]
        more = f", and {len(copies) - 5:,} more columns are duplicates" if len(copies) > 5 else ""
        yield (
            f"{', '.join(pairs)}{more}. Copies explain each other perfectly, which hides or "
            "splits their other edges. Keep one of each."
        )
    if size > _FACTOR_UP_TO or covariance.uncertainty.rows <= size:
        return
    if (covariance.variances == 1).all():  # single precision clears most tables, at half the cost
        rough, failed = linalg.lapack.spotrf(
            covariance.matrix.astype(np.float32).T, overwrite_a=True
        )
        if not failed and rough.diagonal().min() > _CLEARLY_FREE:
            return
        del rough

    def without_copies() -> Floats:
        correlation = covariance.correlation()
        correlation[copies], correlation[:, copies], correlation[copies, copies] = 0, 0, 1
        return correlation

    factor, failed = linalg.lapack.dpotrf(without_copies().T, lower=True, overwrite_a=True)
    small = np.flatnonzero(factor.diagonal()[: failed - 1 if failed else size] ** 2 < _DEPENDENT)
    if not failed and not len(small):
        return
    correlation = without_copies()
    least = linalg.eigvalsh(correlation, subset_by_index=(0, 0))[0]
    if least < -1e-6:
        yield (
            f"The correlation matrix is not positive definite (least eigenvalue {least:.3g}), as "
            "happens with pairwise, polychoric or noise-corrected correlations. Dense graphs and "
            "small penalties then have no fit, so a selected network stops short of them. The "
            "matrix is repaired only on request, with project=True (--project)."
        )
        return
    j = small[0] if len(small) else failed - 1
    weights = linalg.cho_solve((factor[:j, :j], True), correlation[:j, j])
    yield (
        f"{_names(covariance, np.array([j]))} is an exact linear combination of "
        f"{_names(covariance, np.flatnonzero(np.abs(weights) > 1e-4))}, as a total score is. "
        "That creates edges among them. Leave it out."
    )
