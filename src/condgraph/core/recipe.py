"""The one description of a fit, which every entry point builds and every result keeps."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping, Set, ValuesView
from dataclasses import dataclass, field, fields
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from condgraph.core.errors import InputError, one_of, whole_number
from condgraph.core.report import FamilyName, Info, frozen

if TYPE_CHECKING:
    from condgraph.core.protocols import Selector

Correlation = Literal["auto", "pearson", "spearman", "kendall", "normal-scores", "polychoric"]
Missing = Literal["auto", "em", "pairwise"]
_SPELLINGS = {
    "polyserial": "polychoric",  # which is polyserial for a pair with a continuous column
    "normal scores": "normal-scores",
    "normal_scores": "normal-scores",
}
_MOST_COPIED = 250_000  # cells; a matrix of penalties must not add to the memory of a fit
CORRECTIONS = (
    *("matrix", "codes", "totals", "counters", "subjects", "categories"),
    *("repeats", "depth", "trends", "outliers", "volatility", "dependence"),
)
"""What a fit may do about an untidy table, by the names that `face_value` turns off."""
_IMMUTABLE = {type(None), bool, int, float, str, Info}
_METHOD_SPELLINGS = {"graphical-lasso": "glasso", "neighbourhood": "neighborhood"}
_EXCLUSIVE = [  # the first keywords of each pair replace the second
    (["alpha"], ["select", "gamma"]),
    (["select", "gamma"], ["alpha"]),
    (["noise", "reliability"], ["noise", "reliability"]),
]


class _NotKept(Enum):
    VALUE = "not kept"

    def __repr__(self) -> str:
        return "<not kept>"


NOT_KEPT = _NotKept.VALUE
"""Stands in a recipe for a value that has to be given again, such as a table of covariates."""


@dataclass(frozen=True, eq=False)
class OfTable:
    """An array with an entry per row, in a fitted recipe. It suits only the fitted table."""

    values: Any = field(repr=False)
    checksums: frozenset[int] = field(repr=False)  # of some of that table's columns


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Reading:
    """The choices on the way from a table to a `Dataset`. `as_dataset` describes them."""

    columns: Iterable[Any] | None = None
    exclude: Iterable[Any] | None = None
    missing_values: Iterable[str | float] | float | None = None
    transpose: bool | None = None
    metadata: Any = None
    kinds: Mapping[Any, str] | str | None = None
    covariates: Any = None
    weights: Any = None
    exposure: Any = None
    subjects: Any = None
    time: Any = None
    groups: Any = None
    block_length: int | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Treatment:
    """The choices on the way from a `Dataset` to its covariance. `learn_network` describes them."""

    correlation: Correlation = "pearson"
    missing: Missing = "auto"
    noise: Any = None
    reliability: Any = None
    compositional: bool = False
    project: bool = False
    may_trade_bias: ClassVar[bool] = True  # for less variance

    def __post_init__(self) -> None:
        if str(self.missing).lstrip("-").replace(".", "").isdigit():
            raise InputError(
                "missing says how to treat gaps: 'em' or 'pairwise'. Declare a code such as "
                f"{self.missing} with missing_values (--missing-values)."
            )
        vars(self)["correlation"] = _SPELLINGS.get(str(self.correlation).lower(), self.correlation)
        self._check_choices(correlation=Correlation, missing=Missing)
        if self.noise is not None and self.reliability is not None:
            raise InputError("noise and reliability say the same thing. Give only one of them.")

    def _check_choices(self, **choices: Any) -> None:
        for name, literal in choices.items():
            if (value := getattr(self, name)) is not None:
                vars(self)[name] = one_of(literal.__args__, value, name)

    @property
    def corrects_noise(self) -> bool:
        return self.noise is not None or self.reliability is not None

    @property
    def by_ranks(self) -> bool:
        return self.correlation in ("spearman", "kendall")


class TreatmentForTests(Treatment):
    """An interval must be centred on the truth, so ordinal columns get their whole correction."""

    may_trade_bias = False


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Recipe(Reading, Treatment):
    """Everything that says how to get from a table to a network, and none of the table.

    Its fields are the keywords of `learn_network`, except that those of one method alone are in
    `options`. None leaves a choice open. In a fitted network's recipe the family, the method, the
    correlation and the selector are filled in, so that it repeats the same fit on other rows.

    Examples
    --------
    >>> Recipe.of(method="glasso", alpha=0.1, tol=1e-8)
    Recipe.of(method='glasso', alpha=0.1, tol=1e-08)
    """

    family: FamilyName | None = None
    method: str | None = None
    alpha: Any = None
    select: Selector | str | None = None
    gamma: float | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    correlation: Correlation | None = None  # type: ignore[assignment]
    face_value: bool | Iterable[str] | str | None = None
    covariance: bool = False
    n_samples: float | None = None
    n_jobs: int | None = None
    random_state: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_choices(family=FamilyName)
        whole_number(0, self.random_state, "random_state")
        check_switches(self, "transpose")
        if self.method is not None:
            spelled = str(self.method).lower().replace("_", "-")
            vars(self)["method"] = _METHOD_SPELLINGS.get(spelled, spelled)
        if not isinstance(names := self.face_value, bool | None):
            names = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
            vars(self)["face_value"] = [one_of(CORRECTIONS, name, "face_value") for name in names]
        own = vars(self)
        own.update({name: _own_copy(v) for name, v in own.items() if type(v) not in _IMMUTABLE})

    @classmethod
    def of(cls, **keywords: Any) -> Self:
        """The recipe with these keywords of `learn_network`. Those that are None are left open."""
        given = {name: value for name, value in keywords.items() if value is not None}
        shared = {name: given.pop(name) for name in given.keys() & _DEFAULTS}
        return cls(**shared, options=given)

    def keywords(self) -> dict[str, Any]:
        """Those of `learn_network` that differ from its defaults: the inverse of `of`."""
        return dict(self._keywords)

    @cached_property
    def _keywords(self) -> dict[str, Any]:
        own = vars(self)
        return {
            name: own[name]
            for name, default in _DEFAULTS.items()
            if own[name] is not default and not is_same(own[name], default)
        } | dict(self.options)

    def method_keywords(self) -> list[str]:
        """The names of those that say how to find the graph, as opposed to what the data are."""
        choosing = ("method", "alpha", "select", "gamma", *self.options)
        return [name for name in self.keywords() if name in choosing]

    def changed(self, **keywords: Any) -> Self:
        """A copy with these keywords of `learn_network`. None opens a choice again."""
        own = self._keywords
        if all(value is own.get(name) for name, value in keywords.items()):
            return self
        return self.of(**own | keywords)

    def overridden(self, **keywords: Any) -> Self:
        """A copy with a user's keywords of `learn_network`, and without what they contradict.

        A penalty and a selector replace each other, as do noise and reliability. Another method
        drops the old one's options, and another family the method too.
        """
        if not keywords:
            return self
        new = self.of(**keywords)
        given = {name: getattr(new, name, keywords[name]) for name in keywords}
        stale: list[str] = []
        for these, those in _EXCLUSIVE:
            stale += those if any(given.get(name) is not None for name in these) else ()
        if self.method and new.method not in (None, self.method):
            stale += self.method_keywords()
        if self.family and new.family not in (None, self.family):
            stale += ["correlation", *self.method_keywords()]
        return self.changed(**dict.fromkeys(stale) | given)

    @cached_property
    def treatment(self) -> Treatment:
        """The part that says how to get a covariance."""
        own = {name: getattr(self, name) for name in TREATMENT_KEYWORDS}
        kind = TreatmentForTests if self.method == "tests" else Treatment
        return kind(**{name: value for name, value in own.items() if value is not None})

    @property
    def days(self) -> Any:
        """Each row's day, which only the models of time take."""
        return self.options.get("days")

    @property
    def reading(self) -> dict[str, Any]:
        """The keywords of `as_dataset` that were given."""
        return {name: value for name, value in self.keywords().items() if name in READING_KEYWORDS}

    def reading_values(self) -> dict[str, Any]:
        """`reading`, with the arrays that were kept as they were given, and no others."""
        kept = {name: value for name, value in self.reading.items() if value is not NOT_KEPT}
        return {name: x.values if isinstance(x, OfTable) else x for name, x in kept.items()}

    def options_of(self, spec: Any) -> dict[str, Any]:
        """The keywords that are fields of this dataclass."""
        return {x.name: self._keywords[x.name] for x in fields(spec) if x.name in self._keywords}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recipe) and is_same(self.keywords(), other.keywords())

    def __repr__(self) -> str:
        shown = (f"{name}={_brief(value)}" for name, value in self.keywords().items())
        return f"Recipe.of({', '.join(shown)})"


