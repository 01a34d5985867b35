"""`condgraph compare`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import condgraph as cg
from condgraph.cli import options
from condgraph.cli.options import Fitting, taking
from condgraph.cli.terminal import labelled, printable, running, tell, tell_written
from condgraph.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from condgraph.inference.comparison import Comparison

_TEST = "Test"


@taking("fitting", Fitting)
def compare(
    fitting: Fitting,
    data: Annotated[
        list[Path], typer.Argument(help="A table for each group, or one table with --group.")
    ],
    group: Annotated[
        str | None, Option(help="The column that gives each row's group.", rich_help_panel=_TEST)
    ] = None,
    paired: Annotated[
        bool,
        Option("--paired", help="The same subjects, in the same order.", rich_help_panel=_TEST),
    ] = False,
    permutations: Annotated[
        int, Option(min=1, help="How often to shuffle the groups.", rich_help_panel=_TEST)
    ] = 1000,
    output: Annotated[
        list[Path] | None,
        Option(
            "--output",
            "-o",
            help="Write .html, .png, .svg, .pdf, .txt (methods), .csv or .tsv (the tests of "
            "edges) or .json, which export can draw. May be repeated.",
        ),
    ] = None,
    nodes: Annotated[Path | None, Option(help="Write the tests of nodes as .csv.")] = None,
    tests: Annotated[Path | None, Option(help="Write the two overall tests as .csv.")] = None,
    top: Annotated[int, Option(min=0, help="How many edges to show.")] = 10,
    seed: Annotated[int, Option(min=0, help="Seeds the shuffles.", rich_help_panel=_TEST)] = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Test whether groups differ in their network's structure, strength or single edges."""
    from condgraph.export import check_destination, formats
    from condgraph.export.facts import comparison_facts
    from condgraph.runtime.processes import on_cluster

    outputs = [path for path in (*(output or []), nodes, tests) if path]
    with running():
        for path in outputs:
            extensions = formats.TABLES if path in (nodes, tests) else formats.COMPARISONS
            check_destination(path, [*data, *fitting.files()], extensions)
        if len({path.resolve() for path in outputs}) < len(outputs):
            raise InputError("Two results would go to the same file. Give each its own name.")
        with on_cluster(scheduler):
            keywords: dict[str, Any] = {"groups": group, "n_jobs": jobs, "random_state": seed}
            result = cg.compare_networks(
                *data,
                paired=paired,
                n_permutations=permutations,
                **keywords | fitting.keywords(),
            )
        for path in output or []:
            cg.write_network(result, path)
        _write(result.nodes().reset_index(), nodes)
        _write(result.tests.reset_index(names="test"), tests)
    facts = labelled(comparison_facts(result))
    typer.echo("\n".join([*facts, *_largest(result, top)]))
    for advice in result.info["advice"]:
        tell("Note", advice)
    tell_written(*outputs)


def _write(table: pd.DataFrame, path: Path | None) -> None:
    from condgraph.export import write_table

    if path:
        write_table(table, path)


def _largest(result: Comparison, top: int) -> list[str]:
    rows = [
        f"  {'  '.join(f'{weight:+.3f}' for weight in weights)}  p = {pvalue:<8.3g} "
        f"{printable(source)} -- {printable(target)}"
        for source, target, *weights, _, pvalue, _, _ in result.edges().head(top).to_numpy()
    ]
    return ["", "Largest differences (each group's weight, corrected p)", *rows] if rows else []
