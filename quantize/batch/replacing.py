"""The one gate that bytes pass before they replace their source."""

import os
from pathlib import Path

import numpy as np

from quantize.atomic import replace_source
from quantize.errors import InputError, OutputError
from quantize.formats.decoding.reader import read_picture
from quantize.formats.picture import IndexedImage, Picture, SourceFile, Timing
from quantize.options import ImageOptions
from quantize.pixels import VISIBLE
from quantize.threads import strips

_CHANGED = "it was changed or moved while it was being compressed, and is left as it is"
_DELAY_ROUNDING = 1  # Milliseconds.


def replace(path: Path, opened: os.stat_result | None, source: SourceFile, data: bytes) -> None:
    """Replace a file if it is still as it was when it was `opened`."""

    def check_unchanged() -> None:
        same = opened and _version(path.stat()) == _version(opened)
        if not same or path.read_bytes() != source.data:
            raise OutputError(_CHANGED)

    try:
        replace_source(path, data, check_unchanged)
    except OutputError:
        if not path.is_file():
            raise OutputError(_CHANGED) from None
        if path.read_bytes() != data:  # Else another run has just done the same.
            raise


def _version(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def verify(
    data: bytes, picture: Picture, indexed: IndexedImage | None, options: ImageOptions
) -> Picture:
    """Decode new bytes again. They have to show `indexed`, or else `picture`, and have the size,
    frames and timing of its source, and any metadata that it still has."""
    assert picture.source is not None
    try:
        again = read_picture(data, options)
    except InputError as error:
        raise OutputError(f"the result cannot be read back, so it is not used: {error}") from error
    checks = {
        "size": lambda: again.frames.shape[1:] == picture.frames.shape[1:],
        "frames": lambda: picture.source and len(again.frames) == picture.source.header.frames,
        "timing": lambda: _same_timing(again.timing, picture.timing),
        "pixels": lambda: _same_pixels(again.pixels, picture.pixels, indexed),
        "metadata": lambda: all(
            old == new or not old for old, new in zip(picture.metadata, again.metadata, strict=True)
        ),
    }
    for name, holds in checks.items():
        if not holds():
            raise OutputError(f"the result would not keep its {name}, so it is not used")
    return again


def _same_timing(new: Timing | None, old: Timing | None) -> bool:
    if not (new and old):
        return new == old
    return new.plays == old.plays and np.allclose(new.delays, old.delays, 0, _DELAY_ROUNDING)


def _same_pixels(new: np.ndarray, old: np.ndarray, indexed: IndexedImage | None) -> bool:
    for rows in strips(new):
        wanted = old[rows] if indexed is None else indexed.palette.take(indexed.indices[rows])
        if ((new[rows] != wanted) & (new[rows] | wanted >= VISIBLE)).any():
            return False
    return True
