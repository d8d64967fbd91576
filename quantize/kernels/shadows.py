"""Taking the grain out of soft black shadows, and rounding them to a few levels of alpha."""

from quantize.jit.dispatch import kernel
from quantize.jit.signatures import Bytes, Ints2, Out, Pixels2, helper
from quantize.pixels import VISIBLE

MOST_ALPHA = 200  # From here on it is an object's edge.
MOST_STEP = 8  # Of alpha between neighbours, grain included.
# A pixel's entry in the summed-area table: its alpha and a count, or else a count of obstacles.
_SHADOW, _OBSTACLE = 1 << 15, 1 << 23
_RADIUS, _EDGE_RADIUS = 4, 12  # Of the square that is averaged, and of the line along an edge.
_HYSTERESIS = 0.2  # Levels by which a neighbour's value may be further off than the nearest.


@helper
def _alpha(pixel: int) -> int:
    """Far out of range unless it is black or transparent."""
    return pixel >> 24 if pixel < VISIBLE or pixel & 0xFFFFFF == 0 else 999


@helper
def _is_soft(pixels: Pixels2, y: int, x: int) -> bool:
    (height, width), alpha = pixels.shape, _alpha(pixels[y, x])
    if alpha >= MOST_ALPHA:
        return False
    steps = 0
    for row, column in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
        near = pixels[min(max(row, 0), height - 1), min(max(column, 0), width - 1)]
        steps = max(steps, abs(_alpha(near) - alpha))
    return steps <= MOST_STEP


@helper
def _square(table: Ints2, y: int, x: int) -> int:
    """It shrinks evenly at the picture's edges. Sums wrap around, but their differences do not."""
    across, down = min(_RADIUS, x, table.shape[1] - 2 - x), min(_RADIUS, y, len(table) - 2 - y)
    top, bottom, left, right = table[y - down], table[y + down + 1], x - across, x + across + 1
    return (bottom[right] - bottom[left] - top[right] + top[left]) & 0xFFFFFFFF


@helper
def _mean_along_edge(pixels: Pixels2, y: int, x: int) -> float:
    """Along the row or the column, whichever is the more even; -1 if neither is shadow alone."""
    (height, width), alpha = pixels.shape, _alpha(pixels[y, x])
    mean, least = -1.0, MOST_STEP + 1
    for down in range(2):
        total, low, high = 0, alpha, alpha
        for step in range(-_EDGE_RADIUS, _EDGE_RADIUS + 1):
            row, column = y + step * down, x + step * (1 - down)
            other = _alpha(pixels[min(max(row, 0), height - 1), min(max(column, 0), width - 1)])
            total, low, high = total + other, min(low, other), max(high, other)
        if high - low < least:
            mean, least = total / (2 * _EDGE_RADIUS + 1), high - low
    return mean


@kernel
def smooth(pixels: Pixels2, levels: Bytes, table: Out[Ints2], result: Out[Pixels2]) -> None:
    """Change the shadow in `result`, a copy of the pixels. Alpha 0 stays.

    `levels` has the alpha that each half level is rounded to. `table` is zeroed scratch, one larger
    than the picture each way.
    """
    height, width = pixels.shape
    for y in range(height):
        along = 0
        for x in range(width):
            if pixels[y, x] >= VISIBLE:
                along += _SHADOW + (pixels[y, x] >> 24) if _is_soft(pixels, y, x) else _OBSTACLE
            table[y + 1, x + 1] = table[y, x + 1] + along
    for y in range(height):
        for x in range(width):
            if not 0 < _alpha(pixels[y, x]) < MOST_ALPHA:
                continue
            sums = _square(table, y, x)
            if sums < _OBSTACLE:
                mean = sums % _SHADOW / (sums // _SHADOW)
            else:
                mean = _mean_along_edge(pixels, y, x)
            if mean < 1:
                continue
            level = levels[int(2 * mean)]
            lower, upper = (
                levels[int(2 * (mean - _HYSTERESIS))],
                levels[int(2 * (mean + _HYSTERESIS))],
            )
            for near in (result[y, max(x - 1, 0)], result[max(y - 1, 0), x]):
                if near == lower << 24 or near == upper << 24:
                    level = near >> 24
            result[y, x] = level << 24
