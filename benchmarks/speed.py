"""One file through the command line, whole process: time, memory and the first run."""

import os
import sys
import tempfile

import numpy as np
from PIL import Image

from benchmarks.tools import PNGQUANTS, QUANTIZE, command, peak_megabytes, race, table


def run(bench):
    Image.MAX_IMAGE_PIXELS = None
    output, rows = bench.scratch / "out.png", []

    def ours(path, *options):
        return QUANTIZE, "compress", path, "-o", output, "--force", *options

    small = bench.files("kodak")[::6]
    for size, paths, rounds in (
        ("0.4", small, 5),
        ("2.5", [bench.photo(2.5)], 7),
        ("24", [bench.photo(24)], 3),
    ):
        times = 0
        for path in paths:
            peers = [command(peer, "-f", "-o", output, path) for peer in PNGQUANTS]
            default, quick, *theirs = race(
                command(*ours(path)), command(*ours(path, "--effort", 1)), *peers, rounds=rounds
            )
            times += np.array([default, quick, min(theirs)]) * 1e3 / len(paths)
        rows.append(
            [
                size,
                *times,
                times[2] / times[0],
                times[2] / times[1],
                peak_megabytes(*ours(paths[0])),
            ]
        )
    (huge,) = race(command(*ours(bench.photo(240))), rounds=1)
    rows.append(["240", huge * 1e3, "", "", "", "", peak_megabytes(*ours(bench.photo(240)))])
    table(
        ["MP", "Our ms", "Effort 1", "pngquant's ms", "Times faster", "At effort 1", "Our peak MB"],
        rows,
    )

    def first_run():
        with tempfile.TemporaryDirectory() as cache:
            command(*ours(small[0]), env={**os.environ, "QUANTIZE_CACHE": cache})()

    first, numba = race(first_run, command(sys.executable, "-c", "import numba"), rounds=3)
    table(["First run, s", "`import numba`, s", "Ratio"], [[first, numba, first / numba]])
