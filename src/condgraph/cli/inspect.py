"""`condgraph inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from condgraph.cli import options
from condgraph.cli.terminal import printable, running, tell


def inspect(
    data: Annotated[Path, typer.Argument(help=options.TABLE)],
    columns: options.Columns = None,
    exclude: options.Exclude = None,
    missing_values: options.MissingValues = None,
    transpose: options.Transpose = False,
    kind: options.Kinds = None,
    weights: options.Weights = None,
    exposure: options.Exposure = None,
    top: Annotated[int, typer.Option(min=0, help="How many columns to list.")] = 200,
) -> None:
    """Show how each column is read, and what `fit` would do, without fitting."""
    with running():
        import numpy as np

        from condgraph.runtime.memory import needed_bytes
        from condgraph.selection.planning import plan, read_for

        given = {"kinds": options.as_kinds(kind), "weights": weights, "exposure": exposure}
        reading = options.reading(columns, exclude, missing_values)
        dataset = read_for(data, None, transpose=transpose, **given, **reading)
        family, method, reason = plan(dataset, None, None, given)

    (n_rows, size), names = dataset.values.shape, [printable(name) for name in dataset.names]
    width, statistics = max(6, *map(len, names[: max(top, 1)])), 0
    typer.echo(f"{'Column':<{width}}  {'Kind':<11}  {'Gaps':>6}  Values")
    for j, (name, guess) in enumerate(zip(names, dataset.kinds, strict=True)):
        seen = dataset.values[~np.isnan(dataset.values[:, j]), j]
        if guess in ("binary", "categorical", "constant"):
            levels = dataset.level_names(j, np.unique(seen))
            values, statistics = printable(", ".join(levels)), statistics + max(len(levels) - 1, 1)
        else:
            values, statistics = f"{seen.min():.4g} to {seen.max():.4g}", statistics + 1
        if j < top:
            typer.echo(f"{name:<{width}}  {guess:<11}  {n_rows - len(seen):>6,}  {values}")
    if size > top:
        typer.echo(f"... and {size - top:,} more")
    megabytes = (needed_bytes(statistics) + 16 * n_rows * statistics) / 1e6
    typer.echo(f"\n{n_rows:,} rows. fit would use --family {family} --method {method}. {reason}")
    typer.echo(f"Its arrays would take about {max(megabytes, 1):,.0f} MB.")
    typer.echo("Correct a guess with --kind COLUMN=KIND.")
    for note in dataset.notes:
        tell("Note", note)
