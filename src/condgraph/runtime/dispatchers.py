# mypy: allow-subclassing-any, allow-untyped-decorators
"""Numba's dispatcher, without the work that it would repeat at every level of calls.

Numba optimises each function and makes machine code for it, although a kernel that another calls is
only pasted into that one and optimised again. Skipping this saves a fifth of the first fit's time.
These hooks are not documented, so tests check that they still have their effect.
"""

import gc
from functools import cached_property
from subprocess import Popen
from typing import Any, ClassVar

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher


class Kernel(CPUDispatcher):
    """A compiled function. Other kernels that call it get a `_Part`."""

    awaited: ClassVar[dict[str, "Popen[bytes]"]] = {}  # by package: a process that compiles it

    def compile(self, signature: Any) -> Any:
        for package, process in list(self.awaited.items()):
            if self.py_func.__module__.startswith(package):
                process.wait()
        collects = gc.isenabled()
        gc.disable()  # the collector would search millions of live objects, again and again
        try:
            return super().compile(signature)
        finally:
            if collects:
                gc.enable()

    @cached_property
    def _part(self) -> "_Part":
        options = self.targetoptions | {"no_cpython_wrapper": True}
        return _Part(self.py_func, targetoptions=options, pipeline_class=_PartCompiler)

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._part)


class _Part(CPUDispatcher):
    """A function that is compiled only as far as its caller needs it, and never run by itself."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Or each constant that is passed, such as a first index of 0, would compile it again.
        return super().get_call_template([types.unliteral(own) for own in args], kws)

    def add_overload(self, result: Any) -> None:
        key = object()  # in place of the entry point that it lacks
        self.targetctx.insert_user_function(key, result.fndesc, [result.library])
        self.overloads[tuple(result.signature.args)] = result._replace(entry_point=key)


class _PartCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.flags.no_compile = True
        self.state.library = _Unfinished(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _Unfinished(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
