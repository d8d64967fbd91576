"""The exact nearest centroid, from short candidate lists on a grid that is filled on first use.

A cell lists only the centroids that beat the one nearest its centre somewhere inside it (the
pruning test of Kanungo et al., 2002), so the cost of a point hardly depends on k.
"""

from typing import NamedTuple

import numpy as np

from quantize.jit.dispatch import kernel, rare_kernel
from quantize.jit.signatures import (
    Bytes,
    Floats,
    Floats2,
    Ints,
    Longs,
    Out,
    Pixels,
    Real,
    Whole,
    helper,
)
from quantize.jit.simd import (
    WIDTH,
    Lanes,
    bitmask,
    floats,
    gather,
    lane_numbers,
    load,
    maximum,
    minimum,
    reduce_min,
    select,
    store,
)
from quantize.kernels.colour import Space, f32, is_uniform, project_row
from quantize.kernels.histogram import fibonacci_hash

Point = tuple[np.float32, np.float32, np.float32, np.float32]

FAR = 1e15  # Where the centroids that pad a register lie. Its square fits a float32.
SLOT_BITS = 13
CHUNK = 128
BLOCK = 5 * WIDTH  # A register for each coordinate of eight candidates, then one of their numbers.
_MIDDLE = 1 << 14  # Cell coordinates take 15 bits each.


class Grid(NamedTuple):
    centroids: Floats2  # 4 x k, padded with FAR.
    side: float  # Of a cell.
    opaque: float  # A point whose fourth feature reaches this takes only centroids that do too.
    slots: Out[Longs]  # 2**SLOT_BITS (key, list) pairs, zeroed.
    used: Out[Longs]  # 1, zeroed: how much of `lists` is.
    lists: Out[Floats]
    listed: Out[Ints]  # Scratch, one longer than the padded k.
    chunk: Out[Floats2]  # Scratch, 4 x CHUNK.
    keys: Out[Longs]  # Scratch, CHUNK.


@helper
def point_at(planes: Floats2, i: Whole) -> Point:
    return planes[0, i], planes[1, i], planes[2, i], planes[3, i]


@helper
def squared_distances(planes: Floats2, start: int, point: Point) -> Lanes:
    """From `point` to eight columns of `planes`."""
    squares = floats(0)
    for axis in range(4):
        gap = load(planes[axis], start) - point[axis]
        squares += gap * gap
    return squares


@helper
def list_candidates(planes: Floats2, centre: Point, half: Point, floor: Real, listed: Ints) -> int:
    """List the centroids that can be nearest to a point in a box, and return their number.

    The box reaches `half` from `centre` each way. Fourth features below `floor` are left out.
    """
    best, numbers = floats(np.inf), floats(0)
    for first in range(0, planes.shape[1], WIDTH):
        squares = squared_distances(planes, first, centre)
        squares = select(load(planes[3], first) >= floor, squares, np.inf)
        numbers = select(squares < best, floats(lane_numbers() + first), numbers)
        best = minimum(squares, best)
    closest = reduce_min(best)
    rival = point_at(planes, np.uint64(reduce_min(select(best == closest, numbers, FAR))))
    count = 0
    for first in range(0, planes.shape[1], WIDTH):
        reach = floats(closest * f32(1.0001))  # With a margin for rounding.
        for axis in range(4):
            gap = load(planes[axis], first) - rival[axis]
            reach += maximum(gap, 0 - gap) * (half[axis] * f32(2.02))
        able = (squared_distances(planes, first, centre) <= reach) & (
            load(planes[3], first) >= floor
        )
        if bitmask(able):
            for lane in range(WIDTH):
                listed[np.uint64(count)] = first + lane
                count += bitmask(able) >> lane & 1
    return count


