"""Passes over arbitrary points, n x d doubles, on their way into and out of the k-means."""

from typing import NamedTuple

import numpy as np

from quantize.jit.dispatch import kernel
from quantize.jit.signatures import (
    Doubles,
    Doubles2,
    Floats,
    Floats2,
    Ints,
    Out,
    Pixels,
    Whole,
    helper,
)
from quantize.kernels.colour import f32
from quantize.kernels.nearest import CHUNK, Grid, assign_chunk
from quantize.pixels import VISIBLE

HALF_RANGE = 128  # Normalised points span no more than colours do.
WEIGHT, SQUARES, WIDEST, OFFSETS = range(4)  # From OFFSETS on: sums of offsets from the centroid.


class Frame(NamedTuple):
    """A point's normalised coordinates are `(point - centre) * scale[0]`."""

    centre: Doubles
    scale: Doubles


@kernel
def find_bounds(values: Doubles, lows: Out[Doubles], highs: Out[Doubles]) -> int:
    """Widen the bounds of each place in a stretch of values. Returns how many values are NaN."""
    missing = 0
    for start in range(0, len(values), len(lows)):
        part = values[start : start + len(lows)]
        for i in range(len(part)):
            value, low, high = part[i], lows[i], highs[i]
            lows[i] = value if value < low else low
            highs[i] = value if value > high else high
            missing += value != value
    return missing


@helper
def _normalise(points: Doubles2, frame: Frame, planes: Floats2, start: int) -> None:
    for axis in range(points.shape[1]):
        centre, scale, plane = frame.centre[axis], frame.scale[0], planes[axis, start:]
        for i in range(len(points)):
            plane[i] = (points[i, axis] - centre) * scale


@kernel
def normalise(points: Doubles2, frame: Frame, planes: Out[Floats2]) -> None:
    """Fill the first d rows of `planes`."""
    for start in range(0, len(points), CHUNK):
        _normalise(points[start : start + CHUNK], frame, planes, start)


@kernel
def pack(points: Doubles2, frame: Frame, chunk: Out[Floats2], pixels: Out[Pixels]) -> None:
    """Round points to visible pixels, to sample them like an image. `chunk` is zeroed scratch."""
    for start in range(0, len(points), CHUNK):
        _normalise(points[start : start + CHUNK], frame, chunk, 0)
        packed = pixels[start : start + CHUNK]
        for i in range(len(packed)):
            pixel: Whole = VISIBLE
            for axis in range(4):
                pixel |= np.int32(min(max(chunk[axis, i] + f32(HALF_RANGE), f32(0)), f32(255))) << (
                    8 * axis
                )
            packed[i] = pixel


@kernel
def label(points: Doubles2, frame: Frame, grid: Grid, labels: Out[Ints]) -> None:
    for start in range(0, len(points), CHUNK):
        _normalise(points[start : start + CHUNK], frame, grid.chunk, 0)
        assign_chunk(grid, labels[start : start + CHUNK])


@kernel
def measure_clusters(
    points: Doubles2, weights: Floats, labels: Ints, centroids: Doubles2, sums: Out[Doubles2]
) -> None:
    """Add up each cluster's offsets, weight, squared distances and the largest of those.

    With no weights, every point weighs 1.
    """
    for i in range(len(points)):
        label, weight, square = np.uint64(labels[i]), weights[i] if len(weights) else 1, 0.0
        for axis in range(points.shape[1]):
            offset = points[i, axis] - centroids[label, axis]
            sums[label, OFFSETS + axis] += weight * offset
            square += offset * offset
        sums[label, WEIGHT] += weight
        sums[label, SQUARES] += weight * square
        if weight > 0 and square > sums[label, WIDEST]:
            sums[label, WIDEST] = square
