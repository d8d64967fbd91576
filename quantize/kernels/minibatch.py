"""Mini-batch k-means (Sculley, 2010), of which Lloyd's algorithm is the case of a single batch.

Points are sorted along a space-filling curve and dealt out to the batches in turn. Each batch then
covers the data evenly, and a block of neighbours need only be compared with a few centroids.
"""

from typing import NamedTuple

import numpy as np

from quantize.jit.dispatch import kernel, rare_kernel
from quantize.jit.signatures import Doubles2, Floats, Floats2, Ints, Longs, Out, helper
from quantize.jit.simd import (
    WIDTH,
    Lanes,
    floats,
    ints,
    load,
    maximum,
    minimum,
    reduce_min,
    reduce_sum,
    select,
    store,
)
from quantize.kernels.colour import f32
from quantize.kernels.nearest import FAR, list_candidates, point_at, squared_distances

BLOCK = 8 * WIDTH  # Points that share a list of candidates.
CURVE_CELLS = 1 << 15
AT_CAP, CONVERGED, UNCHANGED = range(3)
# The columns of `Progress.sums`. From SUMS on come the weighted coordinate sums of this batch.
BATCH_WEIGHT, PAST_WEIGHT, EPOCH_WEIGHT, SUMS = range(4)
NARROW = 4  # Points of so many features are compared with only the centroids that could win.


class Schedule(NamedTuple):
    batches: int
    iterations: int
    tolerance: float  # On the mean squared move of a centroid in one iteration.
    memory: float  # The share of its past weight that a centroid keeps grows from 0 to this.
    relaxation: (
        float  # Multiplies each step. At 1, with no memory, a step goes to the batch's mean.
    )
    locked: int  # This many centroids, the first ones, never move.


class Progress(NamedTuple):
    centroids: Out[Floats2]  # d x k, padded with FAR.
    labels: Out[Ints]  # n
    squares: Out[Floats]  # n: the squared distance of each point to its centroid.
    sums: Out[Doubles2]  # k x (SUMS + d), zeroed.
    listed: Out[Ints]  # Scratch, one longer than the padded k.


@helper
def _morton_bits(level: np.float32) -> np.int32:
    """The five bits of a level, two bits apart."""
    bits = np.int32(min(max(level, f32(0)), f32(31)))
    bits = np.int32((bits | bits << 8) & 0x100F)
    bits = np.int32((bits | bits << 4) & 0x10C3)
    return np.int32((bits | bits << 2) & 0x1249)


