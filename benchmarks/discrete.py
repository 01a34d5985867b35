"""Ising, Potts, Poisson and mixed fits beside nodewise glmnet with EBIC.

The arguments are any of: speed, recovery, votes, protein.
"""

import resource
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import SHARED, data_path, duration, print_header, print_row, run_r, seconds

import condgraph as cg

KIND = {"ising": "binary", "potts": "categorical", "poisson": "count"}
MGM_KINDS = {"gaussian": "continuous", "poisson": "count", "categorical": "categorical"}
GRAPHS = ["chain", "grid", "random", "hub", "scale-free", "block"]
TABLES = {
    "ising": ["ability", "senate109"],
    "potts": ["sachs_discrete", "depression_fried", "phq_gad_t1"],
    "mixed": ["autism_small", "autism_large"],
}


def glmnet(rows, kinds):
    """Its time and its graph."""
    with tempfile.TemporaryDirectory() as folder:
        given, result = Path(folder, "table.csv"), Path(folder, "graph")
        coded = {
            name: pd.factorize(rows[name])[0] if kind in ("binary", "categorical") else rows[name]
            for name, kind in kinds.items()
        }
        pd.DataFrame(coded).to_csv(given, index=False)
        elapsed = run_r("RSCRIPT_GLMNET", "glmnet.R", given, ",".join(kinds.values()), result)
        return elapsed, np.fromfile(result).reshape(len(kinds), len(kinds))


def speed():
    print_header("Family", "Data", "Size", "glmnet", "Lasso", "Ratio", "Default", "Ratio")
    for family, names in TABLES.items():
        for name in names:
            rows, kinds = pd.read_csv(data_path(name)).fillna(0), None  # glmnet takes no gaps
            if family == "mixed":
                types = pd.read_csv(SHARED / "data" / f"{name}.columns.csv")["type"]
                kinds = dict(zip(rows.columns, types.map(MGM_KINDS), strict=True))
            model = cg.NeighborhoodSelection(family=family, kinds=kinds)
            ours = seconds(partial(model.fit, rows))
            theirs = glmnet(rows, model.network_.info["kinds"])[0]
            default = seconds(partial(cg.learn_network, rows, family=family, kinds=kinds))
            size = " x ".join(f"{count:,}" for count in rows.shape)
            cells = [(duration(own), f"{theirs / own:.1f}x") for own in (ours, default)]
            print_row(family, name, size, duration(theirs), *cells[0], *cells[1])


def recovery():
    print_header("Family", "Rows", "glmnet", "Lasso", "Default")
    for family in ("ising", "potts", "poisson", "mixed"):
        for n_rows, repeats in ((150, 4), (2000, 1)):
            scores = []
            for seed, kind in enumerate(GRAPHS * repeats):
                truth = getattr(cg.simulate, family)(kind, 25, n_rows, random_state=100 + seed)
                kinds = dict(truth.network.info["kinds"])
                model = cg.NeighborhoodSelection(
                    family=family, kinds=None if family in KIND else kinds
                )
                found = glmnet(truth.data, kinds)[1], model.fit(truth.data).network_
                found += (cg.learn_network(truth.data, family=family, kinds=model.kinds),)
                scores.append([cg.diagnostics.recovery(graph, truth).matthews for graph in found])
            print_row(family, f"{n_rows:,}", *(f"{mean:.2f}" for mean in np.mean(scores, axis=0)))


def votes():
    """Strong couplings: rows drawn from the lasso's own model of the Senate."""
    truth = cg.learn_network(data_path("senate109"), method="neighborhood")
    tables = [cg.simulate.sample(truth, 645, random_state=seed) for seed in range(4)]
    print_header("Method", "Matthews")
    for name, method in (("Lasso", "neighborhood"), ("Default", None)):
        found = (cg.learn_network(table, method=method) for table in tables)
        print_row(
            name, f"{np.mean([cg.diagnostics.recovery(x, truth).matthews for x in found]):.2f}"
        )


def protein():
    cg.learn_network(data_path("sachs_discrete"), family="potts")  # loads the compiled code
    start = time.perf_counter()
    network = cg.learn_network(data_path("protein_1atzA"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"\n{network} in {duration(time.perf_counter() - start)} and {peak:.2f} GB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, recovery, votes, protein)}
    for name in sys.argv[1:] or parts:
        parts[name]()
