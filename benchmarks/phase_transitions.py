"""The chance of recovering a signed graph rises from 0 to 1 at a fixed n / log d, whatever d is.

python benchmarks/phase_transitions.py [--trials 50] [--results results.csv] [--figures FOLDER]
"""

import argparse
import math
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from harness import HERE, print_header, print_row
from matplotlib.figure import Figure

import condgraph as cg

GAUSSIAN = {
    "Chain": partial(cg.simulate.gaussian, "chain", correlation=0.3),
    "Grid": partial(cg.simulate.gaussian, "grid", weights=0.15, negative=1, diagonal=1),
    "Star": partial(cg.simulate.gaussian, "star", degree=6, correlation=0.25),
}
ISING = {
    "Chain": partial(cg.simulate.ising, "chain", weights=0.5, negative=0.5),
    "Grid": partial(cg.simulate.ising, "grid", weights=0.25, negative=0.5),
    "Star": partial(cg.simulate.ising, "star", degree=6, weights=0.4, negative=0.5),
}
# The estimator, its models, and their numbers of variables.
METHODS = {
    "Graphical lasso": (cg.GraphicalLasso, GAUSSIAN, (36, 100, 324)),
    "Neighbourhood lasso": (cg.NeighborhoodSelection, GAUSSIAN, (36, 100, 324)),
    "Ising": (partial(cg.NeighborhoodSelection, family="ising"), ISING, (25, 49, 121)),
}
PENALTY = 3.5  # times sqrt(log d / n), in every panel
MIDDLES = {  # of each panel's range of n / log d
    "Graphical lasso": {"Chain": 240, "Grid": 880, "Star": 310},
    "Neighbourhood lasso": {"Chain": 240, "Grid": 880, "Star": 310},
    "Ising": {"Chain": 108, "Grid": 380, "Star": 165},
}
STEPS = np.geomspace(0.6, 1.75, 9)


def trial(method, graph, size, seed):
    """One sample, of which each size takes the first rows."""
    warnings.simplefilter("ignore", cg.AdviceWarning)
    estimator, models, _ = METHODS[method]
    sizes = np.rint(STEPS * MIDDLES[method][graph] * math.log(size)).astype(int)
    truth = models[graph](size, sizes[-1], random_state=seed)
    results = []
    for n in sizes:
        fit = estimator(PENALTY * math.sqrt(math.log(size) / n)).fit(truth.data[:n])
        results.append((method, graph, size, n, cg.diagnostics.recovery(fit, truth).signed_exact))
    return results


def simulate(n_trials):
    jobs = (
        joblib.delayed(trial)(method, graph, size, seed)
        for method, (_, models, sizes) in METHODS.items()
        for graph, size, seed in product(models, sizes, range(n_trials))
    )
    rows = [row for rows in joblib.Parallel(n_jobs=-1)(jobs) for row in rows]
    table = pd.DataFrame(rows, columns=["method", "graph", "d", "n", "recovered"])
    return table.groupby(["method", "graph", "d", "n"], sort=False, as_index=False).mean()


def draw(results, axis, path):
    figure = Figure(figsize=(8.4, 6.4), layout="constrained")
    panels = figure.subplots(len(METHODS), len(GAUSSIAN), sharey=True)
    groups = results.groupby(["method", "graph"], sort=False)
    for panel, ((method, graph), rows) in zip(panels.flat, groups, strict=True):
        styles = zip(("#0072B2", "#D55E00", "#009E73"), "os^", strict=True)
        for (size, curve), (color, marker) in zip(rows.groupby("d"), styles, strict=True):
            style = {"color": color, "marker": marker, "markersize": 4, "label": f"d = {size}"}
            panel.plot(curve[axis], curve["recovered"], **style)
        panel.set_title(f"{method}, {graph.lower()}", fontsize=10)
        panel.set_xlim(left=0)
        panel.spines[["top", "right"]].set_visible(False)
    for panel in panels[:, 0]:
        panel.legend(loc="upper left", frameon=False, fontsize=8, handlelength=1.2, borderpad=0)
    figure.supxlabel(axis, fontsize=11)
    figure.supylabel("Share of trials that recover the signed graph", fontsize=11)
    figure.savefig(path, dpi=90)


def halfway(curve):
    """Where the curve first reaches one half, by interpolation."""
    rising = curve["recovered"].cummax()
    return np.interp(0.5, rising, curve["n"], left=math.nan, right=math.nan)


def report(results):
    print_header("Method", "Graph", "d", "n at 50%", "n / log d at 50%")
    for (method, graph), rows in results.groupby(["method", "graph"], sort=False):
        half = rows.groupby("d")[["n", "recovered"]].apply(halfway)
        columns = half.index, half, half / np.log(half.index)
        print_row(method, graph, *(", ".join(f"{x:.0f}" for x in column) for column in columns))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=50)
    parser.add_argument("--results", type=Path, help="Read if it exists, and written if not.")
    parser.add_argument("--figures", type=Path, default=HERE.parent / "docs" / "figures")
    arguments = parser.parse_args()
    if arguments.results and arguments.results.exists():
        results = pd.read_csv(arguments.results)
    else:
        results = simulate(arguments.trials)
        if arguments.results:
            results.to_csv(arguments.results, index=False)
    results["n / log d"] = results["n"] / np.log(results["d"])
    arguments.figures.mkdir(parents=True, exist_ok=True)
    draw(results, "n", arguments.figures / "transitions_by_rows.png")
    draw(results, "n / log d", arguments.figures / "transitions_rescaled.png")
    report(results)


if __name__ == "__main__":
    main()
