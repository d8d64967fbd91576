"""First centroids: by splitting variance, or by k-means++ (Arthur and Vassilvitskii, 2007)."""

from typing import NamedTuple

import numpy as np

from quantize.jit.dispatch import kernel, rare_kernel
from quantize.jit.signatures import (
    Doubles,
    Doubles2,
    Floats,
    Floats2,
    Ints,
    Ints2,
    Out,
    helper,
)
from quantize.jit.simd import WIDTH, floats, lane_numbers, load, reduce_min, select
from quantize.kernels.minibatch import update_distances
from quantize.kernels.nearest import FAR, point_at, squared_distances

BINS = 32  # Places along an axis at which a cut is tried.
_POWER_STEPS = 6  # The axis need only be near the principal one.
# A row of `Splits.shapes`: the mean and the principal axis, four values each, then these.
AXIS, WEIGHT, VARIANCE, COLUMNS = 4, 8, 9, 10


class Splits(NamedTuple):
    rows: Out[Floats2]  # n x 6: a point, its weight and scratch. Reordered by cluster.
    ranges: Out[Ints2]  # k x 2: the rows of each cluster.
    shapes: Out[Doubles2]  # k x COLUMNS
    scratch: Out[Doubles2]  # BINS x 4


@helper
def _describe(rows: Floats2, shape: Doubles, scatter: Doubles2) -> None:
    """The mean, the principal axis, the weight, and the sum of squares along that axis."""
    origin = (
        np.float64(rows[0, 0]),
        np.float64(rows[0, 1]),
        np.float64(rows[0, 2]),
        np.float64(rows[0, 3]),
    )
    total = a = b = c = d = aa = ab = ac = ad = bb = bc = bd = cc = cd = dd = 0.0
    for i in range(len(rows)):
        p, q = rows[i, 0] - origin[0], rows[i, 1] - origin[1]
        r, s = rows[i, 2] - origin[2], rows[i, 3] - origin[3]
        weight = rows[i, 4]
        wp, wq, wr, ws = weight * p, weight * q, weight * r, weight * s
        total, a, b, c, d = total + weight, a + wp, b + wq, c + wr, d + ws
        aa, ab, ac, ad, bb = aa + wp * p, ab + wp * q, ac + wp * r, ad + wp * s, bb + wq * q
        bc, bd, cc, cd, dd = bc + wq * r, bd + wq * s, cc + wr * r, cd + wr * s, dd + ws * s
    sums = a, b, c, d
    products = aa, ab, ac, ad, ab, bb, bc, bd, ac, bc, cc, cd, ad, bd, cd, dd
    widest = 0
    for i in range(4):
        shape[i] = origin[i] + sums[i] / total
        for j in range(4):
            scatter[i, j] = products[4 * i + j] - sums[i] * sums[j] / total
        if scatter[i, i] > scatter[widest, widest]:
            widest = i
    shape[WEIGHT], shape[VARIANCE] = total, 0
    for i in range(4):
        shape[AXIS + i] = i == widest
    for _ in range(_POWER_STEPS if scatter[widest, widest] > 0 else 0):
        image, length = scatter[4], 0.0
        for i in range(4):
            image[i] = 0
            for j in range(4):
                image[i] += scatter[i, j] * shape[AXIS + j]
            length += image[i] * image[i]
        shape[VARIANCE] = np.sqrt(length)
        for i in range(4):
            shape[AXIS + i] = image[i] / shape[VARIANCE]


@helper
def _cut(rows: Floats2, shape: Doubles, bins: Doubles2) -> int:
    """Part the rows where that removes most variance (Otsu, 1979). Returns the first's length."""
    low = high = np.float32(0)
    for i in range(len(rows)):
        along = 0.0
        for axis in range(4):
            along += (rows[i, axis] - shape[axis]) * shape[AXIS + axis]
        rows[i, 5] = along
        low, high = min(low, rows[i, 5]), max(high, rows[i, 5])
    if low == high:
        return 0
    for place in range(BINS):
        bins[place, 0] = bins[place, 1] = 0
    per_unit = (BINS - 0.5) / (np.float64(high) - low)
    for i in range(len(rows)):
        place = int((rows[i, 5] - low) * per_unit)
        bins[place, 0] += rows[i, 4]
        bins[place, 1] += rows[i, 4] * rows[i, 5]
        rows[i, 5] = place
    weight = moment = most = 0.0
    last = 0
    for place in range(BINS - 1):
        weight, moment = weight + bins[place, 0], moment + bins[place, 1]
        gain = moment * moment / (weight * (shape[WEIGHT] - weight))
        if gain > most:
            most, last = gain, place
    first = 0
    for i in range(len(rows)):  # Swapping always is faster than a branch that cannot be predicted.
        before = rows[i, 5] <= last
        for column in range(5):
            rows[i, column], rows[first, column] = rows[first, column], rows[i, column]
        first += before
    return first


