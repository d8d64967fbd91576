"""A decoded image, and an image made of palette indices."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from quantize.errors import InputError, cause

Chunk = tuple[bytes, bytes]  # A PNG chunk's type and data.


class Appearance(NamedTuple):
    """What is needed to show pixels rightly. It is always kept."""

    icc: bytes | None = None  # An RGB profile.
    chunks: tuple[Chunk, ...] = ()  # Or PNG's own ways to say the same: gAMA, cHRM, sRGB, cICP.
    density: tuple[float, float] | None = None  # Pixels to the inch, across and down,
    absolute: bool = True  # or else only their ratio.


class Notes(NamedTuple):
    """What a file says about itself. It is stripped unless asked for."""

    exif: bytes | None = None  # Without the "Exif" prefix.
    xmp: bytes | None = None
    comment: bytes | None = None
    chunks: tuple[Chunk, ...] = ()  # A PNG's text and time.


class Timing(NamedTuple):
    delays: tuple[float, ...]  # Milliseconds.
    plays: int  # 0 is for ever.


class Original(NamedTuple):
    """The file that a picture came from."""

    content: bytes | Path  # A large file stays on disk.
    size: int
    format: str  # Lower case, such as "png" or "jpeg".
    indexed: bool = False
    pages: int = 1
    flickers: bool = False  # Whether its frames are lossy, so that still pixels change a little.

    def read(self) -> bytes:
        try:
            return self.content if isinstance(self.content, bytes) else self.content.read_bytes()
        except OSError as error:
            raise InputError(cause(error)) from error


class Picture(NamedTuple):
    frames: np.ndarray  # Frames x height x width packed pixels, upright. Never written to.
    appearance: Appearance = Appearance()
    notes: Notes = Notes()
    timing: Timing | None = None
    original: Original | None = None

    @property
    def pixels(self) -> np.ndarray:
        """The frames, one below the other."""
        return self.frames.reshape(-1, self.frames.shape[2])


class Indexed(NamedTuple):
    palette: np.ndarray  # Packed pixels.
    frames: np.ndarray  # Frames x height x width indices.
    # Where indices were chosen for unfiltered rows: any deflate blocks of them that this made.
    blocks: list[bytes] | None = None

    @property
    def indices(self) -> np.ndarray:
        """The frames, one below the other."""
        return (
            self.frames[0]
            if len(self.frames) == 1
            else self.frames.reshape(-1, self.frames.shape[2])
        )
