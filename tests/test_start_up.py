import subprocess
import sys

from tests.samples import IMAGES

PROGRAM = """
import sys, quantize
quantize.compress(sys.argv[1]).to_bytes()
print(*sys.modules)
"""


def test_a_photo_waits_for_no_library_that_it_does_not_use():
    command = [sys.executable, "-c", PROGRAM, IMAGES / "scene.png"]
    loaded = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    assert "quantize.compression.pipeline" in loaded
    assert not {"numba", "numpy.random", "numpy.ma", "_hashlib", "matplotlib"} & set(loaded)
