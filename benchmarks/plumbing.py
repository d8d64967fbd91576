"""Each piece of our own plumbing, beside the library call that could replace it."""

import io
import sys
from functools import partial

import numpy as np
from PIL import Image

import quantize
from benchmarks.folders import fill
from benchmarks.tools import command, geometric_mean, race, table
from quantize.formats.decoding.reader import read_picture
from quantize.formats.encoding.png_stream import Deflating, compress_rows, searched_stream
from quantize.options import ImageOptions

ON_THREADS = "import quantize.batch.executors as e; e._MANY_FILES = 10**9; "
MAIN = "import quantize.cli; quantize.cli.main()"
ONE_KERNEL = "from quantize.colour.spaces import *; project(np.zeros(1, np.uint32), XYB)"
NUMBAS_CACHE = "import numba\n@numba.njit(cache=True)\ndef kernel(x):\n    return x\nkernel(1)"


def deflating(path):
    indexed, parse, _ = quantize.compress(path)._best.remapped
    ours = partial(compress_rows, indexed.indices, 8, Deflating(6, parse, 0, 2))
    theirs = partial(searched_stream, indexed.indices, 8, 6)
    return *race(ours, theirs, rounds=3), sum(map(len, ours())) / len(theirs())


def decoding(path):
    data = path.read_bytes()
    return race(
        partial(read_picture, data, ImageOptions()),
        lambda: np.asarray(Image.open(io.BytesIO(data)).convert("RGBA")),
    )


def run(bench):
    rows = []
    for name, paths in (("photos of 0.4 MP", bench.photos), ("24 MP", [bench.photo(24)])):
        *times, share = geometric_mean(list(map(deflating, paths)))
        rows.append(
            [f"Deflate writer, {name}", f"libdeflate 6; we take {share:.3f} of its bytes", *times]
        )
    rows.append(["PNG unfiltering, 2.5 MP", "Pillow", *decoding(bench.photo(2.5))])
    sheet = Image.open(bench.photos[0])
    icons = fill(
        bench.scratch / "crops", 1000, lambda n: sheet.crop((n % 700, 0, n % 700 + 64, 64))
    )
    job = "compress", icons, "-o", bench.scratch / "cropped", "--force"
    pools = (command(sys.executable, "-c", start + MAIN, *job) for start in ("", ON_THREADS))
    rows.append(["Forked workers, 1,000 files of 64 px", "threads", *race(*pools, rounds=3)])
    (script := bench.scratch / "cached.py").write_text(NUMBAS_CACHE)
    starts = command(sys.executable, "-c", ONE_KERNEL), command(sys.executable, script)
    rows.append(["Kernel cache, a process that calls one", "Numba's cache", *race(*starts)])
    table(
        ["Ours", "Instead of", "Our ms", "Its ms"],
        [[ours, other, 1e3 * own, 1e3 * theirs] for ours, other, own, theirs in rows],
    )
