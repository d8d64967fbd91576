"""Soft black shadows, as under a window. Grain costs bytes, and too few levels show as bands."""

from typing import NamedTuple

import numpy as np

from quantize.pixels import NO_COLOURS, OPAQUE, VISIBLE

_ROW_STEP = 8  # One row in so many is looked at.
_LEAST_SHARE, _LEAST_PIXELS = 0.01, 2000
# Two levels become one where the shadow is steep enough for steps of at most this many pixels.
_WIDEST_STEP = 4


class Shadow(NamedTuple):
    pixels: np.ndarray  # The picture, with its shadow smooth.
    levels: np.ndarray  # The shadow's colours.


def smooth_shadow(pixels: np.ndarray) -> Shadow:
    """The same pixels and no levels, if there is no such shadow."""
    rows = pixels[_ROW_STEP // 2 :: _ROW_STEP]
    if rows.shape[1] < 3 or rows.min(initial=OPAQUE) >= OPAQUE:
        return Shadow(pixels, NO_COLOURS)
    from quantize.kernels import shadows  # Few pictures need it compiled.

    black = (rows << 8 == 0) & (rows >= VISIBLE) & (rows < shadows.MOST_ALPHA << 24)
    inner = np.nonzero(black[:, :-2] & black[:, 1:-1] & black[:, 2:])
    left, alpha, right = ((rows[inner[0], inner[1] + at] >> 24).astype(int) for at in range(3))
    soft = np.maximum(abs(alpha - left), abs(alpha - right)) <= shadows.MOST_STEP
    if soft.sum() < max(_LEAST_SHARE * rows.size, _LEAST_PIXELS / _ROW_STEP):
        return Shadow(pixels, NO_COLOURS)
    rounding = _rounding(pixels, inner[0][soft] * _ROW_STEP + _ROW_STEP // 2, inner[1][soft] + 1)
    result, table = pixels.copy(), np.zeros(np.add(pixels.shape, 1), np.int32)
    shadows.smooth(pixels, rounding, table, result)
    used = np.bincount(rounding[2 * alpha[soft].min() : 2 * alpha[soft].max() + 1])
    return Shadow(result, np.flatnonzero(used).astype(np.uint32) << 24)


def _rounding(pixels: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """For each half level of alpha, the level that stands for it. `y` and `x` are in the shadow."""

    def alpha_at(down: int, across: int) -> np.ndarray:
        places = (y + down).clip(0, len(pixels) - 1), (x + across).clip(0, pixels.shape[1] - 1)
        return (pixels[places] >> 24).astype(int)

    reach, alpha = _WIDEST_STEP, alpha_at(0, 0)
    rises = alpha_at(0, reach) - alpha_at(0, -reach), alpha_at(reach, 0) - alpha_at(-reach, 0)
    steep = np.hypot(*rises) / (2 * reach) * _WIDEST_STEP >= 2
    gentle = np.bincount(alpha, steep - 0.5, 256) < 0
    levels = [1]
    while levels[-1] < 254:
        levels.append(levels[-1] + (1 if gentle[levels[-1] + 1] else 2))
    middles = np.add(levels[:-1], levels[1:])  # In half levels.
    return np.take(levels, np.searchsorted(middles, np.arange(512), "right")).astype(np.uint8)
