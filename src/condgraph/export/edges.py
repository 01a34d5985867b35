"""The edges in formats that other programs open."""

import re
from itertools import chain
from typing import BinaryIO

import pandas as pd

from condgraph.core.errors import InputError
from condgraph.core.network import Network

# Leading apostrophes are matched too, so that adding one keeps distinct names distinct.
FORMULA = re.compile(r"['\s]*[-+=@]")
ILLEGAL_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_csv(network: Network, stream: BinaryIO) -> None:
    """One line per edge, strongest first."""
    write_rows(network.edges(), stream)


def write_rows(table: pd.DataFrame, stream: BinaryIO) -> None:
    """A table as CSV. An apostrophe keeps text from running as a formula in a spreadsheet."""
    words = table.select_dtypes(exclude=["number", "bool"]).astype(object)
    texts = {text for text in chain(table, *map(set, words.to_numpy().T)) if isinstance(text, str)}
    escaped = {text: f"'{text}" for text in texts if FORMULA.match(text)}
    if escaped:
        table = table.astype(words.dtypes.to_dict()).replace(escaped).rename(columns=escaped)
    # The csv module quotes a carriage return in a name only if lines end with one.
    line_end = "\r\n" if any("\r" in text for text in texts) else "\n"
    table.to_csv(stream, index=False, lineterminator=line_end, errors="backslashreplace")


def write_graphml(network: Network, stream: BinaryIO) -> None:
    """Every node and edge. Characters that XML forbids are spelled as Python escapes."""
    import networkx as nx

    legal = {
        name: ILLEGAL_IN_XML.sub(lambda match: ascii(match[0])[1:-1], name)
        for name in network.names
    }
    if len(set(legal.values())) < len(legal):
        raise InputError(
            "Two names differ only in characters that GraphML cannot hold. Rename one, "
            "or write .json."
        )
    nx.write_graphml(nx.relabel_nodes(network.to_networkx(), legal), stream)
