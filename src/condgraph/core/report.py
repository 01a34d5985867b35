"""What a fit found and did, as a typed record. `Network.info` shows it as a dictionary."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NoReturn, Self, TypedDict, dataclass_transform

from condgraph.core.dataset import Kind

FamilyName = Literal["gaussian", "ising", "potts", "poisson", "mixed"]

_MUTABLE = list, dict


class Info(dict[Any, Any]):
    """A dictionary that cannot be changed, all the way down, yet pickles and dumps as JSON."""

    def __init__(self, entries: Mapping[Any, Any]) -> None:
        super().__init__(entries)
        for key, value in entries.items():
            if type(value) is list or type(value) is dict:
                super().__setitem__(key, frozen(value))

    def __reduce__(self) -> tuple[type[Self], tuple[dict[str, Any]]]:
        return type(self), (dict(self),)

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("A network cannot be changed. Copy its info with dict(network.info).")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse


def frozen(value: Any) -> Any:
    """The value with its lists as tuples and its dictionaries read-only."""
    if isinstance(value, list):
        return tuple([frozen(item) if isinstance(item, _MUTABLE) else item for item in value])
    return Info(value) if type(value) is dict else value


class Certificate(TypedDict, total=False):
    """The proof that a convex problem was solved: a duality gap per variable, or a KKT residual."""

    duality_gap: float
    kkt_residual: float
    tol: float
    sweeps: int
    steps: int
    ridge: float  # added to the variances, where the likelihood had no maximum
    radius: float
    max_eigenvalue: float
    constraint_active: bool | Sequence[str]


class Selection(TypedDict, total=False):
    """How the penalty was chosen: the selector and its settings, and each penalty's score."""

    selector: str
    alphas: Sequence[float]
    joint_alphas: Sequence[float]
    scores: Sequence[float | None]
    n_edges: Sequence[int]
    node_alphas: Sequence[float | None]
    gamma: float
    refit: bool
    folds: int
    shuffle: bool
    splitter: str
    threshold: float
    n_subsamples: int
    subsample_rows: int
    quantile: float
    ranks: Sequence[int]
    rank_scores: Sequence[float]
    discount: float
    discounted_pairs: Sequence[Sequence[str]]


class DifferenceTests(TypedDict):
    """A bootstrap's tests of differences among the largest of `total` edges, or of nodes."""

    names: Sequence[Sequence[str]]  # an edge's two ends, or one node
    values: Sequence[float]
    significant: str  # 1 or 0 for every two of them, along the upper triangle's rows
    total: int


@dataclass_transform(kw_only_default=True, frozen_default=True)
class _Record:
    """Holds only the entries that it was given, so the others read as their class's defaults."""

    def __init__(self, /, **entries: Any) -> None:
        vars(self).update(Info(entries))

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A report cannot be changed. Use network.with_info.")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        entries = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({entries})"


class Report(_Record):
    """What a fit found and did. An entry that does not apply reads as its default.

    It may also hold entries of a method's or a user's own, which `Network.info` shows.
    """

    method: str = ""  # as people read it; programs read `Recipe.method`
    family: FamilyName = "gaussian"
    reason: str = ""  # for whatever was left to be chosen
    advice: Sequence[str] = ()
    software: str = "condgraph"

    # The data.
    n_rows: int | None = None
    n_samples: float | None = None  # the clean, independent rows that the data are worth
    kinds: Mapping[str, Kind] = Info({})
    levels: Mapping[str, Sequence[str]] = Info({})
    treatment: Sequence[str] = ()  # what was done to it, as sentences
    corrections: Mapping[str, str] = Info({})  # a sentence on each, by its name in `face_value`
    discounted_rows: Mapping[str, Sequence[int]] = Info({})  # by correction, counted from 0
    correlation: str | None = None
    compositional: bool = False
    normal_scores: Sequence[str] = ()
    polychoric: Sequence[str] = ()

    # The fit.
    alpha: float | None = None
    selection: Selection | None = None
    certificate: Certificate = Info({})  # type: ignore[assignment]
    refitted: bool = False
    standardize: bool = True
    weighted_penalty: bool = False
    penalize_diagonal: bool = False
    joint_alpha: float | None = None
    lag_alpha: float | None = None
    change_rate: float | None = None  # of the shared edges, from one group to the next
    rule: str | None = None
    threshold: float | None = None
    expected_false_edges: float | None = None
    random_state: int | None = None
    forward: float | None = None
    backward: float | None = None
    rank: int | None = None
    rank_penalty: float | None = None
    coding: str | None = None
    counts: str | None = None
    max_count: int | None = None
    is_joint_distribution: bool = True

    # What inference added.
    bootstrap: Mapping[str, Any] | None = None
    difference_tests: Mapping[str, DifferenceTests] = Info({})  # of "edge_weight", and by measure
    pvalues: Mapping[str, Any] | None = None
    cs: Mapping[str, float] = Info({})
    case_dropping: Mapping[str, Any] | None = None
    predictability_folds: int | None = None
    node_labels: Mapping[str, Sequence[str]] = Info({})  # such as communities, in the nodes' order
