import numpy as np
import pytest
from PIL import ImageSequence

import quantize
from tests.samples import (
    animated,
    disc,
    encoded,
    error,
    frames_of,
    moving_square,
    noise,
    opened,
    visible,
)

DELAYS = [50, 200, 80, 120, 100]
SETTINGS = {"GIF": {}, "PNG": {}, "WEBP": {"lossless": True}}


def delays_of(data):
    return [
        frame.load() and frame.info["duration"] for frame in ImageSequence.Iterator(opened(data))
    ]


@pytest.mark.parametrize("source", SETTINGS)
@pytest.mark.parametrize("target", [None, "gif", "png", "webp"])
@pytest.mark.parametrize("dither", ["auto", "floyd-steinberg"])
def test_frames_delays_and_loop_are_kept_and_nothing_shimmers(source, target, dither):
    data = animated(moving_square(), source, duration=DELAYS, loop=0, **SETTINGS[source])
    result = quantize.compress(data, colors=32, format=target, dither=dither)
    output, before = result.to_bytes(), frames_of(data)
    after = frames_of(output)
    assert opened(output).format == (target or source).upper()
    assert (delays_of(output), opened(output).info["loop"]) == (DELAYS, 0)
    assert np.array_equal(after, result.palette[result.indices])
    assert (after[1:] == after[:-1])[(before[1:] == before[:-1]).all(axis=3)].all()
    assert error(after, before) < 100


@pytest.mark.parametrize("kind", SETTINGS)
def test_only_changes_are_stored(kind):
    frames = moving_square()
    whole = quantize.compress(animated(frames, "PNG"), format=kind, colors=64).to_bytes()
    assert len(whole) < 1.8 * len(quantize.compress(frames[0], format=kind, colors=64).to_bytes())


@pytest.mark.parametrize(("loop", "plays"), [({}, 1), ({"loop": 2}, 3)])
def test_a_gif_counts_repeats_and_the_others_plays(loop, plays):
    data = animated(moving_square(), "GIF", **loop)
    assert opened(quantize.compress(data, colors=8).to_bytes()).info.get("loop") == loop.get("loop")
    assert opened(quantize.compress(data, format="png").to_bytes()).info["loop"] == plays


@pytest.mark.parametrize("kind", SETTINGS)
def test_pixels_can_turn_transparent_and_frames_can_repeat(kind):
    frames = np.zeros((4, 40, 40, 4), np.uint8)
    for number, frame in enumerate(frames):
        frame[5:15, 7 * number : 7 * number + 9] = (200, 40 * number, 9, 255)
    frames[2, 30, 30] = frames[1, 5, 7]
    data = animated(frames, "PNG", duration=70)
    assert np.array_equal(
        visible(frames_of(quantize.compress(data, format=kind).to_bytes())), frames
    )
    flicker = np.stack([noise(20, 20) // 2, noise(20, 20) // 2 + 1])
    assert delays_of(
        quantize.compress(animated(flicker, "PNG", duration=70), format=kind).to_bytes()
    ) == [70, 70]


def test_partial_alpha_in_a_gif():
    image = disc(48, (200, 0, 0))
    cut = frames_of(quantize.compress(encoded(image), format="gif").to_bytes())[0]
    assert np.array_equal(cut[..., 3] == 255, image[..., 3] >= 128)
    matted = frames_of(quantize.compress(image, format="gif", matte="#0000ff").to_bytes())[0]
    assert np.array_equal(matted[..., 3] == 255, image[..., 3] > 0)
    assert np.array_equal(matted[image[..., 3] > 0, 2], 255 - image[image[..., 3] > 0, 3])


def test_a_palette_reads_every_frame():
    frames = np.zeros((2, 8, 8, 3), np.uint8)
    frames[1] = (255, 0, 0)
    assert quantize.extract_palette(animated(frames, "GIF")).hex == ["#000000", "#ff0000"]
