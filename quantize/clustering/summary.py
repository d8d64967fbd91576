"""What the k-means needs to know of a picture: weighted colours, and which of them lie flat."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from quantize.clustering.sampling import Sampler
from quantize.colour.histogram import UNIFORM, count_colours
from quantize.colour.masking import masking_weights
from quantize.kernels import histogram
from quantize.kernels.histogram import FLAT_SIDE, Weights
from quantize.options import ImageOptions
from quantize.pixels import NO_COLOURS, OPAQUE, VISIBLE, is_opaque, unpack

# A picture with no more colours than this is counted exactly, which graphics need and can afford.
EXACT_COLOURS = 4000
_LEAST_FLAT_BLOCKS = 4
_MOST_FLATS = 256
LARGE_FLAT = 0.01  # The share of the picture from which a flat colour is locked before the fit.
# The steps of a smooth gradient lie flat too, but they come in crowds: a colour is such a step if
# this many others, within this many levels, have at least this share of its area.
_CROWD, _CROWD_LEVELS, _CROWD_SHARE = 2, 8, 1 / 3
_NEVER_A_STEP = 1 / 8  # The share of the picture from which a colour is flat in any company.

_LEAST_STEP = 0.001  # The share of the picture from which a step is worth an entry.


class Flats(NamedTuple):
    colours: np.ndarray = NO_COLOURS  # Of flat areas, the largest first,
    shares: np.ndarray = np.empty(0)  # and how much of the picture each covers.
    steps: np.ndarray = NO_COLOURS  # Those that may be steps of a gradient, or cells of a heat map.

    @property
    def large(self) -> np.ndarray:
        return self.colours[self.shares >= LARGE_FLAT]


class ColourSummary(NamedTuple):
    sample: Callable[[int], tuple[np.ndarray, np.ndarray]]  # About n visible colours, weighted.
    pixels: int  # How many were summarised, or at least how many colours.
    exact: np.ndarray | None  # Every visible colour, where there are few.
    transparent: bool  # Whether any pixel has alpha 0.
    flats: Flats


def summarise(
    pixels: np.ndarray, options: ImageOptions, weights: Weights, flats: Flats
) -> ColourSummary:
    if counted := count_colours(pixels, EXACT_COLOURS, weights):
        return from_histogram(*counted, flats, options.seed)
    sampler = Sampler(pixels, weights, options.seed, options.threads)
    return ColourSummary(partial(_draw, sampler), pixels.size, None, sampler.transparent, flats)


def summarise_visible(pixels: np.ndarray, options: ImageOptions) -> ColourSummary:
    """The colours as people name them: without alpha, which only says how much each counts."""
    weights = masking_weights(pixels, options.threads) if options.space == "weighted" else UNIFORM
    if not is_opaque(pixels):
        cover = unpack(pixels)[..., 3] / np.float32(255)
        if weights is not UNIFORM:
            cover *= weights.blocks[np.ix_(*(np.arange(n) >> weights.shift for n in pixels.shape))]
        pixels, weights = (pixels | OPAQUE) * (pixels >= VISIBLE), Weights(cover, 0)
    return summarise(pixels, options, weights, find_flats(pixels))


def from_histogram(
    colours: np.ndarray, totals: np.ndarray, flats: Flats, seed: int
) -> ColourSummary:
    """The summary of distinct colours with their weights."""
    every = _visible(colours, totals.astype(np.float32))
    draw = partial(_draw_counted, *every, seed)
    return ColourSummary(
        draw, max(len(colours), int(totals.sum())), every[0], len(every[0]) < len(colours), flats
    )


def find_flats(pixels: np.ndarray) -> Flats:
    room = pixels.size // FLAT_SIDE**2
    colours, counts = np.empty(room, np.uint32), np.empty(room, np.int32)
    runs = histogram.find_flat_blocks(pixels, colours, counts)
    colours, which = np.unique(colours[:runs], return_inverse=True)
    blocks = np.bincount(which, counts[:runs])
    largest = np.argsort(-blocks, kind="stable")[:_MOST_FLATS]
    largest = largest[blocks[largest] >= _LEAST_FLAT_BLOCKS]
    return true_flats(colours[largest], blocks[largest] * FLAT_SIDE**2, pixels.size)


def true_flats(colours: np.ndarray, areas: np.ndarray, total: float) -> Flats:
    order = np.argsort(-areas, kind="stable")[:_MOST_FLATS]
    colours, shares = colours[order], areas[order] / total
    alike = shares >= _CROWD_SHARE * shares[:, None]
    for levels in unpack(colours).T.astype(np.int16):
        alike &= np.abs(levels - levels[:, None]) <= _CROWD_LEVELS
    flat = (alike.sum(axis=1) <= _CROWD) | (shares >= _NEVER_A_STEP)
    return Flats(colours[flat], shares[flat], colours[~flat & (shares >= _LEAST_STEP)])


def _draw(sampler: Sampler, size: int) -> tuple[np.ndarray, np.ndarray]:
    """If any pixel is opaque, then so is one in the sample, and it will get an opaque entry."""
    _, colours, weights = sampler.draw(size)
    if colours.max(initial=0) < OPAQUE and (most := sampler.pixels.max()) >= OPAQUE:
        colours, weights = np.append(colours, most), np.append(weights, weights.min())
    return _visible(colours, weights)


def _draw_counted(
    colours: np.ndarray, weights: np.ndarray, seed: int, size: int
) -> tuple[np.ndarray, np.ndarray]:
    if len(colours) <= max(size, EXACT_COLOURS):
        return colours, weights
    return _draw(Sampler(colours[None], Weights(weights[None], 0), seed), size)


def _visible(colours: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if colours.min(initial=VISIBLE) >= VISIBLE:
        return colours, weights
    return colours[colours >= VISIBLE], weights[colours >= VISIBLE]
