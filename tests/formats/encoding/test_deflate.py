import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import quantize
from quantize.formats.encoding import deflate
from tests.samples import IMAGES


def stream_of(data):
    stream = deflate.empty_stream(len(data))
    stream[: len(data)] = data
    return stream


@settings(max_examples=100)
@given(
    size=st.integers(1, 90_000),
    symbols=st.sampled_from([1, 2, 5, 256]),
    longest=st.sampled_from([1, 4, 600]),
    period=st.sampled_from([3, 900, 32_768, 40_000]),
    strip=st.sampled_from([5000, 1 << 21]),
)
def test_any_bytes_inflate_again(size, symbols, longest, period, strip):
    random = np.random.default_rng(size)
    runs = random.integers(0, symbols, period, np.uint8).repeat(
        random.integers(1, longest + 1, period)
    )
    data = np.resize(runs[:period], size)
    data[random.integers(0, size, size // 500)] = 9
    hints = np.minimum(random.choice([0, 1, 3, min(period, 32_768)], size), np.arange(size))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(deflate, "_STRIP_BYTES", strip)
        for pieces in (
            deflate.searched(stream_of(data), period, (2, 8), 2, None),
            deflate.from_parse(stream_of(data), hints.astype(np.uint16), 2),
        ):
            assert zlib.decompress(b"".join(pieces)) == data.tobytes()


@pytest.mark.parametrize("name", ["chart", "logo", "scene"])
def test_the_search_beats_zlibs_best(name):
    rows = quantize.compress(IMAGES / f"{name}.png", 64, dither="none").indices
    pieces = deflate.searched(stream_of(rows.ravel()), rows.shape[1], (2, 12), 1, None)
    assert sum(map(len, pieces)) < 0.99 * len(zlib.compress(rows.tobytes(), 9))
