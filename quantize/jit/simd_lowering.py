"""Teaches Numba the operations of `simd`, as LLVM vector instructions for whatever CPU runs them.

Each operation is a typing rule, from argument types to a result type, and an emitter of LLVM code.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

from quantize.jit import simd
from quantize.jit.simd import WIDTH

_I32 = ir.IntType(32)
_FLAGS = ("contract", "nnan", "nsz")
_ELEMENTS = {types.float32: ir.FloatType(), types.int32: _I32, types.boolean: ir.IntType(1)}


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element = element
        self.llvm = ir.VectorType(_ELEMENTS[element], WIDTH)
        super().__init__(f"lanes({element})")


_FLOATS, _INTS, _MASK = map(_Vector, _ELEMENTS)


class _Call:
    """One use of an operation, while its code is being emitted."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.kinds, self.result = signature.args, signature.return_type

    def vector(self, place: int, kind: _Vector) -> Any:
        """Argument `place` as lanes of `kind`."""
        value, own = self.values[place], self.kinds[place]
        if own == kind:
            return value
        if isinstance(own, _Vector):
            convert = self.builder.sitofp if kind == _FLOATS else self.builder.fptosi
            return convert(value, kind.llvm)
        value = self.context.cast(self.builder, value, own, kind.element)
        single = self.builder.insert_element(kind.llvm(ir.Undefined), value, _I32(0))
        return self.builder.shuffle_vector(single, single, _INTS.llvm(None))

    def pair(self) -> tuple[bool, Any, Any]:
        """Whether the last two arguments are floats, and both as lanes of one kind."""
        kind = _common(*self.kinds[-2:])
        return kind == _FLOATS, self.vector(-2, kind), self.vector(-1, kind)

    def element(self, index: Any, span: int) -> Any:
        """A pointer to `span` elements of the first argument, an array."""
        array = self.context.make_array(self.kinds[0])(self.context, self.builder, self.values[0])
        if self.context.enable_boundscheck:
            for end in (index, self.builder.add(index, index.type(span - 1))):
                cgutils.do_boundscheck(self.context, self.builder, end, array.nitems)
        return self.builder.gep(array.data, [index])

    def register(self) -> Any:
        """A pointer to the lanes at `array[start]`, the first two arguments."""
        start = self.context.cast(self.builder, self.values[1], self.kinds[1], types.intp)
        kind = _of_array(self.kinds[0])
        return self.builder.bitcast(self.element(start, WIDTH), kind.llvm.as_pointer())


def _common(first: Any, second: Any) -> Any:
    kinds = {kind for kind in (first, second) if isinstance(kind, _Vector)}
    return kinds.pop() if len(kinds) == 1 else None


def _of_array(array: Any, *_: Any) -> Any:
    if array.ndim == 1 and array.layout == "C":
        return {types.float32: _FLOATS, types.int32: _INTS, types.uint32: _INTS}.get(array.dtype)
    return None


def _arithmetic(on_floats: str, on_ints: str) -> Callable[[_Call], Any]:
    def emit(call: _Call) -> Any:
        real, first, second = call.pair()
        if real:
            return getattr(call.builder, on_floats)(first, second, flags=_FLAGS)
        return getattr(call.builder, on_ints)(first, second)

    return emit


def _compare(call: _Call, sign: str) -> Any:
    real, first, second = call.pair()
    return (call.builder.fcmp_ordered if real else call.builder.icmp_signed)(sign, first, second)


def _choose(call: _Call, mask: Any) -> Any:
    return call.builder.select(mask, *call.pair()[1:])


def _gather(call: _Call) -> Any:
    builder, result = call.builder, call.result.llvm(ir.Undefined)
    for lane in map(_I32, range(WIDTH)):
        index = builder.zext(builder.extract_element(call.values[1], lane), cgutils.intp_t)
        result = builder.insert_element(result, builder.load(call.element(index, 1)), lane)
    return result


def _store(call: _Call) -> Any:
    call.builder.store(call.vector(2, _of_array(call.kinds[0])), call.register(), align=4)
    return call.context.get_dummy_value()


def _fold(call: _Call, combine: Callable[[_Call], Any]) -> Any:
    """Combine halves, then quarters and so on, down to one value."""
    value, kind = call.values[0], call.kinds[0]
    for shift in (4, 2, 1):
        order = _INTS.llvm([lane ^ shift for lane in range(WIDTH)])
        halves = (value, call.builder.shuffle_vector(value, value, order))
        value = combine(_Call(call.context, call.builder, kind(kind, kind), halves))
    return call.builder.extract_element(value, _I32(0))


