"""The fits behind the files in version_1/ and version_2/, each saved in that format."""

import numpy as np
import pandas as pd

import condgraph as cg


def table(discrete=False):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(200, 4)).cumsum(axis=1), columns=list("abcd"))
    return rows.assign(c=rows["c"] > 0, d=np.digitize(rows["d"], [-1, 1])) if discrete else rows


FITS = {
    "default": lambda: cg.learn_network(table(), random_state=3),
    "glasso": lambda: cg.GraphicalLasso(0.2, standardize=False, refit_weights=True).fit(table()),
    "folds": lambda: cg.learn_network(table(), method="neighborhood", rule="or", select="cv"),
    "stepwise": lambda: cg.learn_network(table(), method="stepwise", alpha=0.2, backward=0.1),
    "latent": lambda: cg.learn_network(table(), alpha=0.05, rank_penalty=0.1),
    "tests": lambda: cg.significant_network(table(), 0.01),
    "given": lambda: cg.refit_network(table(), [("a", "c")]),
    "mixed": lambda: cg.learn_network(table(True), kinds={"d": "categorical"}, select=cg.EBIC(1)),
    "covariate": lambda: cg.learn_network(table(), covariates=["a"]),
}
