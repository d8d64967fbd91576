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
    target: np.ndarray  # The pixels that were remapped: the image's, less any shadow's grain.

    @property
    def lossless(self) -> bool:
        return self.remapped.exact and self.image.residual is None

    @lazy
    def data(self) -> bytes:
        return encode(self.remapped, self.image, self.options)

    @lazy
    def score(self) -> float:
        pixels = self.image.pixels
        return (
            100.0 if self.lossless else self._score(pixels, _subject(pixels), self.image.residual)
        )

    @lazy
    def score_without_grain(self) -> float:
        """Against the whole target, on a light page. It serves where the worst spot is bounded."""
        return self._score(self.target, (slice(None), slice(None)), None, light_only=True)

    def _score(
        self,
        pixels: np.ndarray,
        box: tuple[slice, slice],
        residual: np.ndarray | None,
        light_only: bool = False,
    ) -> float:
        from quantize.colour.score import score  # Most runs need not wait for it to compile.

        palette, indices = self.remapped.indexed.palette, self.remapped.indexed.indices[box]
        fine = None if residual is None else residual.reshape(pixels.shape)[box]
        jobs = self.options.threads
        return score(pixels[box], lambda rows: palette.take(indices[rows]), jobs, fine, light_only)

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
