import numpy as np
import pytest

import quantize
from quantize.formats.containers.tiff import Tiff
from tests.files import picture_of, read, tiff_of
from tests.samples import animated, noise, write


def test_the_whole_picture_is_found_under_its_thumbnail():
    whole = noise(20, 30)
    data = tiff_of((noise(2, 3), {254: [1]}), child=(whole, {}))
    assert np.array_equal(read(data)[0, ..., :3], whole)


def test_a_mask_is_alpha_and_no_page():
    image, mask = noise(8, 16), noise(8, 16, 1, 1) > 99
    data = tiff_of((image, {}), (mask, {254: [4], 262: [4]}))
    assert np.array_equal(read(data)[0], np.dstack([image, mask * 255]))
    with pytest.raises(quantize.InputError, match="only 1"):
        read(data, page=2)


def test_16_bit_grey_with_alpha():
    levels = noise(8, 16, channels=2)
    data = tiff_of((levels * np.uint16(257) ^ 1, {338: [2]}))
    assert np.array_equal(read(data)[0], levels[..., [0, 0, 0, 1]])
    assert picture_of(data).residual is not None


def test_signed_pixels_are_refused():
    with pytest.raises(quantize.InputError, match="signed"):
        read(tiff_of((noise(4, 4, channels=1), {339: [2]})))


def test_the_pages_are_listed_once_not_once_for_each(cli, monkeypatch):
    write("a.tif", animated([noise(4, 4, seed) for seed in range(40)], "TIFF"))
    reads, directory = [], Tiff.directory
    monkeypatch.setattr(Tiff, "directory", lambda *given: reads.append(1) or directory(*given))
    assert len(cli("compress", "a.tif", "-o", "out", "--json").records[0]["pages"]) == 40
    assert len(reads) <= 80