PER_ROW_KEYWORDS = ("covariates", "weights", "exposure", "subjects", "days", "time", "groups")
READING_KEYWORDS = tuple(field.name for field in fields(Reading))
TREATMENT_KEYWORDS = tuple(field.name for field in fields(Treatment))
SHARED_KEYWORDS = tuple(field.name for field in fields(Recipe) if field.name != "options")
_DEFAULTS = {name: getattr(Recipe, name) for name in SHARED_KEYWORDS}


def names_columns(value: Any, n_rows: int) -> bool:
    """Whether a per-row option names columns of the table, and holds no values of its own."""
    return isinstance(value, str) or (np.ndim(value) == 1 and len(value) < n_rows)


def check_switches(options: Any, *others: str) -> None:
    """Refuse anything but True or False in the fields that default to one, and in `others`."""
    for name, value in vars(options).items():
        if (
            value is None
            or type(value) is bool
            or (type(getattr(type(options), name, 0)) is not bool and name not in others)
        ):
            continue
        if np.ndim(value) or value not in (0, 1):
            raise InputError(f"{name} is {value!r}. Give True or False.")


def is_same(first: Any, second: Any) -> bool:
    """Whether two values of an option are equal, be they numbers, mappings, arrays or frames."""
    if type(first) in _IMMUTABLE and type(second) in _IMMUTABLE and type(first) is not Info:
        return bool(first == second)
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return first.keys() == second.keys() and all(is_same(first[k], second[k]) for k in first)
    if first is None or second is None:
        return first is second
    if hasattr(first, "equals") and type(first) is type(second):
        return bool(first.equals(second))
    if hasattr(first, "shape") or hasattr(second, "shape"):
        return np.array_equal(first, second)
    return bool(first == second)


def _own_copy(value: Any) -> Any:
    """A value that the caller's later changes cannot reach, unless it is a large array."""
    if isinstance(value, Mapping):
        return Info({key: _own_copy(entry) for key, entry in value.items()})
    if isinstance(value, np.ndarray) and value.flags.writeable:
        value = value.copy() if value.size <= _MOST_COPIED else value.view()
        value.flags.writeable = False
        return value
    if isinstance(value, list | Set | ValuesView | Iterator):
        return frozen(list(value))
    is_table = hasattr(value, "shape") and not isinstance(value, np.ndarray)
    return copy.copy(value) if is_table else value


def _brief(value: Any) -> str:
    return f"<{type(value).__name__} {value.shape}>" if getattr(value, "shape", ()) else repr(value)
