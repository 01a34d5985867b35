"""The options that say how to read a table, which several commands share."""

import csv
from typing import Annotated, Any, TypeAlias

from typer import Option

from condgraph.core.errors import InputError

TABLE = "A table with a row per observation: CSV, TSV, Excel, Parquet, SPSS, Stata or .npy."
DATA, METHOD = "Data", "Method"

Columns: TypeAlias = Annotated[
    list[str] | None, Option(help="Use only these, as A,B,C.", rich_help_panel=DATA)
]
Exclude: TypeAlias = Annotated[
    list[str] | None, Option(help="Leave these out, as A,B,C.", rich_help_panel=DATA)
]
MissingValues: TypeAlias = Annotated[
    list[str] | None, Option(help="Codes for a gap, as -99,refused.", rich_help_panel=DATA)
]
Transpose: TypeAlias = Annotated[
    bool, Option("--transpose", help="The variables are in the rows.", rich_help_panel=DATA)
]
Kinds: TypeAlias = Annotated[
    list[str] | None,
    Option(
        help="COLUMN=KIND, or one KIND for all: continuous, ordinal, binary, categorical or count. "
        "May be repeated.",
        rich_help_panel=DATA,
    ),
]
Weights: TypeAlias = Annotated[
    str | None, Option(help="The column that weighs the rows.", rich_help_panel=DATA)
]
Exposure: TypeAlias = Annotated[
    str | None,
    Option(help="For counts: the column of library sizes, or total.", rich_help_panel=DATA),
]
Jobs: TypeAlias = Annotated[
    int | None, Option(help="Cores to use; by default all, where that is quicker.")
]
Scheduler: TypeAlias = Annotated[str | None, Option(help="The address of a Dask scheduler.")]


def reading(columns: Columns, exclude: Exclude, missing_values: MissingValues) -> dict[str, Any]:
    """These options as keywords of `learn_network`."""
    given = {"columns": columns, "exclude": exclude, "missing_values": missing_values}
    return {name: split(values) for name, values in given.items()}


def as_kinds(options: Kinds) -> dict[str, str] | str | None:
    if not options:
        return None
    if len(options) == 1 and "=" not in options[0]:
        return options[0]
    pairs = [option.rpartition("=") for option in options]
    if not all(equals for _, equals, _ in pairs):
        raise InputError("Give --kind as COLUMN=KIND for each column, or as one KIND for all.")
    return {column: kind for column, _, kind in pairs}


def split(options: list[str] | None) -> list[str] | None:
    """Values from repeated options, each a CSV line: quotes protect a name with a comma."""
    if not options:
        return None
    try:
        return [value for line in csv.reader(options, skipinitialspace=True) for value in line]
    except csv.Error:
        raise InputError("Put a name that has a line break in double quotes.") from None
