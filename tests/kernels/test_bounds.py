"""The tests that reach every kernel, again with each array access checked."""

import os
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parents[1]


def test_no_kernel_goes_out_of_bounds():
    chosen = [
        "clustering",
        "mapping",
        "outliers",
        "compression/test_properties.py",
        "colour",
        "formats/encoding",
        "compression/test_graphics.py",
        "formats/decoding/test_png.py",
    ]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-qx",
        "-p",
        "no:cacheprovider",
        *(TESTS / name for name in chosen),
    ]
    run = subprocess.run(
        command, env={**os.environ, "NUMBA_BOUNDSCHECK": "1"}, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout[-3000:]
