"""One remapped picture, with what can be measured of it."""

import math
from dataclasses import dataclass

import numpy as np

from quantize.colour.spaces import SPACES, project
from quantize.compression.encode import encode
from quantize.compression.remap import Remapped
from quantize.formats.picture import Picture
from quantize.lazy import lazy
from quantize.options import CompressOptions
from quantize.pixels import bounding_box, unpack
from quantize.threads import strips

_SMALL_SUBJECT, _LEAST_SUBJECT = 0.35, 16  # A share of the area, and a side.


@dataclass(frozen=True, eq=False)
class Candidate:
    """Its score and its bytes cost time, so they are computed when first read."""

    image: Picture  # As prepared.
    remapped: Remapped
    options: CompressOptions

    @property
    def lossless(self) -> bool:
        return self.remapped.exact and self.image.residual is None

    @lazy
    def data(self) -> bytes:
        return encode(self.remapped, self.image, self.options)

    @lazy
    def score(self) -> float:
        if self.lossless:
            return 100.0
        from quantize.colour.score import score  # Most runs need not wait for it to compile.

        indexed, pixels, residual = self.remapped.indexed, self.image.pixels, self.image.residual
        box = _subject(pixels)
        indices = indexed.indices[box]
        return score(
            pixels[box],
            lambda rows: indexed.palette.take(indices[rows]),
            self.options.threads,
            None if residual is None else residual.reshape(pixels.shape)[box],
        )

    @lazy
    def psnr(self) -> float:
        if self.lossless:
            return math.inf
        indexed, pixels, residual = self.remapped.indexed, self.image.pixels, self.image.residual
        entries, total = project(indexed.palette, SPACES["rgb"]), 0.0
        for rows in strips(pixels, 1 << 14):
            errors = project(pixels[rows].ravel(), SPACES["rgb"])
            errors -= entries.take(indexed.indices[rows].ravel(), axis=1)
            if residual is not None:
                lost = unpack(residual.reshape(pixels.shape)[rows].ravel()).view(np.int8)
                errors += lost.T * np.float32(2 / 257)
            total += float(np.square(errors, out=errors).sum())
        return 10 * math.log10(255**2 * 3 * pixels.size / total) if total else math.inf


def _subject(pixels: np.ndarray) -> tuple[slice, slice]:
    """The part to score: all, unless a plain surround would hide a small subject's errors."""
    inner = pixels[box := bounding_box(pixels != pixels[0, 0])]
    small = inner.size < _SMALL_SUBJECT * pixels.size and min(inner.shape) >= _LEAST_SUBJECT
    return box if small else (slice(None), slice(None))
