"""Seeds and labels for points of more than four features, where a grid would not pay."""

import numpy as np

from quantize.clustering.grid import to_planes
from quantize.kernels import minibatch, seeding

_SPARE, _MOST_SPARE = 4, 256  # Times k, and in all.


def nearest(planes: np.ndarray, centroids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For d x n points: each one's nearest centroid, and the squared distance to it."""
    count = planes.shape[1]
    if count % minibatch.BLOCK:
        planes = np.pad(planes, ((0, 0), (0, -count % minibatch.BLOCK)))
    labels, squares = np.empty(planes.shape[1], np.int32), np.empty(planes.shape[1], np.float32)
    minibatch.assign_wide(planes, to_planes(centroids), len(centroids), labels, squares)
    return labels[:count], squares[:count]


def spread_seeds(planes: np.ndarray, weights: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """By k-means++, one for each draw."""
    seeds = np.empty((len(planes), len(draws)), np.float32)
    seeding.kmeans_plus_plus(planes, weights, draws, np.full(len(weights), 1e9, np.float32), seeds)
    return seeds.T.copy()


def merged_seeds(
    planes: np.ndarray, weights: np.ndarray, k: int, random: "np.random.Generator"
) -> np.ndarray:
    """Too many clusters, joined by Ward's rule. That misses none, as k seeds alone often do."""
    count = max(k, min(_SPARE * k + 8, k + _MOST_SPARE, len(weights)))
    labels = nearest(planes, spread_seeds(planes, weights, random.random(count)))[0]
    sizes = np.bincount(labels, weights, count) + 1e-20
    means = (
        np.array([np.bincount(labels, weights * plane, count) for plane in planes]).T
        / sizes[:, None]
    )
    return ward_merged(means, sizes, k)


def ward_merged(means: np.ndarray, sizes: np.ndarray, k: int) -> np.ndarray:
    """It writes to both."""
    count = len(means)

    def rises(one: int) -> np.ndarray:
        costs = np.square(means - means[one]).sum(axis=1) / (1 / sizes + 1 / sizes[one])
        return np.where(alive & (np.arange(count) != one), costs, np.inf)

    alive = np.ones(count, bool)
    table = np.array([rises(one) for one in range(count)])
    for _ in range(count - k):
        kept, gone = divmod(int(table.argmin()), count)
        sizes[kept] += sizes[gone]
        means[kept] += (means[gone] - means[kept]) * sizes[gone] / sizes[kept]
        alive[gone], table[gone], table[:, gone] = False, np.inf, np.inf
        table[kept] = table[:, kept] = rises(kept)
    return np.asarray(means[alive], np.float32)
