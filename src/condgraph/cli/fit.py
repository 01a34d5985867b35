"""`condgraph fit`, and `condgraph inspect`, which shows what it would do."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import condgraph as cg
from condgraph.cli import options
from condgraph.cli.options import DATA, IMPERFECT, Fitting, Reading, taking
from condgraph.cli.sets import Several
from condgraph.cli.terminal import printable, running, summarise, tell, tell_written
from condgraph.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from condgraph.core.network import Network
    from condgraph.core.network_set import NetworkSet

_READING = ("columns", "exclude", "missing_values", "transpose")


def _option(help: str, *names: str, **limits: Any) -> Any:
    return Option(*names, help=help, rich_help_panel="Uncertainty", **limits)


@dataclass(frozen=True)
class Uncertainty:
    """The options of `fit` that say how certain its network is, and their work."""

    bootstrap: Annotated[int, _option("Resamples, for each edge's interval.", min=0)] = 0
    case_dropping: Annotated[int, _option("Resamples, for the CS coefficients.", min=0)] = 0
    block_length: Annotated[int | None, _option("Resample stretches of a time series.")] = None
    clusters: Annotated[str | None, _option("Resample the groups that this column marks.")] = None
    pvalues: Annotated[bool, _option("Test each edge of the network.", "--pvalues")] = False
    negligible: Annotated[
        float | None,
        _option("A partial correlation too small to matter, for the verdicts in --pairs."),
    ] = None
    pairs: Annotated[Path | None, _option("Write the test of every pair as .csv.")] = None
    fdr: Annotated[
        float | None,
        _option("In place of a method: the pairs that pass at this false discovery rate."),
    ] = None
    predictability: Annotated[
        bool, _option("Cross-validate each variable's prediction, for rings.", "--predictability")
    ] = False
    nodes: Annotated[Path | None, _option("Write centralities and predictability as .csv.")] = None

    def __post_init__(self) -> None:
        resampled = self.bootstrap or self.case_dropping
        if self.negligible is not None and self.pairs is None:
            raise InputError("--negligible gives every pair a verdict. Add --pairs pairs.csv.")
        if self.fdr is not None and resampled:
            raise InputError(
                "--fdr chooses the edges by tests. Drop it, or --bootstrap and --case-dropping."
            )

    def network(self, table: Any, keywords: dict[str, Any]) -> "Network":
        """The fit, with whatever was asked for attached."""
        from condgraph.export import write_table

        has_rows = not keywords["covariance"]
        if self.predictability and not has_rows:
            raise InputError("--predictability needs the rows. Drop it, or give the table.")
        keywords = self._drawing(keywords)
        running = {name: keywords[name] for name in ("n_jobs", "random_state")}
        # The tests come first, because they may refuse the data.
        tests, are_shown = None, self.pvalues and self.fdr is None
        if are_shown or self.pairs:
            tests = _tests(table, keywords, self.negligible)
        if self.fdr is not None:
            network = cg.significant_network(table, self.fdr, **keywords)
        elif self.bootstrap:
            network = cg.bootstrap_edges(None, table, self.bootstrap, **keywords).network
        else:
            network = cg.learn_network(table, **keywords)
        if tests is not None and self.pairs:
            write_table(tests, self.pairs)
        if tests is not None and are_shown:
            used = {key: tests.attrs[key] for key in ("test", "standard_errors")}
            network = _advised(network.with_statistics(tests), tests.attrs, pvalues=used)
        if self.case_dropping:
            found = cg.case_dropping(None, table, self.case_dropping, **keywords).network.info
            network = _advised(network, found, cs=found["cs"], case_dropping=found["case_dropping"])
        if self.nodes or self.predictability:
            measures = None if self.nodes else ["strength"]
            nodes = cg.node_table(
                network, table if has_rows else None, measures=measures, **running
            )
            network = network.with_statistics(nodes=nodes)
        return network

    def networks(self, several: Several, table: Any, keywords: dict[str, Any]) -> "NetworkSet":
        """The same for a set of networks."""
        several.refuse(
            pvalues=self.pvalues,
            pairs=self.pairs,
            fdr=self.fdr is not None,
            predictability=self.predictability,
        )
        running = {name: keywords[name] for name in ("n_jobs", "random_state")}
        networks = several.networks(table, self._drawing(keywords))
        if self.bootstrap:
            networks = cg.bootstrap_edges(networks, table, self.bootstrap, **running).network
        if self.case_dropping:
            networks = cg.case_dropping(networks, table, self.case_dropping, **running).network
        if not self.nodes:
            return networks
        tables = cg.node_table(networks, **running)
        members = {name: one.with_statistics(nodes=tables[name]) for name, one in networks.items()}
        return replace(networks, networks=members)

    def _drawing(self, keywords: dict[str, Any]) -> dict[str, Any]:
        """The keywords, with those that say how rows are drawn."""
        if self.clusters and "subjects" in keywords:
            raise InputError("--clusters and --subject say the same thing. Give only one of them.")
        return {"subjects": self.clusters, "block_length": self.block_length} | keywords


def _tests(table: Any, keywords: dict[str, Any], negligible: float | None) -> "pd.DataFrame":
    recipe = cg.Recipe.of(**keywords)
    return cg.edge_pvalues(
        table,
        negligible=negligible,
        **recipe.changed(**dict.fromkeys(recipe.method_keywords())).keywords(),
    )


def _advised(network: "Network", source: Any, **info: Any) -> "Network":
    advice = dict.fromkeys([*network.report.advice, *source["advice"]])
    return network.with_info(advice=list(advice), **info)


@taking("fitting", Fitting)
@taking("uncertainty", Uncertainty)
@taking("several", Several)
def fit(
    fitting: Fitting,
    several: Several,
    uncertainty: Uncertainty,
    data: Annotated[Path | None, typer.Argument(help=options.TABLE)] = None,
    output: Annotated[
        list[Path] | None,
        Option(
            "--output",
            "-o",
            help="Write .html, .png, .svg, .pdf, .txt (methods), .csv or .tsv (edges), .sif, "
            ".graphml or .json. May be repeated.",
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
            rich_help_panel=IMPERFECT,
        ),
    ] = None,
    seed: Annotated[int, Option(min=0, help="Seeds whatever is random.")] = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Fit a network to a table, show a summary, and write it to files."""
    from condgraph.runtime.processes import on_cluster

    with running():
        if (data is None) == (example is None):
            raise InputError("Give either a data file or --example breast-cancer.")
        several.refuse(covariance=covariance, replicate=replicate)
        _check_outputs(
            output or [],
            [uncertainty.nodes, uncertainty.pairs],
            [data, *(replicate or []), *fitting.files()],
        )
        table: Any = data if example is None else cg.load_example(example)
        keywords: dict[str, Any] = {"covariance": covariance, "n_jobs": jobs, "random_state": seed}
        keywords |= fitting.keywords()
        if replicate:
            table, keywords = _combined([table, *replicate], keywords)
        with on_cluster(scheduler):
            network = (
                uncertainty.networks(several, table, keywords)
                if several.option
                else uncertainty.network(table, keywords)
            )
        if uncertainty.nodes:
            _write_nodes(network, uncertainty.nodes)
        for path in output or []:
            cg.write_network(network, path)
    typer.echo(summarise(network, top))
    for advice in network.report.advice:
        tell("Note", advice)
    tell_written(*(output or []), uncertainty.nodes, uncertainty.pairs)


