"""This machine as LLVM sees it, and loading object code into the process."""

import contextlib
import ctypes
import functools
import os
from pathlib import Path
from typing import Any


def map_library() -> None:
    """Map LLVM's large library. An import would hold the GIL all through; the loader does not."""
    import llvmlite

    with contextlib.suppress(AttributeError, OSError, TypeError):  # It only saves time.
        for library in Path(llvmlite.__file__).parent.glob("binding/libllvmlite.*"):
            ctypes.CDLL(None).dlopen(os.fsencode(library), os.RTLD_NOW)


@functools.cache
def cpu() -> tuple[str, str]:
    """Its name and its features."""
    import llvmlite.binding as llvm

    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every platform; the name then implies them.
        features = ""
    return llvm.get_host_cpu_name(), features


def machine() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(*cpu(), opt=3, codemodel="jitdefault", jit=True)


def load(name: str, code: bytes) -> int:
    """The address of the one function that `code` exports. One thread may call this at a time."""
    import llvmlite.binding as llvm

    _engine().add_object_file(llvm.ObjectFileRef.from_data(code))
    _engine().finalize_object()
    return _engine().get_function_address(name)


@functools.cache
def _engine() -> Any:
    import llvmlite.binding as llvm

    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine())