@kernel
def split_variance(splits: Splits) -> int:
    """Keep cutting the cluster with most variance across its principal axis (Orchard and Bouman,
    1991). Weights are positive. Returns how many clusters there are: k, unless points ran out."""
    rows, ranges, shapes = splits.rows, splits.ranges, splits.shapes
    ranges[0, 0], ranges[0, 1] = 0, len(rows)
    count, parent, stale = 1, 0, 1
    while True:
        for child in range(stale):
            cluster = count - 1 if child else parent
            _describe(
                rows[ranges[cluster, 0] : ranges[cluster, 1]], shapes[cluster], splits.scratch
            )
        for cluster in range(count):
            if shapes[cluster, VARIANCE] > shapes[parent, VARIANCE]:
                parent = cluster
        if count == len(shapes) or not shapes[parent, VARIANCE] > 0:
            return count
        start, stop = ranges[parent, 0], ranges[parent, 1]
        middle = start + _cut(rows[start:stop], shapes[parent], splits.scratch)
        if start < middle < stop:
            ranges[parent, 1], ranges[count, 0], ranges[count, 1] = middle, middle, stop
            count, stale = count + 1, 2
        else:
            shapes[parent, VARIANCE], stale = 0, 0


@helper
def _cheapest_merge(planes: Floats2, cluster: int) -> tuple[np.float32, int]:
    """The least rise in inertia from joining `cluster` with another, and that other."""
    best, partners = floats(np.inf), floats(0)
    for first in range(0, planes.shape[1], WIDTH):
        squares = squared_distances(planes, first, point_at(planes, cluster))
        rises = squares / (1 / load(planes[4], first) + 1 / planes[4, cluster])
        better = (rises < best) & (lane_numbers() + first != cluster)
        best = select(better, rises, best)
        partners = select(better, floats(lane_numbers() + first), partners)
    return reduce_min(best), int(reduce_min(select(best == reduce_min(best), partners, FAR)))


@kernel
def merge_closest(
    planes: Out[Floats2], costs: Out[Floats], rises: Out[Floats], partners: Out[Ints]
) -> None:
    """Join the pair that adds least inertia, and note that, for each of `costs` (Ward, 1963).

    `planes` holds the centroids and, in a fifth row, their weights; one that is merged away moves
    to FAR, like the padding. `rises` and `partners` are scratch, one for each centroid.
    """
    kept = gone = -1
    for merge in range(len(costs)):
        cheapest = 0
        for cluster in range(len(rises)):
            if merge == 0 or cluster == kept or partners[cluster] in (kept, gone):
                rises[cluster], partners[cluster] = _cheapest_merge(planes, cluster)
            if planes[0, cluster] > FAR / 2:
                rises[cluster], partners[cluster] = np.inf, -1
            if rises[cluster] < rises[cheapest]:
                cheapest = cluster
        kept, gone, costs[merge] = cheapest, partners[cheapest], rises[cheapest]
        planes[4, kept] += planes[4, gone]
        for axis in range(4):
            gap = planes[axis, gone] - planes[axis, kept]
            planes[axis, kept] += gap * planes[4, gone] / planes[4, kept]
            planes[axis, gone] = FAR


@rare_kernel
def kmeans_plus_plus(
    points: Floats2, weights: Floats, draws: Doubles, squares: Out[Floats], seeds: Out[Floats2]
) -> None:
    """Pick a column of `seeds` for each draw in [0, 1). `squares` starts as a large constant."""
    for number in range(len(draws)):
        remaining = 0.0
        for i in range(len(weights)):
            remaining += np.float64(weights[i]) * squares[i]
        remaining *= draws[number]
        chosen = 0
        while chosen < len(weights) - 1:
            remaining -= np.float64(weights[chosen]) * squares[chosen]
            if remaining < 0:
                break
            chosen += 1
        for axis in range(len(points)):
            seeds[axis, number] = points[axis, chosen]
        update_distances(points, len(points), chosen, squares)
