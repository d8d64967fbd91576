import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import quantize
from quantize.colour.spaces import luma_chroma, to_light
from quantize.formats.palettes.files import read_palette
from quantize.options import SPACES, CompressOptions
from quantize.pixels import unpack
from tests.samples import noise, photo, ramp

TRUE_TO_TONE = ["auto", "floyd-steinberg", "ordered", "blue-noise"]


def drawn(image, **options):
    result = quantize.compress(image, **options)
    return result.palette[result.indices][..., :3].astype(float)


def flat(colour, side=192):
    return np.full((side, side, 3), colour, np.uint8)


def levels_of(name):
    return unpack(read_palette(name, CompressOptions()))[:, :3]


def nearest_mixture(colour, palette):
    """By Frank and Wolfe's slow method."""
    metric, mixed = luma_chroma(0.55), palette[0].astype(float)
    for _ in range(5000):
        towards = palette[(palette @ metric.T @ metric @ (mixed - colour)).argmin()] - mixed
        step = (metric @ (colour - mixed)) @ (metric @ towards)
        mixed += towards * np.clip(step / max(np.square(metric @ towards).sum(), 1e-9), 0, 1)
    return mixed


@pytest.mark.parametrize("dither", TRUE_TO_TONE)
@given(
    name=st.sampled_from(["epaper-bwr", "epaper-6", "epaper-7", "pico-8", "gameboy", "gray4"]),
    space=st.sampled_from(SPACES),
    seed=st.integers(0, 999),
)
def test_a_colour_that_the_palette_can_mix_keeps_its_mean(dither, name, space, seed):
    palette = levels_of(name)
    colour = np.rint(np.random.default_rng(seed).dirichlet([0.3] * len(palette)) @ palette)
    mean = drawn(flat(colour), palette=name, dither=dither, space=space)[64:].mean(axis=(0, 1))
    assert np.abs(mean - colour).max() <= 3


@pytest.mark.parametrize("dither", TRUE_TO_TONE)
@pytest.mark.parametrize("seed", range(5))
def test_any_other_becomes_the_nearest_that_it_can(dither, seed):
    colour, palette = noise(1, 1, seed)[0, 0], noise(1, 3 + 3 * seed, 99)[0] // 2 + 64
    mean = drawn(flat(colour), palette=palette, dither=dither)[64:].mean(axis=(0, 1))
    assert np.abs(mean - nearest_mixture(colour, palette)).max() <= 3


@pytest.mark.parametrize("dither", [*TRUE_TO_TONE, "atkinson"])
@pytest.mark.parametrize("palette", ["epaper-bwr", "epaper-7", "#000,#fff,#438a1c,#6440ff,#bf0000"])
def test_greys_use_greys(dither, palette):
    image = ramp(64, 256, [0] * 3, [255] * 3)
    assert np.ptp(drawn(image, palette=palette, dither=dither), axis=2).max() == 0


@pytest.mark.parametrize("dither", TRUE_TO_TONE)
def test_error_does_not_smear_and_highlights_stay_light(dither):
    image = flat(255, 300)
    image[200:] = 0
    shown = drawn(image, palette="gameboy", dither=dither)
    assert (shown[:200] == (0x9B, 0xBC, 0x0F)).all()
    assert (shown[200:] == (0x0F, 0x38, 0x0F)).all()


@pytest.mark.parametrize("dither", TRUE_TO_TONE)
@pytest.mark.parametrize(("name", "colour"), [("bw", [128] * 3), ("epaper-7", [150, 120, 90])])
def test_linear_light_keeps_the_mean_of_light(dither, name, colour):
    shown = drawn(flat(colour), palette=name, dither=dither, linear_light=True)
    assert np.abs(to_light(shown)[64:].mean(axis=(0, 1)) - to_light(colour)).max() <= 2


def test_a_size_brings_no_colour_cast():
    image = photo(200, 300).mean(axis=2).astype(np.uint8)
    budget = len(quantize.compress(image, palette="epaper-bwr").to_bytes()) * 0.8
    shown = drawn(image, palette="epaper-bwr", max_size=int(budget))
    assert np.ptp(shown.mean(axis=(0, 1))) < 6


def test_blue_noise_has_no_coarse_grain_and_no_pattern():
    shown = drawn(flat(90, 64), palette="bw", dither="blue-noise")[..., 0]
    power = np.abs(np.fft.fft2(shown - shown.mean())) ** 2
    assert power[:6, :6].mean() < 0.05 * power.mean()
    assert power.max() < 0.01 * power.sum()
