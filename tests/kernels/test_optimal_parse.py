"""The parse against every way there is to fill and to code a tiny row."""

import itertools
import math

import numpy as np
import pytest

from quantize.colour.histogram import UNIFORM
from quantize.colour.spaces import SPACES
from quantize.kernels.optimal_parse import TokenCosts
from quantize.mapping import rate_distortion
from quantize.mapping.target import Target
from quantize.pixels import NO_COLOURS, pack_colours

WIDTH, LAMBDA = 7, 150
GREYS = np.array([0, 100, 110, 120, *range(242, 256)])  # Only 100 to 120 are of any use.
COSTS = TokenCosts(
    run=7, above=4, far=99, length=1, literal=6, entropy=0, pinned=6, skip_literals_below=0
)


def least_bits(stream, start):
    """Of all the parses of a stream from a position on."""
    best = {start: 0}
    for end in range(start + 1, len(stream) + 1):
        best[end] = best[end - 1] + COSTS.literal
        for begin, distance in itertools.product(range(start, end - 2), (1, *range(5, 12))):
            inside = distance == 1 or (end - distance <= start and distance <= start)
            if inside and all(stream[at] == stream[at - distance] for at in range(begin, end)):
                bits = COSTS.run if distance == 1 else COSTS.above + math.log2(distance)
                best[end] = min(best[end], best[begin] + bits + math.log2(end - begin))
    return best[len(stream)]


def cost(row, above, wanted):
    error = 3 * ((GREYS[list(row)] - wanted) ** 2).sum()
    return error / LAMBDA + least_bits([0, *above, 0, *row], WIDTH + 2)


def test_it_is_optimal_on_most_rows_and_within_two_tokens_on_the_rest():
    tuning = rate_distortion.PHOTO._replace(costs=COSTS)
    target = Target(pack_colours(GREYS.repeat(3)), SPACES["rgb"], NO_COLOURS)
    parameters = rate_distortion.CostParameters(LAMBDA, 0, 0, 0, tuning)
    excesses = []
    for seed in range(25):
        image = np.random.default_rng(seed).integers(92, 129, (2, WIDTH))
        pixels = pack_colours(image.repeat(3)).reshape(image.shape)
        above, row = rate_distortion.remap_for_size(pixels, target, UNIFORM, parameters, 1)[
            0
        ].tolist()
        every = itertools.product((1, 2, 3), repeat=WIDTH)
        best = min(cost(other, above, image[1]) for other in every)
        excesses.append(cost(row, above, image[1]) - best)
    assert np.median(excesses) == pytest.approx(0, abs=0.005)
    assert -1e-9 < min(excesses) <= max(excesses) < COSTS.literal + COSTS.run
