"""The words of the methods paragraph. An option that has none here is stated by name and value."""

from collections.abc import Mapping
from typing import Any

Wordings = Mapping[str, str | Mapping[Any, str]]
"""By option: a text with a place for its value, or a text for each value."""

READING: Wordings = {
    "transpose": {True: "The table had its variables in the rows."},
    "metadata": "The sample sheet {} was joined to the table.",
    "columns": "We used the columns {}.",
    "exclude": "We left out {}.",
    "missing_values": "We read {} as missing.",
    "kinds": "Column types were set to {}.",
    "weights": "Rows were weighted by {}.",
    "exposure": "Counts were modelled as rates, with {} as the exposure.",
    "subjects": "Subjects were identified by {}.",
    "days": "Days were told apart by {}.",
    "time": "Rows were ordered in time by {}.",
    "groups": "Any folds and resamples were stratified by {}.",
    "block_length": "Any folds and resamples took blocks of {} consecutive rows.",
    "compositional": {True: "The rows were treated as compositions."},
    "noise": "The variance of measurement noise was taken to be {}.",
    "reliability": "The variables' reliability was taken to be {}.",
    "missing": {
        "em": "Any gaps were left to expectation-maximisation.",
        "pairwise": "Each correlation used the rows in which both variables are seen.",
    },
    "project": {True: "The correlation matrix was required to be positive definite."},
}
FITTING: Wordings = {
    "sweeps": "The sampler ran for {} sweeps.",
    "standardize": {
        True: "The variables were standardised.",
        False: "The variables were not standardised.",
    },
    "penalty_weights": "The penalty was weighted pair by pair, by {}.",
    "penalize_diagonal": {
        True: "The diagonal was penalised too.",
        False: "The diagonal was not penalised.",
    },
    "max_eigenvalue": "The precision matrix's eigenvalues were limited to {}.",
    "radius": "Each regression's coefficients were limited to an L1 norm of {}.",
    "max_degree": "No variable could have more than {} neighbours.",
    "coding": {
        "symmetric": "Categories were coded symmetrically, with no reference level.",
        "reference": "Categories were coded against their first level.",
    },
    "counts": {
        "free": "Couplings between counts could have either sign.",
        "nonpositive": "Couplings between counts could not be positive.",
    },
    "penalty": {
        "group": "The joint penalty was the group lasso.",
        "fused": "The joint penalty was the fused lasso, on successive groups.",
    },
    "tol": "The solver's tolerance was {}.",
}
METHODS = {
    "bayesian": "approximate Bayesian model averaging",
    "glasso": "the graphical lasso (L1-penalised maximum likelihood)",
    "neighborhood": "the neighbourhood lasso (regressing each variable on the rest)",
    "stepwise": "a stepwise search that adds and removes edges",
    "latent": "the latent graphical lasso (penalised likelihood with a sparse and a low-rank part)",
    "latent-thresholding": "thresholding the precision matrix into a sparse and a low-rank part",
    "tests": "testing partial correlations",
    "temporal": "approximate Bayesian model averaging",
    "graphical-var": "L1-penalised maximum likelihood (the graphical VAR)",
    "groups": "approximate Bayesian model averaging, with a prior that learns how much the groups "
    "share",
    "joint-glasso": "the joint graphical lasso",
}
MEMBERS = {
    "contemporaneous": ", among the innovations,",
    "between": ", among the subjects' means,",
}
SHRINKAGE: Mapping[str | None, str] = {
    "groups": ", drawn towards those of the pooled rows as far as the groups are alike",
    "joint-glasso": ", shrunk by the penalties",
}
LAGGED = "weights are regression coefficients of standardised variables"
SAMPLER = "a Gibbs sampler over Gaussian graphs, with a prior learned from the data,"
AVERAGING = {  # outside the Gaussian family, by the kinds of variable that it concerns
    ("categorical",): "An edge at a categorical variable was tested as a whole table of effects.",
    ("binary", "count", "categorical"): (
        "Weak edges at a discrete variable were dropped unless the model's own likelihood bore "
        "them out."
    ),
}
THRESHOLDS = {  # by whether it is at its cap
    False: ", a threshold chosen from 0.2 to 0.5 by the expected Matthews correlation with the "
    "true graph",
    True: ", that is, those more likely present than absent",
}
RULES = {"and": "both its regressions", "or": "either of its regressions"}
SELECTORS = {
    "cross-validation": "{folds}-fold cross-validation",
    "StARS": (
        "the stability approach to regularisation selection (StARS; {n_subsamples} subsamples of "
        "{subsample_rows:,} rows, instability at most {threshold:g})"
    ),
    "RIC": "the rotation information criterion (RIC)",
    "agreement with an unshrunk fit": "its graph's agreement with that of an unpenalised search",
    "EBIC": "the extended Bayesian information criterion (EBIC, gamma = {gamma:g})",
}
SELECTOR_OPTIONS: Wordings = {
    "shuffle": {True: "with folds drawn at random", False: "with consecutive folds"},
    "fraction": "each a share of {} of the table",
    "n_shuffles": "from {} shuffles",
    "quantile": "at their {} quantile",
    "random_state": "with seed {}",
}
TESTS = {
    "exact": "given all other variables",
    "debiased": "given the variables that sparse regressions chose for either end",
}
UNITS = {"rows": "rows", "clusters": "whole subjects", "blocks": "stretches of time"}
CORRELATIONS = {"pearson": "Pearson", "spearman": "Spearman", "kendall": "Kendall"}
