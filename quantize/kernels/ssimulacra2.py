"""The error maps of SSIMULACRA2 (Sneyers, 2023), streamed row by row through six scales.

The maps are worked out from the original and the difference, not from the two pictures, which
keeps single precision accurate where they nearly agree.
"""

from typing import NamedTuple

import numpy as np

from quantize.jit.dispatch import kernel
from quantize.jit.signatures import (
    Bytes2,
    Doubles2,
    Floats,
    Floats2,
    Floats3,
    Out,
    Pixels,
    Pixels2,
    Real,
    helper,
)
from quantize.jit.simd import WIDTH, floats, lane_numbers, load, maximum, reduce_sum, select, store
from quantize.kernels.colour import Space, channel, f32, to_cone_responses

SCALES = 6
RADIUS = 5  # Of the Gaussian window.
RING = 2 * RADIUS + 1
MARGIN = 3 * WIDTH  # Spare columns in every scratch row.
_STABILISER = 0.0009  # SSIM's C2.
_NEGLIGIBLE = 1e-8  # Smaller errors would make slow denormals of their fourth powers.


class Pair(NamedTuple):
    """The same band of two pictures."""

    original: Pixels2
    residual: Pixels2  # What the original lacks of its 16 bits. It may have no rows.
    other: Pixels2
    mirrored: int  # Above and below. Else black follows, as it does to the left and the right.


class Scratch(NamedTuple):
    """Zeroed rows, each the picture's width plus MARGIN."""

    light: Out[Floats3]  # SCALES x 6: a row of linear RGB of the original, then of the other.
    # (SCALES * 3) x (2 * RING): recent rows of the original and of the difference.
    rings: Out[Floats3]
    moments: Out[Floats2]  # 5


@helper
def _linearise(pixels: Pixels, linear: Floats, background: float, light: Floats2) -> None:
    for i in range(len(pixels)):
        pixel = pixels[i]
        cover = f32(channel(pixel, 3)) * f32(1 / 255)
        for number in range(3):
            level = channel(pixel, number)
            if cover < f32(0.999):
                level = np.int32(background + cover * (f32(level) - background) + f32(0.5))
            light[number, i] = linear[np.uint32(level)]


@helper
def _add_residual(pixels: Pixels, residual: Pixels, linear: Floats, light: Floats2) -> None:
    for i in range(len(pixels)):
        for number in range(3):
            level = min(int(channel(pixels[i], number)), 254)
            slope = (linear[level + 1] - linear[level]) * f32(channel(pixels[i], 3) / 255)
            light[number, i] += slope * f32(np.int8(channel(residual[i], number))) * f32(2 / 257)


