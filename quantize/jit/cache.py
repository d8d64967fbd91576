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
from quantize.jit import host

Entry = Callable[[Any], int]

# The kernels of the modules imported so far, as "module.function", and whether most runs need each.
declared: dict[str, bool] = {}
listeners: list[Callable[[], None]] = []  # Told before compiling, to explain the wait.

_hash = importlib.util.source_hash  # Python's own for cached code. OpenSSL's take long to load.
_DIGEST_BYTES = len(_hash(b""))
_SOURCES = ("jit/*.py", "kernels/*.py", "pixels.py")  # All that goes into a kernel's code.
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)
_entries: dict[str, Entry] = {}
_compiled: dict[str, bytes] = {}  # By this process, whether or not they could be stored.
_lock = threading.Lock()

if hasattr(os, "register_at_fork"):  # A child would inherit the lock, but not its holder.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def entry(name: str) -> Entry:
    """A kernel's machine code, as a C function of one block of argument words."""
    if name not in _entries:
        with _lock:
            if name not in _entries:
                _entries[name] = _SIGNATURE(host.load(name, _stored(name) or _compile(name)))
    return _entries[name]


def expect(*names: str) -> None:
    """Kernels that will be needed soon, and so are best compiled along with the next."""
    declared.update(dict.fromkeys(names, True))


def preload() -> None:
    """Get ready to load kernels on another thread, while the caller imports and decodes."""

    def work() -> None:
        with _lock:
            host.map_library()
            _folder()

    threading.Thread(target=work, daemon=True).start()


def load_declared() -> None:
    for name, usual in list(declared.items()):
        if usual:
            entry(name)


def _stored(name: str) -> bytes | None:
    if folder := _folder():
        with contextlib.suppress(OSError):
            content = (folder / name).read_bytes()
            if content[:_DIGEST_BYTES] == _digest(name, content[_DIGEST_BYTES:]):
                return content[_DIGEST_BYTES:]
    return _compiled.get(name)


def _compile(name: str) -> bytes:
    """Along with every other usual kernel that is missing, which lets the cores share the work."""
    from quantize.jit.workers import compile_all

    def keep(name: str, code: bytes) -> None:
        _compiled[name] = code
        if folder := _folder():
            with contextlib.suppress(OutputError):  # Without a writable cache, every run compiles.
                write_atomically(folder / name, _digest(name, code) + code)

    for listener in listeners:
        listener()
    others = [other for other, usual in list(declared.items()) if usual and other != name]
    compile_all([name, *(other for other in others if not _stored(other))], _bounds_checked(), keep)
    return _compiled[name]


def _bounds_checked() -> bool:
    return os.environ.get("NUMBA_BOUNDSCHECK") == "1"


@functools.cache
def _key() -> str:
    import llvmlite

    numba = importlib.util.find_spec("numba")
    assert numba is not None and numba.origin is not None
    package = Path(__file__).parents[1]
    files = [file for pattern in _SOURCES for file in sorted(package.glob(pattern))]
    sources = [file.read_bytes() for file in (Path(numba.origin).with_name("_version.py"), *files)]
    facts = (sys.version, sys.platform, np.__version__, llvmlite.__version__, host.cpu())
    return _hash(b"".join([repr((facts, _bounds_checked())).encode(), *sources])).hex()


def _digest(name: str, code: bytes) -> bytes:
    return _hash((_key() + name).encode() + code)


@functools.cache
def _folder() -> Path | None:
    """None for a user who has no home folder."""
    if root := os.environ.get("QUANTIZE_CACHE"):
        return Path(root, _key())
    import platformdirs

    try:
        usual = Path(platformdirs.user_cache_dir("quantize", False))
    except (OSError, RuntimeError, KeyError):
        return None
    return usual / _key() if usual.is_absolute() else None
