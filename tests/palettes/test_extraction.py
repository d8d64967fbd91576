import itertools

import numpy as np
import pytest

import quantize
from quantize.clustering import pooling
from quantize.options import DITHERS
from tests.samples import decoded, encoded, noise, opened, photo, ramp, squared_distances, write


def test_the_plainest_pictures():
    white = quantize.extract_palette(np.full((20, 20, 3), 255, np.uint8))
    assert (white.hex, white.shares.tolist()) == (["#ffffff"], [1])
    assert quantize.extract_palette(np.uint8([[[1, 2, 3]]])).hex == ["#010203"]
    hidden = np.full((9, 9, 4), (0, 255, 0, 0), np.uint8)
    for options in ({}, {"colors": "auto"}, {"drop_outliers": True}):
        assert quantize.extract_palette(hidden, **options).colors.shape == (0, 3)
    assert quantize.extract_palette([hidden, hidden]).hex == []
    hidden[2:4, 2:4] = (255, 0, 0, 255)
    assert quantize.extract_palette(hidden).hex == ["#ff0000"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("style", ["theme", "accurate"])
def test_shares(seed, style):
    colours, shares = (
        np.array([[240, 240, 235], [20, 60, 160], [220, 30, 40], [30, 170, 60]]),
        [0.6, 0.3, 0.06, 0.04],
    )
    plain = colours.repeat(np.rint(np.multiply(shares, 40_000)).astype(int), axis=0).reshape(
        200, 200, 3
    )
    image = np.rint(plain + np.random.default_rng(seed).normal(0, 2, plain.shape)).astype(np.uint8)
    palette = quantize.extract_palette(image, colors="auto", style=style)
    np.testing.assert_allclose(palette.colors, colours, atol=1)
    np.testing.assert_allclose(palette.shares, shares, atol=0.001)
    assert palette.shares.sum() == pytest.approx(1)


@pytest.mark.parametrize("dither", DITHERS)
def test_a_given_palette_stays_whole_and_in_order(dither, tmp_path):
    palette = noise(1, 16)
    image = palette[0][np.random.default_rng(0).choice([1, 4, 5, 9, 15], (30, 30))]
    for given in (palette[0], write(tmp_path / "strip.png", palette)):
        data = quantize.compress(encoded(image), palette=given, dither=dither).to_bytes()
        assert opened(data).getpalette() == palette.ravel().tolist()
        assert np.array_equal(decoded(data, "RGB"), image)


@pytest.mark.parametrize("dither", DITHERS)
def test_kept_colours_are_exact(dither):
    image, keep = noise(96, 96), ["#E4002B", "#E6042D"]
    image[10:13, 10:13], image[50:53, 70:73] = (0xE4, 0, 0x2B), (0xE6, 4, 0x2D)
    for options in ({"colors": 16}, {"palette": ["#000", "#fff"]}):
        pixels = decoded(
            quantize.compress(image, keep=keep, dither=dither, **options).to_bytes(), "RGB"
        )
        assert np.array_equal(pixels[10:13, 10:13], image[10:13, 10:13])
        assert np.array_equal(pixels[50:53, 70:73], image[50:53, 70:73])
    assert {"#e4002b", "#e6042d"} < set(quantize.extract_palette(image, colors=16, keep=keep).hex)


def test_more_kept_colours_than_k_is_a_usage_error(cli):
    assert cli("compress", "a.png", "-k", 1, "--keep", "#f00", "--keep", "#0f0").code == 2


def test_a_shared_palette_ignores_order_and_keeps_the_small_image(cli):
    images = [
        ramp(side, side, ink * 60, ink * 255)
        for side, ink in zip((32, 64, 512), np.eye(3), strict=True)
    ]
    palettes = {
        tuple(quantize.extract_palette(list(order)).hex) for order in itertools.permutations(images)
    }
    assert len(palettes) == 1
    for name, image in zip("rgb", images, strict=True):
        write(f"in/{name}.png", image)
    assert tuple(cli("palette", "in", "--shared-palette").lines) in palettes
    assert cli("compress", "in", "--shared-palette", "-k", 8, "-o", "out").code == 0
    assert len({tuple(opened(f"out/{name}.png").getpalette()) for name in "rgb"}) == 1
    np.testing.assert_allclose(
        decoded("out/r.png", "RGB").mean(axis=(0, 1)), images[0].mean(axis=(0, 1)), atol=12
    )


def test_a_full_pool_rounds_its_colours_whatever_the_order(monkeypatch):
    monkeypatch.setattr(pooling, "_MOST_COLOURS", 3000)
    images = [noise(50, 50, seed) for seed in range(5)]
    forth, back = quantize.extract_palette(images), quantize.extract_palette(reversed(images))
    assert (forth.hex, forth.shares.tolist()) == (back.hex, back.shares.tolist())


@pytest.mark.parametrize("level", [64, 128, 200])
def test_two_entries_keep_the_tone(level):
    grey = ramp(64, 256, [0] * 3, [255] * 3)
    result = quantize.compress(grey, colors=2)
    assert 0.35 < result.indices.mean() < 0.65
    assert result.palette[result.indices].mean() == pytest.approx(grey.mean(), abs=6)
    flat = quantize.compress(np.full((64, 64, 3), level, np.uint8), palette=["#000", "#fff"])
    assert 255 * flat.indices.mean() == pytest.approx(level, abs=8)


def test_flat_colours_are_exact_and_shares_are_counts():
    image = photo(200, 200)
    image[:50], image[50:70] = (17, 99, 201), (20, 103, 198)
    palette = quantize.extract_palette(image, style="accurate")
    assert {"#1163c9", "#1467c6"} < set(palette.hex)
    counts = np.bincount(squared_distances(image.reshape(-1, 3), palette.colors).argmin(axis=1))
    np.testing.assert_allclose(palette.shares, counts / counts.sum(), atol=1e-3)


def test_a_translucent_pixel_counts_by_its_alpha():
    palette = quantize.extract_palette(np.uint8([[[255, 0, 0, 255], [0, 0, 255, 85]]]))
    assert palette.hex == ["#ff0000", "#0000ff"]
    np.testing.assert_allclose(palette.shares, [0.75, 0.25])


def test_dropping_outliers():
    image = photo(200, 200)
    image[20:34, 20:34] = (0, 255, 0)
    assert "#00ff00" in quantize.extract_palette(image, colors=16).hex
    assert (
        squared_distances(
            [[0, 255, 0]], quantize.extract_palette(image, colors=16, drop_outliers=True).colors
        ).min()
        > 100**2
    )


def test_transparency_is_added_to_a_palette_that_lacks_it():
    result = quantize.compress(np.uint8([[[9, 9, 9, 255], [1, 2, 3, 0]]]), palette=["#fff", "#000"])
    assert result.palette.tolist() == [[255] * 4, [0, 0, 0, 255], [1, 2, 3, 0]]
    assert result.indices.tolist() == [[1, 2]]
