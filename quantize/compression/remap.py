"""From a picture and a palette to indices."""

from typing import NamedTuple

import numpy as np

from quantize.clustering.palette import distinct
from quantize.colour.histogram import count_colours, look_up, table_of
from quantize.colour.masking import block_contrast
from quantize.colour.spaces import SPACES
from quantize.compression.analyse import Statistics
from quantize.compression.constraints import Constraints, transparent_entry
from quantize.compression.palette import FittedPalette
from quantize.compression.palette_order import compacted, ordered
from quantize.formats.picture import IndexedImage, Picture
from quantize.mapping.nearest import map_nearest
from quantize.mapping.rate_distortion import GRAPHIC, PHOTO, CostParameters, remap_for_size
from quantize.mapping.target import Target
from quantize.options import CompressOptions
from quantize.pixels import NO_COLOURS, VISIBLE, among

LARGE_PHOTO = 4_000_000  # Above so many pixels, time counts for more than the last few bytes.
_FAR_MATCHES = {1: 0, 2: 0, 3: 8, 4: 16, 5: 32}  # By effort.
# The default lambda follows the palette's error, so that choosing for size adds a like share to it.
_LAMBDA, _LAMBDA_POWER, _LEAST_LAMBDA = 0.25, 0.75, 0.03
# Above this error, matches show as streaks, so lambda grows more slowly.
_COARSE_ERROR, _COARSE_POWER = 9.0, 0.35
_FLAT_RELIEF = 0.4  # How much lower it is in a flat picture, whose few details draw the eye.
# Fine palettes gain from passing on only part of the error. Coarse ones need it all to keep tones.
_DIFFUSION, _FLAT_DIFFUSION, _MOST_DIFFUSION = 0.69, 0.52, 0.995
_FINE_ERROR = 7.0
# A graphic that even so many entries fit this badly has shading in many hues. Unless it keeps most
# of its error, it gets rings of the wrong ones.
_MANY, _SHADED_ERROR, _SHADED_LEAK = 128, 10.0, 0.11
# A palette is coarse from this error on, and for a photo also up to so many entries.
_COARSE_PALETTE, _FEW_GIVEN, _FEW_LEARNT = 5.0, 64, 16
_HOLDS_ITS_PICTURE = 64  # A learnt palette of more entries leaves little outside its gamut.
_FLICKER = 2  # Levels by which a lossy source changes a pixel that is meant to be still.


class Remapped(NamedTuple):
    indexed: IndexedImage
    exact: bool = False
    photo: bool = False  # As opposed to a graphic.
    shadow: bool = False
    # For each byte of the PNG rows: the distance of the match that it was chosen for, or 0.
    parse: np.ndarray | None = None


def default_parameters(
    image: Picture, palette: FittedPalette, stats: Statistics, options: CompressOptions
) -> CostParameters:
    """For a picture with this full palette."""
    error = palette.error
    growth = min(error, _COARSE_ERROR) ** _LAMBDA_POWER
    growth *= max(error / _COARSE_ERROR, 1) ** _COARSE_POWER
    usual = _DIFFUSION + (_FLAT_DIFFUSION - _DIFFUSION) * stats.flat_share
    leak = (1 - usual) * min(1, _FINE_ERROR / max(error, 1e-9)) ** 0.5
    tuning = PHOTO if stats.photographic else GRAPHIC
    if not stats.photographic and len(palette.entries) > _MANY and error > _SHADED_ERROR:
        leak, tuning = min(leak, _SHADED_LEAK), tuning._replace(most_chroma=1 - _SHADED_LEAK)
    return CostParameters(
        lambda_=max(_LAMBDA * (1 - _FLAT_RELIEF * stats.flat_share) * growth, _LEAST_LAMBDA),
        diffusion=min(1 - leak, _MOST_DIFFUSION) * options.dither_strength,
        far_matches=_FAR_MATCHES[options.effort],
        flat_share=stats.flat_share,
        tuning=tuning,
        mixing=_needs_mixing(image.timing is not None, palette, stats, options),
    )


def _needs_mixing(
    animated: bool, palette: FittedPalette, stats: Statistics, options: CompressOptions
) -> bool:
    """Whether the palette is so coarse that tone and grain come before bytes."""
    size, coarse = len(palette.entries), palette.error > _COARSE_PALETTE
    if options.linear_light:
        return True
    if options.palette is not None or (options.keep and options.colors is not None):
        return coarse or (size <= _FEW_GIVEN and not stats.graphic)
    if stats.graphic or options.quality is not None or options.max_size is not None:
        return False
    return size <= _FEW_LEARNT and not animated


