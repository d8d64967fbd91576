"""One input with the names that it may write, and what became of it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from quantize.lazy import lazy

STREAM = "-"
SUFFIXES = {
    "png": (".png", ".apng"),
    "jpeg": (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    "gif": (".gif",),
    "webp": (".webp",),
    "avif": (".avif",),
    "heif": (".heic", ".heif"),
    "tiff": (".tif", ".tiff"),
    "bmp": (".bmp",),
    "ico": (".ico",),
    "tga": (".tga",),
}
IMAGE_SUFFIXES = {suffix for suffixes in SUFFIXES.values() for suffix in suffixes}
PAGED_SUFFIXES = (*SUFFIXES["tiff"], *SUFFIXES["heif"])
_NINE_PATCH = ".9"  # Android needs it right before the suffix.


class Place(NamedTuple):
    """Where some inputs lie and where their outputs go. Many tasks share one."""

    source: str
    target: str | None  # A folder. With none, and no `file`, nothing is written.
    mark: str = ""  # Follows an output's stem, where it lies beside its input.
    file: str | None = None  # The one output that the user named, or STREAM.
    walked: bool = False  # Whether the inputs were found by searching, not named.

    @property
    def writes(self) -> bool:
        return self.target is not None or self.file is not None

    def marked(self, stem: str) -> str:
        plain = stem.removesuffix(_NINE_PATCH)
        return plain + self.mark + stem[len(plain) :]


@dataclass(slots=True, eq=False, repr=False)
class Task:
    """It stays small, since a run holds one for every file."""

    place: Place
    name: str
    stem: str | None = None  # Of a new file, where the input's own would clash,
    own_stem: str | None = None  # and of one that keeps the input's suffix.
    data: bytes | None = None  # Standard input.
    verdict: tuple[str, str] | None = None  # A status and its reason, if those are known already.

    @property
    def is_nine_patch(self) -> bool:
        return self.name.lower().endswith(f"{_NINE_PATCH}.png")

    @property
    def input(self) -> str:
        return STREAM if self.data is not None else os.path.join(self.place.source, self.name)

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.name)[1]

    def output(self, ending: str, page: str = "") -> str:
        """The path of a new file. `page` and `ending` follow the stem."""
        if self.place.file:
            return page.join(os.path.splitext(self.place.file))
        return self._path(self.stem, page + ending)

    def namesake(self) -> str:
        """The path of a file in the input's own format."""
        return self.place.file or self._path(self.own_stem, self.suffix)

    def _path(self, stem: str | None, ending: str) -> str:
        name = self.place.marked(stem or os.path.splitext(self.name)[0]) + ending
        return os.path.join(self.place.target or "", name)


class InputFiles:
    """Which input a path leads to, by any link. Inputs are looked at only once a path exists."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._tasks = tasks

    @lazy
    def _by_identity(self) -> dict[tuple[int, int] | None, Task]:
        read = (task for task in self._tasks if task.data is None and task.verdict is None)
        return {_identity(task.input): task for task in read}

    def at(self, path: str) -> Task | None:
        return self._by_identity.get(identity) if (identity := _identity(path)) else None


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


@dataclass(eq=False, repr=False)
class Outcome:
    record: dict[str, Any]  # What `--json` prints.
    files: list[tuple[str, bytes]] = field(default_factory=list)  # Waiting to be written.
    stream: bytes = b""  # For standard output.
    previews: list[bytes] = field(default_factory=list)  # WebP pictures for the report.
    spot: dict[str, Any] | None = None  # Where in the picture those are from.
    parts: list[Any] = field(default_factory=list)  # For a shared palette.


def unprocessed(task: Task, status: str, why: str, **more: Any) -> Outcome:
    return Outcome(
        {
            "input": task.input,
            "status": status,
            "error" if status == "failed" else "reason": why,
            **more,
        }
    )
