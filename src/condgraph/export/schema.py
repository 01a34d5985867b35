"""What the entries of a saved network's `info` must be, so that whatever reads them can trust them.

Entries that are not listed here are the user's own, and may be anything.
"""

from collections.abc import Collection, Mapping
from typing import Any, get_args

from condgraph.core.dataset import Kind
from condgraph.core.meaning import MODELS

_NUMBER, _NOTHING = (int, float), type(None)
# A shape is some types, a set of choices, [each item's shape], or the shapes of a mapping's
# entries, where `...` stands for every key.
_SHAPE: dict[Any, Any] = {
    **dict.fromkeys(["method", "rule", "reason", "correlation", "coding", "counts"], str),
    "software": str,
    **dict.fromkeys(["alpha", "threshold", "forward", "backward"], _NUMBER),
    **dict.fromkeys(["n_samples", "expected_false_edges"], _NUMBER),
    **dict.fromkeys(["n_rows", "rank"], int),
    **{key: [str] for key in ("advice", "treatment")},
    "family": set(MODELS),
    "max_count": (int, _NOTHING),
    "kinds": {...: set(get_args(Kind))},
    "levels": {...: [str]},
    "certificate": {"duality_gap": _NUMBER, "kkt_residual": _NUMBER},
    "selection": {
        "selector": str,
        "threshold": _NUMBER,
        "alphas": [_NUMBER],
        "scores": [(*_NUMBER, _NOTHING)],
    },
    "cs": {...: _NUMBER},
    "bootstrap": {},
    "pvalues": {},
}


def check_info(
    info: Mapping[str, Any], names: tuple[str, ...], parameters: Collection[str]
) -> None:
    """Raise a ValueError that names the first entry that is wrong, or that the family lacks."""
    _check(info, _SHAPE, "info")
    family, kinds, levels = (
        info.get("family", "gaussian"),
        info.get("kinds", {}),
        info.get("levels", {}),
    )
    if "loadings" in parameters and "residual_sd" not in parameters:
        raise ValueError("it has loadings but no 'residual_sd'")
    if family == "gaussian":
        if "levels" in info:
            raise ValueError("it has levels, but info['family'] is not discrete")
        return
    for name in names:
        if name not in kinds:
            raise ValueError(f"info['kinds'] lacks {name!r}")
        has_levels = family in ("ising", "potts") or kinds[name] in ("binary", "categorical")
        if has_levels and len(levels.get(name, ())) < 2 and kinds[name] != "constant":
            raise ValueError(f"info['levels'] lacks the levels of {name!r}")
    if family in ("ising", "poisson") and "field" not in parameters:
        raise ValueError("the node parameters lack 'field'")


def _check(value: Any, shape: Any, place: str) -> None:
    if isinstance(shape, set):
        is_right = isinstance(value, str) and value in shape
    else:
        is_right = isinstance(value, type(shape) if isinstance(shape, list | dict) else shape)
    if not is_right:
        raise ValueError(f"{place} cannot be {value!r:.40}")
    if isinstance(shape, list):
        for item in value:
            _check(item, shape[0], f"an item of {place}")
    elif isinstance(shape, dict):
        for key, entry in value.items():
            _check(entry, shape.get(key, shape.get(..., object)), f"{place}[{key!r}]")
