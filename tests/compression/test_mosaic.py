import numpy as np
import pytest

import quantize
from quantize.compression import lossless, mosaic, stages
from quantize.compression.analyse import analyse
from quantize.options import CompressOptions
from tests.files import picture_of
from tests.samples import decoded, encoded, photo


@pytest.fixture
def large(monkeypatch):
    """A photo that counts as large, and the shape of everything that is remapped."""
    monkeypatch.setattr(mosaic, "LARGE_PHOTO", 0)
    monkeypatch.setattr(mosaic, "_LEAST_PIXELS", 100_000)
    shapes, remap = [], stages.remap

    def spy(image, *arguments, **keywords):
        shapes.append(image.pixels.shape)
        return remap(image, *arguments, **keywords)

    monkeypatch.setattr(stages, "remap", spy)
    return photo(900, 700), shapes


def test_tiles_keep_their_columns_and_their_weights(large):
    stats = analyse(picture_of(large[0]), CompressOptions())
    rows, columns = np.indices(stats.pixels.shape, np.uint32)
    places, step = rows * 1000 + columns, 1 << stats.weights.shift
    weights = stats.weights._replace(blocks=places[::step, ::step])
    part = mosaic.mosaic_of(stats._replace(pixels=places, weights=weights))
    assert np.array_equal(part.pixels % 1000, columns[:256])
    assert np.array_equal(part.weights.blocks, part.pixels[::step, ::step])
    assert len(np.unique(part.pixels // 128_000)) >= 6


def test_a_quality_is_met_in_order_with_fewer_passes_over_the_whole(large, monkeypatch):
    pixels, shapes = large
    qualities = range(45, 76, 6)
    results = [quantize.compress(pixels, quality=quality) for quality in qualities]
    assert all(0 <= one.quality - q < 4 for q, one in zip(qualities, results, strict=True))
    sizes = [len(one.to_bytes()) for one in results]
    assert sizes == sorted(sizes)
    passes = shapes.count((900, 700))
    shapes.clear()
    monkeypatch.setattr(mosaic, "LARGE_PHOTO", np.inf)
    for quality in qualities:
        quantize.compress(pixels, quality=quality)
    assert passes < 0.7 * len(shapes)


def test_a_size_gives_what_it_would_without_the_mosaic(large, monkeypatch):
    first = quantize.compress(large[0], max_size=90_000).to_bytes()
    assert (256, 700) in large[1]
    monkeypatch.setattr(mosaic, "LARGE_PHOTO", np.inf)
    assert quantize.compress(large[0], max_size=90_000).to_bytes() == first


@pytest.mark.parametrize("kind", ["png", "webp"])
def test_a_large_ramp_is_still_found_to_be_smaller_without_loss(monkeypatch, kind):
    monkeypatch.setattr(lossless, "LARGE_PHOTO", 0)
    y, x = np.indices((1024, 256))
    ramp = np.dstack([x, y // 4, (x + y // 4) // 2]).astype(np.uint8)
    source = encoded(ramp, compress_level=0)
    assert np.array_equal(decoded(quantize.compress(source, format=kind).to_bytes(), "RGB"), ramp)
