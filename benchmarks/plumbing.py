"""Each piece of our own plumbing, beside the library call that could replace it."""

import io
import sys
from functools import partial

import deflate
import numpy as np
from PIL import Image

import quantize
from benchmarks.folders import fill
from benchmarks.tools import command, geometric_mean, race, table
from quantize.formats.decoding.reader import read_picture
from quantize.formats.encoding.png_stream import NONE, Deflating, compress_rows
from quantize.options import ImageOptions

ON_THREADS = "import quantize.batch.executors as e; e._MANY_FILES = 10**9; "
MAIN = "import quantize.cli; quantize.cli.main()"
ONE_KERNEL = "from quantize.colour.spaces import *; project(np.zeros(1, np.uint32), XYB)"
NUMBAS_CACHE = "import numba\n@numba.njit(cache=True)\ndef kernel(x):\n    return x\nkernel(1)"


def deflating(path, depths, level):
    """Following the remap's parse or, with `depths`, searching."""
    remapped = quantize.compress(path)._best.remapped
    rows = remapped.indexed.indices
    ours = partial(compress_rows, rows, Deflating(depths, 2, remapped.parse), NONE)
    theirs = partial(deflate.zlib_compress, np.pad(rows, ((0, 0), (1, 0))).ravel().data, level)
    return *race(ours, theirs, rounds=3), sum(map(len, ours())) / len(theirs())


def decoding(path):
    data = path.read_bytes()
    return race(
        partial(read_picture, data, ImageOptions()),
        lambda: np.asarray(Image.open(io.BytesIO(data)).convert("RGBA")),
    )


def run(bench):
    rows = []
    for name, paths, depths, level in (
        ("Deflate writer, photos of 0.4 MP", bench.photos, (), 6),
        ("Deflate writer, 24 MP", [bench.photo(24)], (), 6),
        ("Deflate search, screenshots", bench.files("graphics/screens"), (2, 12), 11),
    ):
        *times, share = geometric_mean([deflating(path, depths, level) for path in paths])
        rows.append([name, f"libdeflate {level}; we take {share:.3f} of its bytes", *times])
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
