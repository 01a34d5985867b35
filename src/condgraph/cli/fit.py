"""`condgraph fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import condgraph as cg
from condgraph.cli import options
from condgraph.cli.fitting import with_fitting_options
from condgraph.cli.options import DATA
from condgraph.cli.summary import summarise
from condgraph.cli.terminal import printable, running, tell
from condgraph.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from condgraph.core.network import Network

_TRUST = "Uncertainty"
_READING = ("columns", "exclude", "missing_values", "transpose")


@with_fitting_options
def fit(
    fitting: dict[str, Any],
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
    bootstrap: Annotated[
        int, Option(min=0, help="Resamples, for each edge's interval.", rich_help_panel=_TRUST)
    ] = 0,
    pvalues: Annotated[
        bool, Option("--pvalues", help="Test each edge of the network.", rich_help_panel=_TRUST)
    ] = False,
    fdr: Annotated[
        float | None,
        Option(
            help="In place of a method: the pairs that pass at this false discovery rate.",
            rich_help_panel=_TRUST,
        ),
    ] = None,
    predictability: Annotated[
        bool,
        Option(
            "--predictability",
            help="Cross-validate each variable's prediction, for pictures' rings.",
            rich_help_panel=_TRUST,
        ),
    ] = False,
    nodes: Annotated[
        Path | None, Option(help="Write centralities and predictability as .csv.")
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
        _check_outputs(output or [], nodes, [data, *(replicate or [])])
        table: Any = data if example is None else cg.load_example(example)
        if replicate:
            table, fitting = _combined([table, *replicate], fitting)
        fitting |= {"covariance": covariance, "n_jobs": jobs, "random_state": seed}
        with on_cluster(scheduler):
            network = _fitted(table, fitting, bootstrap, pvalues, fdr)
            if nodes or predictability:
                network = _with_nodes(network, table, fitting, nodes)
        for path in output or []:
            cg.write_network(network, path)
    typer.echo(summarise(network, top))
    for advice in network.info["advice"]:
        tell("Note", advice)
    for path in filter(None, [*(output or []), nodes]):
        typer.echo(f"Wrote {printable(str(path))}", err=True)


def _fitted(
    table: Any, fitting: dict[str, Any], bootstrap: int, pvalues: bool, fdr: float | None
) -> "Network":
    if fdr is not None:
        if bootstrap:
            raise InputError("--fdr chooses the edges by their tests. Drop it, or --bootstrap.")
        return cg.significant_network(table, fdr, **fitting)
    # The tests come first, because they may refuse the data.
    tests = _tests(table, fitting) if pvalues else None
    if bootstrap:
        network = cg.bootstrap_edges(None, table, bootstrap, **fitting).network
    else:
        network = cg.learn_network(table, **fitting)
    if tests is None:
        return network
    account = {key: tests.attrs[key] for key in ("test", "standard_errors")}
    advice = [*network.info["advice"], *tests.attrs["advice"]]
    return network.with_statistics(tests).with_info(pvalues=account, advice=advice)


def _tests(table: Any, fitting: dict[str, Any]) -> "pd.DataFrame":
    from condgraph.api.pvalues import OF_FITTING

    return cg.edge_pvalues(table, **{key: fitting[key] for key in fitting.keys() - OF_FITTING})


def _with_nodes(
    network: "Network", table: Any, fitting: dict[str, Any], path: Path | None
) -> "Network":
    from condgraph.export import write_table

    of_rows = {} if fitting["covariance"] else {"data": table, **fitting}
    nodes = cg.node_table(network, measures=None if path else ["strength"], **of_rows)
    if path:
        write_table(nodes.reset_index(), path)
    return network.with_statistics(nodes=nodes)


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
