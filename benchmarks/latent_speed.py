"""The sparse-minus-low-rank program beside GGLasso, which runs at its default tolerances.

Ours is timed at its default `tol`, and at a looser one that is nearer to GGLasso's accuracy.

python benchmarks/latent_speed.py [most variables]
"""

import contextlib
import io
import sys
import time
from functools import partial

import numpy as np
from gglasso.solver.single_admm_solver import ADMM_SGL
from harness import correlation, duration, print_header, print_row, seconds, table
from threadpoolctl import threadpool_limits

import condgraph as cg


def problems():
    for size, alpha, beta in [(200, 0.06, 1.0), (500, 0.07, 2.0), (1000, 0.07, 3.0)]:
        rows = cg.simulate.gaussian("random", size, 4 * size, hidden=3, negative=0.5).data
        yield "simulated", rows.corr().to_numpy(), alpha, beta
    yield "big5", correlation("big5"), 0.05, 1.0
    yield "fmri_nyu_gordon333", correlation("fmri_nyu_gordon333"), 0.1, 2.0
    yield "stocks", correlation("stocks"), 0.1, 3.0
    yield "stocks", correlation("stocks"), 0.05, 1.0
    yield "gene_hess1400, in part", correlation("gene_hess1400")[:1000, :1000], 0.2, 5.0


def objective(matrix, alpha, beta, sparse, low_rank):
    whole = sparse - low_rank
    paid = alpha * (np.abs(sparse).sum() - np.trace(sparse)) + beta * np.trace(low_rank)
    return np.vdot(matrix, whole) - np.linalg.slogdet(whole)[1] + paid


def gglasso(matrix, alpha, beta):
    with contextlib.redirect_stdout(io.StringIO()):
        start = time.perf_counter()
        found, _ = ADMM_SGL(matrix, alpha, np.eye(len(matrix)), latent=True, mu1=beta)
    return time.perf_counter() - start, objective(matrix, alpha, beta, found["Theta"], found["L"])


def compare(name, matrix, alpha, beta):
    theirs, their_objective = gglasso(matrix, alpha, beta)
    with threadpool_limits(1):  # it gets whichever of one and two threads suits it
        theirs = min(theirs, gglasso(matrix, alpha, beta)[0])
    model = cg.LatentGraphicalLasso(alpha, beta)
    ours = seconds(partial(model.fit_covariance, matrix, 1000))
    excess = objective(matrix, alpha, beta, model.sparse_, model.low_rank_) - their_objective
    times = duration(theirs), duration(ours), f"{theirs / ours:.1f}x"
    print_row(name, len(matrix), alpha, beta, model.rank_, *times, f"{excess:.1e}")


if __name__ == "__main__":
    most = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    gglasso(np.eye(3), 0.1, 1.0)  # compiles it
    columns = "GGLasso", "condgraph", "Ratio", "Our objective less theirs"
    print_header("Data", "p", "alpha", "rank_penalty", "Rank", *columns)
    for problem in problems():
        if len(problem[1]) <= most:
            compare(*problem)
    if most >= 1000:
        rows, model = table("stocks"), cg.LatentGraphicalLasso()
        taken = seconds(lambda: model.fit(rows))
        print(f"\nChoosing both penalties on stocks: {duration(taken)}, rank {model.rank_}")
