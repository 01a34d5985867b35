"""`condgraph fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import condgraph as cg
from condgraph.cli import options
from condgraph.cli.declaring import taking
from condgraph.cli.fitting import with_fitting_options
from condgraph.cli.options import DATA
from condgraph.cli.summary import summarise
from condgraph.cli.terminal import printable, running, tell
from condgraph.cli.trust import Trust
from condgraph.core.errors import InputError

if TYPE_CHECKING:
    from condgraph.core.network import Network

_READING = ("columns", "exclude", "missing_values", "transpose")


@with_fitting_options
@taking("trust", Trust)
def fit(
    fitting: dict[str, Any],
    trust: Trust,
    data: Annotated[Path | None, typer.Argument(help=options.TABLE)] = None,
    output: Annotated[
        list[Path] | None,
        Option(
            "--output",
            "-o",
            help="Write .csv (edges), .json, .graphml, .html, .png, .svg or .pdf. May be repeated.",
        ),
    ] = None,
    top: Annotated[int, Option(min=0, help="How many edges to show.")] = 10,
    example: Annotated[
        str | None,
        Option(
            help="Fit a bundled table: breast-cancer, wine, diabetes or iris.", rich_help_panel=DATA
        ),
    ] = None,
    covariance: Annotated[
        bool, Option("--covariance", help="The file is a covariance matrix.", rich_help_panel=DATA)
    ] = False,
    replicate: Annotated[
        list[Path] | None,
        Option(
            help="The same rows measured again, to estimate the noise. May be repeated.",
            rich_help_panel="Imperfect data",
        ),
    ] = None,
    seed: Annotated[int, Option(min=0, help="Seeds whatever is random.")] = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Fit a network to a table, show a summary, and write it to files."""
    from condgraph.runtime.cluster import on_cluster

    with running():
        if (data is None) == (example is None):
            raise InputError("Give either a data file or --example breast-cancer.")
        _check_outputs(output or [], trust.nodes, [data, *(replicate or [])])
        table: Any = data if example is None else cg.load_example(example)
        if replicate:
            table, fitting = _combined([table, *replicate], fitting)
        fitting |= {"covariance": covariance, "n_jobs": jobs, "random_state": seed}
        with on_cluster(scheduler):
            network = trust.network(table, fitting)
        if trust.nodes:
            _write_nodes(network, trust.nodes)
        for path in output or []:
            cg.write_network(network, path)
    typer.echo(summarise(network, top))
    for advice in network.info["advice"]:
        tell("Note", advice)
    for path in filter(None, [*(output or []), trust.nodes]):
        typer.echo(f"Wrote {printable(str(path))}", err=True)


def _write_nodes(network: "Network", path: Path) -> None:
    import pandas as pd

    from condgraph.export import write_table

    table = pd.DataFrame({"name": network.names, **network.node_statistics})
    write_table(
        table.astype({name: int for name in ("degree", "community") if name in table}), path
    )


def _combined(tables: list[Any], fitting: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    if not fitting.keys().isdisjoint(("noise", "reliability")):
        raise InputError("--replicate estimates the noise. Drop --noise and --reliability.")
    reading = {name: fitting.pop(name) for name in _READING if name in fitting}
    if names := fitting.get("covariates"):  # from the first table: they may be text
        from condgraph.data import as_dataset

        first = as_dataset(tables[0], covariates=names, **reading)
        fitting["covariates"], reading["columns"] = first.covariates, first.names
    table, noise = cg.combine_replicates(tables, **reading)
    return table, fitting | {"noise": noise}


def _check_outputs(outputs: list[Path], nodes: Path | None, inputs: list[Path | None]) -> None:
    """Refuse before a long fit what could not be written after it."""
    from condgraph.export import check_destination, check_table_destination

    for path in outputs:
        check_destination(path, inputs)
    if nodes:
        check_table_destination(nodes, [*inputs, *outputs])
