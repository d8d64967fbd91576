"""From packed pixels to the four features in which distances are measured."""

from typing import NamedTuple

import numpy as np

from quantize.jit.dispatch import kernel
from quantize.jit.signatures import Floats, Floats2, Out, Pixels, helper
from quantize.jit.simd import bitcast

f32 = np.float32


class Space(NamedTuple):
    """A colour space. Its first three features are premultiplied; the fourth is 0 where opaque."""

    curved: int  # Whether `mix` applies to cone responses rather than to RGB levels.
    light: int  # Whether levels become light first, as they must for a curved space.
    linear: Floats  # The light of each of the 256 levels.
    cones: Floats2  # 3 x 4: from linear RGB, with a bias in the last column.
    mix: Floats2  # 3 x 4: to the features, with an offset in the last column.
    alpha: float  # The fourth feature of one level of alpha.


@helper
def cube_root(value: np.float32) -> np.float32:
    """For values >= 0: a guess from the exponent, then Newton steps on the inverse root."""
    value = max(value, f32(1e-18))  # Keeps the fourth power of the inverse root finite.
    root = bitcast(np.int32(f32(0x54A2FA8C) - f32(bitcast(value)) * f32(1 / 3)))
    third = value * f32(1 / 3)
    for _ in range(3):
        root = root * f32(4 / 3) - third * root * root * root * root
    return value * root * root


@helper
def channel(pixel: int, number: int) -> np.int32:
    return np.int32((pixel >> (8 * number)) & 255)


@helper
def is_uniform(pixels: Pixels) -> bool:
    differing = 0
    for i in range(len(pixels)):
        differing |= pixels[i] ^ pixels[0]
    return differing == 0


@helper
def affine_row(matrix: Floats2, row: int) -> tuple[np.float32, ...]:
    """A row held in registers, so that the loop that uses it can vectorise."""
    return matrix[row, 0], matrix[row, 1], matrix[row, 2], matrix[row, 3]


@helper
def affine(row: tuple[np.float32, ...], x: np.float32, y: np.float32, z: np.float32) -> np.float32:
    return row[0] * x + row[1] * y + row[2] * z + row[3]


@helper
def to_cone_responses(cones: Floats2, first: Floats, second: Floats, third: Floats) -> None:
    """Turn three planes of linear RGB into cube-rooted cone responses, in place."""
    long, medium, short = affine_row(cones, 0), affine_row(cones, 1), affine_row(cones, 2)
    for i in range(len(first)):
        red, green, blue = first[i], second[i], third[i]
        first[i] = cube_root(affine(long, red, green, blue))
        second[i] = cube_root(affine(medium, red, green, blue))
        third[i] = cube_root(affine(short, red, green, blue))


@helper
def project_row(pixels: Pixels, space: Space, features: Floats2) -> None:
    count = len(pixels)
    first, second, third, fourth = features[0], features[1], features[2], features[3]
    if space.light:
        for i in range(count):
            first[i] = space.linear[pixels[i] & 255]
            second[i] = space.linear[(pixels[i] >> 8) & 255]
            third[i] = space.linear[(pixels[i] >> 16) & 255]
        if space.curved:
            to_cone_responses(space.cones, first[:count], second, third)
    else:
        for i in range(count):
            pixel = pixels[i]
            first[i], second[i], third[i] = channel(pixel, 0), channel(pixel, 1), channel(pixel, 2)
    rows = affine_row(space.mix, 0), affine_row(space.mix, 1), affine_row(space.mix, 2)
    for i in range(count):
        x, y, z, alpha = first[i], second[i], third[i], channel(pixels[i], 3)
        cover = f32(1) if alpha == 255 else f32(alpha) * f32(1 / 255)
        first[i] = affine(rows[0], x, y, z) * cover
        second[i] = affine(rows[1], x, y, z) * cover
        third[i] = affine(rows[2], x, y, z) * cover
        fourth[i] = f32(np.int32(alpha - 255)) * space.alpha


@kernel
def project(pixels: Pixels, space: Space, features: Out[Floats2]) -> None:
    """Fill the first len(pixels) columns of `features` (4 x at least that many)."""
    project_row(pixels, space, features)
