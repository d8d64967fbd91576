"""A decoded image, and an image made of palette indices."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

METRES_IN_INCH = 0.0254

Chunk = tuple[bytes, bytes]  # A PNG or WebP chunk's type and data.

Shown = tuple[np.ndarray, float]  # A frame's packed pixels, and its milliseconds.


class Appearance(NamedTuple):
    """What is needed to show pixels rightly. It is always kept."""

    icc: bytes | None = None  # An RGB profile.
    chunks: tuple[Chunk, ...] = ()  # Or PNG's own ways to say the same: gAMA, cHRM, sRGB, cICP.
    density: tuple[float, float] | None = None  # Pixels to the inch, across and down,
    absolute: bool = True  # or else only their ratio.


class Metadata(NamedTuple):
    """What a file says about itself. It is stripped unless asked for."""

    exif: bytes | None = None  # Without the "Exif" prefix.
    xmp: bytes | None = None
    iptc: bytes | None = None  # Photoshop image resources.
    comment: bytes | None = None
    # What only one format has a place for:
    png_chunks: tuple[Chunk, ...] = ()  # Before the pixels,
    late_png_chunks: tuple[Chunk, ...] = ()  # and after them.
    gif_extensions: tuple[bytes, ...] = ()
    webp_chunks: tuple[Chunk, ...] = ()


class Timing(NamedTuple):
    delays: tuple[float, ...]  # Milliseconds.
    plays: int  # 0 is for ever.
    from_gif: bool = False  # Then a GIF can state the delays as they are.


class Header(NamedTuple):
    """What a file's container says, before any pixel is decoded."""

    format: str  # Lower case, such as "png" or "jpeg".
    pixels: int  # In all frames, or in the largest page.
    frames: int = 1
    pages: int = 1
    indexed: bool = False  # Whether its pixels are palette indices.
    lossy: bool = False  # Whether its coding changes still pixels a little from frame to frame.
    extra: str | None = None  # Something that it holds, and that no file of ours can.


class SourceFile(NamedTuple):
    """The file that a picture came from."""

    header: Header
    size: int
    data: bytes | None  # None if it cannot stand for the picture, being of several pages.


class Picture(NamedTuple):
    frames: np.ndarray  # Frames x height x width packed pixels, upright. Never written to.
    appearance: Appearance = Appearance()
    metadata: Metadata = Metadata()
    timing: Timing | None = None
    # What 8 bits lose of 16-bit pixels, if anything: a signed byte a channel, in 2/257 of a level.
    residual: np.ndarray | None = None
    source: SourceFile | None = None
    # Reads the frames from the start. Where it is set, `frames` has only the first.
    stream: Callable[[], Iterator[Shown]] | None = None

    def shown(self) -> Iterator[Shown]:
        delays = self.timing.delays if self.timing else (0,)
        return self.stream() if self.stream else zip(self.frames, delays, strict=True)

    @property
    def pixels(self) -> np.ndarray:
        """The frames, one below the other."""
        return self.frames.reshape(-1, self.frames.shape[2])


class IndexedImage(NamedTuple):
    palette: np.ndarray  # Packed pixels.
    frames: np.ndarray  # Frames x height x width indices.

    @property
    def indices(self) -> np.ndarray:
        """The frames, one below the other."""
        count, _, width = self.frames.shape
        return self.frames[0] if count == 1 else self.frames.reshape(-1, width)
