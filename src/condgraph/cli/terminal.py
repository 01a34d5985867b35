"""What commands show in the terminal: progress, messages, exit codes and a network's summary."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from condgraph.core.errors import AdviceWarning, ConvergenceError, InputError
from condgraph.core.meaning import joint, signs, weight_name
from condgraph.core.wording import in_quotes
from condgraph.core.wording import printable as printable
from condgraph.runtime.progress import progress_bar

if TYPE_CHECKING:
    from pathlib import Path

    import pandas as pd

    from condgraph.core.network import Network
    from condgraph.core.network_set import NetworkSet

_LABEL_WIDTH = 13
_MOST_LISTED = 6  # members of a set, whose edges are shown


def tell(label: str, message: str) -> None:
    typer.echo(f"{label}: {printable(message)}", err=True)


def tell_written(*paths: Path | None) -> None:
    for path in filter(None, paths):
        typer.echo(f"Wrote {printable(str(path))}", err=True)


def labelled(facts: Iterable[tuple[str, str]]) -> list[str]:
    """Each fact after its label, in two columns."""
    indent = "\n" + " " * _LABEL_WIDTH
    return [f"{label:<{_LABEL_WIDTH}}" + fact.replace("\n", indent) for label, fact in facts]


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


def summarise(network: Network | NetworkSet, top: int) -> str:
    """What was fitted, how, with what proof, and the `top` strongest edges."""
    from condgraph.export.facts import facts

    lines = labelled(facts(network).items())
    if not isinstance(network, Mapping):
        return "\n".join([*lines, *_strongest(network, top)])
    for name, member in network.items() if len(network) <= _MOST_LISTED else ():
        lines += _strongest(member, top, f" of {in_quotes(name)}")
    return "\n".join([*lines, *_differing(network, top)])


def _differing(networks: NetworkSet, top: int) -> list[str]:
    pairs = networks.differing().head(top)
    rows = zip(pairs["probability"], _ends(pairs, "--"), strict=True)
    lines = [f"  {probability:.3f}   {ends}".rstrip() for probability, ends in rows]
    return lines and ["", "Pairs that differ between the groups (probability)", *lines]


def _ends(edges: pd.DataFrame, between: str) -> list[str]:
    """Each edge's two names, in columns."""
    sources, targets = ([printable(name) for name in edges[end]] for end in ("source", "target"))
    left, right = (max(map(len, names), default=0) for names in (sources, targets))
    return [f"{a:<{left}} {between} {b:<{right}}" for a, b in zip(sources, targets, strict=True)]


def _strongest(network: Network, top: int, whose: str = "") -> list[str]:
    edges = network.edges().head(top)
    if edges.empty:
        return []
    ends = _ends(edges, joint(network))
    rows = zip(edges.to_dict("records"), signs(network, edges), ends, strict=True)
    lines = [f"  {_weight(e['weight'], sign):<6}  {pair}{_tests(e)}" for e, sign, pair in rows]
    return ["", f"Strongest edges{whose} ({weight_name(network)}s)", *map(str.rstrip, lines)]


def _weight(weight: float, sign: str) -> str:
    if sign == "unsigned":
        return f"{weight: .3f}"
    return f"{weight:+.3f}" if abs(weight) >= 5e-4 else f"{weight:+.1e}"


def _tests(edge: dict[Any, Any]) -> str:
    text = f"  q = {edge['qvalue']:<8.2g}" if "qvalue" in edge else ""
    if "inclusion" in edge:
        text += (
            f"  {edge['low']:+.3f} to {edge['high']:+.3f}, in {edge['inclusion']:.0%} of resamples"
        )
    return text
