"""One input with the names that it may write, and what became of it."""

import os
from dataclasses import dataclass, field
from typing import Any, NamedTuple

STREAM = "-"
IMAGE_SUFFIXES = {
    ".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".gif", ".webp", ".avif", ".heic",
    ".heif", ".tif", ".tiff", ".bmp", ".ico", ".tga",
}  # fmt: skip


class Place(NamedTuple):
    """Where some inputs lie and where their outputs go. Many tasks share one."""

    source: str
    target: str | None  # A folder. With none, and no `file`, nothing is written.
    mark: str = ""  # Follows an output's stem, where it lies beside its input.
    file: str | None = None  # The one output that the user named, or STREAM.
    walked: bool = False  # Whether the inputs were found by searching, not named.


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
    def input(self) -> str:
        return STREAM if self.data is not None else os.path.join(self.place.source, self.name)

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.name)[1]

    def output(self, ending: str) -> str:
        """The path of a new file. `ending` follows the stem."""
        return self.place.file or self._path(self.stem, ending)

    def namesake(self) -> str:
        """The path of a file in the input's own format."""
        return self.place.file or self._path(self.own_stem, self.suffix)

    def _path(self, stem: str | None, ending: str) -> str:
        name = (stem or os.path.splitext(self.name)[0]) + self.place.mark + ending
        return os.path.join(self.place.target or "", name)


@dataclass(eq=False, repr=False)
class Outcome:
    record: dict[str, Any]  # What `--json` prints.
    files: list[tuple[str, bytes]] = field(default_factory=list)  # Waiting to be written.
    stream: bytes = b""  # For standard output.
    previews: list[bytes] = field(default_factory=list)  # WebP pictures for the report.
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
