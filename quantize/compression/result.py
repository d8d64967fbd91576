"""What `quantize.compress` returns."""

import math
import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from quantize.atomic import write_atomically
from quantize.colour.spaces import SPACES, project
from quantize.compression.encode import encode
from quantize.compression.prepare import is_matted, must_strip, prepared
from quantize.compression.remap import Drawer
from quantize.compression.solving import Trial
from quantize.errors import OutputError
from quantize.formats.location import without_location
from quantize.formats.picture import Picture
from quantize.formats.profiles import profile_of
from quantize.options import FORMATS, CompressOptions, format_named
from quantize.pixels import is_opaque, unpack
from quantize.threads import strips


class Compressed:
    """An image as a palette and indices. It is encoded when its bytes are first needed."""

    def __init__(
        self,
        source: Picture,
        drawer: Drawer,
        trial: Trial,
        again: Callable[[CompressOptions], "Compressed"],
    ) -> None:
        self._source, self._drawer, self._trial, self._again = source, drawer, trial, again
        self._indexed, self._options = trial.indexed, drawer.options

    def __repr__(self) -> str:
        return f"<Compressed {self.format}, {self.indices.shape}, {len(self.palette)} colours>"

    @property
    def format(self) -> str:
        return str(self._options.format)

    @cached_property
    def palette(self) -> np.ndarray:
        """k x 3 levels, or k x 4 if any entry is not opaque."""
        return unpack(self._indexed.palette)[
            :, : 3 if is_opaque(self._indexed.palette) else 4
        ].copy()

    @property
    def indices(self) -> np.ndarray:
        """Height x width, or frames x height x width for an animation. Read-only."""
        frames = self._indexed.frames.view()
        frames.flags.writeable = False
        return frames if self._source.timing else frames[0]

    @property
    def icc_profile(self) -> bytes | None:
        """The profile that the palette's levels are in. None is sRGB."""
        return profile_of(self._drawer.picture.appearance)

    @property
    def quality(self) -> float:
        """The score on the SSIMULACRA2 scale."""
        return self._trial.score

    @cached_property
    def psnr(self) -> float:
        """In decibels. With alpha, the error is the mean of those on black and on white."""
        pixels, total = self._drawer.picture.pixels, 0.0
        entries = project(self._indexed.palette, SPACES["rgb"])
        for rows in strips(pixels, 1 << 14):
            errors = project(pixels[rows].ravel(), SPACES["rgb"])
            errors -= entries.take(self._indexed.indices[rows].ravel(), axis=1)
            total += float(np.square(errors, out=errors).sum())
        lossless = total == 0 or self._indexed is self._drawer.exact
        return math.inf if lossless else 10 * math.log10(255**2 * 3 * pixels.size / total)

    @cached_property
    def kept(self) -> str | None:
        """Why the original file is the better one, if it is."""
        least, original = self._options.min_quality, self._source.original
        if least is not None and self.quality < least:
            best = math.floor(self.quality * 10) / 10
            return f"quality {least:g} is out of reach (the best is {best})"
        if original and len(self._trial.data) >= original.size and not self.required:
            return f"the result would not be smaller ({len(self._trial.data):,} bytes)"
        return None

    @property
    def required(self) -> bool:
        """Whether the options ask for what the original does not satisfy."""
        options, ready = self._options, self._drawer.picture
        own = self._source.original and self._source.original.format == self.format
        if own and must_strip(self._source, options):
            return True
        asked = options.colors is not None or options.palette is not None
        return (asked and self._drawer.exact is None) or is_matted(self._source, ready, options)

    def to_pil(self) -> Image.Image:
        """The image, or an animation's first frame, in mode P."""
        image, appearance = (
            Image.fromarray(self._indexed.frames[0].copy()),
            self._drawer.picture.appearance,
        )
        image.putpalette(self.palette[:, :3].tobytes())
        if self.palette.shape[1] == 4:
            image.info["transparency"] = self.palette[:, 3].tobytes()
        if self.icc_profile:
            image.info["icc_profile"] = self.icc_profile
        if appearance.density and appearance.absolute:
            image.info["dpi"] = appearance.density
        return image

    def to_bytes(self, format: str | None = None) -> bytes:
        """The file. That is the original, if it is `kept` and of the same format."""
        kind, original = (
            format_named(f"image.{format or self.format}", FORMATS),
            self._source.original,
        )
        if kind != self.format:
            return self._as(kind)
        if original and original.format == kind and self.kept:
            return original_bytes(self._source, self._options)
        if self._options.min_quality is not None and self.quality < self._options.min_quality:
            raise OutputError(f"{self.kept}, and there is no original {kind.upper()} to keep")
        return self._trial.data

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file, in the format that the suffix names."""
        write_atomically(Path(path), self.to_bytes(format_named(path, FORMATS)))

    def _as(self, kind: str) -> bytes:
        """The same indices, unless that format needs other pixels or another size."""
        options = self._options.replaced(format=kind)
        picture, original = prepared(self._source, options), self._source.original
        same = picture.frames is self._drawer.picture.frames and options.max_size is None
        if same and options.min_quality is None and not (original and original.format == kind):
            return encode(self._indexed, picture, options)
        return self._again(options).to_bytes()


def original_bytes(picture: Picture, options: CompressOptions) -> bytes:
    """The file that a picture came from, less any GPS position unless metadata is kept."""
    assert picture.original is not None
    data = picture.original.read()
    return data if options.metadata == "keep" else without_location(data)
