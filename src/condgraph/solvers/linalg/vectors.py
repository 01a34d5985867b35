"""Sixteen numbers as one value inside a kernel, held in the processor's vector registers.

A loop over arrays keeps its sums in memory, and is slow to compile because it must allow for every
length and overlap. A `Vector` has neither cost. It takes `+`, `-`, `*`, `/`, `abs`, and a number
on either side. `a > b` is an integer with a bit for each lane. LLVM maps all this onto whatever
registers the machine has.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

Vector: TypeAlias = Any

LANES = 16  # single-precision numbers in a cache line, and in the widest vector register
NARROW = 8  # lanes of a narrow vector: one such register of doubles
_INT = ir.IntType(32)
_FLAGS = ("contract", "nsz")


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int = LANES) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@extending.register_model(_VectorType)
class _VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.lanes))


def _intrinsic(typer: Callable[..., Any]) -> Any:
    return extending.intrinsic(typer)


def _shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(lanes))(list(lanes)))


def _as_vector(context: Any, builder: Any, value: Any, given: Any, kind: _VectorType) -> Any:
    """A number in every lane, or a vector, as a vector of this kind."""
    wanted, dtype = context.get_value_type(kind), kind.dtype
    if not isinstance(given, _VectorType):
        lane = context.cast(builder, value, given, dtype)
        value = builder.insert_element(wanted(None), lane, _INT(0))
        return _shuffle(builder, value, value, [0] * kind.lanes)
    if given.dtype == dtype:
        return value
    return (builder.fpext if dtype == types.float64 else builder.fptrunc)(value, wanted)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _suffix(kind: Any) -> str:
    return f"v{kind.count}{kind.element.intrinsic_name}"


def _address(context: Any, builder: Any, kinds: Any, values: Any, lanes: int = LANES) -> Any:
    """Where the vector at this index of a C-ordered array starts. Indices do not wrap around.

    Without an index for the last axis, it starts at 0.
    """
    kind, index = kinds[:2]
    array = context.make_array(kind)(context, builder, values[0])
    parts = [(values[1], index)]
    if isinstance(index, types.BaseTuple):
        parts = list(zip(cgutils.unpack_tuple(builder, values[1]), index, strict=True))
    parts += [(context.get_constant(types.intp, 0), types.intp)] * (kind.ndim - len(parts))
    *row, first = (context.cast(builder, *part, types.intp) for part in parts)
    if context.enable_boundscheck:
        last = builder.add(first, first.type(lanes - 1))
        cgutils.get_item_pointer(context, builder, kind, array, [*row, last], boundscheck=True)
    pointer = cgutils.get_item_pointer(context, builder, kind, array, [*row, first])
    return builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, lanes).as_pointer())


def _first_lanes(context: Any, builder: Any, count: Any, kind: Any) -> Any:
    lanes = _as_vector(context, builder, count, kind, _VectorType(types.int32))
    return builder.icmp_signed("<", lanes.type(list(range(LANES))), lanes)


def _makers(lanes: int) -> tuple[Any, Any]:
    def load(_: Any, array: Any, index: Any) -> Any:
        """The entries from `index` on, along the last axis."""

        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(_address(context, builder, signature.args, values, lanes), align=1)

        return _VectorType(array.dtype, lanes)(array, index), build

    def filled(_: Any, like: Any, number: Any) -> Any:
        """The number in every lane, in the precision of the array `like`."""

        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _as_vector(context, builder, values[1], number, signature.return_type)

        return _VectorType(like.dtype, lanes)(like, number), build

    return _intrinsic(load), _intrinsic(filled)


(load, filled), (load_narrow, filled_narrow) = _makers(LANES), _makers(NARROW)


@_intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector, or sixteen copies of a number, from `index` on."""
    kind = _VectorType(array.dtype, getattr(vector, "lanes", LANES))

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = _as_vector(context, builder, values[2], vector, kind)
        builder.store(
            value, _address(context, builder, signature.args, values, kind.lanes), align=1
        )

    return types.void(array, index, vector), build


@_intrinsic
def load_first(_: Any, array: Any, index: Any, count: Any) -> Any:
    """As `load`, but with zeros after `count` entries, where the array may end."""
    kind = _VectorType(array.dtype)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mask, zeros = _first_lanes(context, builder, values[2], count), context.get_value_type(kind)
        address = _address(context, builder, signature.args, values, 1)
        address = builder.bitcast(address, zeros.as_pointer())
        name = f"llvm.masked.load.{_suffix(zeros)}.p0"
        return _call(builder, name, zeros, address, _INT(1), mask, zeros(None))

    return kind(array, index, count), build


