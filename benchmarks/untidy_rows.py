"""How well the default recovers known graphs from untidy tables, beside pyhuge.

Each tool has two columns, both means over the seeds: the Matthews correlation with the true graph,
and the number of edges that it finds in the same kind of table when there is no true edge.
"""

import argparse
import zlib

import numpy as np
import pandas as pd
from harness import print_header, print_row
from scipy import stats
from untidy_tables import SETS, Source

import condgraph as cg


def ours(table, **options):
    network = cg.learn_network(table, **options)
    return pd.DataFrame(network.weights.toarray(), list(network.names), list(network.names))


def huge(table):
    """Neighbourhood lasso of the normal scores, with the penalty chosen by RIC."""
    import pyhuge  # only this column needs it

    scores = stats.norm.ppf(stats.rankdata(table, axis=0) / (len(table) + 1))
    path = pyhuge.huge(scores, verbose=False)
    graph = pyhuge.huge_select(path, "ric", verbose=False).refit.toarray()
    return pd.DataFrame(graph, table.columns, table.columns)


TOOLS = {
    "default": lambda table, tidy: ours(table),
    "face value": lambda table, tidy: ours(table, face_value=True),
    "by hand": lambda table, tidy: ours(tidy),
    "pyhuge": lambda table, tidy: huge(table),
}


def edges(weights, columns):
    """Whether each pair of the table's columns is joined. An absent column has no edges."""
    matrix = weights.reindex(index=columns, columns=columns, fill_value=0).to_numpy()
    return matrix[np.triu_indices(len(columns), 1)] != 0


def matthews(found, real):
    return np.corrcoef(found, real)[0, 1] if 0 < found.sum() < len(found) else 0.0


def trials(name, case, seed, tools):
    """Yield a record for each tool, with and without true edges. A refusal finds no edges."""
    for empty in (False, True):
        source = Source(np.random.default_rng([seed, zlib.crc32(name.encode()), empty]), empty)
        table, tidy = (frame.reset_index(drop=True) for frame in case(source))
        variables = [f"x{index}" for index in range(len(source.precision))]
        real = edges(pd.DataFrame(source.precision, variables, variables), table.columns)
        for tool in tools:
            try:
                found, refused = edges(TOOLS[tool](table, tidy), table.columns), False
            except (cg.InputError, cg.ConvergenceError):
                found, refused = np.zeros_like(real), True
            yield tool, empty, found.sum() if empty else matthews(found, real), refused


def print_means(label, records, tools):
    records = pd.DataFrame(records, columns=["tool", "empty", "score", "refused"])
    means = records.groupby(["tool", "empty"]).score.mean()
    print_row(
        label,
        *(f"{means[tool, False]:.2f}" for tool in tools),
        *(f"{means[tool, True]:.1f}" for tool in tools),
        records.refused.sum(),
    )


def compare(title, cases, seeds, tools):
    print_header(title, *tools, *(f"No true edge: {tool}" for tool in tools), "Refusals")
    flaws, controls = [], []
    for name, case in cases.items():
        records = [record for seed in seeds for record in trials(name, case, seed, tools)]
        (controls if name.startswith("control") else flaws).extend(records)
        print_means(name, records, tools)
    if flaws and controls:
        print_means("**Flaws**", flaws, tools)
        print_means("**Controls**", controls, tools)
    print_means("**Mean**", flaws + controls, tools)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--set", choices=[*SETS, "all"], default="standard", help="default: standard")
    add("--cases", nargs="+", default=[""], metavar="TEXT", help="only names that contain one")
    add("--seeds", type=int, default=4, help="how many seeds (default: 4)")
    add("--first-seed", type=int, default=101, help="default: 101")
    add("--face-value", action="store_true", help="add the default with no corrections")
    add("--by-hand", action="store_true", help="add the default on the table tidied by hand")
    add("--no-pyhuge", action="store_true", help="leave the peer out")
    given = parser.parse_args()
    if given.seeds < 1 or given.first_seed < 0:
        parser.error("--seeds must be 1 or more, and --first-seed 0 or more")
    wanted = [True, given.face_value, given.by_hand, not given.no_pyhuge]
    tools = [tool for tool, is_wanted in zip(TOOLS, wanted, strict=True) if is_wanted]
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    chosen = {
        title: {name: case for name, case in cases.items() if any(t in name for t in given.cases)}
        for title, cases in SETS.items()
        if given.set in (title, "all")
    }
    if not any(chosen.values()):
        parser.error(f"no case of --set {given.set} matches --cases")
    for title, cases in chosen.items():
        if cases:
            compare(title.capitalize(), cases, seeds, tools)


if __name__ == "__main__":
    main()
