"""Faults that users have met in other quantisers, each in more than its one reported form."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import quantize
from quantize.colour.spaces import SPACES, project
from quantize.options import DITHERS
from quantize.pixels import pack
from tests.samples import (
    IMAGES,
    blurred,
    decoded,
    disc,
    encoded,
    error,
    noise,
    over,
    photo,
    ramp,
    visible,
    write,
)


def rebuilt(image, **options):
    return decoded(quantize.compress(image, **options).to_bytes())


@pytest.mark.parametrize("dither", DITHERS)
@pytest.mark.parametrize("count", [2, 17, 256])
def test_colours_that_fit_come_back_identical(dither, count):
    colours = noise(1, count, 3, channels=4)[0]
    colours[1] = colours[0] ^ [1, 0, 0, 0]
    colours[2:5, 3] = 0
    indices = np.random.default_rng(0).integers(1, count, (80, 80))
    indices[7, 9] = 0
    assert np.array_equal(rebuilt(colours[indices], colors=count, dither=dither), colours[indices])


@pytest.mark.parametrize("dither", DITHERS)
@pytest.mark.parametrize("k", [2, 4, 16])
def test_alpha_0_stays_0(k, dither):
    image = disc(96, (200, 60, 30))
    alpha = rebuilt(image, colors=k, dither=dither)[..., 3]
    assert (alpha[image[..., 3] == 0] == 0).all()
    assert (alpha[image[..., 3] == 255] == 255).all()


@pytest.mark.parametrize("dither", DITHERS)
@pytest.mark.parametrize("k", [2, 16, 100])
def test_opaque_stays_opaque(k, dither):
    top = ramp(32, 256, [255, 0, 0, 255], [0, 90, 255, 255])
    below = top.copy()
    below[..., 3] = 240 + np.arange(32)[:, None] % 15
    assert (rebuilt(np.vstack([top, below]), colors=k, dither=dither)[:32, :, 3] == 255).all()
    data = quantize.compress(top, colors=k, dither=dither).to_bytes()
    assert b"tRNS" not in data
    assert data == quantize.compress(top[..., :3], colors=k, dither=dither).to_bytes()


@pytest.mark.parametrize("background", [(255, 255, 255), (250, 247, 240), (18, 52, 86)])
@pytest.mark.parametrize("k", [4, 16])
def test_a_flat_background_is_exact(background, k):
    image = np.full((128, 192, 3), background, np.uint8)
    image[10:60, 10:90] = ramp(50, 80, [235] * 3, [254] * 3)
    image[70:120, 100:180] = noise(50, 80)
    plain = (image == background).all(axis=2)
    assert (rebuilt(image, colors=k)[plain, :3] == background).all()


@pytest.mark.parametrize("seed", range(10))
def test_a_small_accent_keeps_its_colour(seed):
    image = ramp(512, 512, [20, 40, 200], [150, 40, 220])
    image[..., 1] += (np.arange(512) // 8).astype(np.uint8)[:, None]
    image[300:306, 200 + seed : 206 + seed] = (230, 20, 20)
    square = rebuilt(image, colors=32, seed=seed)[300:306, 200 + seed : 206 + seed]
    features = project(
        pack(np.vstack([square.reshape(-1, 4), [230, 20, 20, 255]])), SPACES["oklab"]
    )
    assert (
        np.linalg.norm(features.T - features[:, -1], axis=1).max() < 4
    )  # Of 255 from black to white.


@pytest.mark.parametrize("turns", range(4))
def test_a_flat_half_has_one_index(turns):
    image = np.hstack(
        [ramp(96, 128, [0, 30, 90], [255, 220, 140]), np.full((96, 127, 3), 131, np.uint8)]
    )
    indices = np.rot90(quantize.compress(np.rot90(image, turns), colors=16).indices, -turns)
    assert len(np.unique(indices[:, 128:])) == 1


@pytest.mark.parametrize("width", [256, 512, 1024])
@pytest.mark.parametrize("turns", [0, 1])
@pytest.mark.parametrize(
    ("start", "end"),
    [
        ([255, 0, 40, 255], [0, 120, 255, 255]),
        ([0, 0, 0, 255], [255] * 4),
        ([200, 30, 30, 0], [200, 30, 30, 255]),
    ],
)
def test_ramps_are_dithered(start, end, turns, width):
    image = np.rot90(ramp(64, width, start, end), turns)
    auto, none = (
        error(
            blurred(over(rebuilt(image, colors=8, dither=dither), 255)), blurred(over(image, 255))
        )
        for dither in ("auto", "none")
    )
    assert auto < none / 2


@pytest.mark.parametrize("k", [4, 16])
def test_no_dark_fringe_and_alpha_text_survives(k):
    assert over(rebuilt(disc(96, (255, 255, 255)), colors=k), 255).min() >= 254
    text = Image.new("RGBA", (160, 48))
    ImageDraw.Draw(text).text((4, 4), "Quantise", "black", font_size=32)
    alpha = np.asarray(text)[..., 3]
    assert np.corrcoef(rebuilt(text, colors=k)[..., 3].ravel(), alpha.ravel())[0, 1] > 0.98


@pytest.mark.parametrize("k", [8, 256])
def test_hidden_colours_change_nothing_visible(k):
    sprite = np.dstack([photo(64, 64), disc(64, (0, 0, 0))[..., 3]])
    hidden = sprite[..., 3] == 0
    noisy, keyed = sprite.copy(), sprite.copy()
    noisy[hidden, :3], keyed[hidden, :3] = noise(64, 64)[hidden], (255, 0, 255)
    first, second = rebuilt(noisy, colors=k), rebuilt(keyed, colors=k)
    assert np.array_equal(visible(first), visible(second))
    assert (second[hidden] == (255, 0, 255, 0)).all()


@pytest.mark.parametrize("side", [24, 64, 400])
@pytest.mark.parametrize(("k", "depth"), [(1, 1), (2, 1), (3, 2), (16, 4), (17, 8), (256, 8)])
def test_exactly_k_entries_at_the_least_depth(k, depth, side):
    result = quantize.compress(noise(side, side), colors=k)
    assert len(result.palette) == len(np.unique(result.palette, axis=0)) == k
    assert result.to_bytes()[24] == depth


def test_one_hash(cli):
    write("in/a.png", photo(600, 700))
    write("in/b.png", noise(30, 30))
    for number, jobs in enumerate((1, 2, 1, 2)):
        cli("compress", "in/a.png", "-o", f"{number}.png", "-j", jobs)
    cli("compress", "in", "-o", "out")
    results = {path.read_bytes() for path in [*Path().glob("?.png"), Path("out/a.png")]}
    assert results == {quantize.compress("in/a.png").to_bytes()}


def test_never_larger(cli):
    y, x = np.indices((256, 256), np.uint8)
    sources = {
        "ramp.png": encoded(np.dstack([x, y, x // 2]), optimize=True),
        "small.jpg": encoded(photo(), "JPEG", quality=40),
    }
    for name, data in sources.items():
        write(name, data)
        (record,) = cli("compress", name, "--json").records
        assert (record["status"], record["output"], record["bytes_out"]) == (
            "kept",
            None,
            len(data),
        )
        assert cli("compress", name, "-o", "-").data == data
    assert sorted(map(str, Path().iterdir())) == list(sources)
    assert quantize.compress("ramp.png").to_bytes() == sources["ramp.png"]


def test_a_request_that_the_original_does_not_meet_is_carried_out(cli):
    write("small.jpg", encoded(photo(), "JPEG", quality=10))
    for request in (["-k", 200], ["--format", "png"], ["-o", "named.png"]):
        assert "grew" in cli("compress", "small.jpg", "--force", *request).lines[0]


@pytest.mark.parametrize("quality", [60, 80])
def test_a_plain_surround_does_not_cost_the_subject(quality):
    patch, field = photo(128, 128), np.full((700, 900, 3), 255, np.uint8)
    field[300:428, 400:528] = patch
    alone, surrounded = (
        rebuilt(patch, quality=quality),
        rebuilt(field, quality=quality)[300:428, 400:528],
    )
    assert error(surrounded[..., :3], patch) <= 1.5 * error(alone[..., :3], patch)


@pytest.mark.parametrize("kind", ["png", "gif", "webp"])
@pytest.mark.parametrize("budget", [20_000, 8000, 2500])
def test_the_real_bytes_fit_and_fill_the_budget(kind, budget):
    assert (
        0.9 * budget
        <= len(quantize.compress(photo(256, 384), max_size=budget, format=kind).to_bytes())
        <= budget
    )


def test_an_impossible_budget_leaves_no_file(cli):
    write("a.png", photo())
    ran = cli("compress", "a.png", "--max-size", 50)
    assert ran.code == 1
    assert "a.png: cannot fit in 50 bytes" in ran.errors[0]
    assert list(Path().iterdir()) == [Path("a.png")]


def test_a_gif_hides_every_hidden_colour():
    sprite = np.zeros((32, 32, 4), np.uint8)
    sprite[:, 16:], sprite[8:24, 8:24] = (255, 0, 255, 0), (0, 128, 0, 255)
    shown = decoded(quantize.compress(sprite, format="gif").to_bytes())
    assert np.array_equal(shown[..., 3], sprite[..., 3])


@pytest.mark.parametrize("k", [16, 256])
def test_a_kept_colour_stays_though_no_pixel_takes_it(k):
    result = quantize.compress(IMAGES / "logo.png", colors=k, keep="#ff00ff")
    assert [255, 0, 255, 255] in result.palette.tolist()


def test_a_flat_area_without_an_entry_of_its_own_is_not_dithered():
    orange = (decoded((IMAGES / "logo.png").read_bytes())[..., :3] == (246, 174, 45)).all(axis=2)
    assert len(np.unique(quantize.compress(IMAGES / "logo.png", colors=4).indices[orange])) == 1


@pytest.mark.parametrize("image", [photo(), noise(40, 40)])
def test_a_result_can_cross_processes(image):
    result = quantize.compress(image)
    assert pickle.loads(pickle.dumps(result)).to_bytes() == result.to_bytes()


@pytest.mark.parametrize("options", [{"quality": 80}, {"quality": 20}, {"colors": 8}])
def test_a_nine_patch_keeps_its_border_and_its_suffix(cli, options):
    image = np.pad(
        np.dstack([photo(40, 60), disc(60, (0, 0, 0))[:40, :, 3]]), [(1, 1), (1, 1), (0, 0)]
    )
    image[0, 20:23] = image[10:30, 0] = image[-1, 5:50] = (0, 0, 0, 255)
    image[-1, 1:3] = (255, 0, 0, 255)
    ((name, value),) = options.items()
    cli("compress", write("x.9.png", image), f"--{name}", value)
    border = np.pad(np.zeros((40, 60), bool), 1, constant_values=True)
    assert np.array_equal(visible(decoded("x-quantized.9.png"))[border], image[border])
    assert "nine-patch" in cli("compress", "x.9.png", "--resize", "30x", "--force").errors[0]


@pytest.mark.parametrize("dither", DITHERS)
def test_one_opaque_pixel_stays_opaque(dither):
    image = ramp(64, 256, [0, 30, 30, 0], [0, 30, 30, 254])
    image[..., 0], image[-1, -1, 3] = np.arange(64)[:, None] * 4, 255
    assert rebuilt(image, colors=16, dither=dither)[-1, -1, 3] == 255


def test_results_own_their_data(tmp_path):
    image = np.dstack([photo(), disc(128, (0, 0, 0))[:96, :, 3]])
    expected, untouched = quantize.compress(image.copy()), quantize.find_outliers(image.copy())
    result, found = quantize.compress(image), quantize.find_outliers(image)
    image[:] = 0
    assert (result.psnr, result.quality) == (expected.psnr, expected.quality)
    assert found.overlay() == untouched.overlay()
    source = encoded(noise(1700, 1700), compress_level=0)
    kept = quantize.compress(write(tmp_path / "a.png", source), 2, min_quality=99, effort=1)
    write(tmp_path / "a.png", b"another")
    assert len(source) > 1 << 23
    assert kept.to_bytes() == source
