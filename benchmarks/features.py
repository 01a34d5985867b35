"""Every feature on a usual table, and on ten times its rows or columns. Name features to run those.

The tables are simulated, and nothing was tuned to them.
"""

import contextlib
import io
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
from harness import duration, print_header, print_row
from typer.testing import CliRunner

import condgraph as cg
from condgraph.cli import app

SHAPES = [(500, 30), (5000, 30), (500, 300)]


@cache
def tables(n_rows, size):
    """One graph, seen in several ways."""
    rng = np.random.default_rng(7)
    data = cg.simulate.gaussian("small-world", size, n_rows, random_state=7).data
    data /= data.std()
    mixed = data.copy()
    mixed.iloc[:, ::2] = (data.iloc[:, ::2] > 0).astype(float)
    data.to_csv(path := f"{n_rows}x{size}.csv", index=False)
    cg.write_network(network := cg.learn_network(data), saved := f"{n_rows}x{size}.json")
    return {
        "data": data,
        "gappy": data.mask(rng.random(data.shape) < 0.1),
        "ordinal": (data + 0.5).clip(-2, 2).round(),
        "binary": data > 0.5,
        "letters": data.map(lambda value: "abc"[(value > -0.4) + (value > 0.4)]),
        "counts": data.map(lambda value: rng.poisson(np.exp(1 + value / 4))),
        "mixed": mixed,
        "path": path,
        "saved": saved,
        "network": network,
    }


def command(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    if result.exit_code:
        sys.exit(result.stderr)


def halves(data):
    return data.iloc[::2], data.iloc[1::2]


FEATURES = {
    "default": lambda data, **_: cg.learn_network(data),
    "default, estimator": lambda data, **_: cg.BayesianGGM().fit(data),
    "default, command": lambda path, **_: command("fit", path, "-o", "edges.csv"),
    "gaps": lambda gappy, **_: cg.learn_network(gappy),
    "ordinal": lambda ordinal, **_: cg.learn_network(ordinal),
    "noise": lambda data, **_: cg.learn_network(data, noise=0.1),
    "Kendall": lambda data, **_: cg.learn_network(data, correlation="kendall"),
    "composition": lambda data, **_: cg.learn_network(np.exp(data), compositional=True),
    "glasso, EBIC": lambda data, **_: cg.GraphicalLasso().fit(data),
    "glasso, cross-validated": lambda data, **_: cg.GraphicalLasso(select="cv").fit(data),
    "glasso, StARS": lambda data, **_: cg.GraphicalLasso(select="stars").fit(data),
    "glasso, RIC": lambda data, **_: cg.GraphicalLasso(select="ric").fit(data),
    "neighbourhood": lambda data, **_: cg.NeighborhoodSelection().fit(data),
    "stepwise": lambda data, **_: cg.StepwiseGGM().fit(data),
    "latent": lambda data, **_: cg.LatentGraphicalLasso().fit(data),
    "latent thresholding": lambda data, **_: cg.LatentThresholding().fit(data),
    "Ising": lambda binary, **_: cg.learn_network(binary),
    "Potts": lambda letters, **_: cg.learn_network(letters),
    "Poisson": lambda counts, **_: cg.learn_network(counts, family="poisson"),
    "mixed": lambda mixed, **_: cg.learn_network(mixed),
    "p-values": lambda data, **_: cg.edge_pvalues(data),
    "p-values, gaps": lambda gappy, **_: cg.edge_pvalues(gappy),
    "p-values, ordinal": lambda ordinal, **_: cg.edge_pvalues(ordinal),
    "20 resamples": lambda data, **_: cg.bootstrap_edges(None, data, 20),
    "20 permutations": lambda data, **_: cg.compare_networks(*halves(data), n_permutations=20),
    "centralities": lambda network, **_: cg.node_table(network),
    "predictability": lambda network, data, **_: cg.node_table(network, data),
    "filling gaps": lambda network, gappy, **_: cg.model.fill_missing(network, gappy),
    "likelihood, gaps": lambda network, gappy, **_: cg.model.log_likelihood(network, gappy),
    "diagnose, command": lambda saved, **_: command("diagnose", saved),
    "inspect, command": lambda path, **_: command("inspect", path),
    "JSON, read": lambda saved, **_: cg.read_network(saved),
    "GraphML": lambda network, **_: cg.write_network(network, "net.graphml"),
    "report": lambda network, **_: cg.write_network(network, "net.html"),
    "picture": lambda network, **_: cg.write_network(network, "net.png"),
}


def seconds(feature, shape):
    given, start = tables(*shape), time.perf_counter()
    feature(**given)
    return time.perf_counter() - start


if __name__ == "__main__":
    print_header("Feature", *(f"{n_rows:,} x {size}" for n_rows, size in SHAPES))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(Path(folder)):
        for name in sys.argv[1:] or FEATURES:
            with contextlib.redirect_stderr(io.StringIO()):
                seconds(FEATURES[name], SHAPES[0])  # loads the compiled code
                times = [duration(seconds(FEATURES[name], shape)) for shape in SHAPES]
            print_row(name, *times)
