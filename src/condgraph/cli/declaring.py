"""Groups of options that are declared once, and reach a command as one value."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

from condgraph.cli.terminal import running

Command: TypeAlias = Callable[..., None]


def taking(name: str, group: Callable[..., Any]) -> Callable[[Command], Command]:
    """A decorator that gives a command the options of `group`, and its result as `name`."""
    shared = inspect.signature(group).parameters

    def decorate(command: Command) -> Command:
        own = inspect.signature(command, eval_str=True).parameters

        @wraps(command, assigned=("__name__", "__doc__"))
        def extended(**given: Any) -> None:
            with running():
                value = group(**{option: given.pop(option) for option in shared})
            command(**given, **{name: value})

        parameters = [*(own[option] for option in own if option != name), *shared.values()]
        vars(extended)["__signature__"] = inspect.Signature(parameters)
        return extended

    return decorate
