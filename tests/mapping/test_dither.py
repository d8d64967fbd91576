import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import quantize
from tests.samples import blurred, error, noise, photo, ramp, squared_distances

STENCILS = {
    "floyd-steinberg": {(0, 1): 7 / 16, (1, -1): 3 / 16, (1, 0): 5 / 16, (1, 1): 1 / 16},
    "atkinson": dict.fromkeys([(0, 1), (0, 2), (1, -1), (1, 0), (1, 1), (2, 0)], 1 / 8),
}


def diffused(image, palette, stencil):
    wanted, indices = (
        np.pad(image.astype(float), ((0, 2), (0, 3), (0, 0))),
        np.zeros(image.shape[:2], int),
    )
    for y, x in np.ndindex(indices.shape):
        colour = wanted[y, x]
        indices[y, x] = squared_distances([colour], palette).argmin()
        for (down, across), share in stencil.items():
            wanted[y + down, x + across] += share * (colour - palette[indices[y, x]])
    return indices


@given(height=st.integers(1, 40), width=st.integers(1, 300), k=st.integers(1, 256))
def test_none_is_the_true_nearest_entry(height, width, k):
    image, palette = noise(height, width, k), noise(1, k, 999)[0]
    indices = quantize.compress(image, palette=palette, dither="none", space="rgb").indices.ravel()
    squares = squared_distances(image.reshape(-1, 3), palette)
    assert np.array_equal(squares[np.arange(len(indices)), indices], squares.min(axis=1))


@pytest.mark.parametrize("method", STENCILS)
@pytest.mark.parametrize("shape", [(21, 33), (1, 9), (9, 1), (8, 2)])
def test_diffusion_is_as_published(method, shape):
    image = noise(*shape) // (2, 2, 4) + (0, 64, 192)  # No greys, which have a rule of their own.
    palette = np.vstack([np.indices((2, 2, 2)).reshape(3, 8).T * 255, noise(1, 7, 1)[0]])
    image = image.astype(np.uint8)
    result = quantize.compress(image, palette=palette, dither=method, space="rgb")
    assert np.array_equal(result.indices, diffused(image, palette, STENCILS[method]))


def test_ordered_repeats_and_keeps_the_tone():
    grey = np.full((32, 32, 3), 64, np.uint8)
    indices = quantize.compress(
        grey, palette=["#000", "#fff"], dither="ordered", space="rgb"
    ).indices
    assert np.array_equal(indices, np.tile(indices[:2, :2], (16, 16)))
    assert indices.mean() == 0.25


@pytest.mark.parametrize("method", ["floyd-steinberg", "atkinson", "ordered"])
def test_strength_runs_from_none_to_full(method):
    image = ramp(40, 200, [0] * 3, [255] * 3)
    results = [
        quantize.compress(image, colors=4, dither=method, dither_strength=s) for s in (0, 0.5, 1)
    ]
    assert np.array_equal(
        results[0].indices, quantize.compress(image, colors=4, dither="none").indices
    )
    errors = [error(blurred(image), blurred(result.palette[result.indices])) for result in results]
    assert errors[0] > errors[1] > errors[2]


def test_strips_do_not_depend_on_the_threads():
    image = photo(900, 800)
    for dither in ("auto", "none", "floyd-steinberg"):
        one, three = (quantize.compress(image, dither=dither, jobs=jobs).indices for jobs in (1, 3))
        assert np.array_equal(one, three)
