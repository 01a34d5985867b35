"""How well each tool's defaults recover known graphs. The arguments are the seeds."""

import sys
import tempfile
import warnings
from pathlib import Path

import families
import numpy as np
import pandas as pd
import pyhuge
from harness import judge, print_header, print_row, run_r
from sklearn.covariance import GraphicalLassoCV
from sklearn.preprocessing import scale

import condgraph as cg

recovery = judge("recovery")


def huge(rows, criterion):
    path = pyhuge.huge(rows, verbose=False)
    return pyhuge.huge_select(path, criterion, verbose=False).refit.toarray()


def qgraph(rows):
    n, p = rows.shape
    if n <= p:
        return None  # it refuses a singular matrix
    with tempfile.TemporaryDirectory() as folder:
        given, result = Path(folder, "S"), Path(folder, "weights")
        np.corrcoef(rows, rowvar=False).tofile(given)
        run_r("RSCRIPT_QGRAPH", "qgraph.R", given, p, n, result, 0)
        return np.fromfile(result).reshape(p, p)


def scikit_learn(rows):
    try:
        with warnings.catch_warnings(action="ignore"):
            return GraphicalLassoCV().fit(scale(rows)).precision_
    except FloatingPointError:
        return None


def ours(estimator):
    return lambda rows: estimator.fit(rows).network_.weights.toarray()


TOOLS = {
    "**condgraph default**": lambda rows: cg.learn_network(rows).weights.toarray(),
    "`NeighborhoodSelection()`": ours(cg.NeighborhoodSelection()),
    "`StepwiseGGM()`": ours(cg.StepwiseGGM()),
    "`GraphicalLasso()`": ours(cg.GraphicalLasso()),
    "pyhuge, RIC": lambda rows: huge(rows, "ric"),
    "pyhuge, StARS": lambda rows: huge(rows, "stars"),
    "qgraph": qgraph,
    "scikit-learn": scikit_learn,
}


def compare(problems):
    """Mean Matthews correlation by family, over the problems that a tool answers."""
    names = list(dict.fromkeys(name for name, _, _ in problems))
    print_header("Tool", *names, "Mean", "Unanswered")
    for tool, fit in TOOLS.items():
        found = [(name, fit(rows), truth) for name, rows, truth in problems]
        scores = pd.DataFrame(
            (name, recovery.matthews(graph, truth))
            for name, graph, truth in found
            if graph is not None
        )
        means = scores.groupby(0)[1].mean()[names]
        unanswered = len(problems) - len(scores)
        print_row(tool, *(f"{mean:.2f}" for mean in means), f"{means.mean():.3f}", unanswered)


def empty_on_noise():
    shapes = [(10, 120), (30, 5), (120, 40), (100, 300), (2000, 20)]
    rng = np.random.default_rng(int(seeds[0]))
    print_header("Pure noise, 200 runs", *(f"{n} x {p}" for n, p in shapes))
    counts = [
        sum(cg.learn_network(rng.normal(size=shape)).n_edges == 0 for _ in range(200))
        for shape in shapes
    ]
    print_row("Empty graph", *(f"{count / 200:.0%}" for count in counts))


if __name__ == "__main__":
    seeds = [int(seed) for seed in sys.argv[1:]] or [101, 102]
    for source in (recovery.problems, families.problems, families.faint_problems):
        compare([problem for seed in seeds for problem in source(seed)])
    empty_on_noise()
