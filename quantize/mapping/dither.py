"""The nearest entry, error diffusion and ordered dithering."""

import numpy as np

from quantize.clustering.grid import typical_gap
from quantize.colour.spaces import project
from quantize.kernels import diffusion, nearest
from quantize.kernels.diffusion import PATTERN_SIDE, Dither
from quantize.mapping.target import Target
from quantize.pixels import pack
from quantize.threads import parallel_map, strips

# Right, two right, down left, down, down right, two down.
_STENCILS = {
    "floyd-steinberg": np.array([7, 0, 3, 5, 1, 0]) / 16,
    "atkinson": np.ones(6) / 8,
    "ordered": np.zeros(6),
}
_WARM_UP_ROWS = 16  # Dithered above a strip and thrown away, so that no seam shows.
_LEAST_STRIP = 1 << 17  # Pixels that make a thread worth starting.
_CORNERS = pack(np.indices((2, 2, 2)).reshape(3, 8).T * 255)  # Black is first and white last.


def map_nearest(pixels: np.ndarray, target: Target, jobs: int) -> np.ndarray:
    indices = np.empty(pixels.shape, np.uint8)

    def work(rows: slice) -> None:
        flat, chosen = pixels[rows].reshape(-1), indices[rows].reshape(-1)
        nearest.map_nearest(flat, target.space, target.grid(), chosen)

    # The result is exact, so here the strips may follow the core count: each fills its own grid.
    parallel_map(
        work, strips(pixels, max(_LEAST_STRIP, pixels.size // jobs + pixels.shape[1])), jobs
    )
    return indices


def remap_dithered(
    pixels: np.ndarray, target: Target, method: str, strength: float, jobs: int
) -> np.ndarray:
    if method == "none":
        return map_nearest(pixels, target, jobs)
    indices, width = np.empty(pixels.shape, np.uint8), pixels.shape[1]
    corners = project(_CORNERS, target.space)
    bounds = np.stack([corners.min(axis=1), corners.max(axis=1)])
    bounds[0, 3] = -255 * target.space.alpha
    grey = corners[:, -1] - corners[:, 0]
    swing = grey / np.linalg.norm(grey) * min(typical_gap(target.features), np.linalg.norm(grey))
    pattern = np.multiply.outer(swing * strength * (method == "ordered"), _bayer())
    stencil = _STENCILS[method] * strength
    dither, pins = (
        Dither(*(a.astype(np.float32) for a in (stencil, pattern, bounds))),
        target.pins(),
    )

    def work(rows: slice) -> None:
        top = max(0, rows.start - _WARM_UP_ROWS)
        scratch = np.empty((4, width), np.float32), np.zeros((2, 4, width + 3), np.float32)
        part, grid = pixels[top : rows.stop], target.grid()
        diffusion.diffuse(part, top, target.space, grid, pins, dither, *scratch, indices[rows])

    parallel_map(work, strips(pixels, 2 * _LEAST_STRIP + pixels.size // 16), jobs)
    return indices


def _bayer() -> np.ndarray:
    """Bayer's (1973) thresholds, evenly spread between -1/2 and 1/2."""
    ranks = np.zeros((1, 1))
    while len(ranks) < PATTERN_SIDE:
        ranks = np.block([[4 * ranks, 4 * ranks + 2], [4 * ranks + 3, 4 * ranks + 1]])
    return (ranks + 0.5) / ranks.size - 0.5
