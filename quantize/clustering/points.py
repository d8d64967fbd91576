"""`quantize.kmeans`: the core, for any points of up to 64 coordinates."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from quantize import notebook
from quantize.clustering import core
from quantize.clustering.core import Points
from quantize.clustering.grid import dunn_index, make_grid
from quantize.clustering.sampling import Sampler
from quantize.colour.histogram import UNIFORM
from quantize.errors import InputError, OptionError
from quantize.kernels import points as kernels
from quantize.kernels.histogram import Weights
from quantize.kernels.minibatch import BLOCK, NARROW
from quantize.kernels.nearest import CHUNK
from quantize.lazy import lazy
from quantize.options import KMeansOptions
from quantize.options.base import with_options
from quantize.threads import parallel_map, spans

MOST_FEATURES = 64
_SPAN = 1 << 20  # Values that one thread labels at a time.
_LARGEST = 1e150  # Beyond it, squared distances overflow.


class Quality(NamedTuple):
    """How well centroids describe points."""

    inertia: float  # The weighted sum of squared distances to the nearest centroid.
    explained: float  # The share of the variance that lies between clusters, 0 to 1.
    dunn: float  # The least gap between centroids, over twice the greatest distance to one.


@dataclass(frozen=True, eq=False)
class KMeansResult:
    centroids: np.ndarray
    labels: np.ndarray
    inertia: float
    explained: float
    dunn: float
    n_iter: int
    stop_reason: str  # "max-iter", "tolerance" or "no-change"

    def _repr_html_(self) -> str:
        sizes, features = (
            np.bincount(self.labels, minlength=len(self.centroids)),
            self.centroids.shape[1],
        )
        head = ["cluster", "points", *(f"feature {number + 1}" for number in range(features))]
        rows = np.column_stack([np.arange(len(sizes)), sizes, self.centroids])
        return notebook.table(f"{self.explained:.1%} of the variance explained", head, rows)

    def predict(self, points: Any) -> np.ndarray:
        """The nearest centroid of each point."""
        values, known = PointSet(points).values, self.centroids
        if values.shape[1] != known.shape[1]:
            raise InputError(f"points must be n x {known.shape[1]}, not of shape {values.shape}")
        parts = (values[part, None] - known for part in spans(len(values), 1 + _SPAN // known.size))
        return np.concatenate(
            [np.einsum("nkd,nkd->nk", gaps, gaps).argmin(axis=1) for gaps in parts]
        ).astype(np.int32)


class PointSet:
    """Checked points, and the way between their units and the core's."""

    def __init__(self, points: Any, weights: Any = None) -> None:
        self.values = _as_numbers(points, "points", np.float64)
        if self.values.ndim == 1:
            self.values = self.values[:, None]
        if self.values.size == 0:
            raise InputError("there are no points")
        if self.values.ndim != 2 or self.values.shape[1] > MOST_FEATURES:
            raise InputError(
                f"points must be n x 1..{MOST_FEATURES}, not of shape {self.values.shape}"
            )
        lows, highs = self.values[:CHUNK].copy(), self.values[:CHUNK].copy()
        missing = kernels.find_bounds(self.values.ravel(), lows.ravel(), highs.ravel())
        bounds = np.array([lows.min(axis=0), highs.max(axis=0)])
        if missing or not np.isfinite(bounds).all():
            raise InputError("points must be finite, but there is NaN or infinity among them")
        if np.abs(bounds).max() > _LARGEST:
            raise InputError(f"points must be within {_LARGEST} of zero")
        reach = max(float((bounds[1] - bounds[0]).max()) / 2, 1 / _LARGEST)
        self.scale = 2.0 ** math.floor(math.log2(kernels.HALF_RANGE / reach))  # Loses no bits.
        # Single precision is finest near zero, so that goes where most of the points are.
        some = np.sort(self.values[:: 1 + len(self.values) // 255], axis=0)
        self.features = max(self.values.shape[1], NARROW)
        self._frame = kernels.Frame(some[len(some) // 2].copy(), np.array([self.scale]))
        self._weights, self._unit = _as_weights(weights, len(self.values))

    def restored(self, centroids: np.ndarray) -> np.ndarray:
        centre = self._frame.centre
        return centroids[:, : len(centre)].astype(np.float64) / self.scale + centre

    def samples(self, sizes: list[int], seed: int) -> list[Points]:
        """A sample of each size, or all the points where they are no more than that."""
        count, sampler, samples = len(self.values), None, []
        for size in sizes:
            if size >= count:
                values = self.values
                weights = self._weights if len(self._weights) else np.ones(count, np.float32)
            elif self.features > NARROW:
                places, weights = self._coreset(size, seed)
                values = self.values.take(places, axis=0)
            else:
                sampler = sampler or self._sampler(seed)
                places, _, weights = sampler.draw(size)
                values = self.values.take(places, axis=0)
            samples.append(Points(self._planes(values), weights))
        return samples

    def _planes(self, values: np.ndarray, multiple: int = 1) -> np.ndarray:
        planes = np.zeros((self.features, len(values) + -len(values) % multiple), np.float32)
        kernels.normalise(values, self._frame, planes)
        return planes

    @lazy
    def _chances(self) -> np.ndarray:
        """Far points are drawn more often, lest a small cluster be missed (Bachem et al., 2018)."""
        count, centre = len(self.values), np.zeros((1, self.features), np.float32)
        parts = (self._planes(self.values[part], BLOCK) for part in spans(count, 4096, BLOCK))
        squares = np.concatenate([core.nearest(part, centre)[1] for part in parts])[:count] + 1e-30
        weights = self._weights if len(self._weights) else 1
        return np.asarray(weights * (squares / squares.mean(dtype=float) + 1), float)

    def _coreset(self, size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        totals = np.cumsum(self._chances)
        marks = (np.arange(size) + np.random.default_rng(seed).random(size)) * (totals[-1] / size)
        places = np.searchsorted(totals, marks, "right").clip(0, len(totals) - 1)
        own = self._weights[places] if len(self._weights) else 1
        return places, (own * totals[-1] / size / self._chances[places]).astype(np.float32)

    def _sampler(self, seed: int) -> Sampler:
        pixels = np.empty(len(self.values), np.uint32)
        kernels.pack(self.values, self._frame, np.zeros((4, CHUNK), np.float32), pixels)
        weights = Weights(self._weights[None], 0) if len(self._weights) else UNIFORM
        return Sampler(pixels[None], weights, seed)

    def label(
        self, centroids: np.ndarray, jobs: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, Quality]:
        """The centroids in the points' units, the labels, the weights of clusters, the quality."""
        labels, restored = np.empty(len(self.values), np.int32), self.restored(centroids)

        def measure(part: slice) -> np.ndarray:
            values, sums = (
                self.values[part],
                np.zeros((len(centroids), kernels.OFFSETS + restored.shape[1])),
            )
            if self.features > NARROW:
                labels[part] = core.nearest(self._planes(values, BLOCK), centroids)[0][
                    : len(values)
                ]
            else:
                kernels.label(values, self._frame, make_grid(centroids), labels[part])
            kernels.measure_clusters(values, self._weights[part], labels[part], restored, sums)
            return sums

        parts = np.array(parallel_map(measure, spans(len(labels), _SPAN // self.features), jobs))
        sums, radius = parts.sum(axis=0), math.sqrt(parts[:, :, kernels.WIDEST].max())
        weights, inertia = sums[:, kernels.WEIGHT], float(sums[:, kernels.SQUARES].sum())
        # The total sum of squares follows from each cluster's, shifted to the common mean.
        offsets, places = sums[:, kernels.OFFSETS :], restored - restored[weights.argmax()]
        places -= (offsets + weights[:, None] * places).sum(axis=0) / weights.sum()
        total = inertia + float((places * (2 * offsets + weights[:, None] * places)).sum())
        # A centroid that is its points' mean but for single precision becomes that mean.
        shifts = offsets / np.maximum(weights, 1e-300)[:, None]
        shifts *= np.abs(shifts) < 2e-7 * np.abs(restored - self._frame.centre)
        gain = float(weights @ np.square(shifts).sum(axis=1))
        inertia = inertia - gain if gain < (1 - 1e-12) * inertia else 0.0
        quality = Quality(
            inertia=inertia * self._unit,
            explained=min(1.0, max(0.0, 1 - inertia / total)) if total > 0 else 1.0,
            dunn=dunn_index(restored, radius),
        )
        return restored + shifts, labels, weights, quality


@with_options(KMeansOptions)
def kmeans(points: Any, options: KMeansOptions) -> KMeansResult:
    """Cluster n x 1..64 points, optionally weighted, around k centroids."""
    data, k = PointSet(points, options.weights), options.k
    count = len(data.values)
    if k > count:
        raise OptionError(f"k is {k}, but there are only {count} points")
    size = count if options.algorithm == "lloyd" else core.sample_size(k, options)
    while True:
        many, few = data.samples([size, core.seeding_size(k, options)], options.seed)
        fit = core.cluster(many, few, k, options)
        centroids, labels, totals, quality = data.label(fit.centroids, options.threads)
        if totals.all() or size >= count:
            break
        size = count  # The sample had fewer than k distinct points.
    return KMeansResult(
        centroids=centroids,
        labels=labels,
        n_iter=fit.n_iter,
        stop_reason=fit.stop_reason,
        **quality._asdict(),
    )


def _as_numbers(values: Any, name: str, dtype: type) -> np.ndarray:
    try:
        array = np.asarray(values)
        if array.dtype.kind in "biufO":
            return np.require(array, dtype, ("C", "A"))
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} must be a rectangular array of real numbers")


def _as_weights(weights: Any, count: int) -> tuple[np.ndarray, float]:
    """Weights scaled to suit single precision, and what 1 stands for among them."""
    if weights is None:
        return np.empty(0, np.float32), 1.0
    values = _as_numbers(weights, "weights", np.float64)
    if values.shape != (count,):
        raise InputError(f"there must be one weight for each of the {count} points")
    if not (np.isfinite(values).all() and values.min() >= 0 and values.any()):
        raise InputError("weights must be finite, not negative, and not all zero")
    unit = 2.0 ** math.floor(math.log2(values.max()))
    return (values / unit).astype(np.float32), unit
