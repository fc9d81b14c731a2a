"""Teaches Numba the functions in `primitives`, each as one or two LLVM instructions."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from tallybayes.kernels import primitives
from tallybayes.kernels.primitives import LANES

_I32, _I64, _I128 = ir.IntType(32), ir.IntType(64), ir.IntType(128)


_MACHINE_ELEMENTS = {types.float64: ir.DoubleType(), types.uint64: _I64, types.boolean: ir.IntType(1)}


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, count: int = LANES) -> None:
        self.element = element
        self.machine_type = ir.VectorType(_MACHINE_ELEMENTS[element], count)
        super().__init__(name=f"Lanes[{count} {element}]")

    def of(self, element: Any) -> LanesType:
        """As many lanes of another element."""
        return LanesType(element, self.machine_type.count)


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, lanes.machine_type)


register_model(LanesType)(_LanesModel)
FLOATS, TWO_FLOATS, BITS = (
    LanesType(types.float64),
    LanesType(types.float64, 2 * LANES),
    LanesType(types.uint64),
)


class _Call:
    """A call being lowered, with its arguments in the forms that instructions take."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.types, self.values = context, builder, signature.args, values

    def cast(self, index: int, to: Any = types.int64) -> Any:
        return self.context.cast(self.builder, self.values[index], self.types[index], to)

    def lanes(self, index: int, to: LanesType) -> Any:
        if isinstance(self.types[index], LanesType):
            return self.values[index]
        first = self.builder.insert_element(to.machine_type(None), self.cast(index, to.element), _I32(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(_I32, to.machine_type.count)(None))

    def pointer(self, to: Any = None) -> Any:
        """The element that the first two arguments, an array and a position, name."""
        array = self.context.make_array(self.types[0])(self.context, self.builder, self.values[0])
        pointer = self.builder.gep(array.data, [self.cast(1)])
        return pointer if to is None else self.builder.bitcast(pointer, to.as_pointer())

    def first_lanes(self, count_index: int) -> Any:
        numbers = BITS.machine_type(list(range(LANES)))
        return self.builder.icmp_signed("<", numbers, self.lanes(count_index, BITS))

    def intrinsic(self, name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, name), arguments)


def _define(function: Any, result: Any, emit: Callable[[_Call], Any], *overloads: tuple[Any, ...]) -> None:
    """`result` is the type returned, or a function from the argument types to it."""

    class Typing(AbstractTemplate):  # type: ignore[misc]
        def generic(self, arguments: Any, _keywords: Any) -> Any:
            if overloads and not any(isinstance(argument, LanesType) for argument in arguments):
                return None
            return (result if isinstance(result, types.Type) else result(*arguments))(*arguments)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = emit(_Call(context, builder, signature, values))
        return context.get_dummy_value() if signature.return_type == types.void else value

    infer_global(function)(Typing)
    for overload in overloads or [(types.VarArg(types.Any),)]:
        lower_builtin(function, *overload)(lower)


def _lanes_among(*arguments: Any) -> LanesType:
    return next(argument for argument in arguments if isinstance(argument, LanesType))


def _as_many(element: Any) -> Callable[..., LanesType]:
    return lambda *arguments: _lanes_among(*arguments).of(element)


def _define_operator(function: Any, result: Any, emit: Callable[[Any, LanesType, Any, Any], Any]) -> None:
    def emit_on_lanes(call: _Call) -> Any:
        kind = _lanes_among(*call.types)
        return emit(call.builder, kind, call.lanes(0, kind), call.lanes(1, kind))

    operands = (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)
    _define(function, result, emit_on_lanes, *operands)


def _arithmetic(function: Any, instruction: str) -> None:
    def emit(builder: Any, kind: LanesType, left: Any, right: Any) -> Any:
        return getattr(builder, "f" + instruction if kind.element == types.float64 else instruction)(
            left, right
        )

    _define_operator(function, _lanes_among, emit)


def _comparison(function: Any, symbol: str) -> None:
    def emit(builder: Any, _kind: LanesType, left: Any, right: Any) -> Any:
        return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, left, right)

    _define_operator(function, _as_many(types.boolean), emit)


_arithmetic(operator.add, "add")
_arithmetic(operator.sub, "sub")
_arithmetic(operator.mul, "mul")
_arithmetic(operator.and_, "and_")
_arithmetic(operator.or_, "or_")
_arithmetic(operator.xor, "xor")
_arithmetic(operator.lshift, "shl")
_arithmetic(operator.rshift, "lshr")
_comparison(operator.eq, "==")
_comparison(operator.ne, "!=")
_comparison(operator.lt, "<")
_comparison(operator.gt, ">")


def _lowers(function: Any, result: Any) -> Callable[[Callable[[_Call], Any]], None]:
    return lambda emit: _define(function, result, emit)


