"""`quantize.find_outliers`."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from quantize.errors import InputError, naming
from quantize.formats.decoding.collections import read_pictures
from quantize.formats.decoding.reader import ImageLike, read_picture
from quantize.formats.palettes.files import is_palette, read_palette
from quantize.formats.picture import Picture
from quantize.formats.profiles import in_srgb
from quantize.kernels import mahalanobis
from quantize.kernels.mahalanobis import Model
from quantize.kernels.modes import CELLS
from quantize.lazy import lazy
from quantize.options import OutlierOptions, ReferenceOptions
from quantize.options.base import with_options
from quantize.outliers import overlays
from quantize.outliers.model import Normal, fit_reference, fit_robustly, from_palette, score_pixels
from quantize.outliers.modes import Cells, Histogram, find_islands, gaps_from
from quantize.outliers.regions import Region, find_regions
from quantize.threads import parallel_map, strips

_STRIP_PIXELS = 1 << 16
# What a level of empty gap adds to a score. A gap is surer evidence than distance, which the small,
# bright things of any photograph have too.
_SPREADS_PER_LEVEL = 3


@dataclass(frozen=True, eq=False)
class Outliers:
    """The frames of an animation lie one below the other."""

    mask: np.ndarray  # Height x width booleans.
    score: np.ndarray  # Height x width floats, in spreads.
    threshold: float
    _pixels: np.ndarray = dataclasses.field(repr=False)

    @property
    def flagged(self) -> float:
        """The share of all pixels."""
        return np.count_nonzero(self.mask) / self.mask.size

    @lazy
    def regions(self) -> list[Region]:
        return find_regions(self.mask, self.score, self._pixels)

    def overlay(self) -> Image.Image:
        return overlays.draw_overlay(self._pixels, self.mask, self.regions)

    def heat_map(self) -> Image.Image:
        return overlays.draw_heat(self.score, self.threshold)


@with_options(OutlierOptions)
def find_outliers(image: ImageLike, options: OutlierOptions) -> Outliers:
    """Flag pixels whose colour does not belong. The keywords are those of `quantize outliers`."""
    with naming(image):
        picture = read_picture(image, options)
    return inspect(picture, options)


@with_options(ReferenceOptions)
def learn_reference(reference: Any, options: ReferenceOptions) -> Normal:
    """Learn once from known-good images or a palette, to pass as `reference` many times."""
    return normal_of(reference, options)


def inspect(picture: Picture, options: OutlierOptions) -> Outliers:
    pixels = in_srgb(picture).pixels
    cells = Histogram().add(pixels).cells()
    if options.reference is not None:
        normal = normal_of(options.reference, options)
        gaps = gaps_from(cells, normal.known) if normal.known else None
    elif len(cells.numbers):
        tiny, gaps = find_islands(cells)
        normal = fit_robustly(cells.only(~tiny), options)
    else:
        normal, gaps = from_palette(pixels[0, :1], options), None
    scores = _score(
        pixels, _with_gaps(normal.model, cells, gaps, options.method), normal.space, options.threads
    )
    threshold = normal.threshold if options.threshold is None else options.threshold
    return Outliers(scores > threshold, scores, threshold, pixels)


def _with_gaps(model: Model, cells: Cells, gaps: np.ndarray | None, method: str) -> Model:
    if gaps is None or method == "distance":
        return model
    table = np.zeros(CELLS, np.float32)
    table[cells.numbers] = gaps * _SPREADS_PER_LEVEL
    return model._replace(gaps=table, connected=float(method == "both"))


def _score(pixels: np.ndarray, model: Model, space: str, jobs: int) -> np.ndarray:
    labels, scores = np.empty(pixels.shape, np.uint8), np.empty(pixels.shape, np.float32)
    bands = strips(pixels, _STRIP_PIXELS)

    def excuse(rows: slice) -> None:
        sides = np.empty(mahalanobis.SIDES, np.int32)
        mahalanobis.excuse_edges(pixels, labels, rows.start, model, sides, scores[rows])

    parallel_map(
        lambda rows: score_pixels(pixels[rows], model, space, labels[rows], scores[rows]),
        bands,
        jobs,
    )
    parallel_map(excuse, bands, jobs)
    return scores


def normal_of(reference: Any, options: ReferenceOptions) -> Normal:
    """What a reference says is normal."""
    if isinstance(reference, Normal):
        return reference
    if is_palette(reference):
        return from_palette(read_palette(reference, options), options)
    histogram = Histogram()
    for picture in read_pictures(reference, "reference", options, options.hidden):
        histogram.add(in_srgb(picture).pixels)
    if not len((cells := histogram.cells()).numbers):
        raise InputError("the reference has no image with visible pixels")
    return fit_reference(cells, options)
