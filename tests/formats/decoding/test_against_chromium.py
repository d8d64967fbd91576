"""Chromium is the oracle for what a file shows."""

import struct

import numpy as np
import pytest

import quantize
from tests.browser import drawn
from tests.files import apng_of, gif_of, picture_of, read
from tests.samples import animated, encoded, noise, over, photo, visible


def random_gif(random):
    frames = []
    for number in range(4):
        left, top = random.integers(0, 12 if number else 4, 2)
        indices = random.integers(0, 4, random.integers(1, 13, 2), np.uint8)
        clear = None if random.random() < 0.4 else 2
        frames.append((indices, left, top, random.integers(5), clear, noise(1, 256, number)))
    return gif_of((14, 14), frames)


def random_apng(random):
    frames = []
    for number in range(4):
        left, top = random.integers(0, 5, 2) * bool(number)
        levels = noise(*(random.integers(1, 9, 2) if number else (13, 13)), number, 4)
        levels[..., 3] = random.choice([0, 128, 255], levels.shape[:2])
        frames.append((levels, left, top, random.integers(3), random.integers(2)))
    return apng_of(frames, interlaced=bool(random.integers(2)))


def test_gifs_are_composited_and_written_as_it_draws_them(page):
    for seed in range(60):
        data = random_gif(np.random.default_rng(seed))
        shown = drawn(page, data, "gif")[0]
        assert np.array_equal(visible(read(data)), shown), seed
        assert np.array_equal(drawn(page, quantize.compress(data).to_bytes(), "gif")[0], shown), (
            seed
        )


def test_apngs_are_composited_as_it_draws_them(page):
    for seed in range(40):
        data = random_apng(np.random.default_rng(seed))
        assert np.abs(over(read(data), 128) - over(drawn(page, data, "png")[0], 128)).max() < 4, (
            seed
        )


@pytest.mark.parametrize("rate", [24, 51, 60, 100, 144])
def test_a_gif_of_a_quick_animation_has_its_length(page, rate):
    frames = [(np.full((4, 4, 4), (n * 8, 0, 0, 255), np.uint8), 0, 0, 0, 0) for n in range(30)]
    result = quantize.compress(apng_of(frames, delay=(1, rate)), format="gif")
    shown, delays, _ = drawn(page, result.to_bytes(), "gif")
    assert min(delays) >= 20
    assert sum(delays) == pytest.approx(30_000 / rate, abs=5)
    assert np.array_equal(shown[..., :3], result.palette[result.indices][..., :3])
    assert len(shown) >= min(30, 1500 // rate)


def with_crop(avif, *numbers):
    """Turns a rotation's box, and the one of pixel depths that precedes it, into a crop."""
    start = avif.index(b"pixi") - 4
    grown = struct.pack(">I4s8i", 40, b"clap", *(n for value in numbers for n in (value, 1)))
    more = len(grown) - int.from_bytes(avif[start : start + 4])
    data = bytearray(avif[:start] + grown + avif[start + len(grown) - more :])
    for place in (
        *(data.index(name) - 4 for name in (b"meta", b"iprp", b"ipco")),
        data.index(b"iloc") + 18,
    ):
        data[place : place + 4] = (int.from_bytes(data[place : place + 4]) + more).to_bytes(4)
    data[data.index(b"ipma") + 16] |= 0x80  # A crop is an essential property.
    order = data.index(b"ipma") + 16
    data[order : order + 3] = data[order + 1 : order + 3] + data[order : order + 1]
    return bytes(data)


@pytest.mark.parametrize("crop", [(32, 16, -16, -8), (32, 16, 0, 0)])
def test_an_avif_is_cropped_as_it_is_there(page, crop):
    data = with_crop(encoded(photo(32, 64), "AVIF", subsampling="4:4:4"), *crop)
    shown = drawn(page, data, "avif")[0]
    assert read(data).shape == shown.shape
    assert np.abs(read(data) - shown.astype(int)).max() < 4


@pytest.mark.parametrize(("repeats", "whole"), [(0, 200), (1, 600), (1, 2**64 - 1)])
def test_an_avif_plays_as_often_as_it_does_there(page, repeats, whole):
    data = bytearray(animated([photo(32, 32), photo(32, 32, 1)], "AVIF", duration=100))
    data[data.index(b"elst") + 7] = repeats
    place = data.index(b"tkhd") + 32
    data[place : place + 8] = whole.to_bytes(8)
    assert picture_of(bytes(data)).timing.plays == drawn(page, bytes(data), "avif")[2]
