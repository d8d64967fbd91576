import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import quantize
from quantize.formats.containers.png import text_chunk, write_chunks
from quantize.formats.profiles import from_code_points
from tests.files import XMP, apng_of, chunks_of, png_header, png_of, read, scanlines
from tests.samples import decoded, noise, opened


def filtered(lines, width, channels):
    header = struct.pack(">IIBB3x", width, len(lines), 8, 2 if channels == 3 else 6)
    stream = zlib.compress(lines.tobytes())
    parts = (b"IDAT", stream[:99]), (b"IDAT", stream[99:])
    return write_chunks([(b"IHDR", header), *parts, (b"IEND", b"")])


@given(
    height=st.integers(64, 80),
    width=st.sampled_from([1, 2, 7, 64, 201]),
    channels=st.sampled_from([3, 4]),
)
def test_every_filter_decodes_as_in_pillow(height, width, channels):
    shape = height * -(-64 // width), 1 + width * channels
    lines = np.random.default_rng(height).integers(0, 256, shape, np.uint8)
    lines[:, 0] %= 5
    data = filtered(lines, width, channels)
    assert np.array_equal(read(data)[0], decoded(data))


def test_an_invalid_filter_is_refused():
    with pytest.raises(quantize.InputError, match="filter"):
        read(filtered(np.full((64, 193), 5, np.uint8), 64, 3))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("interlaced", [False, True])
def test_missing_rows_are_refused(channels, interlaced):
    values = noise(20, 20, channels=channels)
    short = b"IDAT", scanlines(values[:12], interlaced)
    with pytest.raises(quantize.InputError, match="end early"):
        read(write_chunks([png_header(values, interlaced), short, (b"IEND", b"")]))


@pytest.mark.parametrize("interlaced", [False, True])
def test_a_key_names_all_16_bits(interlaced):
    values = np.full((9, 9, 3), (0x1234, 0x5678, 0x9ABC), np.uint16)
    values[:, 4:, 2] += 1
    key = b"tRNS", bytes.fromhex("123456789abc")
    alpha = read(png_of(values, key, interlaced=interlaced))[0, ..., 3]
    assert alpha.tolist() == [[0] * 4 + [255] * 5] * 9


@pytest.mark.parametrize("keyword", [b"transparency", b"interlace", b"icc_profile", b"bbox"])
def test_text_is_no_setting(keyword):
    data = png_of(image := noise(8, 8), (b"tEXt", keyword + b"\0none"))
    assert np.array_equal(read(data)[0, ..., :3], image)


def test_a_long_compressed_text_is_read_and_kept():
    xmp = XMP + b" " * 3_000_000
    data = png_of(noise(80, 80), text_chunk(b"XML:com.adobe.xmp", xmp, compressed=True))
    assert xmp in quantize.compress(data, format="webp", metadata="keep").to_bytes()


def test_unspecified_code_points_yield_to_the_profile():
    icc = from_code_points(12, 13)
    data = png_of(noise(8, 8), (b"cICP", b"\2\2\0\1"), (b"iCCP", b"x\0\0" + zlib.compress(icc)))
    assert opened(quantize.compress(data, format="webp").to_bytes()).info["icc_profile"] == icc


def test_oddities_after_the_pixels_are_forgiven():
    data = png_of(image := noise(8, 8), (b"id3v", b"x"))
    late = write_chunks([*chunks_of(data)[:-1], (b"ODDS", b""), (b"IEND", b"")])
    for odd in (data[:-4] + bytes(4), data[:-12] + bytes(30), late):
        assert np.array_equal(read(odd)[0, ..., :3], image)


def test_apples_variant_is_refused_by_name():
    with pytest.raises(quantize.InputError, match="CgBI"):
        read(write_chunks([(b"CgBI", bytes(4)), *chunks_of(png_of(noise(4, 4)))]))


@pytest.mark.parametrize("settings", [{"count": 2**32 - 1}, {"poster": noise(9, 9, 7, 4)}])
def test_every_frame_is_read_whatever_is_stated(settings):
    frames = [noise(9, 9, seed, 4) for seed in range(3)]
    assert np.array_equal(read(apng_of([(f, 0, 0, 0, 0) for f in frames], **settings)), frames)


def test_missing_frames_are_refused():
    with pytest.raises(quantize.InputError, match="2 of its 3 frames"):
        read(apng_of([(noise(9, 9, 0, 4), 0, 0, 0, 0)] * 2, count=3))
