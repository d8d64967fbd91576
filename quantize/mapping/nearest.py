"""The nearest entry for each pixel."""

import numpy as np

from quantize.kernels import nearest
from quantize.mapping.target import Target
from quantize.threads import LEAST_STRIP, parallel_map, strips


def map_nearest(pixels: np.ndarray, target: Target, jobs: int) -> np.ndarray:
    indices = np.empty(pixels.shape, np.uint8)

    def work(rows: slice) -> None:
        flat, chosen = pixels[rows].reshape(-1), indices[rows].reshape(-1)
        nearest.map_nearest(flat, target.space, target.grid(), chosen)

    # The result is exact, so here the strips may follow the core count: each fills its own grid.
    parallel_map(
        work, strips(pixels, max(LEAST_STRIP, pixels.size // jobs + pixels.shape[1])), jobs
    )
    return indices
