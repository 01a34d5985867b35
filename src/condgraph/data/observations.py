"""Choose a table's variables, check them and return a `Dataset`."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from condgraph.core.dataset import Dataset, Kind
from condgraph.core.errors import InputError, check_known, quoted, whole_number
from condgraph.core.wording import number_of
from condgraph.data.cells import MissingValues, as_list
from condgraph.data.hints import hints
from condgraph.data.kinds import checked_kind, column_kinds, declared_kinds
from condgraph.data.rows import ROW_OPTIONS, column_names, read_row_options
from condgraph.data.sources import read_table
from condgraph.data.table import Table
from condgraph.data.variables import Reading, Variables, read_variables


def as_dataset(
    data: object,
    *,
    columns: Iterable[object] | None = None,
    exclude: Iterable[object] | None = None,
    missing_values: Iterable[object] | float | None = None,
    min_rows: int = 3,
    categories: bool = False,
    kinds: Mapping[Any, str] | str | None = None,
    weights: ArrayLike | str | None = None,
    exposure: ArrayLike | str | None = None,
    covariates: object = None,
    subjects: ArrayLike | str | None = None,
    time: ArrayLike | str | None = None,
    groups: ArrayLike | str | None = None,
    block_length: int | None = None,
    transpose: bool | None = None,
    metadata: object = None,
) -> Dataset:
    """Read observations, one per row.

    Parameters
    ----------
    data : path, pandas or Polars frame, 2-D array-like, sparse matrix, AnnData or Dataset
        It is never changed, but the result may share its memory.
    columns : names, optional
        Use exactly these, in this order, even if they look like identifiers.
    exclude : names, optional
        Leave these out.
    missing_values : numbers or words, optional
        What stands for a gap, besides empty cells, NA and the like.
    min_rows : int
        The fewest rows that are accepted.
    categories : bool
        Code text and categoricals as positions in `Dataset.labels`, instead of refusing text
        with more than two levels.
    kinds : mapping from name to kind, or one kind for all columns, optional
        Continuous, ordinal, binary, categorical or count, in place of the guess.
    weights, exposure : array of shape (n_rows,) or the name of a column, optional
        Each row's weight, and the exposure of its counts. "total" is its sum of counts.
    covariates : names of columns, or an array or a frame with a row for each row, optional
        What to adjust for. `Dataset.covariates` gets numbers as they are, an indicator of each
        level but the first for text and categoricals, and dates in days. It has no intercept.
        A covariate with gaps gets a further column that marks them. Here and in the other options
        with a value per row, pandas objects are matched with the data by their row labels.
    subjects, groups : array of shape (n_rows,) or the name of a column, optional
        Whose row it is, and its group, as numbers or text. They become integer codes. Rows
        without one are left out.
    time : array of shape (n_rows,) or the name of a column, optional
        When the row was observed: numbers, or dates, clock times or durations, which become days.
        Several names, such as day and prompt, go from the coarsest to the finest.
    block_length : int, optional
        The number of consecutive rows that resampling keeps together.
    transpose : bool, optional
        The variables are in the rows. Every other option refers to the transposed table. By
        default the names of the rows and columns decide, and a doubtful table is an error.
    metadata : path or frame, optional
        A sample sheet, joined by identifier. The options with a value per row can name its
        columns, which are never variables.

    Returns
    -------
    Dataset
        The rows in their order. A column that another option names is never a variable.

    Raises
    ------
    InputError
        If the data or an option cannot be used. The message names the place and the remedy.

    Notes
    -----
    - Text in a code page other than Unicode's and Windows-1252 is read with garbled names.
    - A first line of numbers is data, unless they look like labels such as years.
    - With no other clue, 1,200 is a fraction among semicolons, and otherwise an error. So are dates
      that all could be day or month first.
    - Stata's labels are lost if two values share one. BIOM and 10x files ignore `transpose`.
    - An index of 0, 1, 2, ... means position, unless the other side reorders or selects from it.
    - Covariates must leave 2 degrees of freedom, and take under 4 GB.

    Examples
    --------
    >>> dataset = as_dataset([[1.5, 0], [2.25, 1], [-99, 1], [0.5, 0]], missing_values=-99)
    >>> dataset.names, dataset.kinds
    (('x0', 'x1'), ('continuous', 'binary'))
    """
    given = zip(ROW_OPTIONS, (weights, exposure, covariates, subjects, time, groups), strict=True)
    per_row = {option: value for option, value in given if value is not None}
    columns, exclude = (None if x is None else as_list(x) for x in (columns, exclude))
    choice = {"columns": columns, "exclude": exclude, "kinds": kinds}
    table = read_table(data, per_row | choice | {"transpose": transpose, "metadata": metadata})
    earlier = table.dataset
    options = (columns, exclude, missing_values, kinds, block_length)
    if earlier is not None and not per_row and all(option is None for option in options):
        return earlier
    if (n_rows := len(table.numbers)) < min_rows:
        raise InputError(
            f"The data has {number_of(n_rows, 'sample')}, and at least {min_rows} rows are needed. "
            "Give a row per observation and a column per variable."
        )
    named = {
        name for option in per_row for name in column_names(table, option, per_row[option]) or ()
    }
    chosen = [j for j in choose_columns(table, columns, exclude) if table.names[j] not in named]
    missing = MissingValues.including(missing_values)
    declared = declared_kinds(table, kinds)
    wanted = set(declared) if isinstance(kinds, Mapping) else set()
    if columns is not None or table.origin == "variables":
        wanted = set(table.names)
    variables = read_variables(table, chosen, Reading(missing, categories, declared, wanted))
    names, values, notes = variables.names, variables.values, variables.notes
    if not names:
        advice = " ".join([*notes, "Give at least one column of numbers."])
        raise InputError(
            f"The data has 0 feature(s) (shape={values.shape}) while a minimum of 1 is required. "
            + advice
        )
    check_distinct(names)
    notes += hints(table, names, values)
    found = _kinds(table, variables, declared, _inherited_kinds(earlier, missing_values))
    dataset = Dataset(values, names, found, (*table.notes, *notes), variables.labels)
    if earlier is not None:  # whatever belongs to its rows stays
        dataset = replace(
            earlier,
            values=values,
            names=names,
            kinds=found,
            notes=dataset.notes,
            labels=dataset.labels,
        )
    if block_length is not None:
        dataset = replace(dataset, block_length=whole_number(1, block_length, "block_length"))
    return read_row_options(dataset, table, per_row, missing, kinds)


def _inherited_kinds(earlier: Dataset | None, missing_values: object) -> dict[str, Kind]:
    """A dataset's kinds stand, but new gaps may change those that the values alone decide."""
    pairs = zip(earlier.names, earlier.kinds, strict=True) if earlier else ()
    return {n: k for n, k in pairs if missing_values is None or k in ("categorical", "count")}