@_lowers(primitives.load, FLOATS)
def _load(call: _Call) -> Any:
    return call.builder.load(call.pointer(FLOATS.machine_type), align=8)


@_lowers(primitives.load_two, TWO_FLOATS)
def _load_two(call: _Call) -> Any:
    return call.builder.load(call.pointer(TWO_FLOATS.machine_type), align=8)


@_lowers(primitives.load_some, FLOATS)
def _load_some(call: _Call) -> Any:
    kind = FLOATS.machine_type
    name = f"llvm.masked.load.v{LANES}f64.p0"
    return call.intrinsic(name, kind, call.pointer(kind), _I32(8), call.first_lanes(2), kind(None))


@_lowers(primitives.store, types.void)
def _store(call: _Call) -> None:
    call.builder.store(call.values[2], call.pointer(call.types[2].machine_type), align=8)


@_lowers(primitives.store_some, types.void)
def _store_some(call: _Call) -> None:
    name, pointer = f"llvm.masked.store.v{LANES}f64.p0", call.pointer(FLOATS.machine_type)
    call.intrinsic(name, ir.VoidType(), call.values[3], pointer, _I32(8), call.first_lanes(2))


@_lowers(primitives.item, lambda array, _position: array.dtype)
def _item(call: _Call) -> Any:
    return call.builder.load(call.pointer())


@_lowers(primitives.put, types.void)
def _put(call: _Call) -> None:
    call.builder.store(call.cast(2, call.types[0].dtype), call.pointer())


@_lowers(primitives.splat, FLOATS)
def _splat(call: _Call) -> Any:
    return call.lanes(0, FLOATS)


@_lowers(primitives.lanes_of, FLOATS)
def _lanes_of(call: _Call) -> Any:
    lanes = FLOATS.machine_type(None)
    for index in range(LANES):
        lanes = call.builder.insert_element(lanes, call.cast(index, types.float64), _I32(index))
    return lanes


@_lowers(primitives.keep, _as_many(types.float64))
def _keep(call: _Call) -> Any:
    kind = call.types[0].of(types.float64)
    return call.builder.select(call.values[0], call.lanes(1, kind), kind.machine_type(None))


@_lowers(primitives.choose, FLOATS)
def _choose(call: _Call) -> Any:
    return call.builder.select(*call.values)


@_lowers(primitives.lane_of, types.float64)
def _lane_of(call: _Call) -> Any:
    return call.builder.extract_element(call.values[0], call.cast(1))


@_lowers(primitives.any_lane, types.boolean)
def _any_lane(call: _Call) -> Any:
    packed = ir.IntType(LANES)
    return call.builder.icmp_unsigned("!=", call.builder.bitcast(call.values[0], packed), packed(0))


@_lowers(primitives.count_lanes, types.int64)
def _count_lanes(call: _Call) -> Any:
    packed = call.builder.bitcast(call.values[0], ir.IntType(call.values[0].type.count))
    return call.builder.ctpop(call.builder.zext(packed, _I64))


@_lowers(primitives.bits_of, _as_many(types.uint64))
def _bits_of(call: _Call) -> Any:
    return call.builder.bitcast(call.values[0], call.types[0].of(types.uint64).machine_type)


@_lowers(primitives.floats_of, _as_many(types.float64))
def _floats_of(call: _Call) -> Any:
    return call.builder.bitcast(call.values[0], call.types[0].of(types.float64).machine_type)


def _emit_prefetch(call: _Call, pointer: Any) -> None:
    for_reading, into_all_caches, as_data = _I32(0), _I32(3), _I32(1)
    call.intrinsic("llvm.prefetch.p0", ir.VoidType(), pointer, for_reading, into_all_caches, as_data)


@_lowers(primitives.prefetch, types.void)
def _prefetch(call: _Call) -> None:
    _emit_prefetch(call, call.pointer(ir.IntType(8)))


@_lowers(primitives.prefetch_address, types.void)
def _prefetch_address(call: _Call) -> None:
    _emit_prefetch(call, call.builder.inttoptr(call.cast(0), ir.IntType(8).as_pointer()))


@_lowers(primitives.peek, lambda _address, dtype: dtype.instance_type)
def _peek(call: _Call) -> Any:
    kind = call.context.get_data_type(call.types[1].instance_type)
    return call.builder.load(call.builder.inttoptr(call.cast(0), kind.as_pointer()), align=1)


@_lowers(primitives.shift_down, types.int64)
def _shift_down(call: _Call) -> Any:
    return call.builder.lshr(call.cast(0), call.cast(1))


@_lowers(primitives.fold_product, types.int64)
def _fold_product(call: _Call) -> Any:
    builder = call.builder
    product = builder.mul(builder.zext(call.cast(0), _I128), builder.zext(call.cast(1), _I128))
    return builder.trunc(builder.xor(product, builder.lshr(product, _I128(64))), _I64)
