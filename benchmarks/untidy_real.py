"""The default on real series, and on copies without dependence, where any edge is false."""

import warnings

import numpy as np
import pandas as pd
from harness import SHARED, judge, print_header, print_row, table

import condgraph as cg

SEEDS = range(301, 304)


def homologous(network, twin):
    """How many regions are joined to their twin in the other hemisphere."""
    weights = pd.DataFrame(network.weights.toarray(), network.names, network.names)
    pairs = [(name, twin(name)) for name in weights if twin(name) in weights.columns.drop(name)]
    return f"{sum(weights.loc[pair] > 0 for pair in pairs)} of {len(pairs)} homologous pairs"


def within_sectors(network):
    sector = pd.read_csv(SHARED / "data" / "stocks.columns.csv", index_col=0)["sector"]
    ends = network.edges()[["source", "target"]].head(len(network.names)).map(sector.get)
    return f"{(ends['source'] == ends['target']).mean():.0%} of the strongest within sectors"


def main():
    warnings.simplefilter("ignore", cg.AdviceWarning)
    nulls = judge("nulls")
    tables = {
        "fmri_rest68": (nulls.random_phases, lambda _: ""),
        "fmri_hcp89": (nulls.random_phases, lambda n: homologous(n, lambda x: x[:-1] + "D")),
        "fmri_nitime": (nulls.random_phases, lambda n: homologous(n, lambda x: "R" + x[1:])),
        "fmri_nyu_gordon333": (nulls.random_phases, lambda _: ""),
        "stocks": (nulls.random_signs, within_sectors),
    }
    print_header("Table", "Fit", "Edges", "Edges when null", "Share", "Structure")
    for name, (make_null, structure) in tables.items():
        real = table(name)
        for label, face_value in (("default", False), ("at face value", True)):
            network = cg.learn_network(real, face_value=face_value)
            copies = (make_null(real, np.random.default_rng(seed)) for seed in SEEDS)
            false = np.mean([cg.learn_network(x, face_value=face_value).n_edges for x in copies])
            share = f"{false / network.n_edges:.1%}"
            print_row(
                name, label, f"{network.n_edges:,}", f"{false:,.1f}", share, structure(network)
            )


if __name__ == "__main__":
    main()