@_intrinsic
def store_first(_: Any, array: Any, index: Any, count: Any, vector: Any) -> Any:
    """As `store`, but of at most `count` entries."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = _as_vector(context, builder, values[3], vector, _VectorType(array.dtype))
        address = _address(context, builder, signature.args, values, 1)
        address = builder.bitcast(address, value.type.as_pointer())
        mask, name = _first_lanes(context, builder, values[2], count), _suffix(value.type)
        _call(builder, f"llvm.masked.store.{name}.p0", ir.VoidType(), value, address, _INT(1), mask)

    return types.void(array, index, count, vector), build


def _fold(combine: Callable[..., Any]) -> Any:
    """A function that reduces a vector's lanes to one number."""

    def typer(_: Any, vector: Any) -> Any:
        def build(_: Any, builder: Any, __: Any, values: Any) -> Any:
            (value,) = values
            for bit in reversed(range(vector.lanes.bit_length() - 1)):
                other = _shuffle(builder, value, value, [k ^ 1 << bit for k in range(vector.lanes)])
                value = combine(builder, value, other)
            return builder.extract_element(value, _INT(0))

        return vector.dtype(vector), build

    return _intrinsic(typer)


@_intrinsic
def first_lane(_: Any, bits: Any) -> Any:
    """The first lane in which a comparison holds. `bits &= bits - 1` passes on to the next."""

    def build(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return bits(bits), build


@_intrinsic
def mirror_tile(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Copy the 16 x 16 tile at (row, column), transposed, to (column, row)."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        def address(first: Any, k: int, second: Any) -> Any:
            index = cgutils.pack_array(builder, [builder.add(first, first.type(k)), second])
            kinds = matrix, types.UniTuple(types.intp, 2)
            return _address(context, builder, kinds, (values[0], index))

        rows = [builder.load(address(values[1], k, values[2]), align=1) for k in range(LANES)]
        for _ in range(4):  # interleaving the two halves of the rows four times transposes them
            rows = [
                _shuffle(builder, one, other, [half + k // 2 + k % 2 * LANES for k in range(LANES)])
                for one, other in zip(rows[:8], rows[8:], strict=True)
                for half in (0, 8)
            ]
        for k, value in enumerate(rows):
            builder.store(value, address(values[2], k, values[1]), align=1)

    return types.void(matrix, types.intp, types.intp), build


def _lanewise(function: Any, emit: Callable[..., Any], result: Any = None) -> None:
    """Let a function of two numbers take vectors. The first vector decides the precision."""

    def vector_among(*kinds: Any) -> Any:
        return next((kind for kind in kinds if isinstance(kind, _VectorType)), None)

    def typer(first: Any, second: Any) -> Any:
        kind = vector_among(first, second)
        return kind if kind is None or result is None else result

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, pairs = vector_among(*signature.args), zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair, kind) for pair in pairs))

    extending.type_callable(function)(lambda _: typer)
    for kinds in (_VectorType,) * 2, (_VectorType, types.Number), (types.Number, _VectorType):
        extending.lower_builtin(function, *kinds)(build)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, first, second: getattr(builder, name)(first, second, flags=_FLAGS)


def _choice(sign: str) -> Callable[..., Any]:
    """The second operand where it compares so with the first: a NaN first operand stays."""
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, b, a), b, a)


def _greater(builder: Any, first: Any, second: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">", first, second), ir.IntType(first.type.count))
    return builder.zext(bits, ir.IntType(64))


def larger(first: Vector, second: Vector) -> Vector:
    """The larger in each lane; `first` where either is NaN."""


def smaller(first: Vector, second: Vector) -> Vector:
    """The smaller in each lane; `first` where either is NaN."""


def unless_below(vector: Vector, size: Vector) -> Vector:
    """Zero in the lanes that are NaN, or no further from zero than `size`."""


def _magnitude(builder: Any, value: Any) -> Any:
    return _call(builder, f"llvm.fabs.{_suffix(value.type)}", value.type, value)


def _unless_below(builder: Any, value: Any, size: Any) -> Any:
    is_large = builder.fcmp_ordered(">", _magnitude(builder, value), size)
    return builder.select(is_large, value, value.type(None))


for _name in "add", "sub", "mul":
    _lanewise(getattr(operator, _name), _arithmetic(f"f{_name}"))
    _lanewise(getattr(operator, f"i{_name}"), _arithmetic(f"f{_name}"))
_lanewise(operator.truediv, _arithmetic("fdiv"))
_lanewise(operator.gt, _greater, types.int64)
_lanewise(larger, _choice(">"))
_lanewise(smaller, _choice("<"))
_lanewise(unless_below, _unless_below)
extending.type_callable(abs)(lambda _: lambda x: x if isinstance(x, _VectorType) else None)
extending.lower_builtin(abs, _VectorType)(lambda _, builder, __, x: _magnitude(builder, *x))

total, largest = _fold(_arithmetic("fadd")), _fold(_choice(">"))
