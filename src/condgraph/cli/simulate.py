"""`condgraph simulate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import condgraph as cg
from condgraph.cli.terminal import printable, running
from condgraph.core.errors import InputError, one_of

_GRAPH, _MODEL, _FLAWS = "Graph", "Model", "Imperfect data (gaussian)"
_FAMILY_OPTIONS = {
    "gaussian": ("hidden", "noise", "gaps", "gaps_depend_on"),
    "ising": (),
    "potts": ("levels",),
    "poisson": ("max_count",),
    "mixed": ("levels", "max_count"),
}


def simulate(
    kind: Annotated[
        str,
        typer.Argument(
            help="chain, grid, star, hub, block, nearest-neighbour, random, scale-free or "
            "small-world."
        ),
    ],
    variables: Annotated[int, Option(min=1, help="How many columns.")],
    samples: Annotated[int, Option(min=1, help="How many rows.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write the rows to this .csv, not to stdout.")
    ] = None,
    truth: Annotated[
        list[Path] | None,
        Option(help="Write the true network as .csv (edges), .graphml or .json. May be repeated."),
    ] = None,
    seed: Annotated[int, Option(min=0, help="Seeds the graph, its weights and the rows.")] = 0,
    family: Annotated[
        str, Option(help="gaussian, ising, potts, poisson or mixed.", rich_help_panel=_MODEL)
    ] = "gaussian",
    levels: Annotated[
        int | None,
        Option(min=2, help="Levels of each categorical column (3).", rich_help_panel=_MODEL),
    ] = None,
    max_count: Annotated[
        int | None,
        Option(
            min=1, help="The top count (none for poisson, 10 for mixed).", rich_help_panel=_MODEL
        ),
    ] = None,
    degree: Annotated[
        float | None,
        Option(
            help="Neighbours per node: in a grid (4, or 8), of a star's centre (all), at most for "
            "nearest-neighbour (2), and on average for random (3), scale-free (2) and "
            "small-world (4).",
            rich_help_panel=_GRAPH,
        ),
    ] = None,
    group_size: Annotated[
        int | None,
        Option(min=1, help="Nodes in each hub (10) or block (5).", rich_help_panel=_GRAPH),
    ] = None,
    rewiring: Annotated[
        float | None,
        Option(help="The chance that a small-world edge is moved (0.1).", rich_help_panel=_GRAPH),
    ] = None,
    hidden: Annotated[
        int | None,
        Option(min=0, help="Hidden variables, joined to every column.", rich_help_panel=_FLAWS),
    ] = None,
    noise: Annotated[
        float | None,
        Option(min=0, help="The variance of the noise in each cell.", rich_help_panel=_FLAWS),
    ] = None,
    gaps: Annotated[
        float | None,
        Option(min=0, max=1, help="The share of cells left empty.", rich_help_panel=_FLAWS),
    ] = None,
    gaps_depend_on: Annotated[
        list[str] | None,
        Option(
            help="A complete column, such as x0, whose high values bring gaps. May be repeated.",
            rich_help_panel=_FLAWS,
        ),
    ] = None,
) -> None:
    """Draw rows from a known graph."""
    truths = truth or []
    with running():
        from condgraph.export import write_table

        _check_outputs(output, truths)
        family = one_of(_FAMILY_OPTIONS, family, "--family")
        result = getattr(cg.simulate, family)(
            kind,
            variables,
            samples,
            degree=int(degree) if degree is not None and degree.is_integer() else degree,
            group_size=group_size,
            rewiring=rewiring,
            random_state=seed,
            **_model_options(
                family,
                levels=levels,
                max_count=max_count,
                hidden=hidden,
                noise=noise,
                gaps=gaps,
                gaps_depend_on=gaps_depend_on,
            ),
        )
        if output:
            write_table(result.data, output)
        for path in truths:
            cg.write_network(result.network, path)
    if not output:  # only now, because a progress bar captures stdout
        result.data.to_csv(sys.stdout, index=False, lineterminator="\n")
    for path in [output, *truths] if output else truths:
        typer.echo(f"Wrote {printable(str(path))}", err=True)


def _model_options(family: str, **options: object) -> dict[str, object]:
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        if name not in _FAMILY_OPTIONS[family]:
            takers = " or ".join(other for other, own in _FAMILY_OPTIONS.items() if name in own)
            raise InputError(
                f"The {family} family has no --{name.replace('_', '-')}. Drop it, or use "
                f"--family {takers}."
            )
    return given


def _check_outputs(output: Path | None, truths: list[Path]) -> None:
    """Refuse before any file is written, so that new data never lies beside an old truth."""
    from condgraph.export import check_destination, check_table_destination

    if output:
        check_table_destination(output)
    for path in truths:
        check_destination(path)
        if output and path.expanduser().resolve() == output.expanduser().resolve():
            raise InputError(f"{str(path)!r} is the data file. Write the truth to another name.")
