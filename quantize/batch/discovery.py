"""Finding the files that the inputs stand for."""

import fnmatch
import functools
import glob
import os
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from quantize import folders
from quantize.batch.tasks import STREAM, Place, Task
from quantize.errors import OptionError
from quantize.options import FORMATS, PALETTE_FORMATS, format_of

_NOT_WRITTEN = ("jpg", "jpeg", "avif", "mp4", "mov", "webm")  # But no names for a folder either.


class Request(NamedTuple):
    inputs: Sequence[str]
    output: str | None = None
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    hidden: bool = False
    folder_mark: str | None = None  # Without `output`, ends a folder's name. None writes nothing.
    file_mark: str = ""  # The same for a file's stem.

    @property
    def single(self) -> bool:
        return len(self.inputs) == 1 and not os.path.isdir(self.inputs[0])

    @property
    def file(self) -> str | None:
        """The output, if it is a file or STREAM and not a folder."""
        output = self.output
        if output is None or output == STREAM:
            return output
        special = os.path.exists(output) and not os.path.isdir(output)
        return (
            output
            if special or (os.path.splitext(output)[1] and not os.path.isdir(output))
            else None
        )

    @property
    def names_a_file(self) -> bool:
        """Even for several inputs: a folder may have a dot in its name, as `out.v2` has."""
        if (file := self.file) is None:
            return False
        known = format_of(file) in (*FORMATS, *PALETTE_FORMATS, *_NOT_WRITTEN)
        return file == STREAM or os.path.exists(file) or known


def discover(request: Request) -> list[Task]:
    """A task for each file, in an order that does not depend on the file system."""
    file = request.file if request.single else None
    if not request.single and request.names_a_file:
        raise OptionError(f"several inputs need a folder to go to, not {request.file}")
    tasks: list[Task] = []
    places: dict[str, Place] = {}
    for given in {os.path.abspath(given): given for given in request.inputs}.values():
        folder, name = os.path.split(given)
        if given != STREAM and os.path.isdir(given):
            tasks += _search(given, request)
            continue
        if request.output is not None:
            place = Place(folder, None if file else request.output, file=file)
        else:
            place = Place(
                folder, None if request.folder_mark is None else folder, request.file_mark
            )
        place = places.setdefault(folder, place)
        if given == STREAM:
            tasks.append(Task(place, "stdin", data=sys.stdin.buffer.read()))
        elif _wanted(given, request):
            tasks.append(Task(place, name))
    if len(request.inputs) > 1 and request.output is None and request.folder_mark is None:
        # Inputs may overlap. With no mirror to go to, a file counts once: as named, if it is.
        own = {os.path.abspath(task.input): task for task in tasks}
        own |= {os.path.abspath(task.input): task for task in tasks if not task.place.walked}
        return list(own.values())
    return tasks


def _matches(path: str, patterns: Sequence[str]) -> bool:
    """A pattern is tried on the name and on the whole path, in either letter case."""
    path = path.replace(os.sep, "/").lower()
    forms = (path, "/" + path, path.rpartition("/")[2])
    return any(fnmatch.fnmatchcase(form, p.lower().rstrip("/")) for p in patterns for form in forms)


def _wanted(path: str, request: Request) -> bool:
    included = not request.include or _matches(path, request.include)
    return included and not _matches(path, request.exclude)


def _search(root: str, request: Request) -> Iterator[Task]:
    plain = os.path.normpath(root)
    if os.path.basename(plain) in (".", ".."):
        plain = os.path.abspath(plain)
    if request.output is None:
        mirror = None if request.folder_mark is None else plain + request.folder_mark
    else:
        mirror = request.output
        mirror = (
            os.path.join(mirror, os.path.basename(plain)) if len(request.inputs) > 1 else mirror
        )
    ours = os.path.realpath(request.output or mirror or root)

    def enter(folder: str) -> bool:
        excluded = _matches(folder, request.exclude)
        return not excluded and os.path.realpath(os.path.join(root, folder)) != ours

    @functools.cache
    def place(folder: str) -> Place:
        source = os.path.join(root, folder) if folder else root
        return Place(source, mirror and os.path.join(mirror, folder), walked=True)

    for folder, name, skipped, error in folders.search(root, request.hidden, enter):
        if error:
            yield Task(place(folder), name, verdict=("failed", error))
        elif skipped == folders.HIDDEN or _wanted(os.path.join(folder, name), request):
            yield Task(place(folder), name, verdict=("skipped", skipped) if skipped else None)


def expanded(inputs: Sequence[str]) -> list[str]:
    """With the wildcards that the shell has left, as those of Windows do, filled in."""
    paths = []
    for given in inputs:
        wild = ("*" in given or "?" in given) and not os.path.lexists(given)
        paths += (wild and sorted(glob.glob(given.replace("[", "[[]")))) or [given]
    return paths
