"""One remapped picture, with what can be measured of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from quantize.colour.spaces import SPACES, project
from quantize.compression.encode import encode
from quantize.compression.remap import Remapped
from quantize.formats.picture import IndexedImage, Picture
from quantize.lazy import lazy
from quantize.options import CompressOptions
from quantize.pixels import bounding_box, unpack
from quantize.threads import strips

_SMALL_SUBJECT, _LEAST_SUBJECT = 0.35, 16  # A share of the area, and a side.


@dataclass(frozen=True, eq=False)
class Candidate:
    """What the search and the result know of one way to compress a picture."""

    image: Picture  # As prepared.
    options: CompressOptions

    if TYPE_CHECKING:

        @property
        def data(self) -> bytes: ...
        @property
        def indexed(self) -> IndexedImage: ...
        @property
        def palette(self) -> np.ndarray: ...
        @property
        def exact(self) -> bool: ...
        @property
        def score(self) -> float: ...
        @property
        def psnr(self) -> float: ...

    @property
    def score_without_grain(self) -> float:
        return self.score


@dataclass(frozen=True, eq=False)
class RemappedImage(Candidate):
    """Its score and its bytes cost time, so they are computed when first read."""

    remapped: Remapped
    target: np.ndarray  # The pixels that were remapped: the image's, less any shadow's grain.

    @property
    def indexed(self) -> IndexedImage:
        return self.remapped.indexed

    @property
    def palette(self) -> np.ndarray:
        return self.indexed.palette

    @property
    def exact(self) -> bool:
        return self.remapped.exact

    @property
    def lossless(self) -> bool:
        return self.exact and self.image.residual is None

    @lazy
    def data(self) -> bytes:
        return encode(self.remapped, self.image, self.options)

    @lazy
    def score(self) -> float:
        if self.lossless:
            return 100.0
        return score_of(self.image.pixels, self._shown, self.options.threads, self.image.residual)

    @lazy
    def score_without_grain(self) -> float:
        """Against the whole target, on a light page. It serves where the worst spot is bounded."""
        from quantize.colour.score import score

        return score(self.target, self._shown, self.options.threads, light_only=True)

    def _shown(self, part: Any) -> np.ndarray:
        return np.asarray(self.palette.take(self.indexed.indices[part]))

    @lazy
    def psnr(self) -> float:
        return math.inf if self.lossless else psnr_of(self.image, self.indexed)


def psnr_of(image: Picture, indexed: IndexedImage) -> float:
    pixels, residual = image.pixels, image.residual
    entries, total = project(indexed.palette, SPACES["rgb"]), 0.0
    for rows in strips(pixels, 1 << 14):
        errors = project(pixels[rows].ravel(), SPACES["rgb"])
        errors -= entries.take(indexed.indices[rows].ravel(), axis=1)
        if residual is not None:
            lost = unpack(residual.reshape(pixels.shape)[rows].ravel()).view(np.int8)
            errors += lost.T * np.float32(2 / 257)
        total += float(np.square(errors, out=errors).sum())
    return decibels(total, pixels.size)


def decibels(squared_error: float, pixels: int) -> float:
    return 10 * math.log10(255**2 * 3 * pixels / squared_error) if squared_error else math.inf


def score_of(
    pixels: np.ndarray,
    shown: Callable[[Any], np.ndarray],
    jobs: int,
    residual: np.ndarray | None = None,
) -> float:
    """`shown` gives any box of the other picture."""
    from quantize.colour.score import score  # Most runs need not wait for it to compile.

    box = rows, columns = _subject(pixels)
    fine = None if residual is None else residual.reshape(pixels.shape)[box]

    def band(part: slice) -> np.ndarray:
        return np.ascontiguousarray(
            shown((slice(rows.start + part.start, rows.start + part.stop), columns))
        )

    return score(pixels[box], band, jobs, fine)


def _subject(pixels: np.ndarray) -> tuple[slice, slice]:
    """The part to score: all, unless a plain surround would hide a small subject's errors."""
    inner = pixels[box := bounding_box(pixels != pixels[0, 0])]
    small = inner.size < _SMALL_SUBJECT * pixels.size and min(inner.shape) >= _LEAST_SUBJECT
    return box if small else (slice(0, None), slice(0, None))
