"""Turn what the variables are to be adjusted for into a design matrix."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Kind
from condgraph.core.errors import InputError
from condgraph.data.categories import code_levels, is_untidy_numbers
from condgraph.data.cells import Gaps, parse_column, text_error
from condgraph.data.declared import LABELLED_KINDS, declared_kinds
from condgraph.data.groups import beside, refuse_gaps
from condgraph.data.labels import holds_dates
from condgraph.data.table import Table

MIN_RESIDUAL_ROWS = 2  # beyond the intercept's; with one, every correlation is 1 or -1
MAX_CELLS = 500_000_000


@dataclass(frozen=True)
class Term:
    """One covariate: numbers, or positions among its `levels`."""

    name: str
    values: Floats
    levels: tuple[str, ...] = ()
    is_date: bool = False

    @property
    def width(self) -> int:
        return len(self.levels) - 1 if self.levels else 1

    def columns(self) -> Floats:
        """Its numbers, or an indicator of each level but the first."""
        values = self.values[:, None]
        return (values == np.arange(1, len(self.levels))).astype(float) if self.levels else values

    def __str__(self) -> str:
        if self.levels:
            return f"{self.name!r} ({len(self.levels):,} level{'s' * (len(self.levels) > 1)})"
        return f"{self.name!r} (a linear trend)" if self.is_date else repr(self.name)


def covariate_names(table: Table, covariates: object) -> list[str] | None:
    """The columns that the option names, or None if it holds values of its own."""
    if covariates is None or pd.api.types.is_scalar(covariates):
        return [] if covariates is None else [str(covariates)]
    if not isinstance(covariates, Collection) or getattr(covariates, "ndim", 1) != 1:
        return None
    if len(covariates) == len(table.numbers) > len(table.names):
        return None
    names = list(dict.fromkeys(map(str, covariates)))
    if len(covariates) == len(table.numbers):
        return names if len(names) == len(covariates) and {*names} <= {*table.names} else None
    are_text = all(isinstance(name, str) for name in covariates)
    return names if are_text or {*names} <= {*table.names} else None


def read_terms(table: Table, covariates: object, gaps: Gaps, kinds: object) -> list[Term]:
    """The `covariates` option, one term for each of its columns."""
    source, columns = _locate(table, covariates)
    declared = (
        declared_kinds(table, kinds) if source is table and isinstance(kinds, Mapping) else {}
    )
    terms = [_term(source, j, gaps, declared.get(source.names[j])) for j in columns]
    if terms:
        _check_size(terms)
    return terms


def read_terms_like(terms: list[Term], table: Table, covariates: object, gaps: Gaps) -> list[Term]:
    """The same terms on other rows, with the levels that occur in those."""
    source, columns = _locate(table, covariates)
    return [
        _term(source, column, gaps, "categorical" if term.levels else "continuous")
        for term, column in zip(terms, columns, strict=True)
    ]


def design_matrix(terms: list[Term]) -> Floats:
    """The terms side by side, without an intercept."""
    return np.hstack([term.columns() for term in terms])


def _locate(table: Table, covariates: object) -> tuple[Table, list[int]]:
    if (names := covariate_names(table, covariates)) is not None:
        return table, [table.position(name) for name in names]
    other = beside(table, covariates, "The covariates")
    return other, list(range(len(other.names)))


def _check_size(terms: list[Term]) -> None:
    """Refuse covariates that would explain the variables entirely, or fill the memory."""
    n_rows, width = len(terms[0].values), sum(term.width for term in terms)
    if n_rows - 1 - width < MIN_RESIDUAL_ROWS:
        harm = f"leaves nothing of {n_rows:,} rows to learn from"
    elif n_rows * width > MAX_CELLS:
        harm = f"is {8e-9 * n_rows * width:,.0f} GB over {n_rows:,} rows"
    else:
        return
    widest = max(terms, key=lambda term: term.width)
    remedy = "Adjust for fewer covariates."
    if 2 * widest.width > width and widest.levels:
        remedy = f"{widest} looks like an identifier: leave it out, or merge its levels."
    raise InputError(f"The covariates take {width:,} columns, which {harm}. {remedy}")


def _term(table: Table, column: int, gaps: Gaps, kind: Kind | None) -> Term:
    name, values = table.names[column], table.numbers[:, column]
    has_levels = kind in LABELLED_KINDS or column in table.categories or name in table.labels
    is_date = False
    if column in table.unparsed and not has_levels:
        if is_date := holds_dates(table.unparsed[column], gaps):
            values = _days(table, column, gaps)
        else:
            parsed = parse_column(table, column, gaps)
            if parsed.words and (kind is not None or is_untidy_numbers(parsed)):
                raise text_error(table, column, parsed)
            values, has_levels = parsed.numbers, bool(parsed.words)
    if has_levels:
        coded = code_levels(table, column, gaps)
        term = Term(name, coded.codes, coded.levels)
    else:
        term = Term(name, gaps.blank(values), is_date=is_date)
    refuse_gaps(table, term.values, f"The covariate {name!r}")
    return term


def _days(table: Table, column: int, gaps: Gaps) -> Floats:
    """Dates as days since 1970. All share one format, and day and month must be told apart."""
    cells = table.unparsed[column]
    texts = pd.Series(cells).map(lambda cell: str(cell).strip(), na_action="ignore")
    texts = texts.mask(texts.map(gaps.match, na_action="ignore").eq(True))
    with warnings.catch_warnings(action="ignore"):  # pandas comments on each format it infers
        readings = [pd.to_datetime(texts, errors="coerce", utc=True, format="ISO8601")]
        if readings[0].count() < texts.count():
            readings = [
                pd.to_datetime(texts, errors="coerce", utc=True, dayfirst=day_first)
                for day_first in (False, True)
            ]
    whole = [dates for dates in readings if dates.count() == texts.count()]
    if not whole or not whole[0].equals(whole[-1]):
        cause = "could have the day or the month first" if whole else "do not share one format"
        raise InputError(
            f"The dates in the covariate {table.names[column]!r}, such as "
            f"{texts.dropna().iloc[0]!r}, {cause}. Write them like 2024-01-31, or make the "
            "column categorical with kinds (--kind)."
        )
    return ((whole[0] - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy(np.float64)
