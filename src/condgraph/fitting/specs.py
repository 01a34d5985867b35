"""The options of the neighbourhood lasso outside the Gaussian family."""

from dataclasses import dataclass

from condgraph.core.dataset import Dataset
from condgraph.methods.exponential import ExponentialMethod
from condgraph.methods.family import Family
from condgraph.methods.neighborhood import NodewiseSpec
from condgraph.selection import EBIC


@dataclass(frozen=True, eq=False, kw_only=True)
class ExponentialSpec(NodewiseSpec):
    """The options of `NeighborhoodSelection` in the other families."""

    families = ("ising", "potts", "poisson", "mixed")

    family: str
    standardize: bool = True
    coding: str = "symmetric"
    counts: str = "free"
    max_count: int | None = None

    @classmethod
    def default_selector(cls, has_rows: bool) -> EBIC:
        return EBIC(gamma=0.25)

    def method(self, data: Dataset, searching: bool = False) -> ExponentialMethod:
        return ExponentialMethod(
            data,
            Family.of(data, self.family, self.coding, self.counts, self.max_count),
            rule=self.rule,
            standardize=self.standardize,
            tol=self.tol,
        )
