"""What a check or a theorem returns. Each says whether it is exact, a bound or an estimate."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from operator import ge, gt, le, lt
from typing import Any, Literal, NamedTuple, TypeAlias

from condgraph.core.errors import InputError, number_at_least, quoted

Status: TypeAlias = Literal["exact", "upper bound", "lower bound", "estimate"]

_RELATIONS = {"<": lt, "<=": le, ">": gt, ">=": ge}
_VERDICTS = {True: "holds", False: "fails", None: "undecided"}


class Measure(NamedTuple):
    """A number, and how it relates to the quantity asked for. `float()` gives the number."""

    value: float
    status: Status = "exact"

    def __float__(self) -> float:
        return self.value


@dataclass(frozen=True, repr=False)
class Incoherence:
    """The largest norm in an incoherence condition, which is 1 - alpha. `float()` gives alpha.

    This alpha is the theorems' margin, and not an estimator's penalty. The condition holds if
    alpha > 0, and a larger alpha is better.

    Attributes
    ----------
    one_minus_alpha : float
        The largest l1 norm of the regression of a non-edge on the edges; 0 if there is no non-edge.
    worst_pair : tuple of two names, or None
        The non-edge with that norm. For a nodewise method, the response comes first.
    inverse_norm : float
        The largest absolute row sum of the inverse Hessian on the edges.
    least_eigenvalue : float or None
        For a nodewise method, that of the Hessian on a neighbourhood; infinite if all are empty.
    status : {"exact", "estimate"}
    """

    one_minus_alpha: float
    worst_pair: tuple[str, str] | None
    inverse_norm: float
    least_eigenvalue: float | None = None
    status: Status = "exact"

    @property
    def alpha(self) -> float:
        """The margin: 1 at best, and at most 0 if the condition fails."""
        return 1 - self.one_minus_alpha

    @property
    def holds(self) -> bool:
        """Whether alpha > 0."""
        return self.alpha > 0

    def __float__(self) -> float:
        return self.alpha

    def __str__(self) -> str:
        trivial = "" if self.worst_pair else "; no non-edge depends on the edges"
        return (
            f"Incoherence {_VERDICTS[self.holds]}: alpha = {self.alpha:.4g}, "
            f"1 - alpha = {self.one_minus_alpha:.4g} ({self.status}{trivial})"
        )

    def __repr__(self) -> str:
        return f"<{self}>"


class Condition(NamedTuple):
    """A theorem's hypothesis, as  left relation right.  NaN is a side that is not known."""

    statement: str
    left: float
    relation: str
    right: float
    status: Status = "exact"

    @property
    def holds(self) -> bool | None:
        """None if a side is not known, such as for want of a constant."""
        if math.isnan(self.left) or math.isnan(self.right):
            return None
        return bool(_RELATIONS[self.relation](self.left, self.right))

    def __str__(self) -> str:
        sides = f"{_shown(self.left)} {self.relation} {_shown(self.right)}"
        return f"{self.statement}: {_VERDICTS[self.holds]} ({sides}, {self.status})"


class Guarantee:
    """What a theorem promises, and whether its conditions hold. `result[name]` is a value.

    The conditions are sufficient: if they fail, the theorem promises nothing either way.

    Attributes
    ----------
    claim : str
    conditions : tuple of Condition
    values : dict
        Penalties, thresholds, bounds and probabilities. One is None if it needs a constant that
        was not given, or if its formula has no meaning because a condition fails.
    """

    def __init__(self, claim: str, conditions: list[Condition], **values: float) -> None:
        self.claim, self.conditions = claim, tuple(conditions)
        self.values: Mapping[str, float | None] = {
            name: None if math.isnan(value) else float(value) for name, value in values.items()
        }

    @property
    def holds(self) -> bool | None:
        """False if any condition fails; otherwise None if any is undecided."""
        verdicts = {condition.holds for condition in self.conditions}
        return False if False in verdicts else None if None in verdicts else True

    def __getitem__(self, name: str) -> float | None:
        if name not in self.values:
            raise KeyError(f"There is no value {name!r}. Give one of {quoted(self.values, 10)}.")
        return self.values[name]

    def __repr__(self) -> str:
        values = (f"  {name} = {_shown(value)}" for name, value in self.values.items())
        conditions = (f"  {condition}" for condition in self.conditions)
        text = "\n".join([self.claim, *values, "Conditions:", *conditions])
        return text + "\n? needs a constant, or a condition that holds." * ("?" in text)


def _shown(value: float | None) -> str:
    return "?" if value is None or math.isnan(value) else f"{value:.4g}"


def constants(**given: Any) -> list[float]:
    """A theorem's unspecified constants. None becomes NaN, and so does all that it enters."""
    hint = "or None to leave what depends on it undecided"
    return [
        math.nan if value is None else number_at_least(0, value, name, hint)
        for name, value in given.items()
    ]


def non_negative(value: Any, name: str) -> float:
    """A theorem's parameter as a float, or an InputError."""
    return number_at_least(0, value, name, "the theorem has no meaning otherwise")


def noise_level(n_variables: int, n_samples: Any) -> float:
    """The theorems' r = sqrt(log d / n)."""
    n_samples = number_at_least(1, n_samples, "n_samples (--samples)", "it is the number of rows")
    if n_variables < 2:
        raise InputError("The theorems are stated in terms of log d. Give at least 2 variables.")
    return math.sqrt(math.log(n_variables) / n_samples)


def at_least(factor: float, exponent: float) -> float:
    """The probability  1 - factor exp(-exponent),  or 0 if that says nothing."""
    probability = 1 - factor * math.exp(-exponent)
    return 0.0 if probability < 0 else probability


def delta_conditions(delta: float) -> list[Condition]:
    """A theorem's hypothesis that delta is in (0, 1]."""
    return [Condition("delta > 0", delta, ">", 0), Condition("delta <= 1", delta, "<=", 1)]
