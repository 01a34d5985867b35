"""`condgraph compare`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import condgraph as cg
from condgraph.cli import options
from condgraph.cli.options import Fitting, taking
from condgraph.cli.terminal import printable, running, tell
from condgraph.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from condgraph.inference.comparison import Comparison

_TEST = "Test"
_LEVEL = 0.05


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
        Path | None, Option("--output", "-o", help="Write the tests of edges as .csv.")
    ] = None,
    nodes: Annotated[Path | None, Option(help="Write the tests of nodes as .csv.")] = None,
    tests: Annotated[Path | None, Option(help="Write the two overall tests as .csv.")] = None,
    top: Annotated[int, Option(min=0, help="How many edges to show.")] = 10,
    seed: Annotated[int, Option(min=0, help="Seeds the shuffles.", rich_help_panel=_TEST)] = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Test whether groups differ in their network's structure, strength or single edges."""
    from condgraph.export import check_table_destination
    from condgraph.runtime.processes import on_cluster

    outputs = [path for path in (output, nodes, tests) if path]
    with running():
        for path in outputs:
            check_table_destination(path, [*data, *fitting.files()])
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
        _write(result.edges(), output)
        _write(result.nodes().reset_index(), nodes)
        _write(result.tests.reset_index(names="test"), tests)
    typer.echo("\n".join([*_overall(result), *_largest(result, top)]))
    for advice in result.info["advice"]:
        tell("Note", advice)
    for path in outputs:
        typer.echo(f"Wrote {printable(str(path))}", err=True)


def _write(table: pd.DataFrame, path: Path | None) -> None:
    from condgraph.export import write_table

    if path:
        write_table(table, path)


def _overall(result: Comparison) -> list[str]:
    info, first = result.info, next(iter(result.networks.values()))
    structure, strength = result.tests.to_numpy()
    lines = [
        f"{'Group':<12} {printable(name)}: {info['n_rows'][name]:,} rows, {network.n_edges:,} "
        f"edges, strength {info['strength'][name]:.3f}"
        for name, network in result.networks.items()
    ]
    facts = {
        "Method": f"{first.report.method}, {first.report.family} family",
        "Test": f"{info['n_permutations']:,} permutations" + ", within subjects" * info["paired"],
        "Structure": f"p = {structure[1]:.3g}; the largest difference in an edge is "
        f"{structure[0]:.3f}",
        "Strength": f"p = {strength[1]:.3g}; the difference in total is {strength[0]:.3f}",
        "Edges": f"{(result.edges()['pvalue'] <= _LEVEL).sum():,} differ at {_LEVEL:g}, "
        "corrected for all pairs",
    }
    return lines + [f"{label:<12} {fact}" for label, fact in facts.items()]


def _largest(result: Comparison, top: int) -> list[str]:
    rows = [
        f"  {'  '.join(f'{weight:+.3f}' for weight in weights)}  p = {pvalue:<8.3g} "
        f"{printable(source)} -- {printable(target)}"
        for source, target, *weights, _, pvalue, _, _ in result.edges().head(top).to_numpy()
    ]
    return ["", "Largest differences (each group's weight, corrected p)", *rows] if rows else []
