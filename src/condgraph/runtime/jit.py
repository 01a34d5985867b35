"""The one way in which numerical kernels are compiled."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from condgraph.core.arrays import Floats

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    # Sums may be reordered, which lets them vectorise; NaN and infinity keep their meaning.
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
    "forceinline": True,  # a call would copy every array descriptor in its tuples
    # Kernels allocate nothing, so they need not count references to the slices they take.
    "_nrt": False,
}


def kernel(function: Function) -> Function:
    """Compile a serial function on first use, and keep it on disk where that is possible."""
    return _cached(function, _OPTIONS)


def allocating_kernel(function: Function) -> Function:
    """The same for a function that makes arrays, and so must count references."""
    return _cached(function, _OPTIONS | {"_nrt": True, "forceinline": False})


def _cached(function: Function, options: dict[str, Any]) -> Function:
    # Numba notices edits to a kernel's own file only, not to the kernels that it calls.
    function.__qualname__ += "_" + _digest(Path(inspect.getfile(function)).parent)
    try:
        return cast(Function, numba.njit(function, cache=True, **options))
    except RuntimeError:  # no writable cache folder
        return cast(Function, numba.njit(function, **options))


def inlined(function: Function) -> Function:
    """Paste a small function into the kernels that call it, which is quicker to compile."""
    return cast(Function, numba.njit(function, inline="always", **_OPTIONS))


def on_compile(callback: Callable[[], None]) -> AbstractContextManager[Any]:
    """Call `callback` whenever a kernel is compiled rather than read from the cache."""
    listener = type(
        "Listener",
        (event.Listener,),
        {"on_start": lambda *_: callback(), "on_end": lambda *_: None},
    )
    return cast(AbstractContextManager[Any], event.install_listener("numba:compile", listener()))


def read_only(array: Floats) -> Floats:
    """A view for a kernel, which would otherwise compile again for users' read-only arrays."""
    view = array.view()
    view.flags.writeable = False
    return view


@cache
def _digest(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:8]
