"""`quantize compress --fps`, for many files that are the frames of one animation."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from quantize.batch.jobs.compress import CompressJob
from quantize.batch.tasks import IMAGE_SUFFIXES, InputFiles, Task
from quantize.errors import InputError
from quantize.formats.decoding.reader import open_image
from quantize.formats.decoding.sequence import join_frames
from quantize.formats.picture import Header, Picture
from quantize.options import MAX_PIXELS, CompressOptions


def frames_among(tasks: list[Task], output: str) -> list[str]:
    """In natural order. A search may also find other files, and an earlier output."""
    earlier = InputFiles(tasks).at(output)
    for task in tasks:
        if task.verdict and task.verdict[0] == "failed":
            raise InputError(f"{task.input}: {task.verdict[1]}")

    def is_frame(task: Task) -> bool:
        named_as_image = task.suffix.lower() in IMAGE_SUFFIXES and task.name[:1] != "."
        animated = task is earlier and _is_animated(output)
        return not task.place.walked or (named_as_image and not task.verdict and not animated)

    return naturally_sorted(task.input for task in tasks if is_frame(task))


def _is_animated(path: str) -> bool:
    with contextlib.suppress(InputError), open_image(Path(path), MAX_PIXELS, streams=True) as file:
        return file.header.frames > 1
    return False


def naturally_sorted(paths: Iterable[str]) -> list[str]:
    def key(path: str) -> tuple[list[Any], str]:
        parts = re.split("([0-9]+)", path.lower())
        return [int(part) if place % 2 else part for place, part in enumerate(parts)], path

    return sorted(paths, key=key)


class _Joined(NamedTuple):
    """Stands for an open file."""

    picture: Picture
    header: Header

    def stream(self, options: CompressOptions) -> Picture:
        return self.picture


@dataclass(frozen=True, eq=False, repr=False)
class JoinJob(CompressJob):
    frames: tuple[str, ...] = ()

    @contextlib.contextmanager
    def _open(self, task: Task) -> Iterator[Any]:
        assert self.options.fps
        paths = [os.path.join(self.policy.base, frame) for frame in self.frames]
        picture = join_frames(paths, self.options.fps, self.options)
        assert picture.source
        yield _Joined(picture, picture.source.header)

    def _is_input(self, task: Task, path: str) -> bool:
        target = Path(self.policy.base, path)
        frames = (Path(self.policy.base, frame) for frame in self.frames)
        return target.exists() and any(
            frame.exists() and frame.samefile(target) for frame in frames
        )
