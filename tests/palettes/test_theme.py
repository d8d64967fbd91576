import json

import numpy as np
import pytest
from coloraide import Color
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import quantize
from quantize.colour.cie import to_lab
from quantize.palettes.extraction import Palette
from quantize.palettes.roles import roles_of
from tests.samples import IMAGES, encoded, noise, photo, ramp

INKS = ["#ffffff", "#0b3d91", "#fc3d21", "#111111", "#f2c14e"]


def logo():
    image = Image.new("RGB", (1200, 1200), INKS[0])
    for number, ink in enumerate(INKS[1:]):
        box = np.array([100, 100, 700, 700]) + np.multiply(number, [170, 170, 110, 110])
        ImageDraw.Draw(image).ellipse(box.tolist(), ink)
    return np.asarray(image.resize((300, 300), Image.Resampling.LANCZOS))


def gaps(first, second):
    return np.linalg.norm(to_lab(np.array(first))[:, None] - to_lab(np.array(second)), axis=2)


@pytest.mark.parametrize("k", [None, 5, 8])
def test_a_logo_gives_its_flat_colours_exactly(k):
    assert sorted(quantize.extract_palette(logo(), k).hex) == sorted(INKS)


def test_jpeg_fringes_are_no_colours():
    found = quantize.extract_palette(encoded(logo(), "JPEG", quality=75)).colors
    assert len(found) == 5
    assert gaps(found, quantize.extract_palette(logo()).colors).min(axis=0).max() < 3


@pytest.mark.parametrize("k", [1, 2, 7, 16])
@pytest.mark.parametrize("image", [photo(), ramp(50, 200, [90, 0, 0], [200, 20, 20])], ids="ab")
def test_an_explicit_k_is_met_with_real_colours(image, k):
    colours = quantize.extract_palette(image, k).colors
    assert len({tuple(colour) for colour in colours}) == k
    assert all((image == colour).all(axis=2).any() for colour in colours)


def test_accents_white_and_black_all_have_a_place():
    image = ramp(400, 400, [90, 70, 50], [170, 150, 120]) + noise(400, 400) // 32
    image[:60], image[-60:] = 250 + noise(60, 400) // 64, noise(60, 400) // 32
    image[200:222, 200:222] = (0, 160, 220)
    found = quantize.extract_palette(encoded(image, "JPEG", quality=90), 5).colors
    assert gaps(found, [[252] * 3, [3] * 3, [0, 160, 220]]).min(axis=0).max() < 8


def test_a_smaller_jpeg_gives_nearly_the_same_theme():
    image = Image.open(IMAGES / "scene.png").convert("RGB")
    copy = encoded(np.asarray(image.reduce(2)), "JPEG", quality=85)
    first, second = (quantize.extract_palette(one, 6).colors for one in (image, copy))
    assert gaps(first, second).min(axis=0).mean() < 8


@given(k=st.integers(1, 8), seed=st.integers(0, 9999))
def test_roles_are_legible(k, seed):
    palette = Palette(noise(1, k, seed)[0], np.full(k, 1 / k))
    roles = palette.roles
    assert {roles["dominant"], roles["background"]} <= set(palette.hex)
    assert Color(roles["text"]).contrast(roles["background"]) >= 4.5
    assert Color(roles["accent"]).contrast(roles["background"]) >= 3


@pytest.mark.parametrize("kind", ["css", "json", "png"])
def test_a_file_with_roles_reads_back_as_the_palette(kind, tmp_path):
    palette = quantize.extract_palette(photo(), 3)
    palette.save(path := tmp_path / f"a.{kind}")
    assert np.array_equal(quantize.compress(photo(), palette=path).palette, palette.colors)
    assert json.loads(palette.to_bytes("json"))["roles"] == palette.roles
    assert f"--color-text: {palette.roles['text']};" in palette.to_bytes("css").decode()


def lettered(ink=(34, 34, 34)):
    image = Image.new("RGB", (600, 800), "#f4ecd9")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, 600, 250), "#12355b")
    draw.text((40, 70), "JAZZ", "#ffb400", font_size=120)
    draw.text((40, 300), "Friday night at eight\n" * 5, ink, font_size=24)
    return image


@pytest.mark.parametrize("quality", [60, 75, 80, 90])
def test_text_is_a_colour_and_its_jpeg_fringe_is_not(quality):
    found = quantize.extract_palette(encoded(lettered(), "JPEG", quality=quality)).colors
    inks = [(244, 236, 217), (18, 53, 91), (255, 180, 0), (34, 34, 34)]
    assert len(found) == len(inks)
    assert np.abs(np.array(found, int)[:, None] - inks).max(axis=2).min(axis=0).max() < 30


def test_thin_text_keeps_its_very_colour():
    assert "#222222" in quantize.extract_palette(lettered()).hex


def test_every_line_of_a_chart_is_a_colour():
    inks = np.array([(51, 101, 138), (246, 174, 45), (209, 73, 91), (85, 163, 139)])
    found = quantize.extract_palette(IMAGES / "chart.png").colors
    assert np.abs(found[:, None] - inks).max(axis=2).min(axis=0).max() < 20


def test_the_accent_is_the_vivid_colour_that_needs_least_shift():
    colours = np.uint8([(201, 191, 186), (255, 212, 111), (234, 128, 116)])
    red, green, blue = roles_of(colours, np.array([0.8, 0.1, 0.1]))["accent"]
    assert red > 1.8 * max(green, blue)
