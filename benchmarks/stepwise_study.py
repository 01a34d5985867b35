"""The design of the stepwise paper's simulation: n = 100, tuned by 5-fold cross-validation.

The argument is the number of replicates.
"""

import sys

import pandas as pd
from harness import print_header, print_row

import condgraph as cg

MODELS = {
    "AR(1)": ("chain", {"correlation": 0.4}),
    "NN(2)": ("nearest-neighbour", {"negative": 0.5, "unit": "diagonal"}),
    "BG": ("block", {"weights": 0.5, "negative": 1, "diagonal": 1}),
}
METHODS = {
    "stepwise": cg.StepwiseGGM(),
    "graphical lasso": cg.GraphicalLasso(select=cg.CrossValidation()),
    "default": cg.BayesianGGM(),
}
SCORES = ["matthews", "sensitivity", "specificity", "frobenius", "kl"]

if __name__ == "__main__":
    replicates = int(sys.argv[1]) if sys.argv[1:] else 50
    print_header(
        "Model", "p", "Method", "Matthews", "Sensitivity", "Specificity", "Frobenius", "KL"
    )
    for model, (kind, options) in MODELS.items():
        for p in (50, 100, 150):
            truths = [
                cg.simulate.gaussian(kind, p, 100, random_state=seed, **options)
                for seed in range(replicates)
            ]
            for name, method in METHODS.items():
                scores = pd.DataFrame(
                    cg.diagnostics.recovery(method.fit(truth.data), truth).to_dict()
                    for truth in truths
                )[SCORES].mean()
                digits = [2, 2, 3, 2, 2]
                print_row(
                    model, p, name, *(f"{x:.{d}f}" for x, d in zip(scores, digits, strict=True))
                )
