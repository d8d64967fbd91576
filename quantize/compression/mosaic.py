"""Tiles from all over a large photo, on which a search can try its levels quickly."""

import numpy as np

from quantize.compression.analyse import Statistics
from quantize.compression.remap import LARGE_PHOTO

_TILE = 128  # Enough for the score's coarsest scale.
_SHARE, _LEAST_PIXELS = 1 / 14, 700_000
_GOLDEN = (5**0.5 - 1) / 2  # Its multiples spread evenly, however many are taken.


def mosaic_of(stats: Statistics) -> Statistics | None:
    """As wide as the photo, so that matches reach as many rows up. None if it would not pay."""
    (height, width), size = stats.pixels.shape, stats.pixels.size
    bands, columns = (
        -(-int(max(_SHARE * size, _LEAST_PIXELS)) // (width * _TILE)),
        -(-width // _TILE),
    )
    if stats.graphic or size <= LARGE_PHOTO or 3 * bands * _TILE > height:
        return None
    places = (np.arange(bands)[:, None] + np.arange(1, columns + 1) * _GOLDEN % 1) / bands
    tile_rows = (places * (height // _TILE)).astype(np.int32)

    def tiles(plane: np.ndarray, side: int) -> np.ndarray:
        return np.block(
            [
                [
                    plane[row * side :, column * side :][:side, :side]
                    for column, row in enumerate(band)
                ]
                for band in tile_rows
            ]
        )

    weights = stats.weights
    if weights.blocks.size > 1:
        weights = weights._replace(blocks=tiles(weights.blocks, _TILE >> weights.shift))
    return stats._replace(pixels=tiles(stats.pixels, _TILE), weights=weights)
