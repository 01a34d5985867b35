"""What a method declares: its options, and its way from the data to a network."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar, NamedTuple, Self

from condgraph.core.errors import InputError, number_at_least
from condgraph.core.network import Network
from condgraph.core.protocols import AnyMethod, Point
from condgraph.core.recipe import Correlation, check_switches
from condgraph.core.report import FamilyName
from condgraph.methods.gaussian import Fit, GaussianMethod, ModelFit
from condgraph.methods.penalty import as_graph, as_penalty
from condgraph.methods.sample import Sample
from condgraph.selection import Choice, Selector, descending, measure_path

_PATH_POINTS = 30


class Fitted(NamedTuple):
    """A network, and the method that found it, which may know more."""

    network: Network
    method: AnyMethod


@dataclass(frozen=True, eq=False, kw_only=True)
class Spec:
    """A method's options. Every entry point accepts exactly a subclass's fields for its method.

    A subclass defines `method`, and is listed in `fitting.registry`. Its `data` is a `Sample` in
    the Gaussian family, and a `Dataset` in the others.
    """

    name: ClassVar[str]  # the value of `method=`
    families: ClassVar[tuple[FamilyName, ...]] = ("gaussian",)
    default_correlation: ClassVar[Correlation] = "pearson"
    is_penalised: ClassVar[bool] = True  # if so, a given `alpha` takes the table at face value

    alpha: Any = None
    tol: float = 1e-6
    random_state: int = 0

    def __post_init__(self) -> None:
        check_switches(self)
        number_at_least(1e-13, self.tol, "tol", "the default is 1e-6")

    @classmethod
    def default_selector(cls, has_rows: bool) -> Selector | str | None:
        """What chooses `alpha` if nothing is given. Other selectors need a field `select`."""
        return None

    def for_bootstrap(self) -> Self:
        """The options for each of many resamples, whose spread hides a small error in each."""
        return self

    def method(self, data: Any, searching: bool = False) -> AnyMethod:
        """The method, bound to the data. If `searching`, the user has not chosen its penalties."""
        raise NotImplementedError

    def fit(self, data: Any) -> Fitted:
        """The network at `alpha`, or at a selected penalty."""
        return self.choose(self.alpha, self.method(data, searching=self.alpha is None))

    def at_best_threshold(self, method: Any, rule: str) -> Fitted:
        """The fit at the threshold `alpha` or, without one, at the method's `best_threshold`."""
        if self.alpha is not None:
            return self.choose(as_penalty(self.alpha, "threshold"), method)
        network = self.choose(method.best_threshold(), method).network
        return Fitted(network.with_info(selection={"selector": rule}), method)

    def choose(self, alpha: Any, method: AnyMethod, *variants: AnyMethod) -> Fitted:
        """Fit at `alpha` or, if that is None, select it, and the best variant if scores compare."""
        if alpha is not None:
            choice = Choice(method.fit(as_penalty(alpha)), {"selector": "given"}, [])
        else:
            select: Selector = vars(self)["select"]
            choice = select.choose(method)
            for variant in variants if choice.score is not None else ():
                other = select.choose(variant)
                if (other.score or 0) > (choice.score or 0):
                    method, choice = variant, other
        network = self._network(method, choice.point)
        advice = [*network.report.advice, *choice.advice]
        return Fitted(network.with_info(selection=choice.selection, advice=advice), method)

    def path(self, data: Any, alphas: Iterable[float] | None) -> list[Network]:
        """A network per penalty; by default from the empty graph down to 1% of its penalty."""
        method = self.method(data, searching=alphas is None)
        if alphas is None:
            grid = descending(method.largest_alpha, 0.01 ** (1 / (_PATH_POINTS - 1)))
            alphas = list(islice(grid, _PATH_POINTS))
            return measure_path(method, alphas, lambda point: self._network(method, point, True))
        if not isinstance(alphas, Iterable):
            raise InputError(f"alphas is {alphas!r}. Give a list of penalties, such as [0.3, 0.1].")
        points = method.path([as_penalty(alpha) for alpha in alphas])
        return [self._network(method, point, True) for point in points]

    def joint_model(self, sample: Sample, network: Network) -> Network:
        """The Gaussian model behind a network that is only a graph: the likelihood's maximum."""
        method = GaussianMethod(sample)
        fit = method.model(Fit(alpha=0.0, precision=as_graph(network, network.names)))
        if not isinstance(fit, ModelFit):
            raise InputError(f"There is no precision matrix. {fit.advice[-1]} See network_.")
        return method.network(fit)

    def refits(self, on_path: bool) -> bool:
        """Whether the weights come from the unpenalised fit on the graph."""
        return bool(vars(self).get("refit_weights"))

    def _network(self, method: AnyMethod, point: Point, on_path: bool = False) -> Network:
        return method.network(method.model(point) if self.refits(on_path) else point)


@dataclass(frozen=True, eq=False, kw_only=True)
class GivenGraphSpec(Spec):
    """The options of `refit_network`."""

    name = "given"

    graph: Any = None
    tol: float = 1e-10

    def fit(self, data: Sample) -> Fitted:
        if self.alpha is not None:
            raise InputError("A given graph is fitted with no penalty. Drop alpha.")
        method = GaussianMethod(data, self)
        graph = as_graph(self.graph, data.covariance.names)
        return Fitted(method.network(method.fit_graph(graph)), method)
