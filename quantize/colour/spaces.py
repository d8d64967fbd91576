"""The colour spaces: from pixels to features, and from features back to pixels.

Features are premultiplied about mid grey, with a fourth for alpha. The squared distance between two
colours is then the mean of how far apart they look on black and on white, so one path serves RGB
and RGBA, and the colour under alpha 0 counts for nothing.
"""

import numpy as np

from quantize.kernels import colour
from quantize.kernels.colour import Space
from quantize.pixels import pack

LUMA = np.array([0.27, 0.65, 0.08])  # Between the weights of Rec. 601 and Rec. 709.
_LEVELS = np.arange(256) / 255
_LIGHT = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)

# Björn Ottosson's Oklab (2020), stretched so that black to white is 255 long.
_OKLAB_CONES = [
    [0.4122214708, 0.5363325363, 0.0514459929, 0],
    [0.2119034982, 0.6806995451, 0.1073969566, 0],
    [0.0883024619, 0.2817188376, 0.6299787005, 0],
]
_OKLAB_MIX = 255 * np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)
# The cone responses of JPEG XL's XYB, in which SSIMULACRA2 compares pictures.
_XYB_BIAS = 0.0037930732552754493
_XYB_CONES = [
    [0.30, 0.622, 0.078, _XYB_BIAS],
    [0.23, 0.692, 0.078, _XYB_BIAS],
    [0.24342268924547819, 0.20476744424496821, 0.5518098665095536, _XYB_BIAS],
]
# The weighted space has those cones, with a bias that spaces greys within 4 levels of how sRGB
# does, so that dithering keeps tones. Then luma, red against green, and blue against yellow, each
# scaled by how much an error in it shows; black to white is 255 long.
_WEIGHTED_CONES = [[*row[:3], 0.0065] for row in _XYB_CONES]
_WEIGHTED_MIX = 312.7 * np.array([[0.5, 0.5, 0.0], [7.0, -7.0, 0.0], [-0.85, -0.85, 1.7]])


def _space(mix: np.ndarray, cones: list[list[float]] | None = None, light: bool = False) -> Space:
    black, white = (
        np.cbrt(np.array(cones) @ [i, i, i, 1]) if cones else [i if light else 255 * i] * 3
        for i in (0, 1)
    )
    black, white = mix @ black, mix @ white
    return Space(
        curved=int(cones is not None),
        light=int(light or cones is not None),
        linear=_LIGHT.astype(np.float32),
        cones=np.array(cones or np.zeros((3, 4)), np.float32),
        mix=np.column_stack([mix, -(black + white) / 2]).astype(np.float32),
        alpha=float(np.linalg.norm(white - black)) / 2 / 255,
    )


SPACES = {
    "rgb": _space(np.eye(3)),
    "weighted": _space(_WEIGHTED_MIX, _WEIGHTED_CONES),
    "oklab": _space(_OKLAB_MIX, _OKLAB_CONES),
}
XYB = _space(np.eye(3), _XYB_CONES)


def luma_chroma(chroma: float) -> np.ndarray:
    """A matrix from RGB to luma, and to two axes of chroma that are scaled by `chroma`."""
    return np.array(
        [LUMA, np.array([0.67, -1, 0.33]) * chroma, np.array([0.23, 0.7, -0.93]) * chroma]
    )


def mixing_space(mix: np.ndarray, linear_light: bool) -> Space:
    """A space that is linear in levels, or in light, so that dither in it keeps their mean."""
    return _space(255 * mix, light=True) if linear_light else _space(mix)


def to_light(levels: np.ndarray) -> np.ndarray:
    """From 0 to 255, like the levels."""
    if np.asarray(levels).dtype == np.uint8:
        return (255 * _LIGHT).take(levels)
    return np.asarray(np.interp(levels, np.arange(256), 255 * _LIGHT))


def to_levels(light: np.ndarray) -> np.ndarray:
    return np.asarray(np.interp(light, 255 * _LIGHT, np.arange(256)))


def project(pixels: np.ndarray, space: Space) -> np.ndarray:
    """The features of n packed pixels, as 4 x n."""
    features = np.empty((4, len(pixels)), np.float32)
    colour.project(pixels, space, features)
    return features


def to_pixels(centroids: np.ndarray, space: Space) -> np.ndarray:
    """The packed pixels nearest to k x 4 features."""
    alpha = np.clip(255 + centroids[:, 3:] / space.alpha, 0, 255)
    levels = _undo(space.mix, centroids[:, :3] / np.maximum(alpha / 255, 1e-6))
    if space.curved:
        levels = to_levels(255 * _undo(space.cones, levels**3))
    return pack(np.clip(np.rint(np.hstack([levels, alpha])), 0, 255).astype(np.uint8))


def _undo(affine: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.asarray((values - affine[:, 3]) @ np.linalg.inv(affine[:, :3].astype(float)).T)
