"""What every command does around its work: a progress bar, messages and exit codes."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from condgraph.core.errors import AdviceWarning, ConvergenceError, InputError
from condgraph.core.wording import printable as printable
from condgraph.runtime.bar import progress_bar


def tell(label: str, message: str) -> None:
    typer.echo(f"{label}: {printable(message)}", err=True)


@contextmanager
def running() -> Iterator[None]:
    """Show progress, and turn failures into a message and an exit code."""
    try:
        with progress_bar(), warnings.catch_warnings(action="ignore", category=AdviceWarning):
            yield
    except InputError as error:
        tell("Error", str(error))
        raise typer.Exit(2) from None
    except MemoryError:
        tell("Error", "The table does not fit in memory. Use fewer columns or rows.")
        raise typer.Exit(2) from None
    except ConvergenceError as error:
        tell("Error", str(error))
        raise typer.Exit(1) from None
    except KeyboardInterrupt:
        typer.echo("Interrupted.", err=True)
        raise typer.Exit(130) from None
