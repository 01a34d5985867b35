"""The command line: arguments to API calls, errors to exit codes.

Modules here import the numerical stack only inside commands, so that --help is instant.
"""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

import condgraph
from condgraph.cli.compare import compare
from condgraph.cli.contacts import contacts
from condgraph.cli.diagnose import diagnose
from condgraph.cli.export import export
from condgraph.cli.fit import fit, inspect
from condgraph.cli.query import query
from condgraph.cli.simulate import simulate

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (fit, inspect, query, compare, contacts, diagnose, simulate, export):
    app.command(no_args_is_help=True)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"condgraph {condgraph.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Learn which variables of a table depend on each other directly."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a name that the terminal lacks is no failure
            stream.reconfigure(errors="backslashreplace")
    gc.set_threshold(200_000)  # importing and compiling make many objects and little garbage
    atexit.register(gc.freeze)  # searching them all at exit would take a quarter of a small fit
    app(prog_name="condgraph")
