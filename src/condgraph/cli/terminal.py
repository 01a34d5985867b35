"""What every command does around its work: a progress bar, messages and exit codes."""

import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from condgraph.core.errors import AdviceWarning, ConvergenceError, InputError
from condgraph.runtime import progress

_QUIET_SECONDS = 1.0  # work shorter than this gets no bar


def printable(text: str) -> str:
    """Text that cannot move the cursor, recolour the terminal or break a line."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def tell(label: str, message: str) -> None:
    typer.echo(f"{label}: {printable(message)}", err=True)


@contextmanager
def running() -> Iterator[None]:
    """Show progress, and turn failures into a message and an exit code."""
    try:
        with _progress_bar(), warnings.catch_warnings(action="ignore", category=AdviceWarning):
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


@contextmanager
def _progress_bar() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    from condgraph.runtime.jit import on_compile

    columns = SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True)
    task, started = bar.add_task("", total=1), time.monotonic()

    def show(activity: str, share_done: float | None) -> None:
        is_new = activity.partition(":")[0] != bar.tasks[0].description.partition(":")[0]
        bar.update(task, description=activity, completed=share_done or 0, refresh=is_new)
        if time.monotonic() - started > _QUIET_SECONDS:
            bar.start()

    def show_compiling() -> None:
        bar.update(task, description="Compiling for this machine, once only")
        bar.start()

    try:
        with progress.listening(show), on_compile(show_compiling):
            yield
    finally:
        bar.stop()
