"""The joint graphical lasso: speed beside GGLasso, the selected graphs, and many subjects.

GGLasso runs to tolerances of 1e-6. Ours is timed at its default `tol`, and at the loosest power of
ten at which its objective is no higher than GGLasso's. Times are of the processor, on one thread.

python benchmarks/joint.py [speed] [selection] [subjects]
"""

import contextlib
import io
import resource
import sys
import time
import tracemalloc
from itertools import product

import group_recovery
import numpy as np
import pandas as pd
from harness import data_path, duration, judge, print_header, print_row, table
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

import condgraph as cg

SEEDS = range(100, 105)


def correlations(tables):
    """A constant column is left uncorrelated."""
    matrices = np.nan_to_num([pd.DataFrame(rows).corr() for rows in tables])
    for matrix in matrices:
        np.fill_diagonal(matrix, 1)
    return matrices


def windows(name, count, size=None):
    return correlations(np.array_split(table(name).to_numpy(float)[:, :size], count))


def problems():
    counts, lines = table("scrna"), pd.read_csv(data_path("scrna.rows"))["cell_line"]
    cells = correlations(rows for _, rows in np.log1p(counts.iloc[:, :200]).groupby(lines))
    yield "scrna, by cell line", cells, 0.1, 0.05, "group"
    yield "scrna, by cell line", cells, 0.1, 0.05, "fused"
    yield "stocks, in windows", windows("stocks", 20, 100), 0.15, 0.2, "fused"
    yield "stocks, in windows", windows("stocks", 3), 0.1, 0.1, "group"
    yield "big5, in parts", windows("big5", 3), 0.1, 0.05, "group"
    yield "fmri_nyu_gordon333, in windows", windows("fmri_nyu_gordon333", 3), 0.15, 0.1, "fused"
    yield "fmri_rest68, in windows", windows("fmri_rest68", 6), 0.05, 0.1, "group"
    yield "gene_hess1400, in parts", windows("gene_hess1400", 2, 600), 0.3, 0.1, "group"
    rows, _ = judge("groups").problem(0.8, np.random.default_rng(0), 10, 100, 150)
    simulated = correlations(own for _, own in rows.set_index("group").groupby("group"))
    yield "simulated", simulated, 0.1, 0.2, "group"


def objective(precisions, matrices, alpha, joint_alpha, penalty):
    off = precisions * (1 - np.eye(matrices.shape[1]))
    joint = np.abs(np.diff(off, axis=0)) if penalty == "fused" else np.linalg.norm(off, axis=0)
    fit = np.vdot(matrices, precisions) - np.linalg.slogdet(precisions)[1].sum()
    return fit + alpha * np.abs(off).sum() + joint_alpha * joint.sum()


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def gglasso(matrices, alpha, joint_alpha, penalty):
    from gglasso.solver.admm_solver import ADMM_MGL

    start = np.array([np.eye(matrices.shape[1])] * len(matrices))
    kind = "FGL" if penalty == "fused" else "GGL"
    with contextlib.redirect_stdout(io.StringIO()):
        return ADMM_MGL(matrices, alpha, joint_alpha, kind, start, tol=1e-6, rtol=1e-6)[0]["Theta"]


def speed():
    for penalty in ("group", "fused"):  # compiles both
        gglasso(small := windows("marks", 2), 0.1, 0.1, penalty)
        cg.JointGraphicalLasso(0.1, 0.1, penalty=penalty).fit_covariances(small, 50)
    print_header(
        *("Data", "Groups", "p", "Penalty", "alpha, joint_alpha", "GGLasso", "condgraph", "Ratio"),
        *("Our objective less theirs", "Ratio at an equal objective", "Matrices per group"),
    )
    for name, matrices, alpha, joint_alpha, penalty in problems():
        problem = matrices, alpha, joint_alpha, penalty
        theirs, their_precisions = timed(gglasso, *problem)
        model = cg.JointGraphicalLasso(alpha, joint_alpha, penalty=penalty)
        ours = min(timed(model.fit_covariances, matrices, 50)[0] for _ in range(3))
        tracemalloc.start()
        model.fit_covariances(matrices, 50)
        held = 1 + tracemalloc.get_traced_memory()[1] / matrices.nbytes
        tracemalloc.stop()
        goal = objective(their_precisions, *problem)
        excess = objective(model.precisions_, *problem) - goal
        for tol in 10.0 ** -np.arange(1, 10):
            model.set_params(tol=tol)
            equal = min(timed(model.fit_covariances, matrices, 50)[0] for _ in range(3))
            if objective(model.precisions_, *problem) <= goal:
                break
        times = duration(theirs), duration(ours), f"{theirs / ours:.0f}x"
        setting = *matrices.shape[:2], penalty, f"{alpha}, {joint_alpha}"
        print_row(name, *setting, *times, f"{excess:.1e}", f"{theirs / equal:.0f}x", f"{held:.1f}")


def recovery(networks, truths):
    pairs = zip(networks, truths, strict=True)
    return np.mean([judge("recovery").matthews(n.weights.toarray(), truth) for n, truth in pairs])


def selection():
    overlaps, scores = (1, 0.9, 0.8, 0.5, 0), {}
    for overlap in overlaps:
        for seed in SEEDS:
            rows, truths = judge("groups").problem(overlap, np.random.default_rng(seed))
            parts = [own for _, own in rows.set_index("group").groupby("group")]
            fits = {"Each group's own": [cg.GraphicalLasso().fit(own).network_ for own in parts]}
            for penalty in ("group", "fused"):
                model = cg.JointGraphicalLasso(penalty=penalty).fit(parts)
                fits[penalty] = model.networks_.values()
            for name, networks in fits.items():
                scores.setdefault(name, []).append(recovery(networks, truths))
    print_header("Share of edges in common", *overlaps)
    for name, own in scores.items():
        print_row(name, *(f"{x:.2f}" for x in np.reshape(own, (len(overlaps), -1)).mean(axis=1)))


def subjects():
    """100 autocorrelated series of 200 x 200, with both penalties selected."""
    print_header("Neighbours", "Penalty", "Time", "Peak GB so far", "Matthews")
    for degree, penalty in product((3, 20), ("group", "fused")):
        rng, model = np.random.default_rng(0), cg.JointGraphicalLasso(penalty=penalty)
        graphs = group_recovery.overlapping(0.8, 100, 200, rng, degree)
        series = [
            lfilter([1], [1, -0.5], group_recovery.rows(own, 200, rng), axis=0) for own in graphs
        ]
        model.fit([own[:, :9] for own in series[:2]])  # compiles
        taken, _ = timed(model.fit, series)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        score = group_recovery.matthews(model.networks_.values(), graphs)
        print_row(degree, penalty, duration(taken), f"{peak:.1f}", f"{score:.2f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or ("subjects", "selection", "speed"):
            {"speed": speed, "selection": selection, "subjects": subjects}[part]()
