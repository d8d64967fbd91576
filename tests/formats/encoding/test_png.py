import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

import quantize
from quantize.formats import profiles
from quantize.formats.containers.png import write_chunks
from quantize.formats.encoding.png_stream import FILTERS, Deflating, compress_rows
from tests.files import chunks_of, png_header
from tests.samples import decoded, encoded, noise, opened, photo, write


@pytest.mark.parametrize("kind", FILTERS)
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_every_filter_is_undone_by_pillow(kind, channels):
    image = noise(300, 500, channels=channels)
    pieces = compress_rows(image.reshape(300, -1), Deflating((1,), 1), kind, channels)
    data = write_chunks([png_header(image), (b"IDAT", b"".join(pieces)), (b"IEND", b"")])
    assert np.array_equal(np.atleast_3d(opened(data)), image)


def test_smooth_greys_are_stored_as_filtered_greys_unless_colours_are_asked_for():
    walk = np.random.default_rng(0).integers(-1, 2, (200, 200)).cumsum(axis=1)
    grey = (walk + np.arange(200)[:, None]).astype(np.uint8)
    free, asked = (quantize.compress(grey, colours).to_bytes() for colours in (None, 256))
    assert (opened(free).mode, opened(asked).mode) == ("L", "P")
    assert np.array_equal(decoded(free, "L"), grey)
    assert len(free) < min(len(asked), len(encoded(grey, optimize=True)))


def monitor_profile(primaries):
    """With a table for its curve, and a maker's data."""
    plain = profiles.from_code_points(primaries, 13)
    table = struct.iter_unpack(">4sII", plain[132 : 132 + 12 * plain[131]])
    tags = {name: plain[start : start + size] for name, start, size in table}
    levels = np.linspace(0, 1, 1024)
    light = np.where(levels < 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    curve = b"curv\0\0\0\0\0\0\4\0" + np.rint(light * 65535).astype(">u2").tobytes()
    tags |= dict.fromkeys([b"rTRC", b"gTRC", b"bTRC"], curve)
    return profiles.assembled(plain[:84], {**tags, b"mmod": noise(20, 20).tobytes()})


def test_a_monitors_profile_shrinks_to_what_shows():
    icc, probe = monitor_profile(12), Image.fromarray(noise(40, 40, channels=4))
    data = encoded(photo(), icc_profile=icc)
    short = opened(quantize.compress(data).to_bytes()).info["icc_profile"]
    shown = [np.asarray(profiles.convert(probe, one), int) for one in (icc, short)]
    assert len(short) < 500
    assert np.abs(shown[0] - shown[1]).max() <= 1
    assert opened(quantize.compress(data, metadata="keep").to_bytes()).info["icc_profile"] == icc


def test_a_vendors_srgb_becomes_one_byte():
    icc = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() + bytes(2000)
    chunks = dict(chunks_of(quantize.compress(encoded(photo(), icc_profile=icc)).to_bytes()))
    assert (chunks[b"sRGB"], b"iCCP" in chunks) == (b"\0", False)


@pytest.mark.parametrize("kind", ["png", "webp"])
def test_no_palette_is_used_where_none_is_smaller(cli, kind):
    y, x = np.indices((256, 256), np.uint8)
    image = np.dstack([x, y, x // 2])
    rows = b"".join(b"\0" + row.tobytes() for row in image[:128])
    rows += b"".join(b"\2" + row.tobytes() for row in np.diff(image[127:], axis=0))
    data = write_chunks([png_header(image), (b"IDAT", zlib.compress(rows)), (b"IEND", b"")])
    (record,) = cli("compress", write("a.png", data), "-o", f"b.{kind}", "--json").records
    assert np.array_equal(decoded(f"b.{kind}", "RGB"), image)
    assert record["bytes_out"] == len(quantize.compress(data, format=kind).to_bytes()) < 2000
