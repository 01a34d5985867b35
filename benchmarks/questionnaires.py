"""The default beside qgraph's mode on questionnaires, whose edges are many and weak."""

import warnings

import numpy as np
import pandas as pd
from harness import data_path, judge, print_header, print_row

import condgraph as cg

SEEDS = range(500, 506)


def weights(rows, select):
    return cg.learn_network(rows, select=select).weights.toarray()


def main():
    warnings.simplefilter("ignore", cg.AdviceWarning)
    surveys, recovery = judge("surveys"), judge("recovery")
    real = [pd.read_csv(data_path(name)) for name in ("phq_gad_t1", "ptsd_armour", "bfi")]
    problems = [
        (surveys.truth_of(survey), surveys.answers(survey, n, np.random.default_rng([seed, n])))
        for survey in real
        for n in (250, 1000)
        for seed in SEEDS
    ]
    print_header("Fit", "Matthews", "Relative error", "Agreement of two waves")
    for label, select in (("default", None), ("qgraph's mode", "qgraph")):
        fits = [(weights(rows, select), truth) for truth, rows in problems]
        matthews = np.mean([recovery.matthews(*fit) for fit in fits])
        error = np.mean([np.linalg.norm(w - truth) / np.linalg.norm(truth) for w, truth in fits])
        waves = [weights(data_path(f"phq_gad_t{wave}"), select) for wave in (1, 2)]
        agreement = np.corrcoef([wave[np.triu_indices_from(wave, 1)] for wave in waves])[0, 1]
        print_row(label, *(f"{figure:.3f}" for figure in (matthews, error, agreement)))


if __name__ == "__main__":
    main()
