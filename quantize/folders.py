"""Searching a folder, in an order that does not depend on the file system."""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from quantize.atomic import is_partial
from quantize.errors import cause

HIDDEN = "a hidden folder, which --hidden searches"


class Found(NamedTuple):
    folder: str  # From the root.
    name: str
    skipped: str | None = None  # Why it is not to be read, unless it is.
    error: str | None = None  # Why the folder cannot be listed. Then there is no name.


def search(
    root: str, hidden: bool, enter: Callable[[str], bool] = lambda folder: True
) -> Iterator[Found]:
    """Links to files are found. Links to folders are not followed, so no loop can form."""
    waiting = [""]
    while waiting:
        folder, inner = waiting.pop(), []
        try:
            with os.scandir(os.path.join(root, folder)) as listing:
                entries = sorted((entry.name, _kind(entry)) for entry in listing)
        except OSError as error:
            yield Found(folder, "", error=cause(error))
            continue
        for name, kind in entries:
            if kind != "folder":
                if not is_partial(name):
                    yield Found(folder, name, None if kind == "file" else kind)
            elif not enter(path := os.path.join(folder, name)):
                continue
            elif not hidden and (name.startswith(".") or name == "node_modules"):
                yield Found(folder, name, HIDDEN)
            else:
                inner.append(path)
        waiting += reversed(inner)


def _kind(entry: os.DirEntry[str]) -> str:
    if entry.is_symlink():
        return "file" if os.path.isfile(entry.path) else "a link to a folder or to nothing"
    return "folder" if entry.is_dir() else "file" if entry.is_file() else "not a regular file"
