"""Networks of groups: recovery, false differences, windows, and time for many subjects.

python benchmarks/groups.py [overlap | null | windows | subjects] [seeds]
"""

import resource
import sys
import time
import warnings

import networkx as nx
import numpy as np
from harness import print_header, print_row
from scipy.signal import lfilter

import condgraph as cg


def edges(size, count, rng):
    graph = nx.gnm_random_graph(size, count, seed=int(rng.integers(2**31)))
    signs = rng.choice([-1, 1], (size, size), p=[0.8, 0.2])
    return np.triu(nx.to_numpy_array(graph)) * rng.uniform(0.5, 1, (size, size)) * signs


def overlapping(overlap, count, size, rng):
    total = 3 * size // 2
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


def rows(upper, count, rng):
    weights = upper + upper.T
    precision = weights + (0.2 - np.linalg.eigvalsh(weights)[0]) * np.eye(len(upper))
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
    print_header("Rows", "Runs with a differing edge")
    for sizes in ((60, 60, 60, 60), (500, 10), (300, 300)):
        wrong = 0
        for rng in rngs:
            upper = edges(50, 75, rng)
            networks = cg.learn_groups([rows(upper, size, rng) for size in sizes])
            wrong += (networks.differences.probability > 0.5).any()
        print_row(sizes, f"{wrong} of {len(rngs)}")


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
    for study in (overlap, null, windows, subjects):
        if sys.argv[1:2] in ([], [study.__name__]):
            study([np.random.default_rng(seed) for seed in seeds])
