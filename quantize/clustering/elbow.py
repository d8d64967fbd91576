"""Fits for every k up to a limit, and the rules that pick a k from them."""

import numpy as np

from quantize.clustering import core
from quantize.clustering.core import Points
from quantize.clustering.summary import ColourSummary
from quantize.colour.spaces import SPACES, project
from quantize.options import MAX_K, FitOptions, ImageOptions

_ITERATIONS = 8  # For each k. Its seeds come from the fit above, so they start near their goal.
_NOTHING = 1e-9  # The share of the variance that counts as none.
_LEAST_BEND = 0.15  # In log inertia. A curve that bends less has no elbow.
_SHAPELESS, _ENOUGH = 1 / 3, 0.95
# A further step that gains this many times what any later one does is a real cluster.
_STANDOUT = 3.0
# Halving round clusters leaves 0.8 of their inertia. Where it leaves less than this, and the bend
# is not sharp, they are parts of a photograph's shading.
_ROUND, _SHARP_BEND = 0.6, 1.0
# For points: the curve is so many times steeper before an elbow than after it, and at most this
# share of them lie within a tenth of the way from a boundary to their centroid.
_STEEPER, _CROWDED = 1.35, 0.075
_CHANCE = 30  # A step that gains less than the inertia of so many points may be chance.


def sample_of(colours: ColourSummary, max_k: int, options: ImageOptions) -> Points:
    sample, weights = colours.sample(core.sample_size(max_k, options) // 2)
    return Points(project(sample, SPACES[options.space]), weights)


def palette_size(colours: ColourSummary, options: ImageOptions, kept: int = 0) -> int:
    """What `-k auto` stands for: the elbow, with room for the kept colours."""
    points = sample_of(colours, MAX_K, options)
    return max(elbow(fit_every_k(points, MAX_K, options)[1]) if len(points.weights) else 1, kept)


def fit_every_k(
    points: Points, max_k: int, options: FitOptions
) -> tuple[list[np.ndarray], np.ndarray]:
    """The centroids and the inertia for k from 1 to `max_k`. The inertia never rises.

    Each fit starts from the one above with its two most alike clusters joined, which costs a few
    iterations and does not lose a small, distinct cluster.
    """
    brief = options.replaced(max_iter=options.max_iter or _ITERATIONS)
    batches = core.MiniBatch(points, brief)
    fits = [core.cluster(points, points, max_k, options).centroids]
    inertias: list[float] = []
    while True:
        labels, squares = core.nearest(points.planes, fits[0])
        inertias.insert(0, float(np.dot(squares, points.weights.astype(float))))
        if len(fits[0]) == 1:
            break
        weights = np.bincount(labels, points.weights, len(fits[0]))
        fits.insert(
            0, batches.refine(core.ward_merged(fits[0], weights, len(weights) - 1)).centroids
        )
    for k in range(1, max_k):
        if inertias[k] > inertias[k - 1]:  # The fit below was luckier: add a centroid to that.
            worst = (core.nearest(points.planes, fits[k - 1])[1] * points.weights).argmax()
            fits[k] = np.vstack([fits[k - 1], points.planes[:, worst]])
            inertias[k] = min(core.inertia(points, fits[k]), inertias[k - 1])
    return fits, np.array(inertias)


def elbow(inertias: np.ndarray) -> int:
    """The k at which the curve, on log-log axes, lies furthest below the line between its ends.

    Cutting up a cloud without structure gives a straight line on those axes, so a bend marks the
    last real cluster. With no bend, a round cloud is one cluster. Anything else that has no clear
    clusters takes enough to explain 95% of the variance.
    """
    if len(inertias) == 1 or inertias[0] == 0:
        return 1
    left = np.maximum(inertias / inertias[0], _NOTHING)
    if left[-1] == _NOTHING:
        left = np.append(left, _NOTHING)  # So that the last k can be the bend.
    heights, places = np.log(left), np.log(np.arange(1, len(left) + 1))
    depths, gains = heights[-1] * places / places[-1] - heights, -np.diff(heights)
    enough = min(int((left > 1 - _ENOUGH).sum()) + 1, len(left))
    if depths.max() < _LEAST_BEND:
        return 1 if left[1] > 1 - _SHAPELESS else enough
    k = int(depths.argmax()) + 1
    while k + 1 < len(gains) and gains[k - 1] > _STANDOUT * gains[k:].max():
        k += 1
    shaded = left[min(2 * k, len(left)) - 1] < _ROUND * left[k - 1]
    return max(k, enough) if shaded and depths.max() < _SHARP_BEND else k


def elbow_of_points(points: Points, fits: list[np.ndarray], inertias: np.ndarray) -> int | None:
    """The k after which the curve, on log-log axes, flattens most, if its clusters stand apart."""
    left = np.maximum(inertias / max(inertias[0], 1e-30), _NOTHING**3)
    if left[-1] <= _NOTHING**3:  # There are only so many distinct points.
        return int((left > _NOTHING**3).sum()) + 1
    slopes = -np.diff(np.log(left)) / np.diff(np.log(np.arange(1, len(left) + 1)))
    bends = {
        k: slopes[k - 2] / max(slopes[k - 1 : k + 1].mean(), 1e-9) for k in range(2, len(left))
    }
    for k in sorted(bends, key=lambda k: -bends[k]):
        telling = 1 - left[k - 1] / left[k - 2] > min(0.1, _CHANCE / len(points.weights))
        if telling and bends[k] > _STEEPER and _near_boundaries(points, fits[k - 1]) < _CROWDED:
            return k
    return None


def _near_boundaries(points: Points, centroids: np.ndarray) -> float:
    step = 1 + len(points.weights) // 4096
    squares = np.square(points.planes.T[::step, None] - centroids).sum(axis=2)
    first, second = np.argsort(squares, axis=1)[:, :2].T
    margins = np.diff(np.sort(squares, axis=1)[:, :2])[:, 0]
    near = margins < 0.1 * np.square(centroids[first] - centroids[second]).sum(axis=1)
    return float(np.average(near, weights=points.weights[::step]))