def _write_nodes(network: "Network | NetworkSet", path: Path) -> None:
    from condgraph.export import write_table
    from condgraph.export.graphs import node_columns

    write_table(node_columns(network), path)


def _combined(tables: list[Any], fitting: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    if not fitting.keys().isdisjoint(("noise", "reliability")):
        raise InputError("--replicate estimates the noise. Drop --noise and --reliability.")
    reading = {name: fitting.pop(name) for name in _READING if name in fitting}
    roles = ("covariates", "subjects", "time", "weights")
    if named := {role: fitting[role] for role in roles if fitting.get(role)}:
        from condgraph.data import as_dataset

        # From the first table. They are not measured again, and may be text.
        first = as_dataset(tables[0], **named, metadata=fitting.pop("metadata", None), **reading)
        fitting |= {role: getattr(first, role) for role in named}
        reading["columns"] = first.names
    table, noise = cg.combine_replicates(tables, **reading)
    return table, fitting | {"noise": noise}


def _check_outputs(
    outputs: list[Path], tables: list[Path | None], inputs: list[Path | None]
) -> None:
    """Refuse before a long fit what could not be written after it."""
    from condgraph.export import check_destination, check_table_destination

    for path in outputs:
        check_destination(path, inputs)
    for at, table in enumerate(tables):
        if table:
            check_table_destination(table, [*inputs, *outputs, *tables[:at]])


@taking("reading", Reading)
def inspect(
    reading: Reading,
    data: Annotated[Path, typer.Argument(help=options.TABLE)],
    top: Annotated[int, typer.Option(min=0, help="How many columns to list.")] = 200,
) -> None:
    """Show how each column is read, and what `fit` would do, without fitting."""
    with running():
        import numpy as np

        from condgraph.fitting.plan import prepare_rows
        from condgraph.runtime.memory import needed_bytes

        dataset, plan = prepare_rows(data, cg.Recipe.of(**reading.keywords()))

    (n_rows, size), names = dataset.values.shape, [printable(name) for name in dataset.names]
    width, statistics = max(6, *map(len, names[: max(top, 1)])), 0
    typer.echo(f"{'Column':<{width}}  {'Kind':<11}  {'Gaps':>6}  Values")
    for j, (name, guess) in enumerate(zip(names, dataset.kinds, strict=True)):
        seen = dataset.values[~np.isnan(dataset.values[:, j]), j]
        if guess in ("binary", "categorical", "constant"):
            levels = dataset.level_names(j, np.unique(seen))
            values, statistics = printable(", ".join(levels)), statistics + max(len(levels) - 1, 1)
        elif name in dataset.labels:
            values, statistics = printable(" < ".join(dataset.labels[name])), statistics + 1
        else:
            values, statistics = f"{seen.min():.4g} to {seen.max():.4g}", statistics + 1
        if j < top:
            typer.echo(f"{name:<{width}}  {guess:<11}  {n_rows - len(seen):>6,}  {values}")
    if size > top:
        typer.echo(f"... and {size - top:,} more")
    megabytes = (needed_bytes(statistics) + 16 * n_rows * statistics) / 1e6
    chosen = f"--family {plan.recipe.family} --method {plan.recipe.method}"
    typer.echo(f"\n{n_rows:,} rows. fit would use {chosen}. {plan.reason}")
    typer.echo(f"Its arrays would take about {max(megabytes, 1):,.0f} MB.")
    typer.echo("Correct a guess with --kind COLUMN=KIND.")
    for note in (*dataset.corrections.values(), *dataset.notes):
        tell("Note", note)
