"""`condgraph simulate`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import condgraph as cg
from condgraph.cli.terminal import running, tell_written
from condgraph.core.errors import InputError, one_of

_graph = partial(Option, rich_help_panel="Graph")
_model = partial(Option, rich_help_panel="Model")
_flaw = partial(Option, rich_help_panel="Imperfect data (gaussian)")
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
    family: Annotated[str, _model(help="gaussian, ising, potts, poisson or mixed.")] = "gaussian",
    levels: Annotated[
        int | None, _model(min=2, help="Levels of each categorical column (3).")
    ] = None,
    max_count: Annotated[
        int | None, _model(min=1, help="The top count (none for poisson, 10 for mixed).")
    ] = None,
    degree: Annotated[
        float | None,
        _graph(
            help="Neighbours per node: in a grid (4, or 8), of a star's centre (all), at most for "
            "nearest-neighbour (2), and on average for random (3), scale-free (2) and "
            "small-world (4)."
        ),
    ] = None,
    group_size: Annotated[
        int | None, _graph(min=1, help="Nodes in each hub (10) or block (5).")
    ] = None,
    rewiring: Annotated[
        float | None, _graph(help="The chance that a small-world edge is moved (0.1).")
    ] = None,
    hidden: Annotated[
        int | None, _flaw(min=0, help="Hidden variables, joined to every column.")
    ] = None,
    noise: Annotated[
        float | None, _flaw(min=0, help="The variance of the noise in each cell.")
    ] = None,
    gaps: Annotated[
        float | None, _flaw(min=0, max=1, help="The share of cells left empty.")
    ] = None,
    gaps_depend_on: Annotated[
        list[str] | None,
        _flaw(help="A complete column, such as x0, whose high values bring gaps. May be repeated."),
    ] = None,
) -> None:
    """Draw rows from a known graph."""
    truths = truth or []
    with running():
        from condgraph.export import check_destination, check_table_destination, write_table

        # Refuse before any file is written, so that new data never lies beside an old truth.
        if output:
            check_table_destination(output)
        for path in truths:
            check_destination(path, sources=[output])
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
    tell_written(output, *truths)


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
