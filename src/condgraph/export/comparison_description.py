"""The methods paragraph of a comparison of groups."""

import re
from collections.abc import Callable, Iterator
from itertools import takewhile

from condgraph.core.errors import listed
from condgraph.core.meaning import LEVEL
from condgraph.core.network import Network
from condgraph.core.wording import in_quotes, number_of, printable
from condgraph.export.phrases import UNITS
from condgraph.inference.comparison import Comparison


def paragraph(result: Comparison, describe: Callable[[Network], str]) -> str:
    """What the groups' own paragraphs share, what is each one's own, and the tests."""
    own = {
        name: re.split(r"(?<=\.) (?=[A-Z\d])", describe(network))
        for name, network in result.networks.items()
    }
    *fits, software = _merged(own)
    groups = listed([in_quotes(name) for name in own], 100)
    opening = (
        f"We compared the networks of {len(own)} groups ({groups}), each estimated on its own."
    )
    return printable(" ".join([opening, *fits, *_tests(result), software]))


def _merged(sentences: dict[str, list[str]]) -> Iterator[str]:
    """A sentence that all have is said once. Others come under their group's name."""
    shared = set.intersection(*map(set, sentences.values()))
    remaining = [(name, iter(own)) for name, own in sentences.items()]
    for common in [*(text for text in next(iter(sentences.values())) if text in shared), None]:
        for name, own in remaining:
            if text := " ".join(takewhile(lambda sentence: sentence not in shared, own)):
                yield f"In {in_quotes(name)}, {text[0].lower()}{text[1:]}"
        if common:
            yield common


def _tests(result: Comparison) -> Iterator[str]:
    info, (structure, strength) = result.info, result.tests.to_numpy()
    how = f"moving {UNITS[info['units']]} among the groups"
    how = "swapping the groups within each matched set of rows" if info["paired"] else how
    yield (
        "We tested for differences with a network comparison test (van Borkulo et al., 2023), "
        f"which repeated the whole estimation on {info['n_permutations']:,} permutations "
        f"(seed {info['random_state']}), {how}."
    )
    if aligned := " and ".join(info["aligned"]):
        yield f"Before that, numeric variables were given the same {aligned} in every group."
    if info["keeps_frequencies"]:
        yield (
            "Each row's group was drawn from a multinomial regression on the discrete variables, "
            "so that the permuted groups kept their levels' frequencies."
        )
    if failed := info.get("failed"):
        yield f"Of the permutations, {failed:,} could not be fitted and were left out."
    totals = ", ".join(f"{x:.2f} in {in_quotes(name)}" for name, x in info["strength"].items())
    yield (
        f"The largest difference in an edge was {structure[0]:.2f} (network structure, "
        f"p = {structure[1]:.2g}). Global strength was {totals} (p = {strength[1]:.2g})."
    )
    edges, nodes = (int((x["pvalue"] <= LEVEL).sum()) for x in (result.edges(), result.nodes()))
    yield (
        f"At a family-wise error rate of {LEVEL:g}, by Westfall and Young's step-down method, the "
        f"groups differed in {number_of(edges, 'edge')} and in the strength of "
        f"{number_of(nodes, 'variable')}."
    )
