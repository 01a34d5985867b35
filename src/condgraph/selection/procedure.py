"""What `learn_network` does once the table is read, in a form that resamplers can repeat."""

from dataclasses import dataclass
from typing import Any

from condgraph.core.dataset import Dataset
from condgraph.core.network import Network
from condgraph.covariance import Treatment
from condgraph.methods.bayesian import BayesianMethod
from condgraph.methods.exponential import ExponentialMethod
from condgraph.methods.family import Family
from condgraph.methods.graphical_lasso import GraphicalLassoMethod
from condgraph.methods.neighborhood import NeighborhoodMethod
from condgraph.methods.sample import Sample
from condgraph.runtime.threads import blas_threads_for, one_blas_thread
from condgraph.selection.latent import latent_network, thresholded_network
from condgraph.selection.outcome import fit_network, named_selector
from condgraph.selection.planning import Plan
from condgraph.selection.recipes import (
    as_selector_counts,
    bayesian_network,
    neighborhood_network,
    stepwise_network,
    treatment_for,
)


@dataclass(frozen=True, eq=False)
class Learner:
    """A `Procedure`. `options` are those of `learn_network`, and `whole` is as for `Sample`."""

    plan: Plan
    options: dict[str, Any]
    independence: float = 1.0
    whole: bool = True

    @property
    def treatment(self) -> Treatment:
        default = "auto" if self.plan.method == "bayesian" else "pearson"
        return treatment_for(self.options | {"correlation": self.options["correlation"] or default})

    def sample(self, dataset: Dataset) -> Sample:
        return Sample.of_part(dataset, self.treatment, self.independence, self.whole)

    def __call__(self, dataset: Dataset) -> Network:
        if self.plan.family == "gaussian":
            return self.on_sample(self.sample(dataset))
        option = self.options.get
        counts, rule = option("counts") or "free", option("rule") or "and"
        family = Family.of(dataset, self.plan.family, "symmetric", counts, option("max_count"))
        with one_blas_thread():
            nodes = ExponentialMethod(dataset, family, rule=rule, n_jobs=option("n_jobs"))
            return neighborhood_network(nodes, option("alpha"), self._select, None)

    def on_sample(self, sample: Sample) -> Network:
        option, alpha, select = self.options.get, self.options["alpha"], self._select
        with blas_threads_for(len(sample.covariance.names)):
            match self.plan.method:
                case "bayesian":
                    seed = self.options["random_state"]
                    return bayesian_network(BayesianMethod(sample, random_state=seed), alpha)
                case "stepwise":
                    return stepwise_network(
                        sample, alpha, option("backward"), select, self._running
                    )
                case "neighborhood":
                    given: dict[str, Any] = {name: option(name) for name in ("radius", "n_jobs")}
                    rule = option("rule") or "and"
                    nodes = NeighborhoodMethod(sample, rule=rule, searching=alpha is None, **given)
                    return neighborhood_network(nodes, alpha, select, None)
                case "latent":
                    return latent_network(sample, alpha, option("rank_penalty"), select)
                case "latent-thresholding":
                    return thresholded_network(sample, alpha)
                case _:
                    sample = as_selector_counts(sample, select)
                    lasso = GraphicalLassoMethod(sample, max_eigenvalue=option("max_eigenvalue"))
                    return fit_network([lasso], alpha, select, refit=False)

    @property
    def _running(self) -> dict[str, Any]:
        return {name: self.options[name] for name in ("n_jobs", "random_state")}

    @property
    def _select(self) -> Any:
        select = self.options["select"]
        return named_selector(select, **self._running) if isinstance(select, str) else select
