import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import quantize
from tests.samples import IMAGES, noise, photo

CELLS = {
    "result = quantize.compress(path, 16); result": "after",
    "quantize.extract_palette(path)": "accent",
    "quantize.find_outliers(path)": "<img",
    "quantize.choose_k(path)": "<img",
    "quantize.kmeans([0, 1, 9], 2)": "<table",
}


@pytest.mark.filterwarnings("ignore")
def test_every_result_shows_itself():
    start = f"import quantize, matplotlib.pyplot as plt; path = {str(IMAGES / 'fabric.png')!r}"
    cells = map(nbformat.v4.new_code_cell, [start, *CELLS, "plt.imshow(result);"])
    book = NotebookClient(nbformat.v4.new_notebook(cells=list(cells)), timeout=300).execute()
    for cell, expected in zip(book.cells[1:], CELLS.values(), strict=False):
        assert expected in cell.outputs[-1].data["text/html"]
    assert "image/png" in book.cells[-1].outputs[-1].data


def test_results_are_arrays():
    result = quantize.compress(photo(), 8)
    assert np.array_equal(np.asarray(result), result.palette[result.indices])
    assert np.asarray(quantize.extract_palette(photo(), 4)).shape == (4, 3)


def test_floats_from_0_to_1_are_read_and_others_are_explained():
    whole, floats = (quantize.compress(image, 8) for image in (photo(), photo() / 255))
    assert np.array_equal(whole, floats)
    for image in (photo() * 1.0, photo() / 255 - 0.5, np.full((4, 4, 3), np.nan)):
        with pytest.raises(quantize.InputError, match="astype"):
            quantize.compress(image)


@pytest.mark.parametrize("shape", [(1, 4000), (4000, 1)])
def test_a_thin_picture_shows_itself(shape):
    assert quantize.compress(noise(*shape))._repr_html_().count("<img") == 2
