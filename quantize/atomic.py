"""Writing a file so that it is whole or absent: a unique sibling first, then a rename."""

import contextlib
import os
import re
import stat
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from quantize.errors import AccessError, OutputError, cause

if sys.platform != "win32":
    import fcntl

_PARTIAL = re.compile(r"\.quantize-[0-9a-f]{16}\.part")
_unfinished: set[Path] = set()
_creating = threading.Lock()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unfinished.clear)  # They are the parent's.
    os.register_at_fork(after_in_child=lambda: _creating.release() if _creating.locked() else None)


def write_atomically(path: Path, data: bytes) -> None:
    """Write `data` to `path`, making its folders.

    An existing file keeps as much of its access as we may give, and a link is written through.
    """
    _write(path, data, None)


def replace_source(path: Path, data: bytes, last_check: Callable[[], None]) -> None:
    """Replace the only copy of a file: synced first, and with all of its access or not at all.

    `last_check` runs just before the rename, and may raise to prevent it.
    """
    _write(path, data, last_check)


def _write(path: Path, data: bytes, last_check: Callable[[], None] | None) -> None:
    try:
        if path.exists() and not path.is_file():  # A device or a pipe cannot be replaced.
            path.write_bytes(data)
        else:
            _replace(Path(os.path.realpath(path)) if path.is_symlink() else path, data, last_check)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {cause(error)}") from error


def _replace(path: Path, data: bytes, last_check: Callable[[], None] | None) -> None:
    if last_check:
        check_replaceable(path)
    elif not path.parent.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".quantize-{os.urandom(8).hex()}.part")
    try:
        with _creating:
            _unfinished.add(partial)
            file = partial.open("xb")
        with file:
            _lock(file.fileno())
            if path.exists():
                _copy_access(path, partial, strictly=bool(last_check))
            file.write(data)
            file.flush()
            if last_check:
                os.fsync(file.fileno())
                last_check()
            if sys.platform == "win32":  # It cannot rename an open file.
                file.close()
            partial.replace(path)
    except BaseException:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise
    finally:
        _unfinished.discard(partial)


def check_replaceable(path: Path) -> None:
    status = path.stat()
    if not (status.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise AccessError("it is read-only")
    if not os.access(path.resolve().parent, os.W_OK):
        raise AccessError("its folder is read-only")
    if status.st_nlink > 1:
        raise AccessError("it has other hard links, which would keep the old picture")


def _copy_access(old: Path, new: Path, *, strictly: bool) -> None:
    def owner() -> None:
        if (own := new.stat()).st_gid != status.st_gid:
            os.chown(new, -1, status.st_gid)
        if own.st_uid != status.st_uid:  # Only root may give a file away.
            os.chown(new, status.st_uid, -1)

    status = old.stat()
    steps = {
        "owner and group": owner,
        "extended attributes": lambda: _copy_attributes(old, new),
        "permissions": lambda: new.chmod(stat.S_IMODE(status.st_mode)),
    }
    for what, step in steps.items():
        try:
            step()
        except OSError as error:
            if strictly:
                raise AccessError(f"its {what} cannot be kept: {cause(error)}") from error


def _copy_attributes(old: Path, new: Path) -> None:
    """Access control lists are among them. The new file may have inherited one from its folder."""
    if sys.platform == "darwin":
        import posix

        with old.open("rb") as source, new.open("r+b") as target:
            flags = posix._COPYFILE_ACL | posix._COPYFILE_XATTR
            posix._fcopyfile(source.fileno(), target.fileno(), flags)
    elif hasattr(os, "listxattr"):
        wanted, present = _attributes(old), _attributes(new)
        for name in present.keys() - wanted.keys():
            os.removexattr(new, name)
        for name, value in wanted.items() - present.items():
            os.setxattr(new, name, value)


def _attributes(path: Path) -> dict[str, bytes]:
    try:
        names = os.listxattr(path)
    except OSError:  # The file system has none.
        return {}
    return {name: os.getxattr(path, name) for name in names}


def _lock(descriptor: int) -> bool:
    """Whether no other process holds it. The lock ends with its holder, however that ends."""
    if sys.platform != "win32":  # There an open file cannot be removed anyway.
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
    return True


def abandon_writes() -> None:
    """Remove the files being written and block new ones. For a process that is about to exit."""
    _creating.acquire()
    for partial in list(_unfinished):
        with contextlib.suppress(OSError):
            partial.unlink()


def is_partial(name: str) -> bool:
    """Whether a file of this name is being written, or is the remains of a killed write."""
    return _PARTIAL.fullmatch(name) is not None


def remove_if_abandoned(partial: str) -> None:
    with contextlib.suppress(OSError):
        with open(partial, "rb") as file:
            abandoned = _lock(file.fileno())
        if abandoned:
            os.unlink(partial)
