"""Networks of groups: recovery, false and true differences, windows, and time for many subjects.

python benchmarks/group_recovery.py [overlap | null | power | windows | subjects] [seeds]
"""

import resource
import sys
import time
import warnings
from itertools import product

import networkx as nx
import numpy as np
from harness import print_header, print_row
from scipy.signal import lfilter

import condgraph as cg


def edges(size, count, rng):
    graph = nx.gnm_random_graph(size, count, seed=int(rng.integers(2**31)))
    signs = rng.choice([-1, 1], (size, size), p=[0.8, 0.2])
    return np.triu(nx.to_numpy_array(graph)) * rng.uniform(0.5, 1, (size, size)) * signs


def overlapping(overlap, count, size, rng, degree=3):
    total = degree * size // 2
    shared = edges(size, round(overlap * total), rng)
    own = (edges(size, total - round(overlap * total), rng) for _ in range(count))
    return [np.where(shared != 0, shared, upper) for upper in own]


def drifting(count, size, rng):
    """From each window to the next, a tenth of the edges move."""
    graphs = [edges(size, 3 * size // 2, rng)]
    while len(graphs) < count:
        kept = graphs[-1] * (rng.random((size, size)) > 0.1)
        moved = np.count_nonzero(graphs[-1]) - np.count_nonzero(kept)
        graphs.append(np.where(kept != 0, kept, edges(size, moved, rng)))
    return graphs


def diagonal_for(upper):
    return 0.2 - np.linalg.eigvalsh(upper + upper.T)[0]


def rows(upper, count, rng, diagonal=None):
    precision = upper + upper.T + (diagonal or diagonal_for(upper)) * np.eye(len(upper))
    return rng.multivariate_normal(np.zeros(len(upper)), np.linalg.inv(precision), count)


def matthews(networks, graphs):
    pairs, scores = np.triu_indices(len(graphs[0]), 1), []
    for network, upper in zip(networks, graphs, strict=True):
        found = network.weights.toarray()[pairs] != 0
        scores.append(np.corrcoef(found, upper[pairs] != 0)[0, 1] if found.any() else 0)
    return np.mean(scores)


def three_ways(graphs, rng):
    tables = [rows(upper, 60, rng) for upper in graphs]
    pooled = [cg.learn_network(np.vstack(tables))] * len(tables)
    fits = cg.learn_groups(tables).values(), map(cg.learn_network, tables), pooled
    return [matthews(networks, graphs) for networks in fits]


def overlap(rngs):
    print_header("Shared edges", "Together", "Each alone", "Pooled rows")
    for share in (1, 0.8, 0.5, 0):
        runs = [three_ways(overlapping(share, 4, 50, rng), rng) for rng in rngs]
        print_row(f"{share:.0%}", *(f"{mean:.2f}" for mean in np.mean(runs, axis=0)))


def windows(rngs):
    print_header("Together", "Each alone", "Pooled rows")
    runs = [three_ways(drifting(12, 50, rng), rng) for rng in rngs]
    print_row(*(f"{mean:.2f}" for mean in np.mean(runs, axis=0)))


def null(rngs):
    print_header("Rows", "Edges", "Runs with a differing edge")
    for sizes, n_edges in product(((60,) * 4, (500, 10), (300, 300)), (75, 0)):
        wrong = 0
        for rng in rngs:
            upper = edges(50, n_edges, rng)
            wrong += (
                len(cg.learn_groups([rows(upper, size, rng) for size in sizes]).differing()) > 0
            )
        print_row(sizes, n_edges, f"{wrong} of {len(rngs)}")


def power(rngs):
    """Every other group lacks some of the 75 edges, whose partial correlations are about 0.2."""
    print_header("Rows", "Edges that differ", "Share found", "False ones per run")
    for sizes, n_cut in product(((60,) * 4, (300, 300), (150,) * 8), (2, 8)):
        runs = []
        for rng in rngs:
            graphs = np.array([edges(50, 75, rng)] * 2)
            cut = rng.permutation(np.argwhere(graphs[0]))[:n_cut]
            graphs[1][*cut.T] = 0
            diagonal = max(map(diagonal_for, graphs))  # one for both, so that no other edge differs
            tables = [rows(graphs[g % 2], size, rng, diagonal) for g, size in enumerate(sizes)]
            found = cg.learn_groups(tables).differing()
            right = (found.source + found.target).isin([f"x{j}x{k}" for j, k in cut])
            runs.append((right.sum() / n_cut, (~right).sum()))
        print_row(f"{len(sizes)} x {sizes[0]}", n_cut, *(f"{x:.2f}" for x in np.mean(runs, axis=0)))


def subjects(rngs):
    graphs = overlapping(0.8, 100, 200, rngs[0])
    series = [lfilter([1], [1, -0.4], rows(upper, 200, rngs[0]), axis=0) for upper in graphs]
    cg.learn_groups(series[:2], sweeps=1)  # compiles
    start = time.process_time()
    networks = cg.learn_groups(series, n_jobs=1)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print_header("Seconds", "GB", "Matthews")
    print_row(f"{seconds:.0f}", f"{peak / 1e6:.1f}", f"{matthews(networks.values(), graphs):.2f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", cg.AdviceWarning)
    seeds = range(int(sys.argv[2]) if len(sys.argv) > 2 else 10)
    for study in (overlap, null, power, windows, subjects):
        if sys.argv[1:2] in ([], [study.__name__]):
            study([np.random.default_rng(seed) for seed in seeds])