@kernel
def sort_into_batches(
    points: Floats2,
    weights: Floats,
    batches: int,
    keys: Out[Ints],
    starts: Out[Ints],
    batched: Out[Floats2],
) -> None:
    """Put points and weights into the d + 1 rows of `batched`, in Morton order within each batch.

    A batch is a whole number of blocks, filled up with weightless repeats. `keys` (n) and `starts`
    (CURVE_CELLS, zeroed) are scratch.
    """
    for axis in range(4):
        plane, low, high = points[axis], f32(FAR), f32(-FAR)
        for i in range(0, len(plane), 1 + len(plane) // 512):
            low, high = min(low, plane[i]), max(high, plane[i])
        scale = f32(32) / (high - low) if high > low else f32(0)
        for i in range(len(plane)):
            bits = _morton_bits((plane[i] - low) * scale)
            # The fourth axis is mostly constant, so it shares the bits of the first.
            keys[i] = bits if axis == 0 else keys[i] ^ (bits << (axis % 3))
    for key in keys:
        starts[np.uint32(key)] += 1
    rank = 0
    for cell in range(len(starts)):
        starts[cell], rank = rank, rank + starts[cell]
    size, per_batch = batched.shape[1] // batches, 1.0 / batches
    for i in range(len(keys)):
        rank = starts[np.uint32(keys[i])]
        starts[np.uint32(keys[i])] += 1
        turn = int((rank + 0.5) * per_batch)
        place = np.uint64((rank - turn * batches) * size + turn)
        for axis in range(len(points)):
            batched[axis, place] = points[axis, i]
        batched[len(points), place] = weights[i]
    for batch in range(batches):
        filled = (len(keys) - batch + batches - 1) // batches
        for spare in range(batch * size + filled, (batch + 1) * size):
            for axis in range(len(points)):
                batched[axis, spare] = batched[axis, spare - 1]
            batched[len(points), spare] = 0


@helper
def _extent(plane: Floats, start: int) -> tuple[np.float32, np.float32]:
    """The middle of a block along one axis, and how far it reaches from there."""
    lows = highs = load(plane, start)
    for offset in range(WIDTH, BLOCK, WIDTH):
        lows = minimum(lows, load(plane, start + offset))
        highs = maximum(highs, load(plane, start + offset))
    low, high = reduce_min(lows), -reduce_min(0 - highs)
    return (low + high) * f32(0.5), (high - low) * f32(0.5)


@helper
def _assign_block(points: Floats2, start: int, progress: Progress) -> int:
    """Label one block of points. Returns how many labels changed."""
    x, y = _extent(points[0], start), _extent(points[1], start)
    z, w = _extent(points[2], start), _extent(points[3], start)
    centre, half = (x[0], y[0], z[0], w[0]), (x[1], y[1], z[1], w[1])
    count = list_candidates(progress.centroids, centre, half, f32(-FAR), progress.listed)
    changes = ints(0)
    for first in range(start, start + BLOCK, 2 * WIDTH):  # Two registers keep the pipelines full.
        second = first + WIDTH
        best = other_best = floats(np.inf)
        labels = other_labels = ints(0)
        for label in progress.listed[:count]:
            centroid = point_at(progress.centroids, np.uint32(label))
            squares = squared_distances(points, first, centroid)
            other_squares = squared_distances(points, second, centroid)
            labels = select(squares < best, label, labels)
            other_labels = select(other_squares < other_best, label, other_labels)
            best, other_best = minimum(squares, best), minimum(other_squares, other_best)
        changes += _record(first, labels, best, progress.labels, progress.squares)
        changes += _record(second, other_labels, other_best, progress.labels, progress.squares)
    return reduce_sum(changes)


@helper
def _assign_wide_block(
    points: Floats2, start: int, centroids: Floats2, k: int, labels: Ints, squares: Floats
) -> int:
    """The same against every centroid, for any number of features."""
    changes = ints(0)
    for first in range(start, start + BLOCK, 2 * WIDTH):
        best = other_best = floats(np.inf)
        found = other_found = ints(0)
        for label in range(k):
            total = other_total = floats(0)
            for axis in range(len(centroids)):
                gap = load(points[axis], first) - centroids[axis, label]
                other_gap = load(points[axis], first + WIDTH) - centroids[axis, label]
                total, other_total = total + gap * gap, other_total + other_gap * other_gap
            found = select(total < best, label, found)
            other_found = select(other_total < other_best, label, other_found)
            best, other_best = minimum(total, best), minimum(other_total, other_best)
        changes += _record(first, found, best, labels, squares)
        changes += _record(first + WIDTH, other_found, other_best, labels, squares)
    return reduce_sum(changes)


@helper
def _record(place: int, found: Lanes, distances: Lanes, labels: Ints, squares: Floats) -> Lanes:
    changed = select(found != load(labels, place), ints(1), 0)
    store(labels, place, found)
    store(squares, place, distances)
    return changed


@rare_kernel
def assign_wide(
    points: Floats2, centroids: Floats2, k: int, labels: Out[Ints], squares: Out[Floats]
) -> None:
    """Label a whole number of blocks."""
    for start in range(0, len(labels), BLOCK):
        _assign_wide_block(points, start, centroids, k, labels, squares)


@helper
def _add_up(
    points: Floats2, features: int, labels: Ints, sums: Doubles2, start: int, stop: int
) -> None:
    """Add points to their clusters, from two places in turn: neighbours wait on each other."""
    middle = (start + stop) // 2
    for offset in range(middle - start):
        for i in (np.uint64(start + offset), np.uint64(middle + offset)):
            row, weight = sums[np.uint32(labels[i])], np.float64(points[features, i])
            for axis in range(features):
                row[SUMS + axis] += weight * points[axis, i]
            row[BATCH_WEIGHT] += weight


@helper
def update_distances(points: Floats2, features: int, chosen: int, squares: Floats) -> None:
    """Lower `squares` wherever the chosen point is nearer."""
    for i in range(len(squares)):
        square = np.float32(0)
        for axis in range(features):
            gap = points[axis, i] - points[axis, chosen]
            square += gap * gap
        squares[i] = min(squares[i], square)


@helper
def _reseed_empty_clusters(points: Floats2, features: int, progress: Progress, locked: int) -> bool:
    """Move each centroid that won nothing this epoch, as a duplicate never does, to the
    worst-served point. Returns whether any moved."""
    moved = False
    for cluster in range(locked, len(progress.sums)):
        if progress.sums[cluster, EPOCH_WEIGHT] == 0:
            worst, farthest = -1, np.float32(0)
            for i in range(len(progress.squares)):
                if progress.squares[i] > farthest and points[-1, i] > 0:
                    worst, farthest = i, progress.squares[i]
            if worst < 0:
                break
            for axis in range(features):
                progress.centroids[axis, cluster] = points[axis, worst]
            update_distances(points, features, worst, progress.squares)
            progress.sums[cluster, PAST_WEIGHT] = 0
            moved = True
    for cluster in range(len(progress.sums)):
        progress.sums[cluster, EPOCH_WEIGHT] = 0
    return moved


@helper
def _move(
    centroids: Floats2, sums: Doubles2, memory: float, relaxation: float, locked: int
) -> float:
    """Move each centroid towards the mean of its batch. Returns the mean squared move."""
    moves = 0.0
    for cluster in range(len(sums)):
        row = sums[cluster]
        weight = row[BATCH_WEIGHT]
        row[PAST_WEIGHT] = row[PAST_WEIGHT] * memory + weight
        row[EPOCH_WEIGHT] += weight
        if weight > 0 and cluster >= locked:
            for axis in range(len(centroids)):
                step = (
                    (row[SUMS + axis] - weight * centroids[axis, cluster])
                    * relaxation
                    / row[PAST_WEIGHT]
                )
                centroids[axis, cluster] += step
                moves += step * step
        row[BATCH_WEIGHT] = 0
        for column in range(SUMS, len(row)):
            row[column] = 0
    return moves / len(sums)


@helper
def _train(
    points: Floats2, features: int, schedule: Schedule, progress: Progress, reason: Longs
) -> int:
    """Improve the centroids on batched points. Returns the iterations, and sets `reason[0]`."""
    size, changes, iteration = points.shape[1] // schedule.batches, 0, 0
    reason[0] = AT_CAP
    while iteration < schedule.iterations and reason[0] == AT_CAP:
        start = iteration % schedule.batches * size
        for block in range(start, start + size, BLOCK):
            if features == NARROW:
                changes += _assign_block(points, block, progress)
            else:
                changes += _assign_wide_block(
                    points,
                    block,
                    progress.centroids,
                    len(progress.sums),
                    progress.labels,
                    progress.squares,
                )
        _add_up(points, features, progress.labels, progress.sums, start, start + size)
        memory = schedule.memory * iteration / schedule.iterations
        moves = _move(
            progress.centroids, progress.sums, memory, schedule.relaxation, schedule.locked
        )
        iteration += 1
        if iteration % schedule.batches == 0:
            if not _reseed_empty_clusters(points, features, progress, schedule.locked):
                if changes == 0:
                    reason[0] = UNCHANGED
                elif moves < schedule.tolerance:
                    reason[0] = CONVERGED
            changes = 0
    return iteration


@kernel
def train(points: Floats2, schedule: Schedule, progress: Progress, reason: Out[Longs]) -> int:
    """For four features, which the compiler then knows."""
    return _train(points, NARROW, schedule, progress, reason)


@rare_kernel
def train_wide(points: Floats2, schedule: Schedule, progress: Progress, reason: Out[Longs]) -> int:
    return _train(points, len(points) - 1, schedule, progress, reason)
