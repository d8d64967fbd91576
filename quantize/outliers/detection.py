"""`quantize.find_outliers`."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from quantize import notebook
from quantize.colour.masking import blur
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
from quantize.options.checks import parse_colour
from quantize.outliers import overlays
from quantize.outliers.brand import Brand
from quantize.outliers.features import cell_features, resized, with_top_hats
from quantize.outliers.model import Normal, fit_reference, fit_robustly, from_palette, score_pixels
from quantize.outliers.modes import Cells, Histogram, find_islands, gaps_from
from quantize.outliers.regions import Region, find_regions
from quantize.outliers.texture import held_out_threshold, is_surface, learn_texture, own_scores
from quantize.pixels import HALF_OPAQUE, is_opaque, pack_colours, to_hex
from quantize.threads import parallel_map, strips

_STRIP_PIXELS = 1 << 16
# What a level of empty gap adds to a score. A gap is surer evidence than distance, which the small,
# bright things of any photograph have too.
_SPREADS_PER_LEVEL = 3
_HALO = (3, 24)  # In cells. A large blemish shifts the surround of those far from it.
_FAINT = 0.3  # Beside texture, what a colour's score counts for until it is flagged.
# Specks recur if so many of a picture's 8 x 8 parts peak within these multiples of the threshold.
_RECURRING, _PARTS, _SPECKS = 5, 8, (0.7, 3.0)
_HELD_PIXELS, _MOST_TEXTURES = 24_000_000, 40  # Of a reference, for setting thresholds.


@dataclass(frozen=True, eq=False)
class Outliers:
    """The frames of an animation lie one below the other."""

    mask: np.ndarray  # Height x width booleans.
    score: np.ndarray  # Height x width floats, in spreads.
    threshold: float
    _pixels: np.ndarray = dataclasses.field(repr=False)
    # A palette, and the colour by which each pixel was held against it.
    _brand: tuple[Brand, np.ndarray] | None = dataclasses.field(default=None, repr=False)

    @property
    def flagged(self) -> float:
        """The share of all pixels."""
        return int(np.count_nonzero(self.mask)) / self.mask.size

    @lazy
    def regions(self) -> list[Region]:
        if not self._brand:
            return find_regions(self.mask, self.score, self._pixels)
        brand, judged = self._brand
        regions = find_regions(self.mask, self.score, judged)
        nearest, distances = brand.nearest(pack_colours([parse_colour(one.hex) for one in regions]))
        return [
            dataclasses.replace(region, nearest=to_hex(colour), distance=round(float(distance), 2))
            for region, colour, distance in zip(regions, nearest, distances, strict=True)
        ]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.overlay(), dtype)

    def _repr_html_(self) -> str:
        caption = f"{self.flagged:.3%} flagged; regions: {len(self.regions)}"
        return notebook.figures({caption: notebook.png_of(self.overlay())})

    def overlay(self) -> Image.Image:
        return overlays.draw_overlay(self._pixels, self.mask, self.regions)

    def heat_map(self) -> Image.Image:
        return overlays.draw_heat(self.score, self.threshold)


@with_options(OutlierOptions)
def find_outliers(image: ImageLike, options: OutlierOptions) -> Outliers:
    """Flag pixels that do not belong. The keywords are those of `quantize outliers`."""
    with naming(image):
        picture = read_picture(image, options)
    return inspect(picture, options)


@with_options(ReferenceOptions)
def learn_reference(reference: Any, options: ReferenceOptions) -> Normal:
    """Learn once from known-good images or a palette, to pass as `reference` many times."""
    return normal_of(reference, options)


def inspect(picture: Picture, options: OutlierOptions) -> Outliers:
    pixels = in_srgb(picture).pixels
    normal = None if options.reference is None else normal_of(options.reference, options)
    if normal and normal.brand:
        scores, judged = normal.brand.scores(pixels, options.threads)
        threshold = options.tolerance if options.threshold is None else options.threshold
        return Outliers(scores > threshold, scores, threshold, pixels, (normal.brand, judged))
    if options.method == "texture":
        scores, threshold = _by_texture(pixels, normal, anywhere=True) or (
            np.zeros((1, 1), np.float32),
            1.0,
        )
        scores = resized(scores, pixels.shape) * (pixels >= HALF_OPAQUE)
    else:
        scores, threshold = _by_colour(pixels, normal, options)
        if options.method == "all" and (found := _by_texture(pixels, normal, anywhere=False)):
            threshold = threshold if normal else _above_grain(scores, threshold)
            scores = _joined(scores, threshold, found[0] / found[1]) * (pixels >= HALF_OPAQUE)
    threshold = threshold if options.threshold is None else options.threshold
    return Outliers(scores > threshold, scores, threshold, pixels)


def _by_colour(
    pixels: np.ndarray, normal: Normal | None, options: ReferenceOptions
) -> tuple[np.ndarray, float]:
    cells = Histogram().add(pixels).cells()
    if normal:
        gaps = gaps_from(cells, normal.known) if normal.known else None
    elif len(cells.numbers):
        tiny, gaps = find_islands(cells)
        normal = fit_robustly(cells.only(~tiny), options)
    else:
        normal, gaps = from_palette(pixels[0, :1], options), None
    model = _with_gaps(normal.model, cells, gaps, options.method)
    return _score(pixels, model, normal.space, options.threads), normal.threshold


def _by_texture(
    pixels: np.ndarray, normal: Normal | None, *, anywhere: bool
) -> tuple[np.ndarray, float] | None:
    """The scores of cells and their threshold. With no reference, only a surface has them."""
    if (normal and not normal.texture) or (features := cell_features(pixels)) is None:
        return None
    if normal and normal.texture:
        return normal.texture.scores(with_top_hats(features)), normal.texture.threshold
    return (
        own_scores(features) if anywhere or (is_opaque(pixels) and is_surface(features)) else None
    )


def _above_grain(colour: np.ndarray, threshold: float) -> float:
    """Faint specks that recur all over a surface, as pores do, belong to it."""
    peaks = colour
    for axis, side in enumerate(colour.shape):
        peaks = np.maximum.reduceat(peaks, np.arange(_PARTS) * side // _PARTS, axis)
    recur = np.count_nonzero((peaks > _SPECKS[0] * threshold) & (peaks < _SPECKS[1] * threshold))
    return threshold * _SPECKS[1] if recur >= _RECURRING else threshold


def _joined(colour: np.ndarray, threshold: float, texture: np.ndarray) -> np.ndarray:
    """`texture` is of cells, as a share of its own threshold. Around pixels that their colour gives
    away it flags nothing, since it would only blur their outline."""
    if (flagged := colour > threshold).any():
        cells = resized(flagged.astype(np.float32), texture.shape)
        near = blur(cells, int(np.clip(cells.sum() ** 0.5 / 2, *_HALO))) > 0
        texture = np.where(near & (texture > 0.9), 1 - 0.09 / np.maximum(texture, 0.9), texture)
    scores = resized(texture * np.float32(threshold), colour.shape)
    return np.where(flagged, np.maximum(colour, scores), np.maximum(scores, _FAINT * colour))


def _with_gaps(model: Model, cells: Cells, gaps: np.ndarray | None, method: str) -> Model:
    if gaps is None or method == "distance":
        return model
    table = np.zeros(CELLS, np.float32)
    table[cells.numbers] = gaps * _SPREADS_PER_LEVEL
    return model._replace(gaps=table, connected=float(method != "cluster"))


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
    histogram, folds = Histogram(), (Histogram(), Histogram())
    features, kept = list[np.ndarray](), list[np.ndarray]()
    for number, picture in enumerate(
        read_pictures(reference, "reference", options, options.hidden)
    ):
        histogram.add(pixels := in_srgb(picture).pixels)
        folds[number % 2].add(pixels)
        if number == len(kept) and sum(one.size for one in kept) < _HELD_PIXELS:
            kept.append(pixels)
        if options.method in ("texture", "all") and len(features) < _MOST_TEXTURES:
            features += (
                [with_top_hats(found)] if (found := cell_features(pixels)) is not None else []
            )
    if not len((cells := histogram.cells()).numbers):
        raise InputError("the reference has no image with visible pixels")
    normal = fit_reference(cells, options)
    halves = [fold.cells() for fold in folds]
    if all(len(half.numbers) for half in halves):
        fits = [fit_reference(half, options) for half in halves]
        worst = [
            _by_colour(one, fits[1 - place % 2], options)[0].max() for place, one in enumerate(kept)
        ]
        normal = dataclasses.replace(
            normal, threshold=max(normal.threshold, held_out_threshold(worst))
        )
    return dataclasses.replace(
        normal, texture=learn_texture(features, options) if features else None
    )