@helper
def _halve(light: Floats2, width: int, share: Real, first: bool, half: Floats2) -> None:
    """Add a row, averaged in pairs, into the row of the next scale."""
    for plane in range(6):
        source, target = light[plane], half[plane]
        source[width] = source[width - 1]
        for x in range((width + 1) // 2):
            pair = (source[2 * x] + source[2 * x + 1]) * share
            target[x] = pair if first else target[x] + pair


@helper
def _store_channel(
    light: Floats2, width: int, number: int, original: Floats, difference: Floats
) -> None:
    """One XYB channel, from cone responses, shifted and scaled as the metric has it."""
    long, medium, short, offset = (
        (f32(7), f32(-7), f32(0), f32(0.42)),
        (f32(0.5), f32(0.5), f32(0), f32(0.01 - 0.15595420)),  # Less the response to black.
        (f32(-0.5), f32(-0.5), f32(1), f32(0.55)),
    )[number]
    for x in range(0, width, WIDTH):
        first, second, third = load(light[0], x), load(light[1], x), load(light[2], x)
        change = (load(light[3], x) - first) * long + (load(light[4], x) - second) * medium
        change += (load(light[5], x) - third) * short
        inside = lane_numbers() + x < width
        store(
            original, x, select(inside, first * long + second * medium + third * short + offset, 0)
        )
        store(difference, x, select(inside, change, 0))


@helper
def _compare_row(
    pair: Pair,
    ring: Floats2,
    y: int,
    height: int,
    width: int,
    window: Floats,
    moments: Floats2,
    sums: np.ndarray,
) -> None:
    """Add row y's three error maps to `sums[:3]`, and their fourth powers to `sums[3:]`."""
    for x in range(0, width, WIDTH):
        a = e = aa = ae = ee = floats(0)
        for tap in range(RING):
            row = y + tap - RADIUS
            black = not (pair.mirrored or 0 <= row < height)
            weight = f32(0) if black else window[tap]
            row = max(0, min(max(row, -1 - row), 2 * height - 1 - row))
            slot = np.uint64(row) % np.uint64(RING)
            original, difference = load(ring[slot], x), load(ring[slot + np.uint64(RING)], x)
            near, off = original * weight, difference * weight
            a, e = a + near, e + off
            aa, ae, ee = aa + near * original, ae + near * difference, ee + off * difference
        for number, moment in enumerate((a, e, aa, ae, ee)):
            store(moments[number], x + RADIUS, moment)
            store(moments[number], x + RADIUS + WIDTH, 0)
    unlike = gained = lost = unlike4 = gained4 = lost4 = floats(0)
    for x in range(0, width, WIDTH):
        a = e = aa = ae = ee = floats(0)
        for tap in range(RING):
            weight, place = window[tap], x + tap
            a, e = a + load(moments[0], place) * weight, e + load(moments[1], place) * weight
            aa, ae = aa + load(moments[2], place) * weight, ae + load(moments[3], place) * weight
            ee += load(moments[4], place) * weight
        inside, noise = lane_numbers() + x < width, ee - e * e
        energy = 2 * (aa - a * a + ae - a * e) + noise + _STABILISER
        ssim = e * e + (1 - e * e) * noise / energy
        ssim = select(inside & (ssim > _NEGLIGIBLE), ssim, 0)
        before = load(ring[y % RING], x) - a
        after = before + load(ring[RING + y % RING], x) - e
        before, after = maximum(before, 0 - before), maximum(after, 0 - after)
        edges = (after - before) / (1 + before)
        more = select(inside & (edges > _NEGLIGIBLE), edges, 0)
        less = select(inside & (edges < -_NEGLIGIBLE), 0 - edges, 0)
        unlike, gained, lost = unlike + ssim, gained + more, lost + less
        ssim, more, less = ssim * ssim, more * more, less * less
        unlike4, gained4, lost4 = unlike4 + ssim * ssim, gained4 + more * more, lost4 + less * less
    for number, lanes in enumerate((unlike, gained, lost, unlike4, gained4, lost4)):
        sums[number] += reduce_sum(lanes)


@kernel
def compare(
    pair: Pair,
    background: float,
    space: Space,
    window: Floats,
    wanted: Bytes2,
    scratch: Scratch,
    sums: Out[Doubles2],
) -> None:
    """Add to row `3 * scale + channel` of `sums` wherever `wanted[scale, channel]` is set."""
    original, moments = pair.original, scratch.moments
    for source_row in range(len(original)):
        for side, picture in enumerate((original, pair.other)):
            _linearise(picture[source_row], space.linear, background, scratch.light[0, 3 * side :])
        if len(pair.residual):
            fine = pair.residual[source_row]
            _add_residual(original[source_row], fine, space.linear, scratch.light[0])
        y, (height, width) = source_row, original.shape
        for scale in range(len(wanted)):
            light, last = scratch.light[scale], y == height - 1
            if scale + 1 < len(wanted):
                share = f32(0.5) if last and y % 2 == 0 else f32(0.25)
                _halve(light, width, share, y % 2 == 0, scratch.light[scale + 1])
            for first in range(0, 6, 3):
                to_cone_responses(
                    space.cones, light[first, :width], light[first + 1], light[first + 2]
                )
            for number in range(3):
                if wanted[scale, number]:
                    ring, totals = scratch.rings[3 * scale + number], sums[3 * scale + number]
                    _store_channel(light, width, number, ring[y % RING], ring[RING + y % RING])
                    for ready in range(max(0, y - RADIUS), height if last else y - RADIUS + 1):
                        _compare_row(pair, ring, ready, height, width, window, moments, totals)
            if y % 2 == 0 and not last:
                break
            y, height, width = y // 2, (height + 1) // 2, (width + 1) // 2