def remap(
    image: Picture,
    stats: Statistics,
    constraints: Constraints,
    palette: np.ndarray,
    parameters: CostParameters,
    options: CompressOptions,
    *,
    bounded: bool = False,
) -> Remapped:
    """If `bounded`, the worst spot is mended, for which the palette may grow."""
    pixels, keep, fitted = stats.pixels, constraints.keep, constraints.given is None
    frames = pixels.reshape(image.frames.shape)
    indices, parse = choose(frames, stats, constraints, palette, parameters, options)
    indexed = IndexedImage(palette, indices.reshape(image.frames.shape))
    if bounded:
        from quantize.compression.worst_spot import limit_worst_error

        indexed = limit_worst_error(pixels, indexed, block_contrast(pixels), constraints.k)
    if len(image.frames) > 1:
        from quantize.compression.temporal import Holder

        flickers = image.source and image.source.header.lossy and options.dither != "none"
        holder = Holder(_FLICKER if flickers else 0)
        for frame, chosen in zip(image.frames, indexed.frames, strict=True):
            holder.hold(frame, chosen)
    if fitted:
        indexed = compacted(indexed, keep, pixels, thoroughly=stats.graphic)
    return Remapped(
        indexed, False, not stats.graphic, len(stats.shadow) > 0, None if stats.pixel_art else parse
    )


def target_for(
    stats: Statistics,
    constraints: Constraints,
    parameters: CostParameters,
    options: CompressOptions,
    palette: np.ndarray,
) -> Target:
    target = Target(
        palette, SPACES[options.space], constraints.keep, learnt=constraints.given is None
    )
    if options.dither != "auto":
        return target
    # Where only some steps of a gradient have entries, to pin those would draw bands.
    flats = stats.colours.flats
    whole = [steps for steps in (flats.steps, stats.shadow) if among(steps, palette).all()]
    shifted = target.learnt and (stats.pixel_art or not parameters.mixing)
    return target._replace(
        pinned=np.concatenate([constraints.keep, flats.colours, *whole]),
        undithered=_undithered(stats) if shifted else NO_COLOURS,
    )


def choose(
    frames: np.ndarray,
    stats: Statistics,
    constraints: Constraints,
    palette: np.ndarray,
    parameters: CostParameters,
    options: CompressOptions,
) -> tuple[np.ndarray, np.ndarray | None]:
    """The indices, and their parse if they were chosen for size."""
    pixels, jobs, fitted = stats.pixels, options.threads, constraints.given is None
    if len(palette) == 1:
        return np.zeros(pixels.shape, np.uint8), None
    target = target_for(stats, constraints, parameters, options, palette)
    if options.dither == "auto" and not parameters.mixing:
        return remap_for_size(pixels, target, stats.weights, parameters, jobs)
    if options.dither == "none" or not options.dither_strength:
        return map_nearest(pixels, target, jobs), None
    from quantize.mapping import dither, gamut  # Most runs need none of their kernels.

    target = target._replace(space=dither.space_for(target, options))
    in_gamut = options.dither not in dither.THRESHOLD_METHODS and not (
        fitted and len(palette) > _HOLDS_ITS_PICTURE
    )
    if in_gamut:
        pixels = gamut.clipped(pixels, target, options.linear_light, jobs)
    if options.dither == "auto" and parameters.lambda_:
        return remap_for_size(pixels, target, stats.weights, parameters, jobs)
    return dither.remap_dithered(
        pixels.reshape(frames.shape), target, options, in_gamut=in_gamut
    ), None


def _undithered(stats: Statistics) -> np.ndarray:
    """Colours that are better shifted than dithered. With a given palette, tone comes first."""
    exact = stats.colours.exact
    return exact if stats.pixel_art and exact is not None else stats.colours.flats.large


def remap_exactly(image: Picture, constraints: Constraints) -> Remapped | None:
    """The picture without loss, if a palette within the constraints can hold it."""
    if (palette := _exact_palette(image, constraints)) is None:
        return None
    table = table_of(palette, np.arange(len(palette)), keep_hidden=True)
    indices = look_up(image.frames, table, int((palette < VISIBLE).argmax()))
    return Remapped(IndexedImage(palette, indices), exact=True)


def _exact_palette(image: Picture, constraints: Constraints) -> np.ndarray | None:
    keep, given, k, _ = constraints
    for keep_hidden in (True, False) if constraints.keep_hidden else (False,):
        if counted := count_colours(image.pixels, k, keep_hidden=keep_hidden):
            own = distinct(keep, counted[0])
            if not keep_hidden and own.min() < VISIBLE:
                own[own.argmin()] = transparent_entry(image.pixels)[0]
            if given is not None:
                return given if among(own[own >= VISIBLE], given).all() else None
            if len(own) <= k:
                spare = bool(image.timing) and own.min() >= VISIBLE and 16 < len(own) < k
                return ordered(np.append(own, np.zeros(int(spare), np.uint32)), image.pixels)
    return None
