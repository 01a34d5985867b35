"""The estimator of several groups' Gaussian graphs at once."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, check_known
from condgraph.core.gaussian import GaussianModel
from condgraph.core.network_set import NetworkSet
from condgraph.data.sources import read_table
from condgraph.data.stacking import are_tables
from condgraph.estimators.base import RecipeEstimator, has_names, mean_score, noise_in
from condgraph.fitting.groups import samples_of, split_groups
from condgraph.fitting.joint import prepare_covariances, prepare_joint
from condgraph.fitting.plan import warn_of
from condgraph.fitting.pooling import by_name
from condgraph.methods.sample import Sample
from condgraph.model.rows import with_positions
from condgraph.tidying.columns import read_measurements
from condgraph.tidying.rows import tidy_alike


@dataclass(eq=False, repr=False)
class JointGraphicalLasso(RecipeEstimator):
    """Fit a sparse precision matrix K_g to each group, with a penalty that draws them together.

    It minimises, with w_g the group's number of rows over the mean number,

        sum_g w_g (<S_g, K_g> - log det K_g) + alpha sum_g sum_{j != k} |K_g,jk|
            + joint_alpha sum_{j != k} P(K_1,jk, ..., K_G,jk).

    The result is the optimum with a duality gap to prove it, or an error that says why there is
    none and names a penalty that works.

    Parameters
    ----------
    alpha, joint_alpha : float, optional
        By default each is selected, by an EBIC on refits that counts a shared edge once.
    penalty : {"group", "fused"}
        With "group", P is the 2-norm, and the groups tend to share their edges. With "fused" it
        is the sum of the absolute differences of consecutive groups, which tend to share their
        weights too. Their order is that of a list or mapping, a categorical, numbers or dates.
    standardize : bool
        S_g is the group's correlation matrix. If False, it is the covariance with divisor n.
    refit_weights : bool
        Return each group's unpenalised fit on its graph, whose weights are not shrunk.
    gamma : float
        EBIC's. Larger values prefer sparser graphs.
    tol : float
        The duality gap per variable at which to stop.
    correlation, missing, noise, reliability, covariates, compositional, project
        For imperfect data, as for `learn_network`. They apply within each group.
    n_samples, face_value, weights
        As for `learn_network`. With both penalties given, the table is taken at face value.

    Attributes
    ----------
    networks_ : NetworkSet
        A Gaussian `Network` for each group, by its name. A list's groups are "1", "2" and so on.
    alpha_, joint_alpha_ : float
    precisions_, covariances_ : arrays of shape (n_groups, p, p)
        In the data's units and in the order of `networks_`. Computed on first use.
    dual_gap_ : float
        The objective is within this much of its minimum, per variable.
    n_iter_ : int
        Sweeps over the variables, in the last fit.

    References
    ----------
    Danaher, Wang and Witten (2014). The joint graphical lasso for inverse covariance estimation
    across multiple classes. Journal of the Royal Statistical Society B 76(2).

    Examples
    --------
    >>> matrices = {"before": [[1, 0.6], [0.6, 1]], "after": [[1, 0.4], [0.4, 1]]}
    >>> model = JointGraphicalLasso(0.1, 0.2, penalty="fused").fit_covariances(matrices, 50)
    >>> model.networks_.edges().round(2)
      network source target  weight
    0  before     x0     x1     0.4
    1   after     x0     x1     0.4
    """

    _method = "joint-glasso"

    alpha: float | None = None
    joint_alpha: float | None = None
    _: KW_ONLY
    penalty: str = "group"
    standardize: bool = True
    refit_weights: bool = False
    gamma: float = 0.5
    tol: float = 1e-6

    def fit(self, X: Any, groups: Any = None) -> Self:
        """Fit to groups of rows.

        Parameters
        ----------
        X : path, frame or array of shape (n_rows, n_variables), or a list or mapping of them
            With a table for each group, their columns are matched by name.
        groups : column name or array of shape (n_rows,), optional
            Each row's group, if there is one table. scikit-learn's tools pass it as their `y`.

        Returns
        -------
        self

        Raises
        ------
        InputError
            If the groups differ in their columns, or one has too few rows.
        NoOptimumError, ConvergenceError
            If the given penalties are too small for these data.
        """
        dataset, plan = prepare_joint(X, self.recipe.changed(groups=groups))
        samples = samples_of(dataset, plan.reading)
        self._keep(plan.fit(samples, dataset), samples, X)
        self._changes, self._parts = dict(dataset.changes), dict(dataset.parts)
        warn_of(self.networks_.report.advice)
        return self

    def fit_covariances(self, covariances: Any, n_samples: Any) -> Self:
        """Fit to a covariance matrix for each group. They may be singular or indefinite.

        Parameters
        ----------
        covariances : list or mapping of paths, frames or arrays, or an array of shape (G, p, p)
        n_samples : float, or a list or mapping of them
            The rows behind each.

        Returns
        -------
        self

        Raises
        ------
        InputError, NoOptimumError, ConvergenceError
            As for `fit`, and if an option needs the rows.
        """
        samples, plan = prepare_covariances(covariances, n_samples, self.recipe)
        self._keep(plan.fit(samples), samples, covariances)
        self._changes, self._parts = {}, {}
        warn_of(self.networks_.report.advice)
        return self

    def score(self, X: Any, groups: Any = None) -> float:
        """The mean log-likelihood of some rows, each under its own group's model.

        Parameters
        ----------
        X, groups
            As for `fit`, of some or all of its groups. By default, the column that it used.

        Returns
        -------
        float

        Raises
        ------
        InputError
            If the columns or the groups are not those of the fit.
        """
        check_is_fitted(self)
        if are_tables(X):
            tables = by_name((X,))
            parts = {name: self._read(table, None) for name, table in tables.items()}
        elif groups is None and not isinstance(groups := self._recipe_of_fit.groups, str):
            raise InputError("Give a table for each group, or one table and its groups.")
        else:
            parts = split_groups(self._read(X, groups))
        check_known(parts, self.networks_, "group")
        made, scores, sizes = self.networks_.report.corrections, [], []
        for name, part in parts.items():
            part = tidy_alike(part, made, self._changes, self._parts, is_gaussian=True)
            model = GaussianModel.from_network(self.networks_[name])
            scores.append(mean_score(model, part, *self._treatments[name], made, self._changes))
            sizes.append(len(part.values) if part.weights is None else part.weights.sum())
        return float(np.average(scores, weights=sizes))

    @property
    def precisions_(self) -> Floats:
        """Each group's dense precision matrix, in the data's units."""
        return self._stack("dense_precision")

    @property
    def covariances_(self) -> Floats:
        """The inverses of `precisions_`."""
        return self._stack("dense_covariance")

    def _stack(self, kind: str) -> Floats:
        check_is_fitted(self)
        if kind not in self._dense:
            models = map(GaussianModel.from_network, self.networks_.values())
            self._dense[kind] = np.stack([getattr(model, kind)() for model in models])
        return self._dense[kind]

    def _keep(self, networks: NetworkSet, samples: Mapping[str, Sample], data: Any) -> None:
        report, self.networks_ = networks.report, networks
        self.alpha_, self.joint_alpha_ = report.alpha, report.joint_alpha
        self.dual_gap_ = report.certificate["duality_gap"]
        self.n_iter_, self.n_features_in_ = report.certificate["sweeps"], len(networks.names)
        self.__dict__.pop("feature_names_in_", None)
        tables = data.values() if isinstance(data, Mapping) else data
        if has_names(next(iter(tables)) if are_tables(data) else data):
            self.feature_names_in_ = np.array(networks.names, dtype=object)
        self._dense: dict[str, Floats] = {}
        self._recipe_of_fit = networks.recipe or self.recipe
        self._treatments = {n: (own.preprocessor, noise_in(own)) for n, own in samples.items()}

    def _read(self, data: Any, groups: Any) -> Dataset:
        """Other rows, with the fit's columns and with what belongs to each row."""
        table, names, recipe = read_table(data, {}), self.networks_.names, self._recipe_of_fit
        table = with_positions(table, next(iter(self.networks_.values())).report.levels)
        reading = {"covariates": self.covariates, "groups": groups, "kinds": recipe.kinds}
        for option in ("weights", "subjects", "time"):
            if isinstance(column := getattr(recipe, option), str) and column in table.names:
                reading[option] = column
        is_by_name = hasattr(self, "feature_names_in_") and has_names(data)
        if is_by_name or set(names) < set(table.names):
            reading["columns"] = names
        made = self.networks_.report.corrections.keys() & {"codes"}
        dataset, _ = read_measurements(table, made, categories=False, min_rows=1, **reading)
        if len(dataset.names) != self.n_features_in_:
            raise InputError(
                f"X has {len(dataset.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Give the columns that it was fitted to."
            )
        return dataset

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
