import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

import quantize
from benchmarks.planted import SURFACES, blemished, f1, surface
from tests.samples import IMAGES, decoded, encoded, photo, write


@pytest.mark.parametrize("kind", SURFACES)
@pytest.mark.parametrize("space", ["rgb", "oklab"])
def test_surfaces(kind, space):
    clean = surface(kind, 21)
    assert quantize.find_outliers(clean, space=space).flagged < 0.0002
    assert quantize.find_outliers(encoded(clean, "JPEG", quality=80), space=space).flagged < 0.0002
    for radii in ([0] * 10, [1, 2, 5], [25]):
        image, truth = blemished(clean, 1, radii)
        assert f1(quantize.find_outliers(image, space=space).mask, truth) > 0.95


@pytest.mark.parametrize("method", ["distance", "cluster", "both"])
def test_a_blemish_cannot_hide_behind_a_centroid_of_its_own(method):
    image, truth = blemished(surface("wood", 2), 3, [24, 0])
    assert f1(quantize.find_outliers(image, method=method).mask, truth) > 0.95


def test_blemishes_outscore_all_of_a_photo():
    image, truth = blemished(photo(300, 400), 0, [0, 0, 3, 18])
    score = quantize.find_outliers(image).score
    assert score[truth].min() > score[~truth].max()


def test_a_stain_that_fades_out_is_found_by_distance():
    clean = surface("wood", 4)
    depth = 0.7 * np.exp(-((np.indices(clean.shape[:2]) - 200.0) ** 2).sum(axis=0) / 300)[..., None]
    image = (clean * (1 - depth) + depth * [30, 50, 60]).astype(np.uint8)
    assert quantize.find_outliers(image, method="distance").mask[195:205, 195:205].all()


@pytest.mark.parametrize("quality", [None, 75])
@pytest.mark.parametrize("reference", [None, ["#ffffff", "#e4002b", "#003366"]])
def test_anti_aliasing_and_ringing_are_not_outliers(quality, reference):
    image = Image.new("RGB", (1200, 800), "white")
    draw = ImageDraw.Draw(image)
    draw.ellipse((100, 100, 600, 650), "#e4002b")
    draw.polygon([(500, 700), (1100, 620), (800, 90)], "#003366")
    data = encoded(image.reduce(4), "JPEG" if quality else "PNG", quality=quality)
    assert quantize.find_outliers(data, reference=reference).flagged < 0.0005


def test_corners_and_silhouettes_are_not_outliers():
    image = Image.new("RGB", (800, 800), "white")
    draw = ImageDraw.Draw(image)
    draw.ellipse((100, 100, 500, 500), "#e4002b")
    draw.ellipse((300, 300, 700, 700), "#00a0e0")
    assert quantize.find_outliers(image.reduce(4)).flagged == 0
    assert quantize.find_outliers(IMAGES / "logo.png").flagged == 0


def test_an_off_brand_colour_against_a_palette_file(tmp_path):
    image = np.full((60, 60, 3), 255, np.uint8)
    image[:20], image[40:] = (228, 0, 43), (240, 50, 20)
    found = quantize.find_outliers(image, reference=write(tmp_path / "brand.hex", b"fff\ne4002b\n"))
    assert [(region.box, region.hex) for region in found.regions] == [((0, 40, 60, 60), "#f03214")]


def test_a_reference_finds_large_blemishes(tmp_path):
    for grain in (1, 2):
        write(tmp_path / f"good/{grain}.png", surface("tiles", 5, grain=grain))
    write(tmp_path / "good/notes.txt", b"not an image")
    image, truth = blemished(surface("tiles", 5), 0, [110])
    for reference in (tmp_path / "good", quantize.learn_reference(tmp_path / "good/1.png")):
        assert f1(quantize.find_outliers(image, reference=reference).mask, truth) > 0.99
    assert quantize.find_outliers(photo(), reference=photo()).flagged == 0


def test_regions_are_boxed_sized_coloured_and_ranked():
    image = np.full((100, 100, 3), 128, np.uint8)
    image[10:13, 20:24], image[13, 24], image[99, 0] = (190, 128, 128), (190, 128, 128), (0, 255, 0)
    found = quantize.find_outliers(image)
    assert [(r.box, r.pixels, r.hex) for r in found.regions] == [
        ((0, 99, 1, 100), 1, "#00ff00"),
        ((20, 10, 25, 14), 13, "#be8080"),
    ]
    assert np.array_equal(found.mask, (image != 128).any(axis=2))
    assert quantize.find_outliers(image, threshold=found.regions[1].score).mask.sum() == 1


@pytest.mark.parametrize("shape", [(1, 1), (30, 40)])
@pytest.mark.parametrize("colour", [(9, 80, 200, 255), (9, 80, 200, 0), (9, 80, 200, 30)])
def test_plain_pictures_give_an_empty_result(shape, colour):
    found = quantize.find_outliers(np.full((*shape, 4), colour, np.uint8))
    assert (found.mask.shape, found.score.max(), found.regions) == (
        shape,
        pytest.approx(0, abs=1e-3),
        [],
    )


def test_hidden_colours_are_not_outliers():
    image = np.full((50, 50, 4), 200, np.uint8)
    image[3, 3] = (255, 0, 255, 0)
    assert quantize.find_outliers(image).flagged == 0


def test_the_command(cli):
    write("a.png", (IMAGES / "fabric.png").read_bytes())
    ran = cli("outliers", "a.png", "--json", "--heat-map", "--fail-above", "0.1%")
    (record,) = ran.records
    assert (ran.code, record["mask"], record["overlay"], len(record["regions"])) == (
        3,
        "a-mask.png",
        "a-outliers.png",
        4,
    )
    assert set(np.unique(decoded("a-mask.png", "L"))) == {0, 255}
    assert decoded("a-mask.png", "L").mean() / 255 == pytest.approx(record["flagged"])
    ring = (decoded("a-outliers.png", "RGB")[45:75, 70:100] == (255, 224, 0)).all(axis=2)
    assert ring.sum() > 24  # Around one hot pixel.
    assert decoded("a-heat.png", "L")[60, 84] > 240
    assert cli("outliers", "a.png", "-o", "out", "--fail-above", 0.5).code == 0
    assert Image.open(io.BytesIO(cli("outliers", "a.png", "-o", "-").data)).size == (450, 300)
