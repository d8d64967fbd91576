import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import quantize
from quantize.formats.containers.png import SIGNATURE, chunk
from quantize.formats.decoding.png import decode_quickly
from quantize.pixels import unpack
from tests.samples import decoded, opened


def png(lines, width, channels):
    header = struct.pack(">IIBB3x", width, len(lines), 8, 2 if channels == 3 else 6)
    stream = zlib.compress(lines.tobytes())
    chunks = [(b"IHDR", header), (b"IDAT", stream[:99]), (b"IDAT", stream[99:]), (b"IEND", b"")]
    return SIGNATURE + b"".join(b"".join(chunk(*one)) for one in chunks)


@given(
    height=st.integers(64, 80),
    width=st.sampled_from([1, 2, 7, 64, 201]),
    channels=st.sampled_from([3, 4]),
)
def test_every_filter_decodes_as_in_pillow(height, width, channels):
    lines = np.random.default_rng(height).integers(
        0, 256, (height * -(-64 // width), 1 + width * channels), np.uint8
    )
    lines[:, 0] %= 5
    image = opened(data := png(lines, width, channels))
    assert np.array_equal(unpack(decode_quickly(image, image.fp)), decoded(data))


def test_an_invalid_filter_is_refused():
    with pytest.raises(quantize.InputError, match="filter"):
        quantize.compress(png(np.full((64, 193), 5, np.uint8), 64, 3))
