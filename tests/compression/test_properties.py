import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import quantize
from quantize.options import DITHERS, SPACES
from tests.samples import IMAGES, decoded, encoded, error, noise, photo, sample, visible


@st.composite
def pictures(draw):
    """Noise, with flat, transparent and opaque rectangles laid over it."""
    height, width = (
        draw(st.integers(1, 70)),
        draw(st.sampled_from([1, 2, 3, 7, 8, 9, 63, 64, 65, 150, 300])),
    )
    random = np.random.default_rng(draw(st.integers(0, 99)))
    image = (
        noise(height, width, height, 4)
        if draw(st.booleans())
        else np.dstack([photo(height, width), np.full((height, width), 255, np.uint8)])
    )
    for value in draw(
        st.lists(st.sampled_from([(9, 9, 9, 0), (255,) * 4, (40, 90, 200, 255)]), max_size=3)
    ):
        top, left = random.integers(height), random.integers(width)
        image[top : top + 30, left : left + 200] = value
    return image


@settings(max_examples=150)
@given(
    image=pictures(),
    k=st.sampled_from([2, 3, 4, 16, 17, 256]),
    dither=st.sampled_from(("auto", "auto", *DITHERS)),
    space=st.sampled_from(SPACES),
    effort=st.integers(1, 5),
    quality=st.sampled_from([None, None, 50]),
)
def test_the_file_holds_the_palette_and_indices(image, k, dither, space, effort, quality):
    before = image.copy()
    result = quantize.compress(
        image, colors=k, dither=dither, space=space, effort=effort, quality=quality
    )
    pixels = decoded(result.to_bytes())
    assert np.array_equal(pixels[..., : result.palette.shape[1]], result.palette[result.indices])
    assert np.array_equal(pixels, result.to_pil().convert("RGBA"))
    assert len(result.palette) <= k
    for alpha in (0, 255):
        assert (pixels[image[..., 3] == alpha, 3] == alpha).all()
    assert np.array_equal(image, before)


@pytest.mark.parametrize("shape", [(3, 40_000), (40_000, 3), (2, 32_767), (700, 129)])
def test_extreme_shapes(shape):
    image = np.resize(photo(50, 333), (*shape, 3))
    image[:, shape[1] // 2 :: 9000] = 255
    for effort in (1, 3):
        assert error(decoded(quantize.compress(image, effort=effort).to_bytes(), "RGB"), image) < 40


def test_every_kind_of_input_gives_one_result():
    path = IMAGES / "logo.png"
    with Image.open(path) as image:
        sources = [
            path,
            str(path),
            path.read_bytes(),
            image,
            np.asfortranarray(sample("logo", "RGBA")),
        ]
        assert len({quantize.compress(source).to_bytes() for source in sources}) == 1


def test_trns_is_as_short_as_it_can_be():
    result = quantize.compress(IMAGES / "logo.png")
    data = result.to_bytes()
    place = data.index(b"tRNS")
    assert int.from_bytes(data[place - 4 : place]) == (result.palette[:, 3] < 255).sum()


@pytest.mark.skipif(not shutil.which("pngcheck"), reason="there is no pngcheck on the PATH")
@pytest.mark.parametrize("k", [1, 2, 4, 16, 256])
def test_pngcheck_accepts_it(k, tmp_path):
    for name in ("scene", "logo", "chart"):
        quantize.compress(IMAGES / f"{name}.png", colors=k).save(tmp_path / f"{name}.png")
    assert subprocess.run(["pngcheck", "-q", *tmp_path.iterdir()]).returncode == 0


@pytest.mark.parametrize("suffix", ["gif", "webp"])
def test_other_formats_take_the_same_indices(suffix, tmp_path):
    image = sample("logo", "RGBA")
    image[..., 3] = (image[..., 3] > 128) * 255
    result = quantize.compress(image, colors=40)
    result.save(path := tmp_path / f"a.{suffix}")
    assert np.array_equal(visible(decoded(path)), visible(result.palette[result.indices]))


def test_psnr():
    result = quantize.compress(image := photo(), colors=16)
    assert result.psnr == pytest.approx(
        10 * np.log10(255**2 / error(result.palette[result.indices], image)), abs=1e-3
    )


@pytest.mark.parametrize(
    "options",
    [
        {"colors": 0},
        {"colors": 257},
        {"colors": 2.5},
        {"dither": "x"},
        {"effort": 6},
        {"colour": 3},
        {"quality": float("nan")},
        {"max_size": "big"},
        {"keep": 5},
    ],
)
def test_bad_options(options):
    with pytest.raises(quantize.OptionError):
        quantize.compress(photo(), **options)


@pytest.mark.parametrize(
    "image",
    [
        None,
        b"",
        b"words",
        "absent.png",
        np.zeros((4, 4), int),
        np.zeros((0, 4, 3), np.uint8),
        encoded(photo())[:900],
    ],
)
def test_bad_images(image):
    with pytest.raises(quantize.InputError):
        quantize.compress(image)