def _bitmask(call: _Call) -> Any:
    bits = call.builder.bitcast(call.values[0], ir.IntType(WIDTH))
    return call.builder.zext(bits, cgutils.intp_t)


def _common_prefix(call: _Call) -> Any:
    builder, kind = call.builder, ir.VectorType(ir.IntType(8), simd.PREFIX_BYTES)
    starts = (
        call.context.cast(builder, call.values[at], call.kinds[at], types.intp) for at in (1, 2)
    )
    pointers = (builder.bitcast(call.element(at, kind.count), kind.as_pointer()) for at in starts)
    differing = builder.icmp_unsigned("!=", *(builder.load(at, align=1) for at in pointers))
    bits = builder.zext(builder.bitcast(differing, ir.IntType(kind.count)), cgutils.intp_t)
    return builder.cttz(builder.or_(bits, cgutils.intp_t(1 << kind.count)), cgutils.true_bit)


def _shift_in(call: _Call) -> Any:
    order = _INTS.llvm([WIDTH, *range(WIDTH - 1)])
    return call.builder.shuffle_vector(call.values[0], call.vector(1, call.result), order)


def _bitcast(call: _Call) -> Any:
    return call.builder.bitcast(call.values[0], call.context.get_value_type(call.result))


def _minimum(call: _Call) -> Any:
    return _choose(call, _compare(call, "<"))


def _define(function: Any, typer: Callable[..., Any], emit: Callable[[_Call], Any]) -> None:
    type_callable(function)(lambda context: typer)
    # Operators are shared with all of Numba, so claim them only where one side is ours.
    if function.__module__ == simd.__name__:
        forms = [(types.VarArg(types.Any),)]
    else:
        forms = [(_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)]
    for form in forms:
        lower_builtin(function, *form)(lambda *site: emit(_Call(*site)))


def register() -> None:
    """Add the lane type and its operations to Numba."""
    register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))
    for name, on_floats, on_ints in (
        ("add", "fadd", "add"),
        ("sub", "fsub", "sub"),
        ("mul", "fmul", "mul"),
        ("truediv", "fdiv", ""),
        ("and", "", "and_"),
        ("or", "", "or_"),
        ("lshift", "", "shl"),
        ("rshift", "", "lshr"),
    ):
        for form in (f"__{name}__", f"__i{name}__"):
            _define(getattr(operator, form), _common, _arithmetic(on_floats, on_ints))
    for name, sign in {
        "lt": "<",
        "le": "<=",
        "gt": ">",
        "ge": ">=",
        "eq": "==",
        "ne": "!=",
    }.items():
        _define(
            getattr(operator, name),
            lambda first, second: _common(first, second) and _MASK,
            lambda call, sign=sign: _compare(call, sign),  # type: ignore[misc]
        )
    opposite = {
        _FLOATS: _INTS,
        _INTS: _FLOATS,
        types.float32: types.int32,
        types.int32: types.float32,
    }
    _define(
        simd.load,
        lambda array, start: _of_array(array),
        lambda call: call.builder.load(call.register(), align=4),
    )
    _define(simd.store, lambda array, start, values: _of_array(array) and types.none, _store)
    _define(simd.gather, lambda array, places: _of_array(array), _gather)
    _define(simd.lane_numbers, lambda: _INTS, lambda call: _INTS.llvm(list(range(WIDTH))))
    _define(simd.floats, lambda values: _FLOATS, lambda call: call.vector(0, _FLOATS))
    _define(simd.ints, lambda values: _INTS, lambda call: call.vector(0, _INTS))
    _define(simd.bitcast, lambda values: opposite.get(values), _bitcast)
    _define(
        simd.select,
        lambda mask, chosen, otherwise: _common(chosen, otherwise),
        lambda call: _choose(call, call.values[0]),
    )
    _define(simd.shift_in, lambda values, first: values, _shift_in)
    _define(simd.minimum, _common, _minimum)
    _define(simd.maximum, _common, lambda call: _choose(call, _compare(call, ">")))
    _define(simd.reduce_min, lambda values: values.element, lambda call: _fold(call, _minimum))
    _define(
        simd.reduce_sum,
        lambda values: values.element,
        lambda call: _fold(call, _arithmetic("fadd", "add")),
    )
    _define(simd.common_prefix, lambda data, first, second: types.intp, _common_prefix)
    _define(simd.bitmask, lambda mask: types.intp, _bitmask)
