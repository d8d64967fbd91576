"""How much an error shows in each block of a picture: most where it is smooth.

Errors are masked by the contrast around them, at the scale of pixels and at the scale of blocks.
"""

import functools

import numpy as np

from quantize.kernels import texture
from quantize.kernels.histogram import Weights
from quantize.kernels.texture import BLOCK, BLOCK_SHIFT
from quantize.threads import parallel_map, spans

# Variances of luma at which each scale's share of the weight halves, and its reach in blocks.
_FINE_CONTRAST, _COARSE_CONTRAST = 120.0, 52.0
_FINE_REACH, _COARSE_REACH = 0.6, 2.4
_FINE_SHARE = 0.55
_FLOOR = 0.014  # No texture hides everything.
_BAND_PIXELS = 1 << 21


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


def masking_weights(pixels: np.ndarray, jobs: int) -> Weights:
    """Weights that are about 1 where the picture is perfectly smooth."""
    height, width = pixels.shape
    blocks = np.empty((-(-height // BLOCK), -(-width // BLOCK)), np.float32)

    def weigh(rows: slice) -> None:
        means, fine = np.empty_like(blocks[rows]), np.empty_like(blocks[rows])
        columns = np.empty((2, blocks.shape[1] * BLOCK), np.float32)
        texture.block_moments(pixels[rows.start * BLOCK : rows.stop * BLOCK], columns, means, fine)
        coarse = np.abs(blur(means * means, _COARSE_REACH) - blur(means, _COARSE_REACH) ** 2)
        shown = _FINE_SHARE / (1 + blur(fine, _FINE_REACH) / _FINE_CONTRAST)
        blocks[rows] = shown + (1 - _FINE_SHARE) / (1 + coarse / _COARSE_CONTRAST) + _FLOOR

    parallel_map(weigh, spans(len(blocks), max(16, _BAND_PIXELS // (width * BLOCK))), jobs)
    return Weights(blocks, BLOCK_SHIFT)
