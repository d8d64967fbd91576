"""A picture's shades: many small clusters, each with a colour that really occurs in it."""

from typing import NamedTuple

import numpy as np

from quantize.clustering import core
from quantize.clustering.core import Points
from quantize.clustering.grid import assign
from quantize.clustering.summary import ColourSummary, Flats, find_flats, from_histogram
from quantize.colour.cie import to_lab
from quantize.colour.spaces import SPACES, project
from quantize.options import ImageOptions
from quantize.pixels import OPAQUE, VISIBLE, unpack

_SAMPLE, _MOST_SAMPLE, _SAMPLED = 8192, 1 << 16, 1 / 32
_GOLDEN = 0.6180339887498949
_SHADES, _MOST_FLATS = 72, 20
_FLATTENING = 0.7  # A colour's weight is divided by this power of how common its like are.
_CHROMA_GAIN = np.array([[1], [1.7], [1.7], [1]], np.float32)
MAJORITY = 0.3  # A single colour with this share of a shade stands for it.
_EDGE, _BLEND_WEIGHT = 120, 0.03  # Levels, summed over the channels.
_ALIKE = 20  # The same sum. A pixel is solid if it is this near to its neighbours,
_SOLID = 0.3  # and a shade if this share of its pixels are.
_LEAST_SOLID, _LEAST_BESIDE_FLAT = 0.001, 0.02  # Less of the picture may be ringing.
_DRAWN = 0.6  # A picture with this share of solid pixels, and some flat ones, has clean edges.
# CIE76: within this of the blends of two colours, an edge's shade is none of its own.
_FRINGE = 24.0
_STRAYING = np.array([1.5, 1, 1])  # Lightness counts more, since fringes hardly stray in it.
# Beside a stark edge JPEG moves a ground's hue by up to so much, at about its own lightness.
_OVERSHOOT, _GROUND = (5.0, 42.0), 0.05


class Shades(NamedTuple):
    colours: np.ndarray  # Packed.
    shares: np.ndarray
    flat: np.ndarray  # Whether each is the very colour of a flat area.
    labels: np.ndarray  # Of the colours that they were made from.


def shades_of(
    colours: np.ndarray, weights: np.ndarray, flats: np.ndarray, count: int, options: ImageOptions
) -> Shades:
    """From distinct colours and their areas. A rare colour weighs more than its area."""
    flats, count = flats[:_MOST_FLATS], max(_SHADES, 2 * count)
    planes, locked = (project(some, SPACES["oklab"]) * _CHROMA_GAIN for some in (colours, flats))
    labels = np.arange(len(colours))
    if len(colours) > count:
        cells = (colours >> 4 & 0xF) | (colours >> 8 & 0xF0) | (colours >> 12 & 0xF00)
        evened = weights / np.bincount(cells, weights)[cells] ** _FLATTENING
        # Each cell is one point, at the mean of its colours.
        totals = np.bincount(cells, evened)
        used = np.flatnonzero(totals)
        means = (
            np.array([np.bincount(cells, evened * plane)[used] for plane in planes]) / totals[used]
        )
        points = Points(means.astype(np.float32), totals[used].astype(np.float32))
        if len(used) <= count:
            points = Points(planes, evened.astype(np.float32))
        centroids = core.cluster(points, points, count, options, locked.T).centroids
        labels = assign(planes, centroids)[0]
    areas = np.bincount(labels, weights)
    centres = np.array([np.bincount(labels, weights * plane) for plane in planes[:3]])
    squares = np.square(planes[:3] - (centres / np.maximum(areas, 1e-30))[:, labels]).sum(axis=0)
    flat = np.zeros(len(colours), bool)
    places = np.searchsorted(colours, flats).clip(0, len(colours) - 1)
    flat[places[colours[places] == flats]] = True
    major = flat | (weights > MAJORITY * areas[labels])
    squares[major] = -weights[major]
    least = np.full(len(areas), np.inf)
    np.minimum.at(least, labels, squares)
    nearest, chosen = np.flatnonzero(squares == least[labels]), np.zeros(len(areas), int)
    chosen[labels[nearest]] = nearest
    chosen, numbers = chosen[areas > 0], np.cumsum(areas > 0) - 1
    return Shades(colours[chosen], areas[areas > 0] / areas.sum(), flat[chosen], numbers[labels])


