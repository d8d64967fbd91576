"""What the fit and the remap need to know of a picture, whatever the size of the palette."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from quantize.clustering.core import Points
from quantize.clustering.summary import ColourSummary, Flats, find_flats, summarise
from quantize.colour.histogram import UNIFORM
from quantize.colour.masking import GRAPHIC, PHOTO, masking_weights
from quantize.colour.spaces import LUMA, SPACES, project
from quantize.compression.shadows import smooth_shadow
from quantize.formats.picture import Picture
from quantize.kernels.histogram import Weights
from quantize.options import CompressOptions
from quantize.pixels import NO_COLOURS, VISIBLE, unpack

_ERROR_SAMPLE = 1024
_GRAPHIC = 0.25  # The flat share from which a picture is a graphic.
# Pixel art has at most so many colours, and at most this share of its edges have a blend in them.
_PIXEL_ART_COLOURS, _PIXEL_ART_BLENDS = 2000, 0.21
_BLEND_PIXELS = 1 << 16  # That are looked at for those.
_EDGE = 8  # The least step of luma that is an edge.
_GRAINY = 0.82  # Renderings with smooth shading come to about 0.75.
_GRAIN_MATTERS = 92  # From this quality on, a shadow keeps its grain.


class Statistics(NamedTuple):
    pixels: np.ndarray  # What the result should show: the picture, less the grain of any shadow.
    shadow: np.ndarray  # That shadow's colours.
    weights: Weights  # How much an error shows in each place.
    colours: ColourSummary
    flat_share: float  # How much of the picture is flat, shadow or wholly transparent.
    graphic: bool
    pixel_art: bool
    photographic: bool  # Whether what is not flat is, as in a cut-out on a plain ground.
    sample: Points  # On which a palette's error is measured.


def analyse(
    image: Picture,
    options: CompressOptions,
    changes: Callable[[Flats], ColourSummary] | None = None,
) -> Statistics:
    """`changes` gives the colours of a whole clip, of which `image` has only a few frames."""
    pixels, shadow = image.pixels, NO_COLOURS
    wanted = max(options.quality or 0, options.min_quality or 0)
    if options.dither == "auto" and options.palette is None and wanted < _GRAIN_MATTERS:
        pixels, shadow = smooth_shadow(pixels)
    alphas, flats = pixels[::7, ::5], find_flats(pixels)
    clear = (alphas < VISIBLE) | ((alphas << 8 == 0) & (alphas <= shadow.max(initial=0)))
    flat_share = float(min(1, flats.shares.sum() + np.mean(clear)))
    photographic = flat_share < _GRAPHIC or _is_grainy(pixels)
    weights, masking = UNIFORM, PHOTO if photographic else GRAPHIC
    if options.space == "weighted":
        weights = masking_weights(pixels, options.threads, masking)
    colours = summarise(pixels, options, weights, flats)
    pixel_art = _is_pixel_art(pixels, colours)
    graphic = flat_share >= _GRAPHIC or pixel_art
    if changes:
        total, colours = colours.sample(_ERROR_SAMPLE)[1].sum(), changes(flats)
    sample, sample_weights = colours.sample(_ERROR_SAMPLE)
    if changes:
        sample_weights = sample_weights * (total / max(sample_weights.sum(), 1e-9))
    points = Points(project(sample, SPACES[options.space]), sample_weights)
    return Statistics(
        pixels,
        shadow,
        weights,
        colours,
        flat_share,
        graphic,
        pixel_art,
        photographic and not pixel_art,
        points,
    )


def _is_grainy(pixels: np.ndarray) -> bool:
    """Whether most changes along a row lie in long runs of changes, as they do in no drawing."""
    rows = pixels[:: 1 + pixels.size // _BLEND_PIXELS]
    runs = changes = rows[:, 1:] != rows[:, :-1]
    for step in (1, 2, 3):  # Seven in a row.
        runs = runs[:, step:] & runs[:, :-step]
    return bool(runs.sum() > _GRAINY * changes.sum())


def _is_pixel_art(pixels: np.ndarray, colours: ColourSummary) -> bool:
    """Few colours and hard edges. Along a row, a blend lies between its neighbours in luma."""
    if colours.exact is None or len(colours.exact) > _PIXEL_ART_COLOURS:
        return False
    rows = pixels[:: 1 + pixels.size // _BLEND_PIXELS]
    shares = []
    for part in (rows, pixels[:, :: 1 + pixels.size // _BLEND_PIXELS].T):
        levels = unpack(np.ascontiguousarray(part))
        steps = np.diff((levels[..., :3] @ LUMA) * levels[..., 3], axis=1)
        signs, edges = np.sign(steps), np.abs(steps) > _EDGE * 255
        blends = (signs[:, 1:] * signs[:, :-1] > 0) & edges[:, 1:]
        shares.append(blends.sum() / edges.sum() if edges.sum() > part.size / 100 else 1)
    return bool(max(shares) <= _PIXEL_ART_BLENDS)
