"""Progress of long work. The library only reports it; the command line draws it."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from threading import Event
from typing import TypeAlias

Listener: TypeAlias = Callable[[str, float | None], None]

_listener: ContextVar[Listener | None] = ContextVar("progress listener", default=None)
_abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)


def report(activity: str, share_done: float | None = None) -> None:
    """Say what is being done and, if that is known, how much of it is finished."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise CancelledError
    if listener := _listener.get():
        listener(activity, share_done)


def cancel_when(abandoned: Event) -> None:
    """End this thread's work at its first report after the event: Ctrl-C does not reach it."""
    _abandoned.set(abandoned)


def has_listener() -> bool:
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
