"""The default beside qgraph's mode on questionnaires, whose edges are many and weak."""

import numpy as np
import pandas as pd
from harness import data_path, judge, print_header, print_row

import condgraph as cg

SEEDS = range(1000, 1020)
SURVEYS = ("phq_gad_t1", "ptsd_armour", "bfi")
BINS = [0.1, 0.2, 0.35, 0.5, 0.7, 0.9]
UNRELATED = {
    "continuous": lambda rng, n: rng.normal(size=n),
    "binary": lambda rng, n: rng.integers(2, size=n),
    "text": lambda rng, n: rng.choice(["north", "east", "south", "west"], n),
    "rare": lambda rng, n: (rng.random(n) < 0.02).astype(int),
}


def weights(rows, select):
    return cg.learn_network(rows, select=select).weights.toarray()


def upper(matrix):
    return matrix[np.triu_indices_from(matrix, 1)]


def recovery_table(problems):
    matthews = judge("recovery").matthews
    print_header("Fit", "Matthews", "Relative error", "Agreement of two waves")
    for label, select in (("default", None), ("qgraph's mode", "qgraph")):
        fits = [(weights(rows, select), truth) for truth, rows in problems]
        score = np.mean([matthews(*fit) for fit in fits])
        error = np.mean([np.linalg.norm(w - truth) / np.linalg.norm(truth) for w, truth in fits])
        waves = [upper(weights(data_path(f"phq_gad_t{wave}"), select)) for wave in (1, 2)]
        print_row(label, *(f"{x:.3f}" for x in (score, error, np.corrcoef(waves)[0, 1])))


def calibration_table(problems):
    small = [(truth, rows) for truth, rows in problems if len(rows) == 250]
    fits = (cg.BayesianGGM().fit(rows).edge_probabilities_ for _, rows in small)
    stated = np.concatenate([upper(fit.toarray()) for fit in fits])
    true = np.concatenate([upper(truth) != 0 for truth, _ in small])
    bins = np.digitize(stated, BINS)
    print_header("Pairs", "Mean probability", "Share that are edges")
    for own in (bins == b for b in np.unique(bins)):
        print_row(own.sum(), f"{stated[own].mean():.2f}", f"{true[own].mean():.2f}")


def unrelated_column_table():
    print_header("Survey", *UNRELATED)
    for name in (*SURVEYS, "phq_gad_t2", "depression_fried"):
        survey, cells = pd.read_csv(data_path(name)), []
        alone = cg.learn_network(survey)
        before, size = alone.weights.toarray() != 0, len(alone.names)
        for draw in UNRELATED.values():
            wider = (
                survey.assign(extra=draw(np.random.default_rng(s), len(survey))) for s in SEEDS
            )
            graphs = [weights(table, None) != 0 for table in wider]
            shared = [
                (before & g[:size, :size]).sum() / (before | g[:size, :size]).sum() for g in graphs
            ]
            cells.append(f"{np.mean(shared):.2f}, {np.mean([g[size:].sum() for g in graphs]):.2f}")
        print_row(name, *cells)


def main():
    surveys = judge("surveys")
    problems = [
        (surveys.truth_of(survey), surveys.answers(survey, n, np.random.default_rng([seed, n])))
        for survey in map(pd.read_csv, map(data_path, SURVEYS))
        for n in (250, 1000)
        for seed in SEEDS
    ]
    recovery_table(problems)
    calibration_table(problems)
    unrelated_column_table()


if __name__ == "__main__":
    main()
