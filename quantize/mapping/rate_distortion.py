"""`--dither auto`: each pixel is chosen for its looks and for what it adds to the file.

The constants were tuned together, for the fewest bytes at equal SSIMULACRA2 with no more streaks
than pngquant's.
"""

from typing import NamedTuple

import numpy as np

from quantize.colour.spaces import SPACES
from quantize.jit.simd import WIDTH, padded
from quantize.kernels import literals, optimal_parse, rd_remap
from quantize.kernels.deflate_tokens import WINDOW
from quantize.kernels.histogram import Weights
from quantize.kernels.literals import Entries, Row
from quantize.kernels.optimal_parse import Parser, TokenCosts
from quantize.kernels.rd_remap import NoiseShaping, Scratch
from quantize.mapping.target import Target
from quantize.pixels import OPAQUE, is_opaque, pack, per_byte
from quantize.threads import STRIP_PIXELS, parallel_map, strips


class Tuning(NamedTuple):
    costs: TokenCosts  # Where nothing is flat.
    gains: tuple[float, ...]  # Luma, red-green, blue-yellow and alpha.
    # Where error comes from: the left, above left, above and above right. Scaled by the diffusion.
    luma_taps: tuple[float, ...]
    chroma_taps: tuple[float, ...]
    most_chroma: float = 0.72  # More diffusion would sprinkle a coarse palette's brightest hues.


# As in a separable filter, the corner's tap is negative, so that error which runs along a row or
# down a column is dear. In a sky it would show as a streak.
PHOTO = Tuning(
    TokenCosts(4.6, 4.8, 7.6, 1.6, 6.3, 0.45, 10.0, 10.0),
    gains=(1.0, 0.38, 0.5, 1.15),
    luma_taps=(0.63, -0.39, 0.83, -0.07),
    chroma_taps=(0.61, -0.33, 0.27, 0.0),
)
GRAPHIC = Tuning(
    TokenCosts(6.5, 4.4, 8.0, 2.1, 5.7, 0.45, 10.0, 10.0),
    gains=(1.0, 0.48, 0.55, 1.35),
    luma_taps=(0.39, 0.26, 0.19, 0.16),
    chroma_taps=(0.52, 0.3, 0.18, 0.0),
)
_FLAT_COSTS = TokenCosts(2.5, 3.4, 8.0, 2.7, 3.0, 0.7, 4.5, 4.5)
_QUICK_SKIP = 1.8  # Without far matches, fewer literals are looked for too.
_LEAST_SPLIT = 300_000  # Each strip costs bytes, but two are worth it from so many pixels.
_HASH_STEPS = np.array([0.11, 0.24, 0.08, 0.08, 0.08])
_MIXING_LIMIT = 255.0  # On the error that is passed on.


class CostParameters(NamedTuple):
    """Parameters of the cost D + lambda R."""

    lambda_: float  # The weighted squared error that is worth one bit.
    diffusion: float  # The share of error that is passed on.
    far_matches: int  # How many matches from the hash table are followed at once.
    flat_share: float  # Of the picture. Tokens are cheaper where it is flat.
    tuning: Tuning
    mixing: bool = False  # Whether the mean colour has to hold in full. Then lambda may be 0.


