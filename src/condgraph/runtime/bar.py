"""Progress, drawn on a terminal or in a notebook."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from condgraph.runtime import progress

_QUIET_SECONDS = 1.0  # work shorter than this gets no bar
_FRAME_SECONDS = 0.1


@contextmanager
def progress_bar() -> Iterator[None]:
    """Draw the reports, unless nobody is watching or another listener has them."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if progress.has_listener() or not watched:
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    from condgraph.runtime.jit import on_compile

    columns = SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    # A thread to refresh it would rule out forked workers.
    bar = Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
    task, owner, due = bar.add_task("", total=1), os.getpid(), time.monotonic() + _QUIET_SECONDS

    def show(activity: str, share_done: float | None, at_once: bool = False) -> None:
        nonlocal due
        if (at_once or time.monotonic() > due) and os.getpid() == owner:
            bar.start()
            bar.update(task, description=activity, completed=share_done or 0, refresh=True)
            due = time.monotonic() + _FRAME_SECONDS

    def show_compiling() -> None:
        show("Compiling for this machine, once only", None, at_once=True)

    try:
        with progress.listening(show), on_compile(show_compiling):
            yield
    finally:
        bar.stop()
