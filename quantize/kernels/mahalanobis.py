"""Scoring pixels against clusters, excusing edges, and joining what is left into regions."""

from typing import NamedTuple

import numpy as np

from quantize.jit.dispatch import kernel
from quantize.jit.signatures import (
    Bytes,
    Bytes2,
    Floats,
    Floats2,
    Ints,
    Longs,
    Out,
    Pixels,
    Pixels2,
    helper,
)
from quantize.jit.simd import WIDTH, bitcast, floats, load, minimum, reduce_min
from quantize.kernels.colour import Space, channel, f32, project_row
from quantize.kernels.literals import INFINITE, tagged
from quantize.kernels.modes import SEEN, cell_of
from quantize.pixels import OPAQUE

CHUNK = 256
USUAL = 3.0  # Scores up to this are ordinary, and need no excuse.
_ALIKE = 20  # RGB levels within which two pixels are of one colour.
_REACHES = (1, 2, 4, 7)  # Ringing spreads through a JPEG block; anti-aliasing takes the first two.
_RINGING = 0.25  # The share of an edge's contrast by which a pixel beside it may stray.
_CORNER_SIDES = 4  # Among more clusters than these, nearly any colour is a blend of some three.
SIDES = 8 * len(_REACHES)

Colour = tuple[np.float32, np.float32, np.float32]


class Model(NamedTuple):
    # 9 x k, padded: the rows of the lower triangle that whitens a cluster, each with its offset.
    whitening: Floats2
    colours: Pixels  # Each cluster's centroid.
    noise: float  # A cluster's least spread, in RGB levels.
    gaps: Floats  # For each cell of colours, what its isolation adds to a score.
    connected: float  # 1 to score the colours that have no such gap, or 0.


@kernel
def score_pixels(
    pixels: Pixels,
    space: Space,
    model: Model,
    chunk: Out[Floats2],
    labels: Out[Bytes],
    scores: Out[Floats],
) -> None:
    """Each pixel's least Mahalanobis distance to a cluster, plus its gap. `chunk` is 4 x CHUNK."""
    rows = model.whitening
    for start in range(0, len(pixels), CHUNK):
        part = pixels[start : start + CHUNK]
        project_row(part, space, chunk)
        for i in range(len(part)):
            cover = f32(255) / max(f32(channel(part[i], 3)), f32(1))  # Undoes the premultiplying.
            x, y, z, best = (
                chunk[0, i] * cover,
                chunk[1, i] * cover,
                chunk[2, i] * cover,
                floats(INFINITE),
            )
            for k in range(0, rows.shape[1], WIDTH):
                a = load(rows[0], k) * x + load(rows[1], k)
                b = load(rows[2], k) * x + load(rows[3], k) * y + load(rows[4], k)
                c = (
                    load(rows[5], k) * x
                    + load(rows[6], k) * y
                    + load(rows[7], k) * z
                    + load(rows[8], k)
                )
                best = minimum(tagged(a * a + b * b + c * c + 1e-20, k), best)
            square, gap, at = reduce_min(best), model.gaps[cell_of(part[i])], np.uint64(start + i)
            counts = f32(part[i] >= SEEN) * (f32(1) if gap > 0 else model.connected)
            labels[at], scores[at] = bitcast(square) & 255, (np.sqrt(square) + gap) * counts


@helper
def _from(origin: int, pixel: int) -> Colour:
    return (
        f32(channel(pixel, 0) - channel(origin, 0)),
        f32(channel(pixel, 1) - channel(origin, 1)),
        f32(channel(pixel, 2) - channel(origin, 2)),
    )


@helper
def _dot(first: Colour, second: Colour) -> np.float32:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


@helper
def _apart(first: int, second: int) -> np.float32:
    return np.sqrt(_dot(_from(first, second), _from(first, second)))


