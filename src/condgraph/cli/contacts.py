"""`condgraph contacts`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import condgraph as cg
from condgraph.cli.terminal import printable, running, tell, tell_written


def contacts(
    alignment: Annotated[
        Path, typer.Argument(help="FASTA, A2M or A3M, or a table with a letter in each cell.")
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write all the ranked pairs as .csv.")
    ] = None,
    top: Annotated[int, Option(min=0, help="How many pairs to show.")] = 10,
    min_separation: Annotated[
        int, Option(min=1, help="Leave out pairs that are closer along the sequence.")
    ] = 1,
    identity: Annotated[
        float, Option(help="Sequences that agree at this share of the positions count as one.")
    ] = 0.8,
    ridge: Annotated[
        float | None, Option(help="The couplings' penalty; by default 0.2 per other position.")
    ] = None,
) -> None:
    """Rank the pairs of positions in a sequence alignment as contacts."""
    from condgraph.export import check_table_destination, write_table

    with running():
        if output:
            check_table_destination(output, [alignment])
        pairs = cg.contact_scores(
            alignment, min_separation=min_separation, identity=identity, ridge=ridge
        )
        if output:
            write_table(pairs, output)
    facts = pairs.attrs
    typer.echo(
        f"{'Sequences':<12} {facts['n_sequences']:,}, which count as "
        f"{facts['effective_sequences']:,.0f}\n"
        f"{'Positions':<12} {facts['n_positions']:,}, with {len(facts['letters'])} letters"
    )
    if top:
        typer.echo("\nHighest scores")
    for source, target, score in pairs[["source", "target", "score"]].head(top).to_numpy():
        typer.echo(f"  {score:+.3f}  {printable(source)} -- {printable(target)}")
    for advice in facts["advice"]:
        tell("Note", advice)
    tell_written(output)
