"""The choices on the way from a table to its covariance."""

from dataclasses import dataclass, fields
from typing import Any, Literal, Self, get_args

from condgraph.core.errors import InputError, one_of

Correlation = Literal["auto", "pearson", "spearman", "kendall", "normal-scores", "polychoric"]
Missing = Literal["auto", "em", "pairwise"]
_SPELLINGS = {
    "polyserial": "polychoric",  # which is polyserial for a pair with a continuous column
    "normal scores": "normal-scores",
    "normal_scores": "normal-scores",
}


@dataclass(frozen=True, eq=False)
class Treatment:
    """The options that every Gaussian method shares. `GaussianEstimator` describes them."""

    correlation: Correlation = "pearson"
    missing: Missing = "auto"
    noise: Any = None
    reliability: Any = None
    compositional: bool = False
    project: bool = False

    def __post_init__(self) -> None:
        if str(self.missing).lstrip("-").replace(".", "").isdigit():
            raise InputError(
                "missing says how to treat gaps: 'em' or 'pairwise'. Declare a code such as "
                f"{self.missing} with missing_values (--missing-values)."
            )
        vars(self)["correlation"] = _SPELLINGS.get(str(self.correlation).lower(), self.correlation)
        for name, choices in (("correlation", Correlation), ("missing", Missing)):
            vars(self)[name] = one_of(get_args(choices), getattr(self, name), name)
        if self.noise is not None and self.reliability is not None:
            raise InputError("noise and reliability say the same thing. Give only one of them.")

    @classmethod
    def among(cls, options: dict[str, Any]) -> Self:
        """From those of a call's options that belong here and were given."""
        names = (field.name for field in fields(cls))
        return cls(**{name: options[name] for name in names if options.get(name) is not None})

    @property
    def corrects_noise(self) -> bool:
        return self.noise is not None or self.reliability is not None

    @property
    def by_ranks(self) -> bool:
        return self.correlation in ("spearman", "kendall")
