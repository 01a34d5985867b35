"""The sentences of the methods paragraph that are about series, or about several groups."""

import math
from collections.abc import Iterator
from typing import Any

from condgraph.core.errors import listed
from condgraph.core.meaning import MODELS, weight_name
from condgraph.core.network import Network
from condgraph.core.network_set import NetworkSet, members_of
from condgraph.core.wording import in_quotes, number_of
from condgraph.export import phrases
from condgraph.export.facts import n_possible

_MOST_LISTED = 6


def model(result: Network | NetworkSet, unsaid: dict[str, Any]) -> str:
    """What was estimated, as it stands before "of 5 variables"."""
    members, family = members_of([result]), MODELS[result.report.family][0]
    if lags := sum(network.directed for network in members):
        if isinstance(result, Network):
            return "the lagged effects in a vector autoregression"
        unsaid.pop("lags", None)
        level = "multilevel " * (result.variation is not None)
        return f"a {level}lag-{lags} vector autoregression"
    one = f"{'an' if family == 'Ising' else 'a'} {family} graphical model"
    return one if isinstance(result, Network) else f"{len(members):,} {family} graphical models"


def design(networks: NetworkSet, unsaid: dict[str, Any]) -> Iterator[str]:
    """Whose rows the members are of. For series, the treatment tells it."""
    if networks.recipe is not None and not any(one.directed for one in networks.values()):
        column = unsaid.pop("groups", None)
        by = f" of {in_quotes(column)}" if isinstance(column, str) else ""
        yield f"There is one for each group{by}, whose variables were centred on their own means."


def outcome(networks: NetworkSet) -> Iterator[str]:
    """Each member's size and meaning, and what was found about their differences."""
    if any(network.directed for network in networks.values()):
        yield from (_of_series(name, network) for name, network in networks.items())
    else:
        yield _of_groups(networks)
    if networks.differences is not None:
        count = number_of(len(networks.differing()), "pair")
        yield f"The probability of differing between the groups is above 0.5 for {count}."
    if networks.variation is not None and len(sizes := networks.variation["sd"]):
        yield (
            f"The lagged effects' standard deviations among subjects range from {sizes.min():.2f} "
            f"to {sizes.max():.2f}."
        )
    if networks.subjects:
        yield "Each subject's own networks were shrunk towards the mean ones."


def lagged_effects(network: Network) -> str:
    """How many there are, and what they mean."""
    count = number_of(n_possible(network), "possible lagged effect")
    own = int((network.weights.diagonal() != 0).sum())
    return f"{network.n_edges:,} of {count}, {own:,} of them of a variable on itself"


def _of_series(name: str, network: Network) -> str:
    subject = f"The network {in_quotes(name)}{phrases.MEMBERS.get(name, '')}"
    kept = ""
    if (threshold := network.report.threshold) is not None and network.n_edges:
        kept = f", kept at a probability above {threshold:.3g}"
        kept += " (0.5 for those)" * (network.directed and threshold != 0.5)
    if network.directed:
        return f"{subject} has {lagged_effects(network)}{kept}; {phrases.LAGGED}."
    edges = f"{network.n_edges:,} of {number_of(n_possible(network), 'possible edge')}"
    return f"{subject} has {edges}{kept}{_weights(network, '; weights')}."


def _of_groups(networks: NetworkSet) -> str:
    counts = [network.n_edges for network in networks.values()]
    pairs = number_of(math.comb(len(networks.names), 2), "possible edge")
    text = f"Of {pairs}, the networks have from {min(counts):,} to {max(counts):,}"
    first = next(iter(networks.values()))
    if len(networks) <= _MOST_LISTED:
        each = [f"{in_quotes(k)}{_rows(v)} has {v.n_edges:,}" for k, v in networks.items()]
        text = f"Of {pairs}, {listed(each, _MOST_LISTED)}"
    if kept := [x for one in networks.values() if (x := one.report.threshold) is not None]:
        sizes = " to ".join(dict.fromkeys(f"{extreme(kept):.3g}" for extreme in (min, max)))
        text += f", kept at a probability above {sizes}"
    method = networks.recipe.method if networks.recipe else None
    return f"{text}{_weights(first, '. Edge weights')}{phrases.SHRINKAGE.get(method, '')}."


def _rows(network: Network) -> str:
    count = network.report.n_rows
    return "" if count is None else f" ({number_of(count, 'observation')})"


def _weights(network: Network, subject: str) -> str:
    name = weight_name(network)
    return f"{subject} are {name}s" * (name != "weight")  # which could be anything
