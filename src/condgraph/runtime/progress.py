"""Long work: its reports of progress, the bar that draws them, and stopping it with Ctrl-C."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from threading import Event, current_thread, main_thread
from typing import Any, TypeAlias

Listener: TypeAlias = Callable[[str, float | None], None]

_QUIET_SECONDS = 1.0  # work shorter than this gets no bar
_FRAME_SECONDS = 0.1

_listener: ContextVar[Listener | None] = ContextVar("progress listener", default=None)
_abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)
_lost_interrupt = Event()


def report(activity: str, share_done: float | None = None) -> None:
    """Say what is being done and, if that is known, how much of it is finished."""
    stop_if_asked()
    if listener := _listener.get():
        listener(activity, share_done)


def stop_if_asked() -> None:
    """Raise if this thread's work has been abandoned, or if a Ctrl-C meant for it was lost."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise CancelledError
    if _lost_interrupt.is_set() and current_thread() is main_thread():
        _lost_interrupt.clear()
        raise KeyboardInterrupt


@contextmanager
def keeping_interrupts() -> Iterator[None]:
    """Keep a Ctrl-C that arrives during a finalizer, and raise it at the next report or at the end.

    Python cannot raise from `__del__`, a weak reference's callback or a fork's hooks. It would
    print the KeyboardInterrupt and carry on.
    """
    previous = sys.unraisablehook
    if current_thread() is not main_thread() or hasattr(previous, "keeps_interrupts"):
        yield
        return

    def keep(unraisable: Any) -> None:
        if issubclass(unraisable.exc_type, KeyboardInterrupt):
            _lost_interrupt.set()
        else:
            previous(unraisable)

    keep.keeps_interrupts = True  # type: ignore[attr-defined]
    try:
        sys.unraisablehook = keep
        yield
        stop_if_asked()
    finally:
        sys.unraisablehook = previous
        _lost_interrupt.clear()


def cancel_when(abandoned: Event) -> None:
    """End this thread's work at its first report after the event: Ctrl-C does not reach it."""
    _abandoned.set(abandoned)


def has_listener() -> bool:
    """Whether reports reach anybody."""
    return _listener.get() is not None


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send reports to `listener` for a while. A step that reports for its parts passes None."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def step(activity: str, share_done: float | None = None) -> AbstractContextManager[None]:
    """Report a step of a larger job, and keep its parts from reporting over it."""
    report(activity, share_done)
    return listening(None) if has_listener() else nullcontext()


@contextmanager
def progress_bar() -> Iterator[None]:
    """Draw reports on a terminal or in a notebook, unless another listener has them."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if has_listener() or not watched:
        with keeping_interrupts():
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

    def show_compiling(_: object) -> None:
        show("Compiling for this machine, once only", None, at_once=True)

    try:
        with keeping_interrupts(), listening(show), on_compile(show_compiling):
            yield
    finally:
        bar.stop()
