"""Drawing one picture at any coarseness, from a single decoding and weighing."""

import math
from functools import cached_property

import numpy as np

from quantize.colour.histogram import look_up, table_of
from quantize.colour.spaces import SPACES
from quantize.compression.ordering import without_unused
from quantize.compression.palette import Palettes
from quantize.compression.temporal import hold_still
from quantize.formats.picture import Indexed, Picture
from quantize.mapping.rate_distortion import Terms, map_economically
from quantize.mapping.target import Target
from quantize.options import CompressOptions
from quantize.pixels import VISIBLE, bounding_box

_LANES = {1: 0, 2: 0, 3: 8, 4: 16, 5: 32}  # By effort.
# The default rate follows the palette's error, so that choosing for size adds a like share to it.
_RATE, _RATE_POWER, _LEAST_RATE = 0.25, 0.75, 0.03
# Past this error the steps between entries show, and copies of them look like worms: it slows.
_PLAIN_ERROR, _PLAIN_POWER = 9.0, 0.35
_FLAT_RELIEF = 0.4  # How much lower it is in a flat picture, whose few details draw the eye.
# Fine palettes gain from passing on only part of the error. Coarse ones need it all to keep tones.
_DIFFUSION, _FLAT_DIFFUSION, _MOST_DIFFUSION = 0.62, 0.4, 0.995
_FINE_ERROR = 7.0
# A search steps down through these numbers of colours while their error is below the rate.
_LADDER = (184, 132, 96, 68, 48, 32, 16, 11, 8, 6, 4, 3, 2, 1)
_ERROR_PER_RATE, _ERROR_PER_STEP = 1.0, 1.2
_SMALL_SUBJECT, _LEAST_SUBJECT = 0.35, 16  # A share of the area, and a side.
_FLICKER = 2  # Levels by which a lossy source changes a pixel that is meant to be still.


class Drawer:
    """Coarseness is 0 at the default, and one more is about e times the tolerance for error."""

    def __init__(self, picture: Picture, options: CompressOptions) -> None:
        self.picture, self.options, self.palettes = picture, options, Palettes(picture, options)

    @cached_property
    def exact(self) -> Indexed | None:
        """The picture without loss, if the palette can hold it."""
        if (palette := self.palettes.exact) is None:
            return None
        table = table_of(palette, np.arange(len(palette)), keep_hidden=True)
        return Indexed(
            palette, look_up(self.picture.frames, table, int((palette < VISIBLE).argmax()))
        )

    @cached_property
    def subject(self) -> tuple[slice, slice]:
        """The part to score: all, unless a plain surround would hide a small subject's errors."""
        pixels = self.picture.pixels
        inner = pixels[box := bounding_box(pixels != pixels[0, 0])]
        small = inner.size < _SMALL_SUBJECT * pixels.size and min(inner.shape) >= _LEAST_SUBJECT
        return box if small else (slice(None), slice(None))

    def default(self) -> Indexed:
        return self.exact or self.draw(0, self.palettes.most)

    @property
    def span(self) -> tuple[float, float]:
        """The least and the greatest coarseness that make a difference."""
        if self.options.dither == "auto":
            return -3.0, math.log(1e5 / self._rate(0))
        return 0.0, math.log(self.palettes.most / self.palettes.fewest)

    def colours_at(self, coarseness: float) -> int:
        palettes, k = self.palettes, self.palettes.most
        if self.options.dither != "auto":
            return round(k * math.exp(-coarseness))
        bearable = _ERROR_PER_RATE * self._rate(coarseness)
        while (fewer := self.next_fewer(k)) and palettes.error(k) * _ERROR_PER_STEP <= bearable:
            if palettes.error(fewer) > bearable:
                break
            k = fewer
        return k

    def next_fewer(self, k: int) -> int | None:
        palettes = self.palettes
        k = min(k, len(palettes.of(palettes.most)))
        return next((fewer for fewer in _LADDER if palettes.fewest <= fewer < k), None)

    def draw(self, coarseness: float, k: int) -> Indexed:
        options, frames, palette = self.options, self.picture.frames, self.palettes.of(k)
        indices, blocks = self._map(palette, coarseness)
        indexed = Indexed(palette, indices.reshape(frames.shape), blocks)
        if len(frames) > 1:
            flickers = self.picture.original and self.picture.original.flickers
            hold_still(
                frames, indexed.frames, _FLICKER if flickers and options.dither != "none" else 0
            )
        given, keep = self.palettes.given, self.palettes.keep
        return indexed if given is not None else without_unused(indexed, keep)

    def _map(self, palette: np.ndarray, coarseness: float) -> tuple[np.ndarray, list[bytes] | None]:
        pixels, options, palettes = self.picture.pixels, self.options, self.palettes
        space, strength, jobs = SPACES[options.space], options.dither_strength, options.threads
        if len(palette) == 1:
            return np.zeros(pixels.shape, np.uint8), None
        if options.dither != "auto":
            from quantize.mapping import dither  # Most first runs need not compile its kernels.

            target = Target(palette, space, palettes.keep)
            if options.dither == "none":
                return dither.map_nearest(pixels, target, jobs), None
            return dither.map_dithered(pixels, target, options.dither, strength, jobs), None
        pinned = np.concatenate([palettes.keep, palettes.colours.flats])
        target = Target(palette, space, pinned, palettes.plain)
        usual = _DIFFUSION + (_FLAT_DIFFUSION - _DIFFUSION) * palettes.flat_share
        leak = (1 - usual) * min(1, _FINE_ERROR / max(palettes.error(palettes.most), 1e-9)) ** 0.5
        terms = Terms(
            rate=self._rate(coarseness),
            diffusion=min(1 - leak, _MOST_DIFFUSION) * strength,
            lanes=_LANES[options.effort],
            flatness=palettes.flat_share,
            deflated=options.format == "png" and not self.picture.timing,
        )
        return map_economically(pixels, target, palettes.weights, terms, jobs)

    def _rate(self, coarseness: float) -> float:
        error = self.palettes.error(self.palettes.most)
        growth = min(error, _PLAIN_ERROR) ** _RATE_POWER
        growth *= max(error / _PLAIN_ERROR, 1) ** _PLAIN_POWER
        usual = _RATE * (1 - _FLAT_RELIEF * self.palettes.flat_share) * growth
        return max(usual, _LEAST_RATE) * math.exp(coarseness)
