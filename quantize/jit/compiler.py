"""Compiles one kernel with Numba into object code that needs nothing of Numba to run."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.compiler_lock import global_compiler_lock
from numba.np.arrayobj import populate_array

from quantize.jit import host, lowering, signatures, simd_lowering

_WORD = ir.IntType(64)
_STATUS = ir.IntType(32)

simd_lowering.register()


def compile_kernel(function: Callable[..., Any], name: str, checked: bool) -> bytes:
    """Object code that exports `int32 name(int64 *words)`, which returns 0 on success."""
    module = build_module(function, name, checked)
    # Such a call would crash the program that loads the code, which does not import Numba.
    needed = [callee.name for callee in module.functions if callee.is_declaration]
    if any(symbol.startswith(("numba_", "NRT_", "Py")) for symbol in needed):
        raise TypeError(f"{name} needs Numba's runtime: it calls {', '.join(needed)}")
    return bytes(host.machine().emit_object(module))


def build_module(function: Callable[..., Any], name: str, checked: bool) -> Any:
    """The optimised LLVM module of a kernel and its entry point."""
    for helper in signatures.HELPERS:
        lowering.register_helper(helper)
    *kinds, result = function.__annotations__.values()
    returned = types.int64 if result is int else types.none
    with global_compiler_lock:
        compiled = lowering.lowered(function, tuple(map(_numba_type, kinds)), returned, checked)
        module = llvm.parse_assembly(str(_entry_point(compiled, name)))
        for part in compiled.library.modules(set()):
            module.link_in(part, preserve=True)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != name:
            value.linkage = "internal"
    machine, tuning = host.machine(), llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = True
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return module


def _numba_type(kind: Any) -> Any:
    if kind is int:
        return types.int64
    if kind is float:
        return types.float32
    if isinstance(kind, type):
        members = [_numba_type(member) for member in kind.__annotations__.values()]
        return types.BaseTuple.from_types(members, kind)
    dtype, ndim, *written = kind.__metadata__
    return types.Array(numba.from_dtype(dtype), ndim, "C", readonly=not written)


def _entry_point(compiled: Any, name: str) -> ir.Module:
    """A function that unpacks the argument words, calls the kernel and leaves its result first."""
    context, signature = compiled.target_context, compiled.signature
    module = context.create_module(name)
    function = ir.Function(module, ir.FunctionType(_STATUS, [_WORD.as_pointer()]), name)
    builder = ir.IRBuilder(function.append_basic_block())
    block = function.args[0]
    words = (_word(builder, block, place) for place in count(1))
    arguments = [_unpack(context, builder, kind, words) for kind in signature.args]
    status, result = context.call_internal_no_propagate(
        builder, compiled.fndesc, signature, arguments
    )
    if signature.return_type == types.int64:
        builder.store(result, block)
    builder.ret(builder.zext(status.is_error, _STATUS))
    return module


def _word(builder: Any, block: Any, place: int) -> Any:
    return builder.load(builder.gep(block, [_WORD(place)]))


def _unpack(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    if kind == types.int64:
        return next(words)
    if kind == types.float32:
        return builder.fptrunc(builder.bitcast(next(words), ir.DoubleType()), ir.FloatType())
    if isinstance(kind, types.BaseTuple):
        members = [_unpack(context, builder, member, words) for member in kind]
        return context.make_tuple(builder, kind, members)
    array = context.make_array(kind)(context, builder)
    # NumPy's C interface: after the object's header come the data, the rank and the shape.
    fields = builder.inttoptr(
        builder.add(next(words), _WORD(object.__basicsize__)), _WORD.as_pointer()
    )
    data = builder.inttoptr(_word(builder, fields, 0), array.data.type)
    extents = builder.inttoptr(_word(builder, fields, 2), _WORD.as_pointer())
    shape = [_word(builder, extents, axis) for axis in range(kind.ndim)]
    strides = [_WORD(kind.dtype.bitwidth // 8)]
    for extent in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], extent))
    populate_array(array, data, cgutils.pack_array(builder, shape), strides, strides[-1], None)
    return array._getvalue()
