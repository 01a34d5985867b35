"""Sixteen numbers as one value inside a kernel, held in the processor's vector registers.

A loop over arrays keeps its sums in memory, and is slow to compile because it must allow for every
length and overlap. A `Vector` has neither cost. It takes `+`, `-`, `*`, `/`, `abs`, and a number
on either side. `a > b` is an integer with a bit for each lane. LLVM maps all this onto whatever
registers the machine has.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

Vector: TypeAlias = Any

LANES = 16  # single-precision numbers in a cache line, and in the widest vector register
NARROW = 8  # lanes of a narrow vector: one such register of doubles
WIDE = 32  # lanes of a wide one, whose parts hide the latency of a long sum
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
    if kind.layout != "C":
        raise TypeError(f"Vectors need a C-ordered array, not {kind}.")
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


def _first_lanes(context: Any, builder: Any, count: Any, kind: Any, lanes: int = LANES) -> Any:
    counts = _as_vector(context, builder, count, kind, _VectorType(types.int32, lanes))
    return builder.icmp_signed("<", counts.type(list(range(lanes))), counts)


def _read_first(context: Any, builder: Any, kinds: Any, values: Any, lanes: int) -> tuple[Any, Any]:
    """From an array, an index and a count: the vector, and the mask of the lanes that were read."""
    mask = _first_lanes(context, builder, values[2], kinds[2], lanes)
    zeros = context.get_value_type(_VectorType(kinds[0].dtype, lanes))
    address = builder.bitcast(_address(context, builder, kinds, values, 1), zeros.as_pointer())
    name = f"llvm.masked.load.{_suffix(zeros)}.p0"
    return _call(builder, name, zeros, address, _INT(1), mask, zeros(None)), mask


def _makers(lanes: int) -> tuple[Any, Any, Any]:
    def load(_: Any, array: Any, index: Any) -> Any:
        """The entries from `index` on, along the last axis."""

        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(_address(context, builder, signature.args, values, lanes), align=1)

        return _VectorType(array.dtype, lanes)(array, index), build

    def load_first(_: Any, array: Any, index: Any, count: Any) -> Any:
        """As `load`, but with zeros after `count` entries, where the array may end."""

        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _read_first(context, builder, signature.args, values, lanes)[0]

        return _VectorType(array.dtype, lanes)(array, index, count), build

    def filled(_: Any, like: Any, number: Any) -> Any:
        """The number in every lane, in the precision of the array `like`."""

        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _as_vector(context, builder, values[1], number, signature.return_type)

        return _VectorType(like.dtype, lanes)(like, number), build

    return _intrinsic(load), _intrinsic(load_first), _intrinsic(filled)


load, load_first, filled = _makers(LANES)
load_narrow, load_first_narrow, filled_narrow = _makers(NARROW)
_, load_first_wide, filled_wide = _makers(WIDE)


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
def store_first(_: Any, array: Any, index: Any, count: Any, vector: Any) -> Any:
    """As `store`, but of at most `count` entries."""
    kind = _VectorType(array.dtype, getattr(vector, "lanes", LANES))

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = _as_vector(context, builder, values[3], vector, kind)
        address = _address(context, builder, signature.args, values, 1)
        address = builder.bitcast(address, value.type.as_pointer())
        mask, name = (
            _first_lanes(context, builder, values[2], count, kind.lanes),
            _suffix(value.type),
        )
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
def count_lanes(_: Any, bits: Any) -> Any:
    """The number of lanes in which a comparison holds."""
    return bits(bits), lambda _, builder, __, values: builder.ctpop(values[0])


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


def _comparison(sign: str) -> Callable[..., Any]:
    def emit(builder: Any, first: Any, second: Any) -> Any:
        holds = builder.fcmp_ordered(sign, first, second)
        return builder.zext(builder.bitcast(holds, ir.IntType(first.type.count)), ir.IntType(64))

    return emit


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
_lanewise(operator.gt, _comparison(">"), types.int64)
_lanewise(operator.ge, _comparison(">="), types.int64)
_lanewise(larger, _choice(">"))
_lanewise(smaller, _choice("<"))
_lanewise(unless_below, _unless_below)
extending.type_callable(abs)(lambda _: lambda x: x if isinstance(x, _VectorType) else None)
extending.lower_builtin(abs, _VectorType)(lambda _, builder, __, x: _magnitude(builder, *x))

total, largest = _fold(_arithmetic("fadd")), _fold(_choice(">"))


def where_positive(test: Vector, vector: Vector) -> Vector:
    """Zero in the lanes in which `test` is not positive."""


def _where_positive(builder: Any, test: Any, value: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", test, test.type(None)), value, test.type(None))


_lanewise(where_positive, _where_positive)


@_intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    """Each lane's square root."""

    def build(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return _call(builder, f"llvm.sqrt.{_suffix(values[0].type)}", values[0].type, *values)

    return vector(vector), build


@_intrinsic
def exp(_: Any, vector: Any) -> Any:
    """To 13 digits, of doubles up to 700. Those under -600 count as that, to avoid subnormals."""

    def build(_: Any, builder: Any, __: Any, values: Any) -> Any:
        number, whole = values[0].type, ir.VectorType(ir.IntType(64), vector.lanes)
        add, times = (partial(_arithmetic(name), builder) for name in ("fadd", "fmul"))
        x = _choice(">")(builder, values[0], number(-600.0))
        # This rounds x / log 2 to a whole n, and leaves the exponent of 2**n in the last bits.
        rounder = 1.5 * 2**52 + 1023
        shifted = add(times(x, number(1 / math.log(2))), number(rounder))
        x = add(x, times(add(shifted, number(-rounder)), number(-math.log(2))))
        terms = [number(1 / math.factorial(k)) for k in range(12)]
        while len(terms) > 1:  # Taylor's series by Estrin's scheme, whose steps overlap
            sums = [add(a, times(b, x)) for a, b in zip(terms[::2], terms[1::2], strict=False)]
            terms, x = sums + terms[2 * len(sums) :], times(x, x)
        power = builder.shl(builder.bitcast(shifted, whole), whole(52))
        return times(terms[0], builder.bitcast(power, number))

    return vector(vector), build


@_intrinsic
def gather_first_narrow(_: Any, array: Any, indices: Any, start: Any, count: Any) -> Any:
    """As `load_first_narrow` of array[indices], where `indices` are uint32."""
    kind = _VectorType(array.dtype, NARROW)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places, mask = _read_first(context, builder, signature.args[1:], values[1:], NARROW)
        data = context.make_array(array)(context, builder, values[0]).data
        whole, zeros = ir.VectorType(ir.IntType(64), NARROW), context.get_value_type(kind)
        first = builder.ptrtoint(data, whole.element)
        offsets = builder.mul(builder.sext(places, whole), whole(array.dtype.bitwidth // 8))
        addresses = builder.add(
            _as_vector(context, builder, first, types.int64, _VectorType(types.int64, NARROW)),
            offsets,
        )
        pointers = builder.inttoptr(addresses, ir.VectorType(data.type, NARROW))
        name = f"llvm.masked.gather.{_suffix(zeros)}.v{NARROW}p0"
        return _call(builder, name, zeros, pointers, _INT(1), mask, zeros(None))

    return kind(array, indices, types.intp, types.intp), build


@_intrinsic
def find(_: Any, indices: Any, start: Any, count: Any, wanted: Any) -> Any:
    """Where `wanted` is among any `count` distinct uint32 from `start` on, or -1."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, start, count, wanted = values
        wanted, whole = (
            _as_vector(context, builder, wanted, types.intp, _VectorType(types.uint32)),
            count.type,
        )
        place = cgutils.alloca_once_value(builder, whole(-1))
        with cgutils.for_range_slice(builder, whole(0), count, whole(LANES)) as (done, _):
            rest = array, builder.add(start, done), builder.sub(count, done)
            entries, mask = _read_first(context, builder, signature.args, rest, LANES)
            equal = builder.and_(builder.icmp_unsigned("==", entries, wanted), mask)
            bits = builder.zext(builder.bitcast(equal, ir.IntType(LANES)), whole)
            found = builder.add(done, builder.cttz(bits, cgutils.false_bit))
            is_found = builder.icmp_unsigned("!=", bits, whole(0))
            builder.store(builder.select(is_found, found, builder.load(place)), place)
        return builder.load(place)

    return types.intp(indices, types.intp, types.intp, types.intp), build


@_intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring this entry of the flattened array into the cache. No index can do harm."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        pointer = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, _INT(0), _INT(3), _INT(1))

    return types.void(array, types.intp), build
