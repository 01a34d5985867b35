"""The methods, and the options that each one takes."""

from dataclasses import fields

from condgraph.core.errors import InputError, one_of
from condgraph.core.recipe import SHARED_KEYWORDS, TREATMENT_KEYWORDS
from condgraph.inference.pvalues import TestsSpec
from condgraph.inference.residual_tests import FamilyTestsSpec
from condgraph.methods.bayesian import BayesianSpec
from condgraph.methods.exponential import ExponentialSpec
from condgraph.methods.exponential_averaging import ExponentialAveragingSpec
from condgraph.methods.graphical_lasso import GraphicalLassoSpec
from condgraph.methods.latent import LatentSpec
from condgraph.methods.latent_thresholding import ThresholdingSpec
from condgraph.methods.neighborhood import NeighborhoodSpec
from condgraph.methods.spec import GivenGraphSpec, Spec
from condgraph.methods.stepwise import StepwiseSpec

SPECS: list[type[Spec]] = [
    BayesianSpec,
    GraphicalLassoSpec,
    NeighborhoodSpec,
    ExponentialSpec,
    ExponentialAveragingSpec,
    StepwiseSpec,
    LatentSpec,
    ThresholdingSpec,
    TestsSpec,
    FamilyTestsSpec,
    GivenGraphSpec,
]

_GAUSSIAN_ONLY = {*TREATMENT_KEYWORDS, "covariance"}
_DISCRETE_ONLY = {"exposure"}
SET_METHODS = {  # the methods that give several networks, and their functions
    **dict.fromkeys(("temporal", "graphical-var"), "learn_temporal (fit --temporal)"),
    **dict.fromkeys(("groups", "joint-glasso"), "learn_groups (fit --group)"),
}


def specs_named(method: str | None) -> list[type[Spec]]:
    """This method's spec for each group of families that it serves; with None, every spec."""
    if method is None:
        return SPECS
    if method in SET_METHODS:
        raise InputError(
            f"The method {method!r} gives several networks, and this function is for one. Use "
            f"{SET_METHODS[method]}, which repeats such a fit if it is given as recipe=, or "
            "resample it with bootstrap_edges."
        )
    name = one_of(dict.fromkeys(spec.name for spec in SPECS), method, "method")
    return [spec for spec in SPECS if spec.name == name]


def keywords_of(spec: type[Spec]) -> frozenset[str]:
    """The keywords of `learn_network` that go with this spec."""
    own = {field.name for field in fields(spec)}
    unusable = _DISCRETE_ONLY if "gaussian" in spec.families else _GAUSSIAN_ONLY
    unusable = unusable if "select" in own else unusable | {"select", "gamma"}
    return frozenset(own.union(SHARED_KEYWORDS) - unusable)


def all_keywords() -> list[str]:
    """Every keyword of `learn_network`: those that methods share, and then their own."""
    return [*SHARED_KEYWORDS, *sorted(set().union(*map(keywords_of, SPECS)) - {*SHARED_KEYWORDS})]