def true_colours(pixels: np.ndarray, options: ImageOptions) -> ColourSummary:
    """The visible colours by their areas, less the blends and fringes along a drawing's edges."""
    count = min(pixels.size, max(_SAMPLE, min(int(pixels.size * _SAMPLED), _MOST_SAMPLE)))
    step, every = pixels.size / count, pixels.reshape(-1)
    places = np.arange(count)
    if step > 1:
        places = (
            ((places + np.modf(places * _GOLDEN)[0]) * step).astype(int).clip(0, pixels.size - 1)
        )
    if not len(places := places[every[places] >= VISIBLE]):
        places = np.flatnonzero(every >= VISIBLE)[:_MOST_SAMPLE]
    sample, flats = every[places], find_flats(pixels)
    flats = Flats(*(part[flats.colours >= OPAQUE] for part in flats[:2]))
    colours, which = np.unique(np.append(sample | OPAQUE, flats.colours), return_inverse=True)
    which, cover = which[: len(sample)], (sample >> 24) / 255
    is_solid, is_blend = _kinds(pixels, places)
    weights = np.bincount(which, cover * np.where(is_blend, _BLEND_WEIGHT, 1), len(colours)) + 1e-3
    if len(flats.colours) and len(sample):
        solid = np.bincount(which, cover * is_solid, len(colours))
        if solid.sum() > _DRAWN * weights.sum():
            shades = shades_of(colours, weights, flats.colours, 0, options)
            solidity = np.bincount(shades.labels, solid) / np.bincount(shades.labels, weights)
            real = _without_blends(shades, solidity > _SOLID)[shades.labels]
            colours = np.where(shades.flat[shades.labels], shades.colours[shades.labels], colours)
            colours, which = np.unique(colours[real], return_inverse=True)
            weights = np.bincount(which, weights[real]).astype(float)
    return from_histogram(colours, weights * step, flats, options.seed)


def _kinds(pixels: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each pixel is solid, and whether it lies between the two sides of an edge."""
    every, width = pixels.reshape(-1), pixels.shape[1]
    around = every.take(places + np.array([[0], [1], [width], [-1], [-width]]), mode="clip")

    def apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        gaps = np.maximum(unpack(first), unpack(second)) - np.minimum(unpack(first), unpack(second))
        return np.asarray(
            gaps[..., 0].astype(np.int16) + gaps[..., 1] + gaps[..., 2] + gaps[..., 3]
        )

    near, across = apart(around[1:], around[:1]), apart(around[1:3], around[3:])
    between = (near[:2] + near[2:] < 1.3 * across) & (np.minimum(near[:2], near[2:]) > _ALIKE)
    return near.max(axis=0) <= _ALIKE, (between & (across > _EDGE)).any(axis=0)


def _without_blends(shades: Shades, solid: np.ndarray) -> np.ndarray:
    """Thin lines have no solid pixels either, but their colours are no mixtures of others."""
    levels, mixes = unpack(shades.colours)[:, :3].astype(float), np.linspace(0, 1, 9)[:, None, None]
    lab, gaps = to_lab(levels), np.full(len(levels), np.inf)
    apart = np.linalg.norm(lab[:, None] - lab, axis=2)
    kin, ringing = apart < _FRINGE / 2, ((apart < _FRINGE) & shades.flat).any(axis=1)
    area = (kin & ~shades.flat) @ (shades.shares * solid)
    real = shades.flat | (solid & (area > np.where(ringing, _LEAST_BESIDE_FLAT, _LEAST_SOLID)))
    real[shades.shares.argmax()] = True
    as_light = np.abs(lab[:, :1] - lab[:, 0]) < _OVERSHOOT[0]
    gaps[
        (as_light & (apart < _OVERSHOOT[1]) & (shades.shares * shades.flat > _GROUND)).any(axis=1)
    ] = 0
    fresh, own = np.flatnonzero(real), lab * _STRAYING
    while True:
        blends = np.concatenate(
            [levels[new] + mixes * (levels[real] - levels[new]) for new in fresh]
        )
        near = to_lab(blends.reshape(-1, 3)) * _STRAYING
        squares = (own**2).sum(axis=1)[:, None] - 2 * own @ near.T + (near**2).sum(axis=1)
        gaps = np.minimum(gaps, squares.min(axis=1))
        if gaps.max() < _FRINGE**2:
            return real
        real[fresh := np.flatnonzero(kin[gaps.argmax()])] = True
