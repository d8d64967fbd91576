"""Keeps each kernel's object code in the user's cache folder, and loads it without Numba.

Importing Numba takes longer than a typical job, and its own cache misses edits to helpers in other
files. An entry here is a digest followed by the code. The digest covers the code, the kernel's
name, all kernel sources, the library versions and the CPU, so a damaged or misplaced entry is
compiled again rather than run.
"""

import contextlib
import ctypes
import functools
import hashlib
import importlib.util
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from quantize.atomic import write_atomically
from quantize.errors import OutputError

Entry = Callable[[Any], int]

# Called before each compilation, so that the command line can explain the wait.
listeners: list[Callable[[], None]] = []

_DIGEST_BYTES = hashlib.sha256().digest_size
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)
_entries: dict[Callable[..., Any], Entry] = {}
_engines: list[Any] = []  # They own the loaded code.
_lock = threading.Lock()


def entry(function: Callable[..., Any]) -> Entry:
    """The machine code of `function`, as a C function of one block of argument words."""
    if function not in _entries:
        with _lock:
            if function not in _entries:
                name = f"{function.__module__.rpartition('.')[2]}_{function.__name__}"
                _entries[function] = _load(name, _object_code(name, function))
    return _entries[function]


def _object_code(name: str, function: Callable[..., Any]) -> bytes:
    path = _folder() / name
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if stored[:_DIGEST_BYTES] == _digest(name, stored[_DIGEST_BYTES:]):
            return stored[_DIGEST_BYTES:]
    for listener in listeners:
        listener()
    from quantize.kernels.compiler import compile_kernel

    code = compile_kernel(function, name, machine(), _bounds_checked())
    with contextlib.suppress(OutputError):  # Without a writable cache, every run compiles.
        write_atomically(path, _digest(name, code) + code)
    return code


def _load(name: str, code: bytes) -> Entry:
    import llvmlite.binding as llvm

    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _engines.append(engine)
    return _SIGNATURE(engine.get_function_address(name))


def machine() -> Any:
    """An LLVM target for this CPU."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    cpu, features = _cpu()
    return target.create_target_machine(cpu, features, opt=3, codemodel="jitdefault", jit=True)


@functools.cache
def _cpu() -> tuple[str, str]:
    import llvmlite.binding as llvm

    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every platform; the name then implies them.
        features = ""
    return llvm.get_host_cpu_name(), features


def _bounds_checked() -> bool:
    return os.environ.get("NUMBA_BOUNDSCHECK") == "1"


@functools.cache
def _key() -> str:
    import llvmlite

    numba = importlib.util.find_spec("numba")
    assert numba is not None and numba.origin is not None
    files = [Path(numba.origin).with_name("_version.py"), *Path(__file__).parent.glob("*.py")]
    facts = (sys.version, sys.platform, np.__version__, llvmlite.__version__, _cpu())
    key = hashlib.sha256(repr((facts, _bounds_checked())).encode())
    for file in sorted(files, key=lambda file: file.name):
        key.update(file.read_bytes())
    return key.hexdigest()


def _digest(name: str, code: bytes) -> bytes:
    return hashlib.sha256((_key() + name).encode() + code).digest()


@functools.cache
def _folder() -> Path:
    import platformdirs

    root = os.environ.get("QUANTIZE_CACHE") or platformdirs.user_cache_dir("quantize", False)
    return Path(root, _key()[:16])
