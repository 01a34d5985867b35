"""What a network's weights stand for in each family, for whatever shows them."""

from __future__ import annotations

from typing import TYPE_CHECKING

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


def weight_name(network: Network) -> str:
    """What one weight is, such as "partial correlation"."""
    return MODELS.get(network.info.get("family", ""), ("", "weight"))[1]


def is_categorical(network: Network) -> list[bool]:
    """Which variables have unordered levels. Their edges' weights are norms, without a sign."""
    kinds, potts = network.info.get("kinds", {}), network.info.get("family") == "potts"
    return [potts or kinds.get(name) == "categorical" for name in network.names]


def signs(network: Network, edges: pd.DataFrame) -> pd.Series[str]:
    """Whether each of these edges is "positive", "negative" or "unsigned"."""
    unordered = [
        n for n, is_so in zip(network.names, is_categorical(network), strict=True) if is_so
    ]
    signed = ~edges[["source", "target"]].isin(unordered).any(axis=1)
    return (
        (edges["weight"] < 0).map({False: "positive", True: "negative"}).where(signed, "unsigned")
    )
