"""What is normal: clusters with their spreads, and the score from which a pixel is not."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from quantize.clustering import core
from quantize.clustering.core import Points
from quantize.clustering.elbow import palette_size
from quantize.clustering.grid import assign
from quantize.clustering.summary import Flats, from_histogram
from quantize.colour.spaces import SPACES, project, to_pixels
from quantize.jit.simd import padded
from quantize.kernels import mahalanobis
from quantize.kernels.mahalanobis import CHUNK, Model
from quantize.kernels.modes import CELLS
from quantize.options import ReferenceOptions
from quantize.outliers.brand import Brand
from quantize.outliers.modes import Cells
from quantize.outliers.texture import Texture
from quantize.pixels import OPAQUE

_TINY_CLUSTER = 0.015  # A cluster with less of the picture may be a stain that fades into it.
_LEAST_NOISE = 3.0  # In levels: a spread is at least this, which also covers a cell's own width.
_TRIM = 4.0  # Colours this many spreads out have no say in the spread.
# The threshold is a multiple of a high quantile of the scores, which follows their tail.
_QUANTILE, _MARGIN, _THRESHOLDS = 0.985, 3.5, (7.0, 18.0)
# A reference is known to be good, so its rare colours matter and all of it has to pass.
_REFERENCE_POWER, _REFERENCE_QUANTILE, _REFERENCE_MARGIN = 0.3, 0.9999, 1.25
_TRIANGLE = ([0, 0, 1, 1, 1, 2, 2, 2, 2], [0, 3, 0, 1, 3, 0, 1, 2, 3])


@dataclass(frozen=True)
class Normal:
    model: Model
    space: str
    threshold: float
    known: Cells | None = None  # The colours of a reference picture,
    texture: Texture | None = None  # and its neighbourhoods.
    brand: Brand | None = None  # Or a palette.

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Dask rebuilds arrays anywhere in its buffers, and kernels need them aligned."""
        vars(self).update(copy.deepcopy(state))


def score_pixels(
    pixels: np.ndarray, model: Model, space: str, labels: np.ndarray, scores: np.ndarray
) -> None:
    chunk = np.empty((4, CHUNK), np.float32)
    mahalanobis.score_pixels(
        pixels.ravel(), SPACES[space], model, chunk, labels.ravel(), scores.ravel()
    )


def fit_robustly(cells: Cells, options: ReferenceOptions) -> Normal:
    """From a picture that may itself have blemishes, less its tiny islands."""
    points = _points(cells, cells.counts, options)
    centroids = _centroids(cells, points, options)
    labels = assign(points.planes, centroids)[0]
    usual = cells.are_usual(labels, len(centroids), _TINY_CLUSTER)[labels]
    rough = _cell_scores(cells, _model(points, labels, usual, options), options)
    model = _model(points, labels, usual & (rough <= max(_TRIM, rough[usual].min())), options)
    tail = _quantile(_cell_scores(cells, model, options), cells.counts, _QUANTILE)
    return Normal(model, options.space, float(np.clip(_MARGIN * tail, *_THRESHOLDS)))


def fit_reference(cells: Cells, options: ReferenceOptions) -> Normal:
    points = _points(cells, cells.counts**_REFERENCE_POWER, options)
    labels = assign(points.planes, _centroids(cells, points, options))[0]
    model = _model(points, labels, np.full(len(labels), True), options)
    tail = _quantile(_cell_scores(cells, model, options), cells.counts, _REFERENCE_QUANTILE)
    return Normal(model, options.space, max(_REFERENCE_MARGIN * tail, _THRESHOLDS[0]), cells)


def from_palette(palette: np.ndarray, options: ReferenceOptions) -> Normal:
    """Each colour is a cluster of the least spread."""
    count = len(palette)
    points = Points(project(palette | OPAQUE, SPACES[options.space]), np.ones(count, np.float32))
    return Normal(
        _model(points, np.arange(count), np.full(count, True), options),
        options.space,
        _THRESHOLDS[0],
        brand=Brand(palette | OPAQUE),
    )


def _points(cells: Cells, weights: np.ndarray, options: ReferenceOptions) -> Points:
    return Points(project(cells.colours, SPACES[options.space]), weights.astype(np.float32))


def _centroids(cells: Cells, points: Points, options: ReferenceOptions) -> np.ndarray:
    k = options.colors
    if not isinstance(k, int):
        k = palette_size(
            from_histogram(cells.colours, cells.counts, Flats(), options.seed), options
        )
    brief = options.replaced(max_iter=options.max_iter or 4 * options.effort)
    return core.cluster(points, points, min(k, len(points.weights)), brief).centroids


def _model(
    points: Points, labels: np.ndarray, chosen: np.ndarray, options: ReferenceOptions
) -> Model:
    """The mean and covariance of the chosen points of each cluster that has any."""
    planes, weights = points.planes[:3, chosen].astype(float), points.weights[chosen].astype(float)
    labels = np.unique(labels[chosen], return_inverse=True)[1]
    totals = np.bincount(labels, weights)
    means = np.array([np.bincount(labels, weights * plane) / totals for plane in planes])
    offsets = planes - means[:, labels]
    products = [[np.bincount(labels, weights * a * b) / totals for a in offsets] for b in offsets]
    covariances = np.transpose(products, (2, 0, 1))
    # The picture's typical spread is added to each, so that a thin cluster is not oversensitive.
    variance = np.average(np.trace(covariances, axis1=1, axis2=2), weights=totals) / 3
    noise = float(variance + _LEAST_NOISE**2) ** 0.5
    whiten = np.linalg.inv(np.linalg.cholesky(covariances + noise**2 * np.eye(3)))
    affine = np.concatenate([whiten, -whiten @ means.T[:, :, None]], axis=2)
    rows = affine[np.minimum(np.arange(padded(len(totals))), len(totals) - 1)][:, *_TRIANGLE]
    colours = to_pixels(np.pad(means.T, ((0, 0), (0, 1))), SPACES[options.space])
    whitening = np.ascontiguousarray(rows.T, np.float32)
    return Model(whitening, colours, noise, np.zeros(CELLS, np.float32), 1.0)


def _cell_scores(cells: Cells, model: Model, options: ReferenceOptions) -> np.ndarray:
    scores = np.empty(len(cells.colours), np.float32)
    score_pixels(cells.colours, model, options.space, np.empty(len(scores), np.uint8), scores)
    return scores


def _quantile(values: np.ndarray, counts: np.ndarray, share: float) -> float:
    return float(np.quantile(values, share, weights=counts, method="inverted_cdf"))
