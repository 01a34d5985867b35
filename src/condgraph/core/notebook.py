"""How a network shows itself in a notebook: at once, and with no script or plotting library."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

from condgraph.core.meaning import SIGN_COLORS, signs, weight_name
from condgraph.core.wording import number_of, printable

if TYPE_CHECKING:
    from condgraph.core.network import Network

_EDGES_SHOWN = 10


def as_html(network: Network) -> str:
    """The network's size and method, its strongest edges, and any advice."""
    size = f"{number_of(len(network.names), 'variable')}, {number_of(network.n_edges, 'edge')}"
    method = network.info.get("method", "unknown method")
    notes = "".join(f"<li>{_text(note)}</li>" for note in network.info.get("advice", ()))
    return (
        f"<div><p><b>Network</b>: {size}, {_text(method)}</p>{_strongest(network)}<ul>{notes}</ul>"
        "<p><code>.edges()</code> lists every edge, and <code>plot_network</code> draws them.</p>"
        "</div>"
    )


def _strongest(network: Network) -> str:
    edges = network.edges().head(_EDGES_SHOWN)
    if edges.empty:
        return ""
    largest = edges["weight"].abs().max() or 1
    heads = ["source", "target", "", weight_name(network), *network.edge_statistics]
    rows = ["".join(f"<th>{_text(head)}</th>" for head in heads)]
    for (source, target, *numbers), sign in zip(edges.values, signs(network, edges), strict=True):
        width = 6 * abs(numbers[0]) / largest
        bar = f'<div style="height:.6em;width:{width:.1f}em;background:{SIGN_COLORS[sign]}"></div>'
        cells = [_text(source), _text(target), bar, *(f"{number:.3g}" for number in numbers)]
        rows.append("".join(f"<td>{cell}</td>" for cell in cells))
    # The classes stop MathJax from reading a name's dollar signs as mathematics.
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table>'


def _text(value: object) -> str:
    return escape(printable(str(value)))
