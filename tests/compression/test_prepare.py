import io
import struct

import numpy as np
import pytest
from PIL import Image

import quantize
from tests.samples import decoded, encoded, noise, photo, write


@pytest.mark.parametrize(
    ("box", "shape"),
    [
        ("60x60", (40, 60)),
        ("30x", (20, 30)),
        ("x10", (10, 15)),
        ((None, 40), (40, 60)),
        ("999x999", (80, 120)),
    ],
)
def test_resize_fits_the_box_and_never_enlarges(box, shape):
    assert quantize.compress(photo(80, 120), resize=box).indices.shape == shape


@pytest.mark.parametrize("box", ["x", "800", "0x5", "axb", "1x2x3", 5])
def test_a_bad_box_is_named(box):
    with pytest.raises(quantize.OptionError, match="800x480"):
        quantize.compress(photo(), resize=box)


def test_a_resized_result_is_written_though_it_is_larger(cli):
    name = write("a.jpg", encoded(noise(200, 200), "JPEG", quality=2))
    (record,) = cli("compress", name, "--resize", "190x", "--json").records
    assert record["bytes_out"] > record["bytes_in"]
    assert decoded("a-quantized.png").shape[:2] == (190, 190)


def test_colours_under_alpha_0_leave_no_fringe():
    image = np.full((64, 64, 4), (0, 255, 0, 0), np.uint8)
    image[13:45, 13:45] = (255, 0, 0, 255)
    palette = quantize.compress(image, resize="20x", alpha_threshold=128).palette
    assert sorted(palette.tolist()) == [[0, 0, 0, 0], [255, 0, 0, 255]]


@pytest.mark.parametrize("least", [0, 1, 128, 255])
def test_alpha_is_cut_at_the_threshold(least):
    image = np.full((4, 256, 4), 200, np.uint8)
    image[..., 3] = np.arange(256)
    alpha = decoded(quantize.compress(encoded(image), alpha_threshold=least).to_bytes())[..., 3]
    assert np.array_equal(alpha, 255 * (image[..., 3] >= least))


def test_sprites_share_a_4_bit_palette_whose_first_entry_is_clear(cli):
    for number in range(3):
        write(
            f"in/{number}.png", encoded(np.dstack([photo(40, 40), noise(40, 40, number)[..., 0]]))
        )
    write("in/3.png", encoded(np.zeros((4, 4, 4), np.uint8), optimize=True))
    cli("compress", "in", "-o", "out", "-k", "16", "--shared-palette", "--alpha-threshold", "128")
    images = [Image.open(f"out/{number}.png") for number in range(4)]
    assert len({image.palette.palette for image in images}) == 1
    assert {(image.info["transparency"], image.tile[0].args) for image in images} == {(0, "P;4")}


@pytest.mark.parametrize(
    ("name", "bits"), [("bw", 1), ("epaper-bwr", 4), ("pico-8", 4), ("web", 8)]
)
@pytest.mark.parametrize("width", [1, 13, 32])
def test_a_bmp_holds_the_palettes_own_indices(name, bits, width):
    result = quantize.compress(noise(9, width), palette=name, format="bmp")
    data = result.to_bytes()
    assert struct.unpack_from("<2sI22xH", data) == (b"BM", len(data), bits)
    image = Image.open(io.BytesIO(data))
    assert np.array_equal(image.convert("RGB"), result.palette[result.indices])


def test_a_bmp_shows_transparency_as_the_matte_or_white():
    image = np.zeros((2, 2, 4), np.uint8)
    assert quantize.compress(image, format="bmp").palette.tolist() == [[255] * 3]
    assert quantize.compress(image, format="bmp", matte="#00f").palette.tolist() == [[0, 0, 255]]


@pytest.mark.parametrize(
    "text", ["#000,#fff,#f00", "#000, #FFF, #ff0000,", "000,fff,f00", "EPAPER-BWR"]
)
def test_a_palette_may_be_typed_or_named(text):
    palette = quantize.compress(photo(), palette=text).palette
    assert palette.tolist() == [[0, 0, 0], [255, 255, 255], [255, 0, 0]]


def test_a_file_wins_over_a_name_and_a_wrong_name_lists_the_right_ones(cli):
    write("bw", encoded(np.full((1, 1, 3), 7, np.uint8)))
    assert quantize.compress(photo(), palette="bw").palette.tolist() == [[7, 7, 7]]
    with pytest.raises(quantize.InputError, match="pico-8"):
        quantize.compress(photo(), palette="pico8")
