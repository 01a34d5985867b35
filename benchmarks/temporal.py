"""The accuracy, the false edges and the speed of `learn_temporal` and `GraphicalVAR`.

Arguments: any of "accuracy", "nulls", "peers", "speed" and "scale"; by default all.
"""

import resource
import sys
import time
import warnings

import numpy as np
import pandas as pd
from harness import SHARED, data_path, duration, judge, print_header, print_row, seconds

import condgraph as cg

series, recovery, nulls = judge("series"), judge("recovery"), judge("nulls")
KEYS = {"subjects": "person", "days": "day", "time": "beep"}


def read(name):
    return pd.read_csv(data_path(name))


def weights(networks, name="temporal"):
    return networks[name].weights.toarray()


def accuracy():
    """Matthews correlations of cross-lags and of contemporaneous edges, among 10 variables."""
    print_header("Data", "learn_temporal", "GraphicalVAR")
    for label, n_rows, runs in (("100 rows", 100, 100), ("300 rows", 300, 100), ("Diary", 0, 20)):
        scores = []
        for seed in range(runs):
            rng = np.random.default_rng([1, seed, n_rows])
            lags, precision = model = series.model(10, rng)
            data = (
                series.one_person(*model, n_rows, rng) if n_rows else series.diary(*model, 50, rng)
            )
            for networks in (cg.learn_temporal(data), cg.GraphicalVAR().fit(data).networks_):
                scores.append(series.lag_matthews(weights(networks), lags))
                scores.append(recovery.matthews(weights(networks, "contemporaneous"), precision))
        means = np.reshape(scores, (runs, 2, 2)).mean(axis=0)
        print_row(label, *(f"{lagged:.3f}, {graph:.3f}" for lagged, graph in means))


def independent(rng):
    return series.one_person(0.3 * np.eye(10), np.eye(10), 100, rng)


def varying(rng):
    """Every cross-lag varies about zero, with a standard deviation of 0.15."""
    slopes = 0.2 * np.eye(8) + rng.normal(0, 0.15, (40, 8, 8))
    return [series.one_person(own, np.eye(8), 60, rng) + rng.normal(size=8) for own in slopes]


def other_peoples_columns(rng):
    diary = read("esm_koval").iloc[:, :10]
    people = [own for _, own in diary.groupby("person")]
    for item in diary.columns[3:]:
        pairs = zip(people, rng.permutation(len(people)), strict=True)
        diary[item] = np.concatenate([np.resize(people[k][item], len(own)) for own, k in pairs])
    return diary


def false_edges():
    cases = {"Independent series": independent, "Slopes that vary about zero": varying}
    cases["esm_koval, each item from another person"] = other_peoples_columns
    for name in ("esm_kossakowski", "fmri_rest68", "fmri_hcp89"):
        items = read(name).drop(columns=["date", "day", "beep"], errors="ignore")
        cases[f"{name}, random phases"] = lambda rng, items=items: nulls.random_phases(items, rng)
    print_header("Data", "Runs with no cross-lag", "Runs with no contemporaneous edge")
    for label, draw in cases.items():
        fits = [cg.learn_temporal(draw(np.random.default_rng([2, seed]))) for seed in range(30)]
        lagged = [np.count_nonzero(w) == np.count_nonzero(w.diagonal()) for w in map(weights, fits)]
        graphs = [not networks["contemporaneous"].n_edges for networks in fits]
        print_row(label, f"{np.mean(lagged):.0%}", f"{np.mean(graphs):.0%}")


def peers():
    def reference(name):
        return pd.read_csv(SHARED / "reference" / f"{name}.csv").to_numpy()

    print_header("esm_koval", "Correlation with mlVAR's weights")
    for name, network in cg.learn_temporal(read("esm_koval"), **KEYS).items():
        both = network.weights.toarray().ravel(), reference(f"esm_koval.mlvar.{name}").ravel()
        print_row(name, f"{np.corrcoef(*both)[0, 1]:.3f}")
    fit = cg.GraphicalVAR(0.05, 0.05).fit(read("esm_kossakowski"))
    print_header("esm_kossakowski", "Largest difference from graphicalVAR")
    for name, found in (("beta", fit.lags_.T), ("kappa", fit.precision_)):
        expected = reference(f"esm_kossakowski.graphicalvar_fixed.{name}")
        print_row(name, f"{np.abs(found - expected).max():.1g}")


def speed():
    one, many = read("esm_kossakowski"), read("esm_koval")
    jobs = {
        "learn_temporal, esm_kossakowski": lambda: cg.learn_temporal(one),
        "learn_temporal, esm_koval": lambda: cg.learn_temporal(many, **KEYS),
        "GraphicalVAR, esm_kossakowski": lambda: cg.GraphicalVAR().fit(one),
        "GraphicalVAR at given penalties": lambda: cg.GraphicalVAR(0.05, 0.05).fit(one),
    }
    print_header("Job", "Time")
    for label, job in jobs.items():
        print_row(label, duration(seconds(job)))


def scale():
    rng, chain = np.random.default_rng(3), np.eye(200, k=1)
    model = 0.4 * np.eye(200) + 0.15 * chain, np.eye(200) - 0.3 * (chain + chain.T)
    scans = [series.one_person(*model, 200, rng).to_numpy() for _ in range(100)]
    start = time.perf_counter()
    cg.learn_temporal(scans)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print_header("Job", "Time", "Peak memory")
    elapsed = duration(time.perf_counter() - start)
    print_row("100 subjects, 200 regions, 200 volumes", elapsed, f"{peak:.2f} GB")


if __name__ == "__main__":
    warnings.simplefilter("ignore", cg.AdviceWarning)
    parts = {"accuracy": accuracy, "nulls": false_edges, "peers": peers, "speed": speed}
    for part in sys.argv[1:] or [*parts, "scale"]:
        (parts | {"scale": scale})[part]()
