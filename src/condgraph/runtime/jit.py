"""Compiling numerical kernels with Numba, and keeping them on disk."""

import hashlib
import inspect
import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, TypeVar, cast, get_origin

import numba
from numba.core import event

from condgraph.core.arrays import Floats
from condgraph.runtime.dispatchers import Kernel

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    # Sums may be reordered, which lets them vectorise; NaN and infinity keep their meaning.
    "fastmath": {"reassoc", "contract", "nsz"},
    "forceinline": True,  # a call would copy every array descriptor in its tuples
    # Numba does not document the next two, so tests check that they still have their effect.
    "no_cfunc_wrapper": True,  # kernels are never C callbacks, and the wrapper slows compiling
    "_nrt": False,  # without allocations, there is no need to count references to slices
}
_ALLOCATING = _OPTIONS | {"_nrt": True, "forceinline": False}
_IMPORT = re.compile(r"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a serial function on first use, and keep it on disk where that is possible."""
    return _cached(function, _OPTIONS)


def allocating_kernel(function: Function) -> Function:
    """Compile, as `kernel` does, a function that makes arrays and so must count references."""
    return _cached(function, _ALLOCATING)


def callable_from_kernels(function: Function) -> Function:
    """Leave a function to Python, and let allocating kernels compile it into themselves."""
    compiled = Kernel(function, targetoptions=_ALLOCATING | {"nopython": True})
    vars(function).update(_compiled=compiled, _numba_type_=compiled._numba_type_)
    return function


def inlined(function: Function) -> Function:
    """Paste a small function into the kernels that call it, which is quicker to compile."""
    return cast(Function, numba.njit(function, inline="always", **_OPTIONS))


def on_compile(callback: Callable[[Any], None]) -> AbstractContextManager[Any]:
    """Call `callback` with each kernel that is compiled rather than read from the cache."""
    return cast(
        AbstractContextManager[Any], event.install_listener("numba:compile", _Listener(callback))
    )


@dataclass(eq=False)
class _Listener(event.Listener):  # type: ignore[misc]
    callback: Callable[[Any], None]

    def on_start(self, seen: Any) -> None:
        self.callback(seen.data["dispatcher"])

    def on_end(self, seen: Any) -> None:
        pass


def read_only(array: Floats) -> Floats:
    """A view for a kernel, which would otherwise compile again for users' read-only arrays."""
    view = array.view()
    view.flags.writeable = False
    return view


def _cached(function: Function, options: dict[str, Any]) -> Function:
    # Numba notices edits to a kernel's own file only. Its cache files are named after the function.
    key = _sources_digest(function.__module__) + json.dumps(options, default=sorted)
    function.__qualname__ += "_" + hashlib.sha256(key.encode()).hexdigest()[:8]
    if numba.config.DISABLE_JIT:
        return function
    compiled = Kernel(function, targetoptions=options | {"nopython": True})
    try:
        compiled.enable_caching()
    except RuntimeError:  # no writable cache folder
        return cast(Function, compiled)
    # Numba has no public way to survive a failed write. Should it rename this, kernels still run.
    with suppress(AttributeError):
        store = compiled._cache
        store.save_overload = partial(_save_if_possible, store.save_overload, store.flush)
    return cast(Function, compiled)


def _save_if_possible(save: Callable[..., None], forget: Callable[[], None], *entry: Any) -> None:
    try:
        save(*entry)
    except OSError:  # such as a full disk: the kernel is compiled, and only the next run loses
        with suppress(OSError):
            forget()  # the index is written first, and must not point to an older file


@cache
def _sources_digest(module: str) -> str:
    """A hash of a module and, transitively, of those that it takes kernels or constants from."""
    modules, waiting = set(), [module]
    while waiting:
        if (name := waiting.pop()) not in modules:
            modules.add(name)
            waiting += _compiled_imports(name)
    return hashlib.sha256("".join(map(_source, sorted(modules))).encode()).hexdigest()


@cache
def _source(module: str) -> str:
    try:
        return Path(sys.modules[module].__file__ or "").read_text("utf-8")
    except (AttributeError, OSError):  # defined at a prompt, or shipped without its source
        return ""


@cache
def _compiled_imports(module: str) -> list[str]:
    """The modules of the same package from which this one imports what a kernel can contain."""
    return [
        origin
        for origin, name in _imported_names(module)
        if _can_be_compiled_in(getattr(sys.modules[origin], name, None), name, _source(origin))
    ]


def _imported_names(module: str) -> Iterator[tuple[str, str]]:
    """Each module and name in `from module import name`. Parsing whole files would slow imports."""
    source = _source(module)
    for origin, names in _IMPORT.findall(source):
        origin = resolve_name(origin, sys.modules[module].__package__)
        if origin.partition(".")[0] != module.partition(".")[0] or origin not in sys.modules:
            continue
        for name, alias in re.findall(r"(\w+)(?: as (\w+))?", re.sub("#.*", "", names)):
            if (submodule := f"{origin}.{name}") in sys.modules:
                used = re.findall(rf"{alias or name}\.(\w+)", source)
                yield from ((submodule, n) for n in used if hasattr(sys.modules[submodule], n))
            else:
                yield origin, name


def _can_be_compiled_in(value: Any, name: str, source: str) -> bool:
    """True of kernels, constants and named tuples; false of plain Python and of type aliases."""
    if inspect.isfunction(value):  # unless Numba has been given a version of it
        return (
            re.search(rf"\n@[\w.]*(overload\({name}\b|callable_from_kernels)", source) is not None
        )
    if get_origin(value) is not None:
        return False
    return not isinstance(value, type) or issubclass(value, tuple | int)
