"""Weighted k-means on four features or more: seed, train, and keep the best restart."""

from typing import NamedTuple

import numpy as np

from quantize.clustering import wide
from quantize.clustering.grid import assign, to_planes
from quantize.kernels import minibatch, seeding
from quantize.kernels.nearest import FAR
from quantize.options import FitOptions

STOP_REASONS = {
    minibatch.AT_CAP: "max-iter",
    minibatch.CONVERGED: "tolerance",
    minibatch.UNCHANGED: "no-change",
}

# By effort: sampled points for each centroid, and mini-batch iterations.
_POINTS_PER_CENTROID = {1: 64, 2: 128, 3: 256, 4: 512, 5: 1024}
_ITERATIONS = {1: 8, 2: 16, 3: 24, 4: 48, 5: 96}
_LEAST_CENTROIDS = 64  # A smaller k still gets the sample of this many: it costs little.
_BATCHES = 8  # In an epoch, unless a batch would then be too small to steer by.
_LEAST_BATCH = 2048
_LLOYD_ITERATIONS = 300
_LLOYD_SAMPLE = 1 << 22  # Pixels that a full batch takes before it is sampled.
# Centroids forget fast while they have far to go, then average more batches to cancel the noise.
_MEMORY = 0.7
_OVER_RELAXATION = (
    1.7  # Boundaries creep the same way for many steps, so mini-batch steps overshoot.
)
_SEEDING_SHARE = 8  # Seeds come from one point in this many.
# Greedy cuts go through clusters that belong together. Cutting further, then joining, mends that.
_SPARE_SEEDS = 64


class Points(NamedTuple):
    planes: np.ndarray  # d x n float32, each within about 256 of zero.
    weights: np.ndarray  # n float32


class Clusters(NamedTuple):
    centroids: np.ndarray  # k x d float32
    n_iter: int
    stop_reason: str


def sample_size(k: int, options: FitOptions) -> int:
    """How many points a fit of k centroids has use for."""
    size = max(k, _LEAST_CENTROIDS) * _POINTS_PER_CENTROID[options.effort]
    if options.algorithm == "lloyd":
        return max(size, _LLOYD_SAMPLE)
    return max(size, options.batch_size or 0)


def seeding_size(k: int, options: FitOptions) -> int:
    return max(k, _LEAST_CENTROIDS) * _POINTS_PER_CENTROID[options.effort] // _SEEDING_SHARE


def cluster(
    points: Points, few: Points, k: int, options: FitOptions, locked: np.ndarray | None = None
) -> Clusters:
    """Fit k centroids to `points`, seeded from `few`. The `locked` ones come first and stay put."""
    locked = np.empty((0, len(points.planes)), np.float32) if locked is None else locked
    batches = MiniBatch(points, options)
    fits = (
        batches.refine(_with_locked(_seed(few, k, options, restart), locked), len(locked))
        for restart in range(options.restarts)
    )
    if options.restarts == 1:
        return next(fits)
    return min(fits, key=lambda fit: inertia(points, fit.centroids))


