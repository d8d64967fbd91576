import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import quantize
from tests.samples import photo


def test_help_shows_the_options_and_their_defaults():
    parameters = inspect.signature(quantize.compress).parameters
    assert list(parameters)[:2] == ["image", "colors"]
    assert (parameters["effort"].default, parameters["space"].default) == (3, "weighted")
    assert list(inspect.signature(quantize.kmeans).parameters)[:3] == ["points", "k", "weights"]


def test_colours_go_by_position_and_the_image_by_name():
    assert len(quantize.compress(photo(), 5).palette) == 5
    assert len(quantize.extract_palette(photo(), 5)) == 5
    assert len(quantize.extract_palette(image=photo(), colours=3)) == 3
    with pytest.raises(TypeError):
        quantize.compress(photo(), 5, colors=6)


def test_mypy_knows_the_options(tmp_path):
    (program := tmp_path / "program.py").write_text(
        """import quantize
quantize.compress("a.png", 8, max_size="1KB", keep=["#fff"]).save("b.png")
quantize.kmeans([[1]], 1, [1], restarts=2).labels
quantize.compress("a.png", qualty=80)
quantize.extract_palette("a.png", effort="much")
"""
    )
    command = [sys.executable, "-m", "mypy", program]
    run = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    errors = [line for line in run.stdout.splitlines() if "error:" in line]
    assert [line.split("program.py:")[1][0] for line in errors] == ["4", "5"]
