"""`condgraph fit`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import condgraph as cg
from condgraph.cli import options
from condgraph.cli.options import DATA, METHOD
from condgraph.cli.summary import summarise
from condgraph.cli.terminal import printable, running, tell
from condgraph.core.errors import InputError

if TYPE_CHECKING:
    from condgraph.selection import Selector


class Select(StrEnum):
    EBIC = "ebic"
    QGRAPH = "qgraph"
    ISINGFIT = "isingfit"
    CV = "cv"
    STARS = "stars"
    RIC = "ric"


class Correlation(StrEnum):
    AUTO = "auto"
    PEARSON = "pearson"
    NORMAL_SCORES = "normal-scores"


def fit(
    data: Annotated[
        Path | None,
        typer.Argument(help=options.TABLE),
    ] = None,
    output: Annotated[
        list[Path] | None,
        Option("--output", "-o", help="Write .csv (edges), .graphml or .json. May be repeated."),
    ] = None,
    top: Annotated[int, Option(min=0, help="How many edges to show.")] = 10,
    example: Annotated[
        str | None,
        Option(
            help="Fit a bundled table: breast-cancer, wine, diabetes or iris.",
            rich_help_panel=DATA,
        ),
    ] = None,
    columns: options.Columns = None,
    exclude: options.Exclude = None,
    missing_values: options.MissingValues = None,
    kind: options.Kinds = None,
    weights: options.Weights = None,
    exposure: options.Exposure = None,
    correlation: Annotated[
        Correlation | None,
        Option(
            help="auto gives skewed and heavy-tailed columns their normal scores. It is the "
            "Bayesian method's default; that of the others is pearson.",
            case_sensitive=False,
            rich_help_panel=DATA,
        ),
    ] = None,
    covariance: Annotated[
        bool,
        Option("--covariance", help="The file is a covariance matrix.", rich_help_panel=DATA),
    ] = False,
    samples: Annotated[
        float | None,
        Option(
            help="The rows behind a covariance, or a time series' effective size.",
            rich_help_panel=DATA,
        ),
    ] = None,
    family: Annotated[
        str | None,
        Option(
            help="gaussian, ising, potts, poisson or mixed. By default the columns decide.",
            rich_help_panel=METHOD,
        ),
    ] = None,
    method: Annotated[
        str | None,
        Option(
            help="bayesian (the default), glasso (the default with --alpha or --select), "
            "neighborhood or stepwise.",
            rich_help_panel=METHOD,
        ),
    ] = None,
    alpha: Annotated[
        float | None,
        Option(help="The penalty, or the forward threshold: 0 to 1.", rich_help_panel=METHOD),
    ] = None,
    select: Annotated[
        Select | None,
        Option(
            help="How to choose it. ebic scores refits; qgraph and isingfit match those.",
            case_sensitive=False,
            rich_help_panel=METHOD,
        ),
    ] = None,
    gamma: Annotated[
        float | None,
        Option(
            help="EBIC's preference for sparse graphs. With --select ebic, 0.5.",
            rich_help_panel=METHOD,
        ),
    ] = None,
    rule: Annotated[
        str | None,
        Option(help="For neighborhood: and (the default), or or.", rich_help_panel=METHOD),
    ] = None,
    backward: Annotated[
        float | None,
        Option(help="For stepwise: the backward threshold.", rich_help_panel=METHOD),
    ] = None,
    counts: Annotated[
        str | None,
        Option(help="Poisson model: free, nonpositive or truncated.", rich_help_panel=METHOD),
    ] = None,
    max_count: Annotated[
        int | None, Option(help="Where truncated counts end.", rich_help_panel=METHOD)
    ] = None,
    seed: Annotated[
        int, Option(min=0, help="Seeds whatever is random.", rich_help_panel=METHOD)
    ] = 0,
    jobs: Annotated[
        int | None, Option(help="Cores to use; -1 for all.", rich_help_panel=METHOD)
    ] = None,
) -> None:
    """Fit a network to a table, show a summary, and write it to files."""
    with running():
        if (data is None) == (example is None):
            raise InputError("Give either a data file or --example breast-cancer.")
        _check_outputs(output or [], data)
        network = cg.learn_network(
            data if example is None else cg.load_example(example),
            method=method,
            alpha=alpha,
            select=_selector(select, gamma),
            rule=rule,
            backward=backward,
            correlation=correlation.value if correlation else None,
            family="gaussian" if family is None and select is Select.QGRAPH else family,
            counts=counts,
            max_count=max_count,
            kinds=options.as_kinds(kind),
            weights=weights,
            exposure=exposure,
            **options.reading(columns, exclude, missing_values),
            covariance=covariance,
            n_samples=samples,
            n_jobs=jobs,
            random_state=seed,
        )
        for path in output or []:
            cg.write_network(network, path)
    typer.echo(summarise(network, top))
    for advice in network.info["advice"]:
        tell("Note", advice)
    for path in output or []:
        typer.echo(f"Wrote {printable(str(path))}", err=True)


def _check_outputs(outputs: list[Path], data: Path | None) -> None:
    """Refuse before a long fit what could not be written after it."""
    from condgraph.export import check_destination

    for path in outputs:
        check_destination(path)
        if data and data.exists() and path.exists() and path.samefile(data):
            raise InputError(f"{str(path)!r} is the data file. Write the result to another name.")


def _selector(select: Select | None, gamma: float | None) -> "Selector | str | None":
    if gamma is None:
        return select.value if select else None
    if select not in (None, Select.EBIC, Select.QGRAPH, Select.ISINGFIT):
        raise InputError("--gamma belongs to EBIC. Drop it, or use --select ebic.")
    return cg.EBIC(gamma, refit=select in (None, Select.EBIC))
