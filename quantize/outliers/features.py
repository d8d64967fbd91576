"""Each small cell of a picture as a point: its colour, and its texture at three scales."""

import itertools
import math

import numpy as np
from PIL import Image

from quantize.colour.masking import blur
from quantize.kernels import neighbourhood
from quantize.kernels.neighbourhood import CELL, ENERGIES
from quantize.pixels import pack, unpack

_WORKING_PIXELS = 300_000  # A picture of four times this is halved, and so on.
_LEAST_SIDE = 64
_POOLING = (1.2, 1.6, 2.2)  # In cells, for each scale.
_SURROUND = 8.0  # In fours of cells.
_DILATIONS = (1, 3, 5)  # One after the other, they reach over a square of 19 cells.
_NOISE = 1.0  # Energy that is added to all, in squared levels at mid grey.
_DARK = 24.0  # Levels that are added to luma before anything is divided by it.
COLOURS = slice(0, 3)  # These features follow the light. The others do not.


def cell_features(pixels: np.ndarray) -> np.ndarray | None:
    """Features x rows x columns, or None for a picture that is too small to have a texture."""
    if (factor := math.isqrt(pixels.size // _WORKING_PIXELS)) > 1:
        image = Image.frombuffer("RGBX", pixels.shape[::-1], unpack(pixels), "raw", "RGBX", 0, 1)
        pixels = pack(np.asarray(image.reduce(factor)))
    if min(pixels.shape) < _LEAST_SIDE:
        return None
    rows, columns = (side // CELL for side in pixels.shape)
    luma = np.empty((rows * CELL, columns * CELL), np.float32)
    features = np.zeros((6 + ENERGIES * len(_POOLING), rows, columns), np.float32)
    neighbourhood.split_colours(pixels, luma, features[COLOURS])
    colours = features[COLOURS] / CELL**2
    colours[0] += _DARK
    colours[1:] /= colours[0]
    colours[0] = np.log(colours[0])
    surround = np.array([_surround(plane) for plane in colours])
    for number, plane in enumerate(colours):
        features[number] = blur(plane, 0.8)
        features[3 + number] = features[number] - surround[number]
    gain = np.square((128 + _DARK) / np.exp(surround[0]))
    for scale, sigma in enumerate(_POOLING):
        planes, side = features[6 + ENERGIES * scale :][:ENERGIES], CELL >> scale
        neighbourhood.add_energies(
            luma, side, np.zeros((ENERGIES, luma.shape[1]), np.float32), planes
        )
        for plane in planes:
            np.log(blur(plane, sigma) * (gain / side**2) + _NOISE, out=plane)
        if side > 1:
            luma = luma[::2] + luma[1::2]
            luma = (luma[:, ::2] + luma[:, 1::2]) * np.float32(0.25)
    return features


def with_top_hats(features: np.ndarray) -> np.ndarray:
    """Led by how far each colour lies above its opening and below its closing. A gap in a part has
    the colour and the texture of the ground, but lies between the part's."""
    both = np.concatenate([features[COLOURS], -features[COLOURS]])
    return np.concatenate([-_dilated(-_dilated(both)) - both, features])


def _dilated(planes: np.ndarray) -> np.ndarray:
    for axis, step in itertools.product((1, 2), _DILATIONS):
        places = np.arange(planes.shape[axis])
        before, after = (planes.take(places + by, axis, mode="clip") for by in (-step, step))
        planes = np.maximum(planes, np.maximum(before, after))
    return planes


def resized(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    method = Image.Resampling.BILINEAR if shape[0] > len(plane) else Image.Resampling.BOX
    return np.array(Image.fromarray(plane).resize((shape[1], shape[0]), method))


def _surround(plane: np.ndarray) -> np.ndarray:
    """A wide blur. The slope is taken out first, so that it holds at the edges too."""
    small = resized(plane, tuple(side // 4 for side in plane.shape))
    slope = np.zeros_like(plane)
    for axis, side in enumerate(plane.shape):
        places = (np.arange(side, dtype=np.float32) - (side - 1) / 2).reshape(
            (-1, 1) if axis == 0 else -1
        )
        slope += places * ((plane * places).mean() / np.square(places).mean())
    return slope + resized(blur(small - resized(slope, small.shape), _SURROUND), plane.shape)