@helper
def _list_sides(
    pixels: Pixels2, labels: Bytes2, y: int, x: int, reaches: int, model: Model, sides: Ints
) -> int:
    """List the clusters around a pixel, but not for neighbours that share its own odd colour."""
    count = 0
    for place in range(9 * reaches):
        reach = _REACHES[place // 9]
        row, column = y + (place % 3 - 1) * reach, x + (place // 3 % 3 - 1) * reach
        if 0 <= row < len(pixels) and 0 <= column < pixels.shape[1] and place % 9 != 4:
            other, label = pixels[row, column], labels[row, column]
            new = other >= SEEN
            for side in sides[:count]:
                new &= side != label
            if new and (
                _apart(other, pixels[y, x]) > _ALIKE
                or _apart(other, model.colours[label]) < USUAL * model.noise
            ):
                sides[count] = label
                count += 1
    return count


@helper
def _off_edge(offset: Colour, edge: Colour) -> np.float32:
    """How far a colour lies from the blends of two. Both arguments start from the first of them."""
    contrast, shared = max(_dot(edge, edge), f32(1)), _dot(edge, offset)
    along = min(max(shared / contrast, f32(0)), f32(1))
    return np.sqrt(abs(_dot(offset, offset) - along * (2 * shared - along * contrast)))


@helper
def _off_corner(offset: Colour, u: Colour, v: Colour) -> np.float32:
    """The same for three colours that meet, but INFINITE unless the nearest blend takes all."""
    area = max(_dot(u, u) * _dot(v, v) - _dot(u, v) ** 2, f32(1))
    of_u = (_dot(offset, u) * _dot(v, v) - _dot(offset, v) * _dot(u, v)) / area
    of_v = (_dot(offset, v) * _dot(u, u) - _dot(offset, u) * _dot(u, v)) / area
    if of_u <= 0 or of_v <= 0 or of_u + of_v >= 1:
        return f32(INFINITE)
    return np.sqrt(abs(_dot(offset, offset) - of_u * _dot(offset, u) - of_v * _dot(offset, v)))


@helper
def _on_silhouette(pixels: Pixels2, y: int, x: int) -> bool:
    """Whether a translucent pixel touches one too faint to count, whose colour it may have."""
    touches = False
    for row in range(max(y - 1, 0), min(y + 2, len(pixels))):
        for column in range(max(x - 1, 0), min(x + 2, pixels.shape[1])):
            touches |= pixels[row, column] < SEEN
    return touches and pixels[y, x] < OPAQUE


@kernel
def excuse_edges(
    pixels: Pixels2, labels: Bytes2, top: int, model: Model, sides: Out[Ints], scores: Out[Floats2]
) -> None:
    """Make ordinary the score of a pixel that is a blend of the clusters around it, or nearly.

    `scores` begins at row `top`. `sides` is scratch of SIDES.
    """
    noise = min(2 * model.noise, _ALIKE)
    for y in range(len(scores)):
        for x in range(scores.shape[1]):
            if scores[y, x] <= USUAL:
                continue
            pixel = pixels[top + y, x] | OPAQUE
            isolated = model.gaps[cell_of(pixel)] > 0  # Ringing trails off, so it leaves no gap.
            reaches = 2 if isolated else len(_REACHES)
            count = _list_sides(pixels, labels, top + y, x, reaches, model, sides)
            strays = 0.0 if _on_silhouette(pixels, top + y, x) else INFINITE  # In leeways.
            for first in range(count):
                origin = model.colours[sides[first]]
                offset = _from(origin, pixel)
                for second in range(first):
                    edge = _from(origin, model.colours[sides[second]])
                    ringing = 0 if isolated else _RINGING * np.sqrt(_dot(edge, edge))
                    strays = min(strays, float(_off_edge(offset, edge) / (noise + ringing)))
                    for third in range(second if count <= _CORNER_SIDES else 0):
                        other = _from(origin, model.colours[sides[third]])
                        strays = min(strays, float(_off_corner(offset, edge, other) / noise))
            if strays < 1:
                scores[y, x] = USUAL * strays


@kernel
def join_regions(mask: Out[Bytes2], places: Out[Longs], starts: Out[Longs]) -> int:
    """List the set pixels of `mask` region by region, clearing them. Returns how many regions.

    Pixels that touch at a corner are joined. `starts` says where each region begins in `places`.
    """
    (height, width), regions, listed = mask.shape, 0, 0
    for y in range(height):
        for x in range(width):
            if not mask[y, x]:
                continue
            starts[regions] = done = listed
            places[listed], mask[y, x] = y * width + x, 0
            regions, listed = regions + 1, listed + 1
            while done < listed:
                row, column = divmod(places[done], width)
                done += 1
                for near_row in range(max(row - 1, 0), min(row + 2, height)):
                    for near_column in range(max(column - 1, 0), min(column + 2, width)):
                        if mask[near_row, near_column]:
                            places[listed], mask[near_row, near_column] = (
                                near_row * width + near_column,
                                0,
                            )
                            listed += 1
    return regions
