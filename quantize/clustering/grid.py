"""Sizing the candidate grid that finds nearest centroids."""

import numpy as np

from quantize.jit.simd import padded
from quantize.kernels import nearest
from quantize.kernels.nearest import Grid

# A cell's side, in typical gaps between centroids. Smaller cells have shorter lists, but there are
# more of them to fill.
_CELL_SIDE = 1.2
_SIDES = (1 / 8, 512.0)  # Keeps cell coordinates within their 15 bits.
_LIST_BLOCKS = 1 << 14  # Only the part in use is ever touched.


def to_planes(centroids: np.ndarray) -> np.ndarray:
    """Centroids, a row each, as planes of whole registers."""
    planes = np.full((centroids.shape[1], padded(len(centroids))), nearest.FAR, np.float32)
    planes[:, : len(centroids)] = centroids.T
    return planes


def spacing(centroids: np.ndarray) -> np.ndarray:
    """Each centroid's distance to its closest neighbour."""
    squares = np.empty(len(centroids), np.float32)
    nearest.measure_spacing(to_planes(centroids), squares)
    return np.sqrt(squares)


def dunn_index(centroids: np.ndarray, radius: float) -> float:
    """The least gap between centroids, over twice the greatest distance from a point to its own."""
    later = (centroids[place + 1 :] - one for place, one in enumerate(centroids[:-1]))
    gap = min((float(np.square(gaps).sum(axis=1).min()) for gaps in later), default=0.0) ** 0.5
    return gap / (2 * radius) if radius else (np.inf if gap else 0.0)


def typical_gap(centroids: np.ndarray) -> float:
    middle = len(centroids) // 2
    return min(max(float(np.sort(spacing(centroids))[middle]), _SIDES[0]), _SIDES[1])


def make_grid(centroids: np.ndarray, opaque: float = np.inf) -> Grid:
    """An empty grid, for one thread."""
    planes = to_planes(centroids)
    slots, used = np.zeros(2 << nearest.SLOT_BITS, np.int64), np.zeros(1, np.int64)
    lists = np.empty(_LIST_BLOCKS * nearest.BLOCK + 5 * planes.shape[1], np.float32)
    listed = np.empty(planes.shape[1] + 1, np.int32)
    chunk, keys = np.zeros((4, nearest.CHUNK), np.float32), np.empty(nearest.CHUNK, np.int64)
    side = typical_gap(centroids) * _CELL_SIDE
    return Grid(planes, side, opaque, slots, used, lists, listed, chunk, keys)


def assign(
    points: np.ndarray, centroids: np.ndarray, opaque: float = np.inf
) -> tuple[np.ndarray, np.ndarray]:
    """For 4 x n points: each one's nearest centroid, and the squared distance to it."""
    labels, squares = np.empty(points.shape[1], np.int32), np.empty(points.shape[1], np.float32)
    nearest.assign(points, make_grid(centroids, opaque), labels, squares)
    return labels, squares
