"""A recipe as the JSON format holds it, and as far as a file of version 1 implies one."""

import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from condgraph.core.recipe import NOT_KEPT, PER_ROW_KEYWORDS, Recipe, names_columns
from condgraph.core.report import Report
from condgraph.selection import EBIC, RIC, CrossValidation, StARS

_SELECTORS = {kind.__name__: kind for kind in (EBIC, CrossValidation, StARS, RIC)}
_MATRICES = ("alpha", "penalty_weights", "noise")
_MOST_CELLS = 10**6  # a larger matrix would make the file many times as large as the network


def encoded(recipe: Recipe, n_rows: int | None) -> dict[str, Any]:
    """The recipe's keywords as plain values, and under "not_kept" the names of any others.

    Values of single rows are never written: sharing a network must not share the data.
    """
    entries: dict[str, Any] = {}
    for name, value in recipe.keywords().items():
        try:
            if name in PER_ROW_KEYWORDS and not names_columns(value, n_rows or 0):
                raise TypeError
            # Of a sample sheet only the path is kept, and a frame has none.
            entries[name] = os.fspath(value) if name == "metadata" else _plain(value)
        except TypeError:
            entries.setdefault("not_kept", []).append(name)
    return entries


def decoded(entries: dict[str, Any]) -> Recipe:
    """The inverse of `encoded`. It raises a TypeError or a ValueError if the entries are wrong."""
    keywords = dict(entries)
    if isinstance(select := keywords.get("select"), dict):
        if (kind := _SELECTORS.get(select.get("selector", ""))) is None:
            raise ValueError("the recipe's selector is unknown")
        keywords["select"] = kind(**{key: select[key] for key in select if key != "selector"})
    for name in _MATRICES:
        if isinstance(value := keywords.get(name), list):
            keywords[name] = np.array(value, float)
        elif isinstance(value, dict) and any(isinstance(row, dict) for row in value.values()):
            keywords[name] = pd.DataFrame(value, dtype=float)
    not_kept = dict.fromkeys(keywords.pop("not_kept", ()), NOT_KEPT)
    return Recipe.of(**keywords | not_kept)


def _plain(value: Any) -> Any:
    """The value in JSON's types, or a TypeError."""
    if math.prod(getattr(value, "shape", ())) > _MOST_CELLS:
        raise TypeError
    if type(value) in _SELECTORS.values():
        return {"selector": type(value).__name__, **_plain(asdict(value))}
    if isinstance(value, pd.Series | pd.DataFrame) and value.keys().inferred_type != "integer":
        value = value.to_dict()
    if hasattr(value, "shape"):
        value = np.asarray(value).tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if not isinstance(value, str | int | float | None):
        raise TypeError
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


# Version 1 had no recipe. These are the words in which it reported a fit.
_METHODS = {
    "Bayesian model averaging": ("bayesian", ("refit_weights",)),
    "graphical lasso": ("glasso", ("standardize", "penalize_diagonal", "refit_weights")),
    "neighbourhood lasso": (
        "neighborhood",
        ("rule", "standardize", "coding", "counts", "max_count", "refit_weights"),
    ),
    "stepwise": ("stepwise", ()),
    "latent graphical lasso": ("latent", ("standardize", "refit_weights")),
    "latent thresholding": ("latent-thresholding", ("standardize",)),
    "tests of partial correlations": ("tests", ()),
    "maximum likelihood on a given graph": ("given", ()),
}
_TREATMENTS: dict[str, dict[str, Any]] = {
    "The variables were adjusted for": {"covariates": NOT_KEPT},
    "The covariance was corrected for measurement noise": {"noise": NOT_KEPT},
    "The correlation matrix was not positive definite, and was replaced": {"project": True},
}


def of_version_1(report: Report, pairs: Iterator[list[str]]) -> Recipe | None:
    """The recipe that a report implies. What it mentions without a value must be given again.

    `pairs` are the network's edges. The result is None unless the report is that of a fit.
    """
    if report.method not in _METHODS or report.n_samples is None:
        return None
    method, options = _METHODS[report.method]
    reported = vars(report) | {"refit_weights": report.refitted}
    names = ("correlation", "compositional", "random_state", *options)
    keywords = {name: reported.get(name) for name in names} | _penalties(report, method, pairs)
    for sentence in report.treatment:
        keywords |= next((v for words, v in _TREATMENTS.items() if sentence.startswith(words)), {})
    if report.n_rows is None:
        keywords |= {"covariance": True, "n_samples": report.n_samples}
    elif report.family != "gaussian" and not math.isclose(report.n_samples, report.n_rows):
        keywords["weights"] = NOT_KEPT
    if report.family == "mixed":
        keywords["kinds"] = {name: k for name, k in report.kinds.items() if k != "constant"}
    return Recipe.of(family=report.family, method=method, face_value=True, **keywords)


def _penalties(report: Report, method: str, pairs: Iterator[list[str]]) -> dict[str, Any]:
    if method == "given":
        return {"graph": pairs}
    if method == "tests":
        return {"alpha": (report.pvalues or {}).get("fdr")}
    found: Any = report.selection or {"selector": "given"}
    keywords: dict[str, Any] = {
        name: report.certificate.get(name) for name in ("max_eigenvalue", "radius")
    }
    if report.weighted_penalty and method == "glasso":
        if report.alpha == 1:  # the matrix was alpha itself
            return keywords | {"alpha": NOT_KEPT}
        keywords["penalty_weights"] = NOT_KEPT
    if method == "latent" and "ranks" not in found:
        keywords["rank_penalty"] = report.rank_penalty
    match found:
        case {"selector": "given"}:
            keywords |= {"alpha": report.alpha, "backward": report.backward}
        case {"selector": "EBIC", "gamma": gamma, "refit": refit}:
            keywords["select"] = EBIC(gamma, refit)
        case {"selector": "cross-validation", "folds": folds, "shuffle": shuffle}:
            keywords["select"] = CrossValidation(folds, shuffle)
        case {"selector": "StARS", "threshold": threshold, "n_subsamples": n_subsamples}:
            keywords["select"] = StARS(threshold, n_subsamples)
        case {"selector": "RIC", "alphas": alphas, "quantile": quantile}:
            keywords["select"] = RIC(len(alphas), quantile)
    return keywords