def nearest(planes: np.ndarray, centroids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's label and squared distance."""
    return (assign if len(planes) == minibatch.NARROW else wide.nearest)(planes, centroids)


def inertia(points: Points, centroids: np.ndarray) -> float:
    return float((nearest(points.planes, centroids)[1] * points.weights).sum(dtype=np.float64))


class MiniBatch:
    """Points sorted into batches, from which any number of fits can be made."""

    def __init__(self, points: Points, options: FitOptions) -> None:
        count = len(points.weights)
        batch_size = options.batch_size or max(count // _BATCHES, _LEAST_BATCH)
        self._batches = 1 if options.algorithm == "lloyd" else max(1, count // batch_size)
        cheap = options.algorithm == "lloyd" or count < _LEAST_BATCH // 4
        usual = _LLOYD_ITERATIONS if cheap else _ITERATIONS[options.effort]
        self._iterations = options.max_iter or usual
        variance = points.planes[:, :: 1 + count // _LEAST_BATCH].var(axis=1).sum()
        self._tolerance, self._batched = (
            options.tol * float(variance),
            _batched(points, self._batches),
        )

    def refine(self, seeds: np.ndarray, locked: int = 0) -> Clusters:
        centroids, reason, size = to_planes(seeds), np.empty(1, np.int64), self._batched.shape[1]
        labels, squares = np.full(size, -1, np.int32), np.empty(size, np.float32)
        listed = np.empty(centroids.shape[1] + 1, np.int32)

        def train(batches: int, iterations: int) -> int:
            pace = (_MEMORY, _OVER_RELAXATION) if batches > 1 else (0.0, 1.0)
            schedule = minibatch.Schedule(batches, iterations, self._tolerance, *pace, locked)
            sums = np.zeros((len(seeds), minibatch.SUMS + seeds.shape[1]))
            progress = minibatch.Progress(centroids, labels, squares, sums, listed)
            wide_points = seeds.shape[1] > minibatch.NARROW
            return (minibatch.train_wide if wide_points else minibatch.train)(
                self._batched, schedule, progress, reason
            )

        n_iter = train(self._batches, self._iterations)
        stop_reason = STOP_REASONS[reason[0]]
        if self._batches > 1:
            train(1, 1)  # Brings each centroid to the mean of all its points.
        return Clusters(centroids[:, : len(seeds)].T.copy(), n_iter, stop_reason)


def _batched(points: Points, batches: int) -> np.ndarray:
    count = len(points.weights)
    blocks = -(-count // (batches * minibatch.BLOCK))
    batched = np.empty((len(points.planes) + 1, batches * blocks * minibatch.BLOCK), np.float32)
    keys, starts = np.empty(count, np.int32), np.zeros(minibatch.CURVE_CELLS, np.int32)
    minibatch.sort_into_batches(points.planes, points.weights, batches, keys, starts, batched)
    return batched


def _seed(points: Points, k: int, options: FitOptions, restart: int) -> np.ndarray:
    narrow = len(points.planes) == minibatch.NARROW
    if options.init == "split" and restart == 0 and narrow:
        return split(points, k)
    random = np.random.default_rng([options.seed, restart])
    if options.init == "split" and not narrow:
        return wide.merged_seeds(*points, k, random)
    count = len(points.weights)
    if options.init == "split":  # Splitting has no chance in it, so restarts shake the weights.
        shaken = points.weights * random.lognormal(size=count).astype(np.float32)
        return split(Points(points.planes, shaken), k)
    if options.init == "random":  # Without replacement, in proportion to weight.
        order = np.argsort(-points.weights / random.exponential(size=count))
        return points.planes[:, np.resize(order, k)].T.copy()
    return wide.spread_seeds(*points, random.random(k))


def split(points: Points, k: int) -> np.ndarray:
    """k seeds by variance splitting; some are repeats if there are too few distinct points."""
    rows = np.empty((len(points.weights), 6), np.float32)
    rows[:, :4], rows[:, 4] = points.planes.T, points.weights
    if not points.weights.all():
        rows = rows[points.weights > 0]
    shapes = np.empty((k + min(k, _SPARE_SEEDS), seeding.COLUMNS))
    ranges, scratch = np.empty((len(shapes), 2), np.int32), np.empty((seeding.BINS, 4))
    count = seeding.split_variance(seeding.Splits(rows, ranges, shapes, scratch))
    return ward_merged(shapes[:count, :4], shapes[:count, seeding.WEIGHT], k)


def ward_merged(centroids: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    """k centroids, by joining those that are most alike."""
    if centroids.shape[1] > minibatch.NARROW:
        return wide.ward_merged(centroids.astype(float), weights + 1e-20, k)
    planes = _ward(centroids, weights, k)[0]
    return np.resize(planes[:4, planes[0] < FAR / 2].T, (k, 4))


def ward_costs(centroids: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For k from 1 up: the inertia that is added by joining the centroids until k are left."""
    return np.append(np.cumsum(_ward(centroids, weights, 1)[1], dtype=float)[::-1], 0)


def _ward(centroids: np.ndarray, weights: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    planes, count = to_planes(np.column_stack([centroids, weights + 1e-20])), len(weights)
    costs = np.empty(max(count - k, 0), np.float32)
    seeding.merge_closest(planes, costs, np.empty(count, np.float32), np.empty(count, np.int32))
    return planes, costs


def _with_locked(seeds: np.ndarray, locked: np.ndarray) -> np.ndarray:
    """Each locked centroid takes the place of the seed nearest to it."""
    for centroid in locked:
        seeds = np.delete(seeds, ((seeds - centroid) ** 2).sum(axis=1).argmin(), axis=0)
    return np.concatenate([locked, seeds])
