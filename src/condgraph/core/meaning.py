"""What a network's weights stand for in each family, and its summary in a notebook."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

from condgraph.core.wording import number_of, printable

if TYPE_CHECKING:
    import pandas as pd

    from condgraph.core.network import Network
    from condgraph.core.network_set import NetworkSet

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
LEVEL = 0.05  # of the corrected p-value at which a comparison shows a difference
UNSIGNED = (
    "An edge at a categorical variable has no sign: its weight is the size of a table of effects."
)
ARROWS = "An arrow points to the variable that is predicted, and a loop is its effect on itself."
_EDGES_SHOWN, _MEMBERS_SHOWN = 10, 4
_AS_TEXT = "tex2jax_ignore mathjax_ignore"  # or MathJax reads a name's dollar signs as mathematics


def weight_name(network: Network) -> str:
    """What one weight is, such as "partial correlation"."""
    if network.directed:
        return "lagged effect"
    return MODELS[network.report.family][1] if "family" in vars(network.report) else "weight"


def shared_weight_name(networks: Iterable[Network]) -> str:
    """What the weights of these networks are, for the key that they share."""
    return " or ".join(dict.fromkeys(map(weight_name, networks)))


def is_categorical(network: Network | NetworkSet) -> list[bool]:
    """Which variables have unordered levels. Their edges' weights are norms, without a sign."""
    kinds, potts = network.report.kinds, network.report.family == "potts"
    return [potts or kinds.get(name) == "categorical" for name in network.names]


def higher_levels(network: Network | NetworkSet) -> dict[str, str]:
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


def joint(network: Network) -> str:
    """What stands between an edge's two names in a line of text."""
    return "->" if network.directed else "--"


def as_html(network: Network) -> str:
    """The network's size and method, its strongest edges, and any advice."""
    return _summary(network, number_of(network.n_edges, "edge"), _strongest(network))


def set_as_html(networks: NetworkSet) -> str:
    """The set's size and method, each member's size or strongest edges, and any advice."""
    sizes = [f"<b>{_text(k)}</b>: {number_of(v.n_edges, 'edge')}" for k, v in networks.items()]
    if len(networks) > _MEMBERS_SHOWN:
        body = f'<p class="{_AS_TEXT}">{", ".join(sizes)}</p>'
    else:
        parts = zip(sizes, map(_strongest, networks.values()), strict=True)
        body = "".join(f'<p class="{_AS_TEXT}">{size}</p>{table}' for size, table in parts)
    if networks.differences is not None:
        count = number_of(len(networks.differing()), "pair")
        body += f"<p>Probably different between groups: {count}, in <code>.differing()</code>.</p>"
    if networks.subjects:
        count = number_of(len(networks.subjects), "subject")
        body += f"<p><code>.subjects</code> holds the own networks of {count}.</p>"
    return _summary(networks, number_of(len(networks), "network"), body)


def _summary(result: Network | NetworkSet, count: str, body: str) -> str:
    size = f"{number_of(len(result.names), 'variable')}, {count}"
    method = result.report.method or "unknown method"
    notes = "".join(f"<li>{_text(note)}</li>" for note in result.report.advice)
    return (
        f"<div><p><b>{type(result).__name__}</b>: {size}, {_text(method)}</p>{body}<ul>{notes}</ul>"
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
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table class="{_AS_TEXT}">{body}</table>'


def _text(value: object) -> str:
    return escape(printable(str(value)))
