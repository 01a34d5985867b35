"""A network in a screenful of plain text."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from condgraph.core.meaning import signs, weight_name
from condgraph.core.wording import printable

if TYPE_CHECKING:
    from condgraph.core.network import Network

_LABEL_WIDTH = 13


def summarise(network: Network, top: int) -> str:
    """What was fitted, how, with what proof, and the `top` strongest edges."""
    from condgraph.export.facts import facts

    lines = [
        f"{label:<{_LABEL_WIDTH}}" + fact.replace("\n", "\n" + " " * _LABEL_WIDTH)
        for label, fact in facts(network).items()
    ]
    return "\n".join([*lines, *_strongest(network, top)])


def _strongest(network: Network, top: int) -> list[str]:
    edges = network.edges().head(top)
    if edges.empty:
        return []
    sources, targets = ([printable(name) for name in edges[end]] for end in ("source", "target"))
    left, right = max(map(len, sources)), max(map(len, targets))
    rows = zip(edges.to_dict("records"), signs(network, edges), sources, targets, strict=True)
    lines = [
        f"  {_weight(edge['weight'], sign):<6}  {source:<{left}} -- {target:<{right}}{_trust(edge)}"
        for edge, sign, source, target in rows
    ]
    return ["", f"Strongest edges ({weight_name(network)}s)", *map(str.rstrip, lines)]


def _weight(weight: float, sign: str) -> str:
    if sign == "unsigned":
        return f"{weight: .3f}"
    return f"{weight:+.3f}" if abs(weight) >= 5e-4 else f"{weight:+.1e}"


def _trust(edge: dict[Any, Any]) -> str:
    text = f"  q = {edge['qvalue']:<8.2g}" if "qvalue" in edge else ""
    if "inclusion" in edge:
        text += (
            f"  {edge['low']:+.3f} to {edge['high']:+.3f}, in {edge['inclusion']:.0%} of resamples"
        )
    return text
