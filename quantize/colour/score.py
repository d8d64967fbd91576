"""A fast perceptual score on the SSIMULACRA2 scale: 100 is identical, 90 shows no loss.

It pools the metric's published weights, less those too small to move a score, so most planes of
the pyramid are never computed.
"""

from collections.abc import Callable

import numpy as np

from quantize.colour.masking import gaussian
from quantize.colour.spaces import XYB
from quantize.kernels import ssimulacra2
from quantize.kernels.ssimulacra2 import MARGIN, RADIUS, RING, SCALES
from quantize.pixels import is_opaque
from quantize.threads import parallel_map, spans

# By place in the order channel, scale, norm (1, 4), map (SSIM, detail gained, detail lost).
_WEIGHTS = np.zeros(108)
for _place, _weight in {
    9: 1.104, 15: 1.842, 16: 11.44, 21: 1.879, 22: 10.95, 25: 0.968, 28: 0.998,
    39: 7.467, 41: 17.45, 45: 6.684, 47: 1.028, 48: 225.2, 51: 19.21, 54: 176.4, 57: 24.43,
    58: 0.285, 63: 34.78, 64: 44.84,
    93: 8.827, 94: 23.19, 96: 95.11, 97: 0.986, 98: 0.983, 100: 171.3, 101: 0.981,
}.items():  # fmt: skip
    _WEIGHTS[_place] = _weight

_LEAST_SIDE = 8  # Of a scale that counts.
# The reference has black beyond every edge, which decides the score of a small picture. A larger
# one is mirrored above and below, as in the `ssimulacra2` package, so that its bands join.
_SMALL = 224
_BACKGROUNDS = (229.5, 25.5)  # A picture with alpha scores the worse of its looks on these greys.
_BAND_PIXELS, _BAND_ROWS = 1 << 20, 512  # Bands are scored apart, and tall enough for every scale.


def score(
    original: np.ndarray,
    other: Callable[[slice], np.ndarray],
    jobs: int = 1,
    residual: np.ndarray | None = None,
    light_only: bool = False,
) -> float:
    """How like `original` another picture is. `other` gives a band of its packed pixels.

    `residual` is what the original's 8 bits lack of its 16, as in `Picture`.
    """
    height, width = original.shape
    sizes = [(-(-height >> scale), -(-width >> scale)) for scale in range(SCALES)]
    # As in the reference, a scale is halved once more if it is large enough, and with fewer scales
    # the weights close ranks. A picture too small for the reference is scored on three.
    scales = 1 + sum(min(size) >= _LEAST_SIDE for size in sizes[:-1])
    scales = scales if scales > 1 else 3
    weights = _WEIGHTS[: 18 * scales].reshape(3, scales, 6).swapaxes(0, 1)
    wanted = np.ascontiguousarray(weights.any(axis=2), np.uint8)

    def compare(rows: slice) -> np.ndarray:
        first, second = np.ascontiguousarray(original[rows]), other(rows)
        fine = first[:0] if residual is None else np.ascontiguousarray(residual[rows])
        pair = ssimulacra2.Pair(first, fine, second, min(height, width) > _SMALL)
        sums = np.zeros((len(_BACKGROUNDS), 3 * scales, 6))
        shapes = ((scales, 6), (3 * scales, 2 * RING), (5,))
        scratch = ssimulacra2.Scratch(*(np.zeros((*s, width + MARGIN), np.float32) for s in shapes))
        alike = light_only or (is_opaque(first) and is_opaque(second))
        for place, grey in enumerate(_BACKGROUNDS):
            if alike and place:
                sums[place] = sums[0]
            else:
                window = gaussian(1.5, RADIUS)
                ssimulacra2.compare(pair, grey, XYB, window, wanted, scratch, sums[place])
        return sums

    bands = spans(height, max(_BAND_ROWS, _BAND_PIXELS // width), 1 << (SCALES - 1))
    areas = np.prod(sizes[:scales], axis=1)[:, None, None]
    means = np.sum(parallel_map(compare, bands, jobs), axis=0).reshape(-1, scales, 3, 6) / areas
    means[..., 3:] **= 0.25
    error = 0.9562382616834844 * float((means * weights).sum(axis=(1, 2, 3)).max())
    error = error * (
        2.326765642916932 + error * (6.248496625763138e-5 * error - 0.020884521182843837)
    )
    return float(100 - 10 * error**0.6276336467831387)
