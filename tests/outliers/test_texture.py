import numpy as np
import pytest
from coloraide import Color
from PIL import Image, ImageDraw

import quantize
from quantize.colour.cie import ciede2000, to_lab
from tests.samples import encoded, noise

BRAND = ["#0b3d91", "#fc3d21", "#ffffff"]


def cloth(seed, worn=False):
    """Under a slope of light. A worn patch has the same colours, but no grain."""
    grain = np.random.default_rng(seed).uniform(-0.15, 0.15, (256, 320, 1))
    if worn:
        grain[100:130, 200:240] *= 0.1
    light = np.linspace(0.6, 1.2, 320)[:, None]
    return np.clip((1 + grain) * light * (150, 120, 90), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("references", [0, 1, 6])
def test_a_worn_patch_is_one_region_and_good_cloth_passes(references):
    normal = (
        quantize.learn_reference([cloth(10 + n) for n in range(references)]) if references else None
    )
    (region,) = quantize.find_outliers(cloth(0, worn=True), reference=normal).regions
    assert np.abs(np.subtract(region.box, (200, 100, 240, 130))).max() < 16
    assert not quantize.find_outliers(cloth(1), reference=normal).regions
    assert not quantize.find_outliers(cloth(0, worn=True), method="both").regions


def test_specks_near_each_other_are_one_region():
    image = cloth(0)
    image[50, 50:62:3] = image[200, 250] = (0, 255, 255)
    assert sorted(region.pixels for region in quantize.find_outliers(image).regions) == [1, 4]


def banner(ground):
    image = Image.new("RGB", (1200, 600), ground)
    ImageDraw.Draw(image).ellipse((700, 100, 1100, 500), BRAND[1])
    ImageDraw.Draw(image).text((60, 200), "Launch day", BRAND[2], font_size=130)
    return np.asarray(image.reduce(2))


@pytest.mark.parametrize(
    "settings", [("PNG", {}), ("JPEG", {"quality": 92}), ("JPEG", {"quality": 70})]
)
def test_a_brand_check_gives_png_and_jpeg_one_verdict(settings):
    def regions(ground, **options):
        data = encoded(banner(ground), settings[0], **settings[1])
        return quantize.find_outliers(data, reference=BRAND, **options).regions

    assert not regions(BRAND[0])
    assert not regions("#14489f", tolerance=6)
    worst = max(regions("#14489f"), key=lambda region: region.pixels)
    assert worst.nearest == BRAND[0]
    assert worst.distance == pytest.approx(
        Color("#14489f").delta_e(BRAND[0], method="2000"), abs=0.6
    )


def test_ciede2000_is_as_coloraides():
    first, second = noise(2, 200)
    pairs = ([Color("srgb", one / 255) for one in pair] for pair in zip(first, second, strict=True))
    expected = [one.delta_e(other, method="2000") for one, other in pairs]
    np.testing.assert_allclose(ciede2000(to_lab(first), to_lab(second)), expected, atol=0.05)


def test_pores_all_over_a_surface_are_no_defects_but_a_hot_pixel_among_them_is():
    image = cloth(0)
    image[20::45, 15::50] = (image[20::45, 15::50] * (1, 1, 0.76)).astype(np.uint8)
    assert len(quantize.find_outliers(image, method="both").regions) > 10
    assert not quantize.find_outliers(image).regions
    image[77, 123] = 255, 0, 255
    assert [one.box for one in quantize.find_outliers(image).regions] == [(123, 77, 124, 78)]


def test_a_gap_in_a_part_is_found_though_it_shows_only_the_ground():
    def part(seed, gap=False):
        y, x = np.indices((256, 320)) - np.array([128, 150 + 4 * seed])[:, None, None]
        inside = (np.hypot(y, x) < 100) & ~(gap & (abs(y) < 16) & (x > 0))
        return np.where(inside[..., None], cloth(seed), cloth(seed + 50) // 4)

    normal = quantize.learn_reference([part(seed) for seed in range(6)])
    assert not quantize.find_outliers(part(2) // 2 * 2, reference=normal).regions
    assert quantize.find_outliers(part(3, gap=True), reference=normal).mask[128, 200]


@pytest.mark.parametrize("reference", ["bw", "#000,#fff"])
def test_a_palette_as_reference_may_be_named_or_listed(reference):
    (region,) = quantize.find_outliers(
        np.full((40, 40, 3), 230, np.uint8), reference=reference
    ).regions
    assert region.nearest == "#ffffff"
