import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

import quantize
from quantize.compression.analyse import analyse
from quantize.options import CompressOptions
from tests.colour.test_score import scored
from tests.files import picture_of
from tests.samples import IMAGES, blurred, decoded, noise, photo, ramp, sample


def shown(result):
    return result.palette[result.indices].astype(int)


def screenshot(width=600, height=400):
    image = Image.new("RGB", (width, height), "#fafafa")
    draw = ImageDraw.Draw(image)
    for line in range(height // 22):
        ink = ("#222", "#1a5fb4", "#777", "#a51d2d")[line % 4]
        draw.text((10 + line, 22 * line), f"Line {line**3} of quick brown text", ink, font_size=15)
    return np.array(image)


def window(grain):
    cover = Image.new("L", (700, 520))
    cover.paste(150, (60, 70, 640, 470))
    alpha = np.asarray(cover.filter(ImageFilter.GaussianBlur(18)), float)
    alpha += (alpha > 0) * np.random.default_rng(0).normal(0, grain, alpha.shape)
    image = np.zeros((520, 700, 4), np.uint8)
    image[..., 3] = np.rint(alpha.clip(0))
    image[50:450, 50:650] = np.dstack([screenshot(), np.full((400, 600), 255)])
    return image


def test_the_default_spends_nothing_on_what_cannot_be_seen():
    default, full = quantize.compress(screenshot()), quantize.compress(screenshot(), 256)
    assert scored(screenshot(), default.palette[default.indices]) > 94
    assert len(default.to_bytes()) < 0.9 * len(full.to_bytes())


def test_small_marks_and_faint_lines_survive_in_a_large_graphic():
    image = screenshot(1400, 900)
    marks = noise(1, 30, 5)[0]
    for number, colour in enumerate(marks):
        image[100 + 20 * number : 103 + 20 * number, 900:903] = colour
    image[50, 700:1300] = (240, 240, 243)
    errors = np.abs(shown(quantize.compress(image)) - image)
    assert errors[:, 900:903].max() <= 30
    assert errors[50, 700:1300].max() <= 2


@pytest.mark.parametrize("options", [{}, {"quality": 80}])
def test_flat_colours_stay_exact(options):
    image, fills = screenshot(), noise(1, 20, 2)[0] // 4 + 180
    for number, fill in enumerate(fills):
        image[20 * number : 20 * number + 20, 592:] = fill
    assert np.array_equal(shown(quantize.compress(image, **options))[:, 592:], image[:, 592:])


def test_the_cells_of_a_heat_map_stay_exact():
    image = screenshot()
    image[:, 400:] = (200 + np.arange(400) // 20)[:, None, None]
    assert np.array_equal(shown(quantize.compress(image))[:, 400:], image[:, 400:])


@pytest.mark.parametrize("grain", [0, 1.5])
def test_a_shadow_is_smooth_true_and_small(grain):
    image = window(grain)
    result = quantize.compress(image)
    alpha = shown(result)[..., 3]
    soft = (image[..., 3] > 0) & (image[..., 3] < 200)
    assert np.abs(blurred((alpha - image[..., 3]) * soft, 11))[soft[5:-5, 5:-5]].mean() < 0.3
    assert np.abs(np.diff(alpha[451:, 350])).max() <= 4 + 2 * bool(grain)
    assert np.abs(np.diff(alpha[460:490, 200:500])).mean() < 0.1
    assert (alpha[image[..., 3] == 0] == 0).all()
    assert len(result.to_bytes()) < len(quantize.compress(screenshot()).to_bytes()) + 12_000


@pytest.mark.parametrize("scale", [1, 3])
def test_pixel_art_gets_no_speckle(scale):
    random, colours = np.random.default_rng(0), noise(1, 330)[0]
    tiles = (
        random.integers(0, 330, (40, 40))
        .repeat(2, 0)
        .repeat(3, 1)
        .repeat(scale, 0)
        .repeat(scale, 1)
    )
    indices = quantize.compress(colours[tiles]).indices
    assert len(np.unique(tiles * 256 + indices)) == len(np.unique(tiles))


def test_colours_under_alpha_0_are_kept_apart_only_on_request():
    image = np.zeros((8, 8, 4), np.uint8)
    image[:4, :, 0], image[0] = 255, 255
    assert len(quantize.compress(image).palette) == 2
    assert np.array_equal(decoded(quantize.compress(image, metadata="keep").to_bytes()), image)


@pytest.mark.parametrize("k", [16, 24])
@pytest.mark.parametrize("seed", range(3))
def test_a_small_mark_on_a_large_gradient_is_kept(k, seed):
    image = ramp(900, 1200, [60, 35, 15], [200, 150, 90])
    image += (np.arange(900) // 25).astype(np.uint8)[:, None, None]
    image[400:405, 601 + seed : 606 + seed] = (0, 220, 230)
    mark = shown(quantize.compress(image, k, seed=seed))[400:405, 601 + seed : 606 + seed]
    assert np.abs(mark - (0, 220, 230)).max() < 25


def test_a_sky_has_few_more_streaks_than_error_diffusion_leaves():
    sky = ramp(300, 300, [70, 120, 200], [190, 215, 240]).swapaxes(0, 1)
    sky = np.rint(sky + np.random.default_rng(0).normal(0, 0.8, sky.shape)).astype(np.uint8)
    image = np.hstack([sky, photo(300, 300), noise(300, 40)])

    def streaks(**options):
        errors = (shown(quantize.compress(image, **options)) - image)[:, :300].mean(axis=2)
        along = np.lib.stride_tricks.sliding_window_view(errors, 7, 1).mean(axis=2)
        return (along[3:-3] - blurred(errors, 7)).std()

    assert streaks() < 1.3 * streaks(dither="floyd-steinberg")


@pytest.mark.parametrize(
    "image",
    [IMAGES / "chart.png", sample("logo", "RGBA"), photo(64, 64), photo(300, 400)],
    ids=range(4),
)
def test_a_laxer_target_never_gives_more(image):
    sizes = [len(quantize.compress(image, quality=q).to_bytes()) for q in np.arange(60, 95, 1.3)]
    budgets = np.geomspace(sizes[0], sizes[-1], 20).astype(int)
    scores = [quantize.compress(image, max_size=budget).quality for budget in budgets]
    assert sizes == sorted(sizes)
    assert scores == sorted(scores)


def test_a_photo_on_a_plain_ground_is_weighed_as_a_photo():
    cutout = np.pad(photo(200, 200), [(0, 0), (100, 100), (0, 0)], constant_values=255)
    kinds = [analyse(picture_of(one), CompressOptions()) for one in (cutout, screenshot())]
    assert [(one.graphic, one.photographic) for one in kinds] == [(True, True), (True, False)]
