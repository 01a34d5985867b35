"""The joint graphical lasso: a network for each group, under a penalty that draws them together."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np

from condgraph.core.arrays import Integers
from condgraph.core.errors import (
    ConvergenceError,
    NoOptimumError,
    number_at_least,
    one_of,
    quoted,
)
from condgraph.core.network_set import NetworkSet
from condgraph.core.protocols import Choice
from condgraph.core.recipe import check_switches
from condgraph.core.report import Certificate, Report, Selection
from condgraph.covariance.wide import round_up
from condgraph.methods.gaussian import Fit, GaussianMethod, ModelFit
from condgraph.methods.penalty import as_penalty
from condgraph.methods.sample import Sample
from condgraph.runtime.memory import needed_bytes, require_bytes
from condgraph.runtime.parallel import parallel_map
from condgraph.runtime.versions import SOFTWARE
from condgraph.selection.joint import choose_jointly
from condgraph.solvers.glasso import Failure
from condgraph.solvers.joint import JointSolver, Penalty

_JOINT_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)  # of what keeps out an edge that all groups share
_FUSED_RATIOS = (0.0, 0.1, 0.3, 1.0, 4.0)  # of joint_alpha to alpha
_SEARCH_GAP = 1e-4  # for each group: enough to tell the graphs apart
_EXTREME_SD = 1e60  # products of four of them must be doubles
_ADVISED_GROUPS = 3
_THREADED_FROM = 100  # variables; smaller refits spend their time in Python


@dataclass(frozen=True, eq=False, kw_only=True)
class JointSpec:
    """The options of `JointGraphicalLasso`."""

    name: ClassVar[str] = "joint-glasso"

    alpha: float | None = None
    joint_alpha: float | None = None
    penalty: str = "group"
    standardize: bool = True
    refit_weights: bool = False
    gamma: float = 0.5
    tol: float = 1e-6

    def __post_init__(self) -> None:
        check_switches(self)
        number_at_least(1e-13, self.tol, "tol", "the default is 1e-6")
        number_at_least(0, self.gamma, "gamma", "the default is 0.5")
        vars(self)["penalty"] = one_of(("group", "fused"), self.penalty, "penalty")
        for name in ("alpha", "joint_alpha"):
            if (value := getattr(self, name)) is not None:
                vars(self)[name] = as_penalty(value, name)

    @property
    def given(self) -> Penalty:
        """The penalties that the user gave, and 0 for any that is to be selected."""
        return Penalty(self.alpha or 0.0, self.joint_alpha or 0.0, self.penalty == "fused")

    @property
    def selects(self) -> bool:
        return self.alpha is None or self.joint_alpha is None

    def fit(self, samples: Mapping[str, Sample]) -> NetworkSet:
        """The networks at the given penalties, and at the best for those that are not given."""
        method, penalty = JointMethod(samples, self), self.given
        choice = None
        if self.selects:
            choice = choose_jointly(method.lines(), method.sizes, self.gamma)
            penalty = cast(JointFit, choice.point).penalty
        return method.networks(method.fit(penalty, self.tol), choice)


class JointFit(NamedTuple):
    """Each group's fit at one pair of penalties."""

    penalty: Penalty
    fits: list[Fit]

    @property
    def alpha(self) -> float:
        return self.penalty.alpha

    @property
    def joint_alpha(self) -> float:
        return self.penalty.joint_alpha

    @property
    def edge_counts(self) -> list[int]:
        return [fit.n_edges for fit in self.fits]

    @property
    def n_edges(self) -> int:
        return sum(self.edge_counts)

    def pairs(self) -> Integers:
        return np.concatenate([fit.pairs() for fit in self.fits])


