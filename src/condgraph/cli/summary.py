"""A network in a screenful of plain text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from condgraph.cli.terminal import printable
from condgraph.core.errors import quoted

if TYPE_CHECKING:
    from condgraph.core.network import Network

_MODELS = {
    "gaussian": ("Gaussian", "partial correlations"),
    "ising": ("Ising", "log odds ratios"),
    "potts": ("Potts", "norms of the interaction tables"),
    "poisson": ("Poisson", "couplings"),
    "mixed": ("mixed", "standardised couplings, unsigned at a category"),
}


def summarise(network: Network, top: int) -> str:
    """What was fitted, how, with what proof, and the `top` strongest edges."""
    info, size = network.info, len(network.names)
    isolated = int((network.weights.count_nonzero(axis=1) == 0).sum())
    density = network.n_edges / max(size * (size - 1) / 2, 1)
    facts = {
        "Data": _data(info, size),
        **_guesses(info),
        "Treatment": _sentences(info.get("treatment", ())),
        "Method": info["method"] + (f", {info['rule'].upper()} rule" if "rule" in info else ""),
        "Threshold" if "threshold" in info or "forward" in info else "Penalty": _tuning(info),
        "Certificate": _certificate(info),
        "Network": f"{_count(network.n_edges, 'edge')} ({density:.1%} of pairs), "
        f"{isolated:,} isolated",
    }
    lines = [f"{label:<12} {fact}" for label, fact in facts.items() if fact]
    return "\n".join([*lines, *_strongest(network, top)])


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _data(info: Mapping[str, Any], size: int) -> str:
    if "kinds" not in info:
        return f"covariance of {_count(size, 'variable')} from {info['n_samples']:,.0f} rows"
    kinds = ", ".join(
        f"{count:,} {kind}" for kind, count in Counter(info["kinds"].values()).items()
    )
    shape = f"{info['n_rows']:,} rows, {_count(size, 'variable')}"
    return f"{shape} ({kinds}), modelled as {_MODELS[info['family']][0]}"


def _guesses(info: Mapping[str, Any]) -> dict[str, str]:
    """In a mixed model, the columns of each kind."""
    columns: dict[str, list[str]] = {}
    for name, kind in info["kinds"].items() if info["family"] == "mixed" else ():
        columns.setdefault(f" {kind}", []).append(name)
    return {kind: quoted(names, 8) for kind, names in columns.items()}


def _sentences(sentences: Iterable[str]) -> str:
    return ("\n" + " " * 13).join(map(printable, sentences))


def _tuning(info: Mapping[str, Any]) -> str:
    if "threshold" in info:
        return (
            f"edges more than {info['threshold']:.0%} probable; about "
            f"{info['expected_false_edges']:,.1f} of them are expected to be false"
        )
    setting = f"{info['alpha']:.4g}"
    if "forward" in info:
        setting = f"forward {info['forward']:.4g}, backward {info['backward']:.4g}"
    if "node_alphas" in info["selection"]:
        setting = f"one per variable (median {setting})"
    return f"{setting}, {_how_chosen(info['selection'])}"


def _how_chosen(selection: Mapping[str, Any]) -> str:
    if selection["selector"] == "EBIC":
        scored = "refits" if selection["refit"] else "penalised fits"
        return f"chosen by EBIC (gamma {selection['gamma']:g}) on {scored}"
    if selection["selector"] == "cross-validation":
        return (
            f"chosen by {selection['folds']}-fold cross-validation, which is tuned for prediction"
        )
    return "as given" if selection["selector"] == "given" else f"chosen by {selection['selector']}"


def _certificate(info: Mapping[str, Any]) -> str:
    certificate = info["certificate"]
    if "duality_gap" not in certificate:
        return f"KKT residual {certificate['kkt_residual']:.1e}"
    subject = ", for the maximum likelihood weights" if info["refitted"] else ""
    return f"duality gap {certificate['duality_gap']:.1e} per variable{subject}"


def _strongest(network: Network, top: int) -> list[str]:
    edges = network.edges().head(top)
    if edges.empty:
        return []
    sources, targets = ([printable(name) for name in edges[end]] for end in ("source", "target"))
    width = max(map(len, sources))
    kinds, family = network.info.get("kinds", {}), network.info["family"]
    weights = [
        f"{weight: .3f}"
        if family == "potts" or "categorical" in (kinds.get(a), kinds.get(b))
        else _signed(weight)
        for a, b, weight in edges.itertuples(index=False)
    ]
    rows = zip(weights, sources, targets, strict=True)
    return [
        "",
        f"Strongest edges ({_MODELS[network.info['family']][1]})",
        *(f"  {weight:<6}  {source:<{width}} -- {target}" for weight, source, target in rows),
    ]


def _signed(weight: float) -> str:
    return f"{weight:+.3f}" if abs(weight) >= 5e-4 else f"{weight:+.1e}"
