"""Writing a file so that it is whole or absent: a unique sibling first, then a rename."""

import contextlib
import os
import re
import stat
import threading
from pathlib import Path

from quantize.errors import OutputError, cause

_PARTIAL = re.compile(r"\.quantize-[0-9a-f]{16}\.part")
_unfinished: set[Path] = set()
_creating = threading.Lock()


def write_atomically(path: Path, data: bytes, *, durable: bool = False) -> None:
    """Write `data` to `path`, making its folders.

    An existing file keeps its permissions and owner, and a link is written through. `durable`
    syncs before the rename, for when the old file is the only copy.
    """
    try:
        if path.exists() and not path.is_file():  # A device or a pipe cannot be replaced.
            path.write_bytes(data)
        else:
            _replace(Path(os.path.realpath(path)) if path.is_symlink() else path, data, durable)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {cause(error)}") from error


def _replace(path: Path, data: bytes, durable: bool) -> None:
    if not path.parent.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".quantize-{os.urandom(8).hex()}.part")
    try:
        with _creating:
            _unfinished.add(partial)
            file = partial.open("xb")
        with file:
            _inherit_access(path, partial)
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except BaseException:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise
    finally:
        _unfinished.discard(partial)


def _inherit_access(old: Path, new: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        status = old.stat()
        if hasattr(os, "chown"):
            with contextlib.suppress(PermissionError):  # Only root may give a file away.
                os.chown(new, status.st_uid, status.st_gid)
        new.chmod(stat.S_IMODE(status.st_mode))


def abandon_writes() -> None:
    """Remove the files being written and block new ones. For a process that is about to exit."""
    _creating.acquire()
    for partial in list(_unfinished):
        with contextlib.suppress(OSError):
            partial.unlink()


def is_partial(name: str) -> bool:
    """Whether a file of this name is the remains of a write that was killed."""
    return _PARTIAL.fullmatch(name) is not None
