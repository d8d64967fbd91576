"""`--method texture`: how far each neighbourhood lies from its centroid."""

from typing import NamedTuple

import numpy as np

from quantize.clustering import core
from quantize.clustering.core import Points
from quantize.clustering.wide import nearest
from quantize.colour.masking import blur
from quantize.options import ReferenceOptions
from quantize.outliers.features import COLOURS

_SAMPLE, _REFERENCE_SAMPLE = 3000, 40_000
_TRIMMED, _TRIMMINGS = 0.5, 3
_CENTROIDS = 80
_SMOOTHING = (1.8, 5.3)  # In cells: for small defects, and for wide and faint ones.
_FAINT = 3.0  # Times the mean distance.
# The least spreads: of top-hats, of log luma and chroma over luma, and of log energy.
_LEAST_SPREADS = np.array(
    [0.12, 0.036, 0.036] * 2 + [0.04, 0.012, 0.012] * 2 + [0.5] * 18, np.float32
)
# A surface is alike all over: its features' spread, over blocks of cells, is under this.
_SURFACE, _BLOCK = 0.53, 6
_LEAST_THRESHOLD, _SPREADS = 1.9, 11.5  # Times the median score, and its deviations above it.
_LEAST_MEDIAN = 0.62  # Of a very even surface.
_FOLDS, _HELD_OUT_MARGIN, _LONE_MARGIN = 4, 1.01, 1.45
_PATCH = 8  # The cells of a lone reference are dealt into folds in squares of this side.


class Texture(NamedTuple):
    """Clusters that share one covariance."""

    mean: np.ndarray
    whitening: np.ndarray
    centroids: np.ndarray  # In the whitened space.
    threshold: float = np.inf

    def distances(self, points: np.ndarray) -> np.ndarray:
        """For features x n points: the root mean square, in spreads."""
        white = self.whitening @ (points - self.mean)
        if len(self.centroids) == 1:
            return np.asarray(np.sqrt(np.einsum("fn,fn->n", white, white) / len(white)))
        return np.asarray(np.sqrt(nearest(white, self.centroids)[1] / len(white)))

    def scores(self, features: np.ndarray) -> np.ndarray:
        used = features[-len(self.mean) :]
        distances = self.distances(used.reshape(len(used), -1))
        rows, columns = map(_trust, features.shape[1:])
        trusted = distances.reshape(features.shape[1:]) * np.outer(rows, columns)
        faint = np.minimum(trusted, _FAINT * trusted.mean())  # A stark defect would grow a halo.
        return (blur(trusted, _SMOOTHING[0]) + blur(faint, _SMOOTHING[1])) / 2


def _trust(length: int) -> np.ndarray:
    """Near an edge fewer cells are pooled, so features are noisier."""
    depth = np.minimum(np.arange(length), np.arange(length)[::-1])
    return np.asarray(1 / (1 + 0.9 * np.exp(-depth / 2)), np.float32)


def is_surface(features: np.ndarray) -> bool:
    """As opposed to a scene or an object, whose own outlines would be flagged."""
    return unevenness(features) < _SURFACE


def unevenness(features: np.ndarray) -> float:
    rows, columns = (side // _BLOCK for side in features.shape[1:])
    blocks = features[6:, : rows * _BLOCK : 2, : columns * _BLOCK : 2]
    blocks = blocks.reshape(len(blocks), rows, _BLOCK // 2, columns, -1).mean(axis=(2, 4))
    low, middle, high = np.sort(blocks.reshape(len(blocks), -1))[
        :, np.multiply((0.1, 0.5, 0.85), rows * columns).astype(int)
    ].T
    plain = middle.mean() < 0.15  # A drawing's blank ground is no texture.
    return np.inf if plain else float((high - low).mean() / 2.3)


def own_scores(features: np.ndarray) -> tuple[np.ndarray, float]:
    """With no reference: against one cluster of the most usual cells. Also the threshold."""
    points = features[COLOURS.stop :].reshape(len(features) - COLOURS.stop, -1)
    points = usual = points[:, :: (points.shape[1] // _SAMPLE) | 1].copy()
    for _ in range(_TRIMMINGS):
        distances = _one_cluster(usual).distances(points)
        usual = points[:, np.argsort(distances)[: int(_TRIMMED * len(distances))]]
    scores = _one_cluster(usual).scores(features)
    ranked = np.sort(scores[::2, ::2], axis=None)
    low, middle = ranked[len(ranked) // 6], ranked[len(ranked) // 2]
    return scores, float(
        max(_LEAST_THRESHOLD * max(middle, _LEAST_MEDIAN), middle + _SPREADS * (middle - low))
    )


def learn_texture(images: list[np.ndarray], options: ReferenceOptions) -> Texture:
    """From the features of good images. The threshold comes from those that a fit did not see."""
    flat = [features.reshape(len(features), -1) for features in images]
    if len(images) == 1:
        first = (np.indices(images[0].shape[1:]) // _PATCH).sum(axis=0) % 2 == 0
        halves = (
            _fit([flat[0][:, half.ravel()]], options).scores(images[0])[~half]
            for half in (first, ~first)
        )
        return _fit(flat, options)._replace(threshold=_LONE_MARGIN * max(map(np.max, halves)))
    worst, folds = [], min(_FOLDS, len(images))
    for fold in range(folds):
        fit = _fit([points for place, points in enumerate(flat) if place % folds != fold], options)
        worst += [fit.scores(features).max() for features in images[fold::folds]]
    return _fit(flat, options)._replace(threshold=held_out_threshold(worst))


def held_out_threshold(worst: list[float]) -> float:
    """From the greatest score of each good image. Few say less, and one freak says little."""
    high = float(np.quantile(worst, 0.97))
    return high * (_HELD_OUT_MARGIN + (_LONE_MARGIN - _HELD_OUT_MARGIN) / len(worst) ** 1.5)


def _one_cluster(points: np.ndarray) -> Texture:
    mean = points.mean(axis=1, keepdims=True)
    whitening = _whitening(points - mean)
    return Texture(mean, whitening, np.zeros((1, len(points)), np.float32))


def _whitening(offsets: np.ndarray) -> np.ndarray:
    covariance = (offsets @ offsets.T).astype(float) / offsets.shape[1]
    covariance += np.diag(_LEAST_SPREADS[-len(offsets) :] ** 2)
    return np.linalg.inv(np.linalg.cholesky(covariance)).astype(np.float32)


def _fit(images: list[np.ndarray], options: ReferenceOptions) -> Texture:
    step = (sum(points.shape[1] for points in images) // _REFERENCE_SAMPLE) | 1
    points = np.concatenate([points[:, ::step] for points in images], axis=1)
    mean, whitening, *_ = _one_cluster(points)
    white, ones = whitening @ (points - mean), np.ones(points.shape[1], np.float32)
    few = Points(white[:, :: 1 + len(ones) // 5000].copy(), ones[:: 1 + len(ones) // 5000].copy())
    centroids = core.cluster(
        Points(white, ones), few, min(_CENTROIDS, len(ones) // 16), options
    ).centroids
    unwhitened = (np.linalg.inv(whitening) @ centroids.T).astype(np.float32)
    within = _whitening(points - mean - unwhitened[:, nearest(white, centroids)[0]])
    return Texture(mean, within, (within @ unwhitened).T)
