"""Error diffusion and threshold dithering."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from quantize.clustering.grid import typical_gap
from quantize.colour.spaces import LUMA, SPACES, luma_chroma, mixing_space, project
from quantize.kernels import diffusion, gamut
from quantize.kernels.colour import Space
from quantize.kernels.diffusion import Dither
from quantize.mapping.gamut import grey_pairs, mixtures
from quantize.mapping.target import Target
from quantize.options import CompressOptions
from quantize.pixels import is_opaque, pack, unpack
from quantize.threads import LEAST_STRIP, parallel_map, strips


class _Method(NamedTuple):
    stencil: tuple[float, ...] = (0,) * 6
    serpentine: bool = False
    sway: float = 0  # How far the pattern moves a choice, in gaps between entries.


_METHODS = {
    # Turning at each row's end leaves no diagonal worms, and a little noise no stripes. The
    # negative shares push the error to finer grain, as a noise shaper of higher order does.
    "auto": _Method((0.68, -0.12, 0.2, 0.48, -0.12, -0.12), serpentine=True, sway=0.3),
    "floyd-steinberg": _Method((7 / 16, 0, 3 / 16, 5 / 16, 1 / 16, 0)),
    "atkinson": _Method((1 / 8,) * 6),
    "ordered": _Method(sway=1),
    "blue-noise": _Method(sway=1),
}
THRESHOLD_METHODS = ("ordered", "blue-noise")
# Between entries this many levels apart, as inks are, plain RGB leaves the least error.
_INKS = 100
_CHROMA = {False: 1.1, True: 0.85}  # With a learnt palette, hues are near, and grain shows more.
_BAYER_SIDE = 16
_HEADROOM = 1.5  # Cubes of colour. A mixture with little of a far entry needs that much error.
# With a learnt palette, more error than this would only call up specks of an accent's entry.
_LEAST_LIMIT, _LIMIT_PER_GAP = 24.0, 2.0
_WARM_UP_ROWS = 16  # Dithered above a strip and thrown away, so that no seam shows.
_CORNERS = pack(np.indices((2, 2, 2)).reshape(3, 8).T * 255)  # Black is first and white last.


def space_for(target: Target, options: CompressOptions) -> Space:
    """Error is linear in any case. The space only says which entry is nearest."""
    far_apart = typical_gap(project(target.palette, SPACES["rgb"]).T) > _INKS
    mix = np.eye(3) if far_apart or options.space == "rgb" else luma_chroma(_CHROMA[target.learnt])
    return mixing_space(mix, options.linear_light)


def remap_dithered(
    frames: np.ndarray, target: Target, options: CompressOptions, *, in_gamut: bool
) -> np.ndarray:
    """Unless the pixels are `in_gamut`, no error may take one out of the cube of colours."""
    pixels = frames.reshape(-1, frames.shape[2])
    indices, pattern = np.empty(pixels.shape, np.uint8), _pattern(options.dither)
    # The pattern starts again with each frame, so that it stands still.
    pattern_rows = np.arange(len(pixels), dtype=np.int32) % frames.shape[1] % len(pattern)
    pattern *= options.dither_strength
    by_mixture = options.dither in THRESHOLD_METHODS and target.has_opaque
    if not (by_mixture and is_opaque(pixels)):
        dither = _dither(target, pattern, options, _HEADROOM * in_gamut)
        _diffuse(pixels, pattern_rows, target, dither, options.threads, indices)
    if by_mixture:
        _threshold(pixels, pattern_rows, pattern + 0.5, target, options, indices)
    return indices


def _dither(target: Target, pattern: np.ndarray, options: CompressOptions, room: float) -> Dither:
    method, corners = _METHODS[options.dither], project(_CORNERS, target.space)
    margin = room * np.ptp(corners, axis=1)
    bounds = np.stack([corners.min(axis=1) - margin, corners.max(axis=1) + margin])
    bounds[0, 3] = -255 * target.space.alpha
    grey = corners[:, -1] - corners[:, 0]
    swing = grey * method.sway * min(typical_gap(target.features) / np.linalg.norm(grey), 1)
    stencil = np.array(method.stencil, np.float32) * options.dither_strength
    limit = (
        max(_LEAST_LIMIT, _LIMIT_PER_GAP * typical_gap(target.features)) if target.learnt else 1e4
    )
    greys = grey_pairs(target.palette)
    return Dither(
        stencil, method.serpentine, pattern, swing.astype(np.float32), bounds, limit, greys
    )


def _diffuse(
    pixels: np.ndarray,
    pattern_rows: np.ndarray,
    target: Target,
    dither: Dither,
    jobs: int,
    indices: np.ndarray,
) -> None:
    width, pins = pixels.shape[1], target.pins()

    def work(rows: slice) -> None:
        part = slice(max(0, rows.start - _WARM_UP_ROWS), rows.stop)
        scratch = np.empty((4, width), np.float32), np.zeros((2, 4, width + 3), np.float32)
        diffusion.diffuse(
            pixels[part],
            pattern_rows[part],
            target.space,
            target.grid(),
            pins,
            dither,
            *scratch,
            indices[rows],
        )

    parallel_map(work, strips(pixels, 2 * LEAST_STRIP + pixels.size // 16), jobs)


def _threshold(
    pixels: np.ndarray,
    pattern_rows: np.ndarray,
    pattern: np.ndarray,
    target: Target,
    options: CompressOptions,
    indices: np.ndarray,
) -> None:
    """Each colour is a mixture of entries, from dark to light, and the pattern picks among them."""
    palette = target.palette
    found = mixtures(pixels, target, options.linear_light, options.threads)
    order = np.argsort(unpack(palette)[:, :3] @ LUMA, kind="stable").astype(np.uint8)
    rows, numbers = np.zeros(gamut.SIDE**3, np.int32), np.arange(len(found.nodes))
    rows[found.nodes] = numbers
    totals = np.zeros((len(numbers), 1 << (len(palette) - 1).bit_length()), np.float32)
    for places, shares in zip(np.argsort(order)[found.entries].T, found.shares.T, strict=True):
        totals[numbers, places] += shares
    np.cumsum(totals, axis=1, out=totals)
    pins = target._replace(pinned=palette).pins()

    def work(part: slice) -> None:
        gamut.threshold(
            pixels[part], pattern_rows[part], pattern, rows, totals, order, pins, indices[part]
        )

    parallel_map(work, strips(pixels, LEAST_STRIP), options.threads)


def _pattern(method: str) -> np.ndarray:
    """Thresholds, evenly spread between -1/2 and 1/2: Bayer's (1973), or blue noise."""
    if method == "ordered":
        ranks = np.zeros((1, 1))
        while len(ranks) < _BAYER_SIDE:
            ranks = np.block([[4 * ranks, 4 * ranks + 2], [4 * ranks + 3, 4 * ranks + 1]])
    else:
        ranks = np.load(Path(__file__).with_name("blue_noise.npy"))
    return np.asarray((ranks + 0.5) / ranks.size - 0.5, np.float32)
