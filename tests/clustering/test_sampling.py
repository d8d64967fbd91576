import numpy as np
import pytest

from quantize.clustering import sampling
from quantize.colour.histogram import UNIFORM
from quantize.pixels import pack
from tests.samples import photo


@pytest.mark.parametrize("band", [500, 1 << 20])
def test_a_sample_carries_the_weight_of_every_cell(monkeypatch, band):
    monkeypatch.setattr(sampling, "_BAND_PIXELS", band)
    pixels = pack(photo())
    pixels[-1, -1] = 0xFF00FF00
    places, colours, weights = sampling.Sampler(pixels, UNIFORM, 0, jobs=2).draw(1000)
    cells, counts = np.unique(pixels & 0xF0F0F0F0, return_counts=True)
    sampled, which = np.unique(colours & 0xF0F0F0F0, return_inverse=True)
    assert np.array_equal(pixels.take(places), colours)
    assert np.array_equal(sampled, cells)
    assert np.allclose(np.bincount(which, weights), counts, rtol=1e-4)