def _kinds(
    table: Table, variables: Variables, declared: dict[str, Kind], inherited: dict[str, Kind]
) -> tuple[Kind, ...]:
    """Each variable's kind: declared, else inherited, else categorical if coded, else guessed."""
    names, values, levels = variables.names, variables.values, variables.labels
    if not (declared or inherited or levels):
        return column_kinds(values)
    kinds: dict[str, Kind] = {}
    numeric = [j for j, name in enumerate(names) if name not in levels]
    if any(names[j] not in declared and names[j] not in inherited for j in numeric):
        kinds.update(
            zip([names[j] for j in numeric], column_kinds(values[:, numeric]), strict=True)
        )
    for j, name in enumerate(names):
        if name in inherited and name not in declared:
            kinds[name] = inherited[name]
        elif name in declared or name in levels:
            kind = declared.get(name, "categorical")
            kinds[name] = checked_kind(table, name, values[:, j], kind, levels.get(name, ()))
    return tuple([kinds[name] for name in names])


def choose_columns(table: Table, columns: object, exclude: object) -> list[int]:
    """The positions of the columns that the caller asked for."""
    if columns is None and exclude is None:
        return list(range(len(table.names)))
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(table.names):
        positions.setdefault(name, []).append(position)
    wanted = list(positions) if columns is None else [str(name) for name in as_list(columns)]
    unwanted = dict.fromkeys(str(name) for name in as_list(exclude))
    if columns is not None and (joined := set(table.omitted).intersection(wanted)):
        raise InputError(
            f"{quoted(sorted(joined))} cannot be among the variables, since it identifies or "
            "describes the samples. Drop it from columns (--columns)."
        )
    check_known([*wanted, *unwanted], [*positions, *table.omitted], "column")
    return [j for name in dict.fromkeys(wanted) if name not in unwanted for j in positions[name]]


def check_distinct(names: tuple[str, ...]) -> None:
    """Refuse repeated names, which would make an edge ambiguous."""
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(
            f"Column names are repeated: {quoted(repeated)}. Give each column a name of its own."
        )
