"""From Python functions to LLVM modules, by only those of Numba's passes that kernels need.

`numba.njit` would also optimise every helper and make machine code of it, which nobody runs.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import llvmlite.binding as llvm
from numba.core import compiler, typed_passes, types, untyped_passes
from numba.core.compiler_machinery import PassManager
from numba.core.cpu_options import FastMathOptions
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class _Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        manager = PassManager("kernel")
        for step in _PASSES:
            manager.add_pass(step)
        manager.finalize()
        return [manager]


class _Typing:
    """Numba's typing context, which would try every template again for each `+` and each index."""

    def __init__(self) -> None:
        self._known: dict[Any, Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(cpu_target.typing_context, name)

    def resolve_function_type(self, function: Any, kinds: Any, keywords: Any) -> Any:
        if (key := (function, *kinds, *dict(keywords).items())) not in self._known:
            self._known[key] = cpu_target.typing_context.resolve_function_type(
                function, kinds, keywords
            )
        return self._known[key]


class Library:
    """Takes the place of Numba's code library, and only collects."""

    recorded_timings = None

    def __init__(self) -> None:
        self._reload_init: set[Any] = set()
        self._called: dict[Any, None] = {}

    def create_ir_module(self, name: str) -> Any:
        return cpu_target.target_context.create_module(name)

    def add_ir_module(self, module: Any) -> None:
        self._module = llvm.parse_assembly(str(module))

    def add_linking_library(self, library: Any) -> None:
        self._called[library] = None

    def modules(self, seen: set[Any]) -> Iterator[Any]:
        """Its own, and those of all that it calls."""
        yield self._module
        for library in self._called:
            if library not in seen:
                seen.add(library)
                own = isinstance(library, Library)
                yield from library.modules(seen) if own else [library._get_module_for_linking()]


_TYPING = _Typing()


@functools.cache
def lowered(
    function: Callable[..., Any], kinds: tuple[Any, ...], result: Any, checked: bool
) -> Any:
    """Numba's compile result. With no type of `result`, it is a helper and is inlined."""
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt = False  # No allocation, so no reference counts and no Numba runtime.
    flags.error_model = "numpy"  # Division by zero does not raise.
    # Lets sums vectorise, while NaN stays NaN.
    flags.fastmath = FastMathOptions({"contract", "reassoc", "nsz", "arcp"})
    flags.forceinline, flags.boundscheck = result is None, checked
    contexts = _TYPING, cpu_target.target_context
    return compiler.compile_extra(
        *contexts, function, kinds, result, flags, {}, Library(), _Pipeline
    )


@functools.cache
def register_helper(helper: Callable[..., Any]) -> None:
    """Let kernels call it. It checks its bounds if its caller does."""

    def of(kinds: tuple[Any, ...]) -> Any:
        return lowered(
            helper, tuple(map(types.unliteral, kinds)), None, ConfigStack().top().boundscheck
        )

    @infer_global(helper)
    class Typing(AbstractTemplate):  # type: ignore[misc]
        def generic(self, kinds: tuple[Any, ...], keywords: Any) -> Any:
            return of(kinds).signature

    @lower_builtin(helper, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee = of(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, values)
