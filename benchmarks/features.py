"""Every feature on a usual table, on ten times its rows and columns, and on harder tables.

Name features, tables or both to run only those. Nothing was tuned to the simulated tables.
"""

import contextlib
import io
import sys
import tempfile
import time
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from harness import duration, print_header, print_row, table
from typer.testing import CliRunner

import condgraph as cg
from condgraph.cli import app


def simulated(n_rows, size, **shape):
    return cg.simulate.gaussian("small-world", size, n_rows, random_state=7, **shape).data


def nearly_singular(n_rows, size):
    """A complete graph, whose correlations have a condition number of about 10,000."""
    rng = np.random.default_rng(7)
    basis = np.linalg.qr(rng.normal(size=(size, size)))[0]
    rows = rng.normal(size=(n_rows, size)) * np.geomspace(1, 0.01, size) @ basis
    return pd.DataFrame(rows).add_prefix("x")


SOURCES = {
    "500 x 30": lambda: simulated(500, 30),
    "5,000 x 30": lambda: simulated(5000, 30),
    "500 x 300": lambda: simulated(500, 300),
    "5,000 x 300": lambda: simulated(5000, 300),
    "dense": lambda: nearly_singular(1000, 60),
    "gene_eye": lambda: table("gene_eye").iloc[:, :80],  # a mean correlation of 0.6
}


class Tables:
    """One table, seen in several ways. Each is made when it is first used."""

    def __init__(self, name):
        self.name, data = name, SOURCES[name]()
        self.data = (data - data.mean()) / data.std()
        self.groups = np.arange(len(data)) * 4 // len(data)
        self.halves = self.data.iloc[::2], self.data.iloc[1::2]
        self.ordinal, self.binary = (self.data + 0.5).clip(-2, 2).round(), self.data > 0.5
        rng, positions = np.random.default_rng(7), np.arange(data.shape[1])
        self.gappy = self.data.mask(rng.random(data.shape) < 0.1)
        self.mixed = self.data.where(np.broadcast_to(positions % 2 > 0, data.shape), self.binary)
        self.mixed = self.mixed.astype(float)
        self.letters = self.like(np.array([*"ACGU"])[np.digitize(self.data, [-0.7, 0, 0.7])])
        self.counts = self.like(rng.poisson(np.exp(1 + self.data / 4)))
        depth = rng.normal(scale=0.7, size=(len(data), 1)) + rng.normal(size=len(positions))
        self.reads = self.like(rng.poisson(np.exp(2 + depth + self.data)))
        rows = self.data.to_numpy(copy=True)
        for row in range(1, len(rows)):
            rows[row] += 0.3 * rows[row - 1] + 0.2 * np.roll(rows[row - 1], 1)
        self.series, self.people = self.like(rows), np.arange(len(rows)) // 50

        samples = pd.Index([f"s{row}" for row in range(len(data))], name="sample")
        sheet = pd.DataFrame({"site": np.array([*"abcd"])[self.groups]}, samples).sample(
            frac=1, random_state=7
        )
        sheet.to_csv(self.file("sheet"))
        self.data.set_axis(samples).to_csv(self.file("samples"))
        self.series.assign(person=self.people).to_csv(self.file("diary"), index=False)
        for kind in ("data", "letters", "reads"):
            getattr(self, kind).to_csv(self.file(kind), index=False)

    def like(self, values):
        return pd.DataFrame(np.asarray(values), columns=self.data.columns)

    def file(self, kind):
        return f"{self.name} {kind}.csv"

    @cached_property
    def network(self):
        return cg.learn_network(self.data)

    @cached_property
    def saved(self):
        cg.write_network(self.network, path := f"{self.name}.json")
        return path

    @cached_property
    def resampled(self):
        return cg.bootstrap_edges(None, self.data, 20, alpha=0.1)

    @cached_property
    def grouped(self):
        return cg.learn_groups(self.data, groups=self.groups)

    @cached_property
    def compared(self):
        return cg.compare_networks(*self.halves, n_permutations=20, alpha=0.1)


