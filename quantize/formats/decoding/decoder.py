"""What the decoder of each format is given, and what it offers."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from quantize.formats.picture import Appearance, Header, Metadata, Timing
from quantize.options.checks import Box


class Content:
    """An open file, which is read whole only if that is needed, and only once."""

    def __init__(self, file: IO[bytes], path: Path | None = None) -> None:
        self.file, self.path = file, path
        self.size = file.seek(0, io.SEEK_END)

    def head(self, size: int) -> bytes:
        self.file.seek(0)
        return self.file.read(size)

    def whole(self) -> bytes:
        if not isinstance(self.file, io.BytesIO):
            self.file = io.BytesIO(self.head(-1))
        return self.file.getvalue()


class Frame(NamedTuple):
    pixels: np.ndarray  # Height x width, packed, as stored.
    delay: float = 0  # Milliseconds.
    residual: np.ndarray | None = None


class Description(NamedTuple):
    orientation: int = 1  # As in EXIF, and still to be applied.
    appearance: Appearance = Appearance()  # These two are as they will be once it is.
    metadata: Metadata = Metadata()


class Decoded(NamedTuple):
    description: Description
    frames: Iterable[Frame]  # Composited. Each may be overwritten by the next.
    timing: Timing | None = None  # Without its delays.


class Decoder:
    """Making one reads the header, and refuses an image that is over the limit."""

    header: Header

    def __init__(self, content: Content, limit: int) -> None:
        raise NotImplementedError

    def decode(self, page: int, jobs: int) -> Decoded:
        """Pages count from 0."""
        raise NotImplementedError

    def reduce(self, factor: int) -> None:
        """Decode at down to 1 / factor of each side, if the format makes that quicker."""

    def hint(self, fps: float | None, box: Box | None) -> None:
        """Leave out frames and pixels that will not be needed, if the format makes that quicker."""
