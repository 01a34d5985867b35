"""Vector registers for kernels: `WIDTH` doubles that are loaded, combined and stored as one.

Numba vectorises only long loops. With these, a kernel works on `WIDTH` small problems at once.
LLVM splits a vector where the processor's registers are narrower.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

WIDTH = 8
_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic
_VECTOR = _VectorType("condgraph_vector")
extending.register_model(_VectorType)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _DOUBLES)
)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, arguments[0])
    at = [*arguments[1:3], context.get_constant(types.intp, 0)]
    first = cgutils.get_item_pointer(context, builder, kind, array, at)
    return builder.bitcast(first, _DOUBLES.as_pointer())


@_intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """array[row, column], from a C-ordered array of doubles whose last axis has `WIDTH` entries."""

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(_pointer(context, builder, *call), align=8)

    return _VECTOR(array, types.intp, types.intp), generate


@_intrinsic
def store(_: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    """Set array[row, column], as `load` reads it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _pointer(context, builder, signature, arguments), align=8)

    return types.void(array, types.intp, types.intp, _VECTOR), generate


@_intrinsic
def filled(_: Any, number: Any) -> Any:
    """A vector with this number in every place."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _DOUBLES(None)
        for place in range(WIDTH):
            vector = builder.insert_element(vector, arguments[0], ir.IntType(32)(place))
        return vector

    return _VECTOR(types.float64), generate


def _define(operation: Callable[..., Any], instruction: str) -> None:
    def result_type(left: Any, right: Any) -> Any:
        return _VECTOR if left == right == _VECTOR else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=("contract",))

    extending.type_callable(operation)(lambda context: result_type)
    extending.lower_builtin(operation, _VectorType, _VectorType)(generate)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