def command(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    if result.exit_code:
        raise cg.InputError(result.stderr)


def drawn(plot, *arguments):
    """A figure is only rendered when it is saved."""
    from matplotlib import pyplot

    plot(*arguments)
    pyplot.savefig("figure.png")
    pyplot.close("all")


# Each takes the attributes of `Tables` that it names, which are made before the clock starts.
FEATURES = {
    "default": lambda data: cg.learn_network(data),
    "default, estimator": lambda data: cg.BayesianGGM().fit(data),
    "default, command": lambda file: command("fit", file("data"), "-o", "edges.csv"),
    "gaps": lambda gappy: cg.learn_network(gappy),
    "ordinal": lambda ordinal: cg.learn_network(ordinal),
    "noise": lambda data: cg.learn_network(data, noise=0.1),
    "Kendall": lambda data: cg.learn_network(data, correlation="kendall"),
    "composition": lambda data: cg.learn_network(np.exp(data), compositional=True),
    "dependent rows": lambda series: cg.learn_network(series),
    "counts with depth": lambda reads: cg.learn_network(reads),
    "counts with depth, command": lambda file: command("fit", file("reads")),
    "metadata": lambda file: cg.learn_network(
        file("samples"), metadata=file("sheet"), covariates="site"
    ),
    "glasso, EBIC": lambda data: cg.GraphicalLasso().fit(data),
    "glasso, cross-validated": lambda data: cg.GraphicalLasso(select="cv").fit(data),
    "glasso, StARS": lambda data: cg.GraphicalLasso(select="stars").fit(data),
    "glasso, RIC": lambda data: cg.GraphicalLasso(select="ric").fit(data),
    "neighbourhood": lambda data: cg.NeighborhoodSelection().fit(data),
    "stepwise": lambda data: cg.StepwiseGGM().fit(data),
    "latent": lambda data: cg.LatentGraphicalLasso().fit(data),
    "latent thresholding": lambda data: cg.LatentThresholding().fit(data),
    "refit": lambda data, network: cg.refit_network(data, network),
    "Ising": lambda binary: cg.learn_network(binary),
    "Potts": lambda letters: cg.learn_network(letters),
    "Poisson": lambda counts: cg.learn_network(counts, family="poisson"),
    "mixed": lambda mixed: cg.learn_network(mixed, family="mixed"),
    "contacts": lambda letters: cg.contact_scores(letters),
    "contacts, command": lambda file: command("contacts", file("letters")),
    "temporal": lambda series: cg.learn_temporal(series),
    "temporal, diary": lambda series, people: cg.learn_temporal(series, subjects=people),
    "temporal, command": lambda file: command(
        "fit", file("diary"), "--temporal", "--subject", "person", "-o", "diary.json"
    ),
    "GraphicalVAR": lambda series: cg.GraphicalVAR().fit(series),
    "four groups": lambda data, groups: cg.learn_groups(data, groups=groups),
    "four groups, command": lambda file: command(
        "fit", file("samples"), "--metadata", file("sheet"), "--group", "site"
    ),
    "joint lasso": lambda data, groups: cg.JointGraphicalLasso().fit(data, groups),
    "joint lasso, fused": lambda data, groups: cg.JointGraphicalLasso(penalty="fused").fit(
        data, groups
    ),
    "p-values": lambda data: cg.edge_pvalues(data),
    "p-values, gaps": lambda gappy: cg.edge_pvalues(gappy),
    "p-values, ordinal": lambda ordinal: cg.edge_pvalues(ordinal),
    "p-values, mixed": lambda mixed: cg.edge_pvalues(mixed, family="mixed"),
    "p-values, command": lambda file: command("fit", file("data"), "--fdr", "0.05"),
    "20 resamples": lambda data: cg.bootstrap_edges(None, data, 20),
    "20 case drops": lambda data: cg.case_dropping(None, data, 20),
    "20 permutations": lambda halves: cg.compare_networks(*halves, n_permutations=20),
    "centralities": lambda network: cg.node_table(network),
    "predictability": lambda network, data: cg.node_table(network, data),
    "filling gaps": lambda network, gappy: cg.model.fill_missing(network, gappy),
    "likelihood, gaps": lambda network, gappy: cg.model.log_likelihood(network, gappy),
    "sampling": lambda network, data: cg.model.sample(network, len(data)),
    "diagnose, command": lambda saved: command("diagnose", saved),
    "inspect, command": lambda file: command("inspect", file("data")),
    "query, command": lambda saved: command("query", saved, "components"),
    "JSON, read": lambda saved: cg.read_network(saved),
    "GraphML": lambda network: cg.write_network(network, "net.graphml"),
    "report": lambda network: cg.write_network(network, "net.html"),
    "report, groups": lambda grouped: cg.write_network(grouped, "groups.html"),
    "picture": lambda network: cg.write_network(network, "net.png"),
    "picture, command": lambda saved: command("export", saved, "-o", "net.pdf"),
    "picture, groups": lambda grouped: cg.write_network(grouped, "groups.png"),
    "heatmap": lambda network: drawn(cg.plotting.plot_heatmap, network),
    "centrality plot": lambda network: drawn(cg.plotting.plot_centralities, cg.node_table(network)),
    "interval plot": lambda resampled: drawn(cg.plotting.plot_intervals, resampled),
    "difference plot": lambda resampled: drawn(cg.plotting.plot_differences, resampled),
    "comparison plot": lambda compared: drawn(cg.plotting.plot_comparison, compared),
}


def timing(feature, tables, clock=time.perf_counter):
    code = feature.__code__
    given = [getattr(tables, name) for name in code.co_varnames[: code.co_argcount]]
    start = clock()
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            feature(*given)
    except cg.InputError:
        return "refused"
    return duration(clock() - start)


if __name__ == "__main__":
    features, sources = ([x for x in sys.argv if x in some] or some for some in (FEATURES, SOURCES))
    if unknown := set(sys.argv[1:]) - {*FEATURES, *SOURCES}:
        sys.exit(f"No such feature or table: {unknown}")
    print_header("Feature", *sources)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(Path(folder)):
        usual, tables = Tables("500 x 30"), [Tables(name) for name in sources]
        for name in features:
            timing(FEATURES[name], usual)  # loads the compiled code
            print_row(name, *(timing(FEATURES[name], each) for each in tables))