class JointMethod:
    """The groups' samples with their solver. Each group weighs as its effective rows do."""

    def __init__(self, samples: Mapping[str, Sample], spec: JointSpec) -> None:
        self.spec, self.names = spec, list(samples)
        search = replace(spec, tol=_SEARCH_GAP)
        self.groups = [GaussianMethod(sample, search) for sample in samples.values()]
        self.sizes = np.array([group.n_samples for group in self.groups])
        covariances = [group.covariance for group in self.groups]
        self.n_variables = int(np.any([~own.constant for own in covariances], axis=0).sum())
        size = len(covariances[0].names)
        require_bytes(
            needed_bytes(size) * len(samples),
            f"{len(samples):,} groups of {size:,} variables",
            "Keep fewer columns, such as those that vary most, or fewer groups.",
        )
        for group in self.groups if not spec.standardize else ():
            group.checked_sd(_EXTREME_SD)
        self._solver = JointSolver(
            [own.matrix for own in covariances],
            [own.variances for own in covariances],
            [np.sqrt(own.variances) if spec.standardize else 1 / own.scale for own in covariances],
            self.sizes / self.sizes.mean(),
        )

    def fit(self, penalty: Penalty, tol: float) -> JointFit:
        """The minimum, from the last one as a warm start."""
        result = self._solver.solve(penalty, tol)
        if isinstance(result, Failure):
            raise _explain(result, penalty, tol)
        return JointFit(penalty, [ModelFit.of(own, penalty.alpha, tol) for own in result])

    def lines(self) -> list["_Line"]:
        """Lines through the plane of the penalties, along which the open ones are sought."""
        given, count, largest = self.spec.given, len(self.groups), self._solver.largest
        if self.spec.alpha is not None:  # from where the groups are all empty, or all alike
            reach = count if given.is_fused else math.sqrt(count)
            return [_Line(self, 0.0, reach * largest)]
        if self.spec.joint_alpha is not None or count == 1:
            return [_Line(self, largest, 0.0)]
        if given.is_fused:
            return [_Line(self, largest, ratio * largest) for ratio in _FUSED_RATIOS]
        return [
            _Line(self, (1 - share) * largest, share * math.sqrt(count) * largest)
            for share in _JOINT_SHARES
        ]

    @cached_property
    def least_deviance(self) -> float:
        """A value below any refit's, in the units of `deviance`."""
        return sum(
            _factor(group) * group.least_deviance(True) / group.n_samples for group in self.groups
        )

    def networks(self, point: JointFit, choice: Choice | None) -> NetworkSet:
        """The set of networks. Each is an ordinary one, and says what concerns its group alone."""
        shared: dict[str, Any] = {
            "method": f"joint graphical lasso, {self.spec.penalty} penalty",
            "alpha": point.alpha,
            "joint_alpha": point.joint_alpha,
            "standardize": bool(self.spec.standardize),
            "refitted": bool(self.spec.refit_weights),
        }
        networks = {}
        for name, group, fit in zip(self.names, self.groups, point.fits, strict=True):
            if self.spec.refit_weights:
                fit = GaussianMethod(group.sample, self.spec).model(fit)
            networks[name] = group.network(fit).with_info(**shared)
        advised = [name for name, network in networks.items() if network.report.advice]
        advice = [
            f"In group {name!r}: {text}"
            for name in advised[:_ADVISED_GROUPS]
            for text in networks[name].report.advice
        ]
        if others := advised[_ADVISED_GROUPS:]:
            advice.append(f"There is more advice in the info of the networks {quoted(others)}.")
        if point.penalty.is_fused and any(own.covariance.constant.any() for own in self.groups):
            advice.append("Fusion can give a constant column the edges of neighbouring groups.")
        rows = [network.report.n_rows for network in networks.values()]
        if None not in rows:
            shared["n_rows"] = sum(filter(None, rows))
        report = Report(
            **shared,
            family="gaussian",
            software=SOFTWARE,
            n_samples=float(self.sizes.sum()),
            selection=cast(Selection, choice.selection if choice else {"selector": "given"}),
            certificate=cast(Certificate, _worst([fit.certificate for fit in point.fits])),
            advice=[*advice, *(choice.advice if choice else ())],
        )
        return NetworkSet(networks, report)


class _Line:
    """The given penalties plus a share of these, as the `Likelihood` that a criterion searches."""

    def __init__(self, method: JointMethod, alpha: float, joint_alpha: float) -> None:
        self._method, self._alpha, self._joint_alpha = method, alpha, joint_alpha
        self.n_samples, self.n_variables = float(method.sizes.sum()), method.n_variables
        self.largest_alpha = 1.0 if alpha or joint_alpha else 0.0

    def fit(self, alpha: float, precise: bool = False) -> JointFit:
        given = self._method.spec.given
        penalty = given._replace(
            alpha=given.alpha + alpha * self._alpha,
            joint_alpha=given.joint_alpha + alpha * self._joint_alpha,
        )
        return self._method.fit(penalty, _SEARCH_GAP * len(self._method.groups))

    def refit(self, point: JointFit) -> JointFit:
        pairs = zip(self._method.groups, point.fits, strict=True)
        is_slow = self.n_variables >= _THREADED_FROM
        fits = parallel_map(
            lambda own: own[0].refit(own[1]), pairs, all_cores=is_slow, threads_only=True
        )
        return point._replace(fits=list(fits))

    def deviance(self, point: JointFit) -> float:
        pairs = zip(self._method.groups, point.fits, strict=True)
        return sum(_factor(group) * fit.deviance for group, fit in pairs)

    def least_deviance(self, refit: bool) -> float:
        return self._method.least_deviance


def _factor(group: GaussianMethod) -> float:
    """Bartlett's n. Without it, many small groups would each add a little to a false edge."""
    return max(group.n_samples - 2.5, 0.5)


def _worst(certificates: list[dict[str, Any]]) -> dict[str, Any]:
    return {key: max(own[key] for own in certificates) for key in certificates[0]}


def _explain(failure: Failure, penalty: Penalty, tol: float) -> Exception:
    where = f"at alpha = {penalty.alpha:g} and joint_alpha = {penalty.joint_alpha:g}"
    working = round_up(max(failure.working_alpha, penalty.alpha))
    remedy = f"Use a larger penalty: alpha = {working:g} works."
    if failure.unbounded:
        return NoOptimumError(
            f"The joint graphical lasso has no optimum {where}: a group's covariance matrix is not "
            "positive definite, as with fewer rows than columns, and the penalties are too small "
            f"to make up for it. {remedy}",
            working,
        )
    return ConvergenceError(
        f"The joint graphical lasso could not certify an optimum {where} to tol = {tol:g}: the "
        f"problem is too close to singular. {remedy}"
    )