@helper
def _fill_cell(grid: Grid, key: int) -> int:
    """Append the list of one cell. Returns its start << 32 | its end."""
    if grid.used[0] + 5 * grid.centroids.shape[1] + BLOCK > len(grid.lists):
        for i in range(len(grid.slots)):
            grid.slots[i] = 0
        grid.used[0] = 0
    half, middle = grid.side * f32(0.5), f32(_MIDDLE - 0.5)
    centre = (
        (f32(key >> 45 & 0x7FFF) - middle) * grid.side,
        (f32(key >> 30 & 0x7FFF) - middle) * grid.side,
        (f32(key >> 15 & 0x7FFF) - middle) * grid.side,
        (f32(key & 0x7FFF) - middle) * grid.side,
    )
    floor = grid.opaque if key >> 60 & 1 else f32(-FAR)
    count = list_candidates(grid.centroids, centre, (half, half, half, half), floor, grid.listed)
    start = end = grid.used[0]
    for first in range(0, max(count, WIDTH + 1), WIDTH):
        numbers = gather(grid.listed, minimum(lane_numbers() + first, count - 1))
        for axis in range(4):
            store(grid.lists, end + axis * WIDTH, gather(grid.centroids[axis], numbers))
        store(grid.lists, end + 4 * WIDTH, floats(numbers))
        end += BLOCK
    grid.used[0] = end
    return start << 32 | end


@helper
def _block_distances(lists: Floats, start: int, point: Point) -> Lanes:
    squares = floats(0)
    for axis in range(4):
        gap = load(lists, start + axis * WIDTH) - point[axis]
        squares += gap * gap
    return squares


@helper
def cell_key(grid: Grid, point: Point) -> int:
    per_side, middle = f32(1) / grid.side, f32(_MIDDLE)
    high = np.int32(point[0] * per_side + middle) << 15 | np.int32(point[1] * per_side + middle)
    low = np.int32(point[2] * per_side + middle) << 15 | np.int32(point[3] * per_side + middle)
    return (2 + (point[3] >= grid.opaque)) << 60 | high << 30 | low  # type: ignore[return-value]


@helper
def nearest(grid: Grid, point: Point, key: int) -> tuple[int, np.float32]:
    """The number of the nearest centroid (the lowest of equals) and the squared distance to it."""
    slot = np.uint64(2 * fibonacci_hash(key, SLOT_BITS))
    if grid.slots[slot] != key:
        grid.slots[slot + np.uint64(1)] = _fill_cell(grid, key)
        grid.slots[slot] = key
    span = grid.slots[slot + np.uint64(1)]
    start = span >> 32
    best, numbers = _block_distances(grid.lists, start, point), load(grid.lists, start + 4 * WIDTH)
    while True:  # Every list has two blocks and few have more, so this branch is predictable.
        start += BLOCK
        squares = _block_distances(grid.lists, start, point)
        numbers = select(squares < best, load(grid.lists, start + 4 * WIDTH), numbers)
        best = minimum(squares, best)
        if start + BLOCK >= span & 0xFFFFFFFF:
            break
    closest = reduce_min(best)
    return int(reduce_min(select(best == closest, numbers, FAR))), closest


@helper
def assign_chunk(grid: Grid, labels: np.ndarray) -> None:
    """Label the first len(labels) points of `grid.chunk`.

    Keys come first, in a loop that vectorises; that also lets the searches overlap.
    """
    for i in range(len(labels)):
        grid.keys[i] = cell_key(grid, point_at(grid.chunk, i))
    for i in range(len(labels)):
        labels[i], _ = nearest(grid, point_at(grid.chunk, i), grid.keys[i])


@kernel
def assign(points: Floats2, grid: Grid, labels: Out[Ints], squares: Out[Floats]) -> None:
    """Label the columns of `points`, and give their squared distances."""
    for i in range(len(labels)):
        point = point_at(points, i)
        labels[i], squares[i] = nearest(grid, point, cell_key(grid, point))


@rare_kernel
def map_nearest(pixels: Pixels, space: Space, grid: Grid, indices: Out[Bytes]) -> None:
    """Give each pixel its nearest palette entry."""
    for start in range(0, len(pixels), CHUNK):
        part, chosen = pixels[start : start + CHUNK], indices[start : start + CHUNK]
        if is_uniform(part):
            part = part[:1]
        project_row(part, space, grid.chunk)
        assign_chunk(grid, chosen[: len(part)])
        for i in range(len(part), len(chosen)):
            chosen[np.uint64(i)] = chosen[0]


@kernel
def measure_spacing(centroids: Floats2, squares: Out[Floats]) -> None:
    """Each centroid's squared distance to its closest neighbour. `centroids` is padded with FAR."""
    for i in range(len(squares)):
        best = floats(np.inf)
        for first in range(0, centroids.shape[1], WIDTH):
            distances = squared_distances(centroids, first, point_at(centroids, i))
            best = minimum(select(lane_numbers() + first == i, np.inf, distances), best)
        squares[i] = reduce_min(best)
