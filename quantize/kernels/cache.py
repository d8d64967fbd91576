"""Keeps each kernel's object code in the user's cache folder, and loads it without Numba.

Importing Numba takes longer than a typical job, and its own cache misses edits to helpers in other
files. An entry here is a digest followed by the code. The digest covers the code, the kernel's
name, all kernel sources, the library versions and the CPU, so a damaged or misplaced entry is
compiled again rather than run.
"""

import contextlib
import ctypes
import functools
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
from quantize.kernels import host

Entry = Callable[[Any], int]

declared: list[str] = []  # The kernels of the modules imported so far, as "module.function".
listeners: list[Callable[[], None]] = []  # Told before compiling, to explain the wait.

_hash = importlib.util.source_hash  # Python's own for cached code. OpenSSL's take long to load.
_DIGEST_BYTES = len(_hash(b""))
# They share a module with kernels that every run needs, but wait until they are called.
_SELDOM = ("census.look_up", "nearest.map_nearest", "seeding.kmeans_plus_plus")
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)
_entries: dict[str, Entry] = {}
_compiled: dict[str, bytes] = {}  # By this process, whether or not they could be stored.
_lock = threading.Lock()


def entry(name: str) -> Entry:
    """A kernel's machine code, as a C function of one block of argument words."""
    if name not in _entries:
        with _lock:
            if name not in _entries:
                _entries[name] = _SIGNATURE(host.load(name, _stored(name) or _compile(name)))
    return _entries[name]


def preload() -> None:
    """Get ready to load kernels on another thread, while the caller imports and decodes."""

    def work() -> None:
        with _lock:
            host.map_library()
            _folder()

    threading.Thread(target=work, daemon=True).start()


def load_declared() -> None:
    for name in declared:
        entry(name)


def _stored(name: str) -> bytes | None:
    with contextlib.suppress(OSError):
        content = (_folder() / name).read_bytes()
        if content[:_DIGEST_BYTES] == _digest(name, content[_DIGEST_BYTES:]):
            return content[_DIGEST_BYTES:]
    return _compiled.get(name)


def _compile(name: str) -> bytes:
    """Along with every other missing kernel in sight, which lets the cores share the work."""
    from quantize.kernels.workers import compile_all

    def keep(name: str, code: bytes) -> None:
        _compiled[name] = code
        with contextlib.suppress(OutputError):  # Without a writable cache, every run compiles.
            write_atomically(_folder() / name, _digest(name, code) + code)

    for listener in listeners:
        listener()
    likely = [other for other in declared if other != name and other not in _SELDOM]
    compile_all([name, *(other for other in likely if not _stored(other))], _bounds_checked(), keep)
    return _compiled[name]


def _bounds_checked() -> bool:
    return os.environ.get("NUMBA_BOUNDSCHECK") == "1"


@functools.cache
def _key() -> str:
    import llvmlite

    numba = importlib.util.find_spec("numba")
    assert numba is not None and numba.origin is not None
    files = [Path(numba.origin).with_name("_version.py"), *Path(__file__).parent.glob("*.py")]
    facts = (sys.version, sys.platform, np.__version__, llvmlite.__version__, host.cpu())
    sources = [file.read_bytes() for file in sorted(files, key=lambda file: file.name)]
    return _hash(b"".join([repr((facts, _bounds_checked())).encode(), *sources])).hex()


def _digest(name: str, code: bytes) -> bytes:
    return _hash((_key() + name).encode() + code)


@functools.cache
def _folder() -> Path:
    import platformdirs

    root = os.environ.get("QUANTIZE_CACHE") or platformdirs.user_cache_dir("quantize", False)
    return Path(root, _key())
