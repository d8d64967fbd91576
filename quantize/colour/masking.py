"""How much an error shows in each block of a picture: most where it is smooth.

Errors are masked by the contrast around them, at the scale of pixels and at the scale of blocks.
"""

import functools
from typing import NamedTuple

import numpy as np

from quantize.kernels import texture
from quantize.kernels.histogram import Weights
from quantize.kernels.texture import BLOCK, BLOCK_SHIFT
from quantize.threads import parallel_map, spans

_FINE_REACH, _COARSE_REACH = 0.6, 2.4  # Of each scale, in blocks.
_BAND_PIXELS = 1 << 21


class Masking(NamedTuple):
    fine: float  # The variances of luma at which each scale's half of the weight halves.
    coarse: float
    floor: float  # No texture hides everything.
    power: float


PHOTO = Masking(7.0, 3.5, 0.025, 1.0)  # The faintest texture hides streaks that a sky shows.
GRAPHIC = Masking(120.0, 52.0, 0.014, 0.65)  # An edge hides less than a texture does.


@functools.cache
def gaussian(sigma: float, radius: int) -> np.ndarray:
    window = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return np.asarray(window / window.sum(), np.float32)


def blur(plane: np.ndarray, sigma: float) -> np.ndarray:
    window, blurred = gaussian(sigma, round(2.5 * sigma)), np.empty_like(plane)
    texture.blur(plane, window, np.empty(plane.shape[1] + len(window), np.float32), blurred)
    return blurred


def block_contrast(pixels: np.ndarray) -> np.ndarray:
    """The standard deviation of luma about each block."""
    means, variances = np.empty((2, *(-(-side // BLOCK) for side in pixels.shape)), np.float32)
    texture.block_moments(
        pixels, np.empty((2, means.shape[1] * BLOCK), np.float32), means, variances
    )
    return np.sqrt(blur(variances, _FINE_REACH))


def masking_weights(pixels: np.ndarray, jobs: int, masking: Masking = PHOTO) -> Weights:
    """Weights that are about 1 where the picture is perfectly smooth."""
    height, width = pixels.shape
    blocks = np.empty((-(-height // BLOCK), -(-width // BLOCK)), np.float32)

    def weigh(rows: slice) -> None:
        means, fine = np.empty_like(blocks[rows]), np.empty_like(blocks[rows])
        columns = np.empty((2, blocks.shape[1] * BLOCK), np.float32)
        texture.block_moments(pixels[rows.start * BLOCK : rows.stop * BLOCK], columns, means, fine)
        coarse = np.abs(blur(means * means, _COARSE_REACH) - blur(means, _COARSE_REACH) ** 2)
        shown = 0.5 / (1 + blur(fine, _FINE_REACH) / masking.fine) + 0.5 / (
            1 + coarse / masking.coarse
        )
        blocks[rows] = (shown + masking.floor) ** masking.power

    parallel_map(weigh, spans(len(blocks), max(16, _BAND_PIXELS // (width * BLOCK))), jobs)
    return Weights(blocks, BLOCK_SHIFT)
