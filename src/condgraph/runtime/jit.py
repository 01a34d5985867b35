"""The one way in which numerical kernels are compiled."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    # Sums may be reordered, which lets them vectorise; NaN and infinity keep their meaning.
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
    # Kernels allocate nothing, so they need not count references to the slices they take.
    "_nrt": False,
}


def kernel(function: Function) -> Function:
    """Compile a serial function on first use, and keep it on disk where that is possible."""
    # Numba notices edits to a kernel's own file only, not to the kernels that it calls.
    function.__qualname__ += "_" + _digest(Path(inspect.getfile(function)).parent)
    try:
        return cast(Function, numba.njit(function, cache=True, **_OPTIONS))
    except RuntimeError:  # no writable cache folder
        return cast(Function, numba.njit(function, **_OPTIONS))


def inlined(function: Function) -> Function:
    """Compile a small function into the kernels that call it. Python cannot call it."""
    options = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(function, **options))


@cache
def _digest(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:8]
