"""What a network's weights stand for in each family, and its summary in a notebook."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

from condgraph.core.wording import number_of, printable

if TYPE_CHECKING:
    import pandas as pd

    from condgraph.core.network import Network

# The model's name, and that of one weight.
MODELS = {
    "gaussian": ("Gaussian", "partial correlation"),
    "ising": ("Ising", "log odds ratio"),
    "potts": ("Potts", "interaction norm"),
    "poisson": ("Poisson", "coupling"),
    "mixed": ("mixed", "standardised coupling"),
}
# Blue and vermilion stay apart in every common kind of colour blindness.
SIGN_COLORS = {"positive": "#1f66b0", "negative": "#d9531e", "unsigned": "#5d6670"}
UNSIGNED = (
    "An edge at a categorical variable has no sign: its weight is the size of a table of effects."
)
_EDGES_SHOWN = 10


def weight_name(network: Network) -> str:
    """What one weight is, such as "partial correlation"."""
    return MODELS[network.report.family][1] if "family" in vars(network.report) else "weight"


def is_categorical(network: Network) -> list[bool]:
    """Which variables have unordered levels. Their edges' weights are norms, without a sign."""
    kinds, potts = network.report.kinds, network.report.family == "potts"
    return [potts or kinds.get(name) == "categorical" for name in network.names]


def higher_levels(network: Network) -> dict[str, str]:
    """The level that counts as 1 in each variable with two named ones. Its edges' signs are its."""
    pairs = zip(network.names, is_categorical(network), strict=True)
    levels = {name: network.report.levels.get(name, ()) for name, is_so in pairs if not is_so}
    return {name: two[1] for name, two in levels.items() if len(two) == 2 and not _ascend(*two)}


def _ascend(first: str, second: str) -> bool:
    """Whether these are numbers in their own order, which needs no explanation."""
    try:
        return float(first) < float(second)
    except ValueError:
        return False


def signs(network: Network, edges: pd.DataFrame) -> pd.Series[str]:
    """Whether each of these edges is "positive", "negative" or "unsigned"."""
    unordered = [
        n for n, is_so in zip(network.names, is_categorical(network), strict=True) if is_so
    ]
    signed = ~edges[["source", "target"]].isin(unordered).any(axis=1)
    return (
        (edges["weight"] < 0).map({False: "positive", True: "negative"}).where(signed, "unsigned")
    )


def as_html(network: Network) -> str:
    """The network's size and method, its strongest edges, and any advice."""
    size = f"{number_of(len(network.names), 'variable')}, {number_of(network.n_edges, 'edge')}"
    method = network.report.method or "unknown method"
    notes = "".join(f"<li>{_text(note)}</li>" for note in network.report.advice)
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
    labels = {name: f"{name} = {level}" for name, level in higher_levels(network).items()}
    heads = ["source", "target", "", weight_name(network), *network.edge_statistics]
    rows = ["".join(f"<th>{_text(head)}</th>" for head in heads)]
    for (source, target, *numbers), sign in zip(edges.values, signs(network, edges), strict=True):
        width = 6 * abs(numbers[0]) / largest
        bar = f'<div style="height:.6em;width:{width:.1f}em;background:{SIGN_COLORS[sign]}"></div>'
        ends = (_text(labels.get(name, name)) for name in (source, target))
        cells = [*ends, bar, *(f"{number:.3g}" for number in numbers)]
        rows.append("".join(f"<td>{cell}</td>" for cell in cells))
    # The classes stop MathJax from reading a name's dollar signs as mathematics.
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table>'


def _text(value: object) -> str:
    return escape(printable(str(value)))