def remap_for_size(
    pixels: np.ndarray, target: Target, weights: Weights, parameters: CostParameters, jobs: int
) -> tuple[np.ndarray, np.ndarray]:
    """Indices, and for each byte of their PNG rows the distance of its match, or 0."""
    height, width = pixels.shape
    stream, pins = np.empty((height, width + 1), np.uint8), target.pins()
    distances = np.empty(stream.shape, np.uint16)
    tuning, alpha = parameters.tuning, not is_opaque(target.palette)
    entries, origin, unit = _entries(target)
    luma = np.multiply(tuning.luma_taps, parameters.diffusion)
    chroma = np.multiply(tuning.chroma_taps, min(parameters.diffusion, tuning.most_chroma))
    if parameters.mixing:
        chroma = luma = np.multiply(GRAPHIC.luma_taps, parameters.diffusion)
    taps = np.array([luma, chroma, chroma, luma], np.float32)
    gains = np.array(tuning.gains) if target.space is SPACES["weighted"] else np.ones(4)
    shaping = NoiseShaping(
        gains=(gains / parameters.lambda_**0.5).astype(np.float32),
        origin=origin,
        unit=unit,
        above=taps[:, 1:].copy(),
        limit=_MIXING_LIMIT if parameters.mixing else target.error_limit,
        hashing=_HASH_STEPS.astype(np.float32),
        constrained=alpha or bool((pins.numbers >= 0).any()),
        has_opaque=alpha and target.has_opaque,
    )
    packing = per_byte(len(target.palette))
    costs = tuning.costs
    if not parameters.far_matches:
        costs = costs._replace(skip_literals_below=_QUICK_SKIP * costs.skip_literals_below)
    pairs = zip(costs, _FLAT_COSTS, strict=True)
    token_costs = TokenCosts(
        *(usual + (flat - usual) * parameters.flat_share for usual, flat in pairs)
    )

    def work(rows: slice) -> None:
        def planes(count: int) -> np.ndarray:
            return np.zeros((count, padded(width) + 2 * WIDTH), np.float32)

        flat = stream[rows].reshape(-1)
        row = Row(
            planes(literals.VALUES), planes(literals.MARKS).view(np.int32), taps[:, 0].copy(), alpha
        )
        row.marks[literals.PIN] = -1
        counts, tokens = np.ones(256, np.float32), np.full(1, 2 * len(target.palette), np.float32)
        scratch = Scratch(planes(4), planes(4), planes(2) + 1, planes(4), counts, tokens)
        own = entries._replace(bits=entries.bits.copy())
        parser = _parser(token_costs, width, len(flat), parameters.far_matches, packing)
        rd_remap.remap_rows(
            pixels[rows],
            rows.start,
            target.space,
            weights,
            pins,
            shaping,
            own,
            parser,
            row,
            scratch,
            flat,
            distances[rows].reshape(-1),
        )

    parallel_map(
        work, strips(pixels, min(max(_LEAST_SPLIT, pixels.size * 2 // 3), STRIP_PIXELS)), jobs
    )
    return stream[:, 1:], distances


def _entries(target: Target) -> tuple[Entries, np.ndarray, np.ndarray]:
    """The palette in levels, and each feature's origin and unit."""
    features, count = target.features, len(target.palette)
    origin = features.min(axis=0)
    unit = np.maximum((features.max(axis=0) - origin) / 255, 1e-3)
    origin[3], unit[3] = -255 * target.space.alpha, target.space.alpha  # Its level is alpha itself.
    levels = np.ascontiguousarray((features - origin) / unit)
    order = np.argsort(levels[:, 0], kind="stable")
    below = np.searchsorted(levels[order, 0], np.arange(256)).astype(np.int32)
    order = np.append(order, [order[-1]] * (padded(count) - count)).astype(np.int32)
    bits = np.zeros((2, len(order)), np.float32)
    bits[1, target.palette[order] < OPAQUE] = literals.FORBIDDEN
    packed = pack(np.rint(levels).astype(np.uint8)).view(np.int32)
    return Entries(packed, levels, order, levels[order].T.copy(), below, bits), origin, unit


def _parser(
    token_costs: TokenCosts, width: int, positions: int, lanes: int, packing: int
) -> Parser:
    history = rd_remap.REACH + min(positions, 2 * WINDOW) + width + 4 * WIDTH
    registers = (1 + lanes // WIDTH) * optimal_parse.REGISTERS
    return Parser(
        token_costs,
        packing,
        lanes,
        lanes=np.zeros(registers, np.float32),
        sources=np.zeros(registers, np.int32),
        history=np.zeros(history, np.int32),
        positions=np.full((lanes + WIDTH) << rd_remap.HASH_BITS, -2 * WINDOW, np.int32),
    )
