"""What the suites share: inputs, timing, scoring and tables."""

import importlib
import io
import os
import platform
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from quantize.formats.containers.png import COLOUR_CHUNKS, read_chunks, write_chunks
from quantize.threads import usable_cores

QUANTIZE = Path(sys.executable).with_name("quantize")
PNGQUANT_3 = Path(sys.executable).with_name("pngquant")
# The one from PyPI, and the system's if there is one. The faster counts.
PNGQUANTS = [path for path in (PNGQUANT_3, shutil.which("pngquant", path=os.defpath)) if path]


@dataclass(frozen=True)
class Bench:
    corpus: Path
    scratch: Path
    figures: Path | None

    def files(self, *folders):
        return [
            path
            for folder in folders
            for path in sorted((self.corpus / folder).glob("*.[pj][np]g"))
        ]

    @property
    def photos(self):
        return self.files("kodak")[::2] + self.files("photos")

    def photo(self, megapixels, suffix=".png"):
        """A 3:2 file of that size: one large photo scaled down, or all of them side by side."""
        path = self.scratch / f"photo-{megapixels}{suffix}"
        if not path.exists():
            size = tuple(round((megapixels * 1e6 * shape) ** 0.5) for shape in (3 / 2, 2 / 3))
            sources = [Image.open(file).convert("RGB") for file in self.files("large")]
            image = (
                sources[0].resize(size, Image.Resampling.LANCZOS)
                if megapixels < 8
                else tiled(sources, size)
            )
            image.save(path, quality=90, compress_level=6 if megapixels < 100 else 1)
        return path


def run_suite(name, bench):
    importlib.import_module(f"benchmarks.{name}").run(bench)


def tiled(images, size):
    sheet = Image.new(images[0].mode, size)
    width, height = np.min([image.size for image in images], axis=0)
    corners = [(x, y) for y in range(0, size[1], height) for x in range(0, size[0], width)]
    for number, corner in enumerate(corners):
        sheet.paste(images[number % len(images)], corner)
    return sheet


def machine():
    from quantize.jit.host import cpu

    system = f"{platform.system()}, Python {platform.python_version()}"
    return f"{cpu()[0]}, {usable_cores()} cores, {system}"


def levels(source, mode="RGB"):
    return np.asarray(
        Image.open(io.BytesIO(source) if isinstance(source, bytes) else source).convert(mode)
    )


def race(*entrants, rounds=5, clock=time.perf_counter, warm=True):
    """The median seconds of each function, run in turn."""
    times = [[] for _ in entrants]
    for _ in range(rounds + warm):
        for entrant, taken in zip(entrants, times, strict=True):
            started = clock()
            entrant()
            taken.append(clock() - started)
    return [statistics.median(taken[warm:]) for taken in times]


def command(*arguments, **settings):
    return lambda: subprocess.run(
        list(map(str, arguments)), check=True, capture_output=True, **settings
    )


def peak_megabytes(*arguments):
    """Measured from a small process, since a child starts with its parent's peak."""
    program = (
        "import os, sys; child = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]);"
        "print(os.wait4(child, 0)[2].ru_maxrss)"
    )
    peak = int(command(sys.executable, "-c", program, *arguments)().stdout.split()[-1])
    return peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6


def without_profile(data):
    """pngquant would apply one."""
    kept = (chunk for chunk in read_chunks(data) if chunk.kind not in (b"iCCP", *COLOUR_CHUNKS))
    return write_chunks((chunk.kind, chunk.data) for chunk in kept)


def pngquant(data, *options):
    return command(PNGQUANT_3, *options, "-", input=without_profile(data))().stdout


def oxipng(data):
    import oxipng

    return oxipng.optimize_from_memory(data, level=2, strip=oxipng.StripChunks.safe())


def on_backgrounds(original, other):
    """Two files' levels from 0 to 1: with alpha, on a dark and then on a light grey."""
    pair = [levels(data, "RGBA") / np.float32(255) for data in (original, other)]
    for grey in (0.1, 0.9) if pair[0][..., 3].min() < 1 else (0.5,):
        yield [grey + pixels[..., 3:] * (pixels[..., :3] - grey) for pixels in pair]


def ssimulacra2(original, other):
    """The worse on either background. The package itself would drop alpha."""
    from ssimulacra2 import compute_ssimulacra2

    def stored(pixels):
        Image.fromarray(np.rint(pixels * 255).astype(np.uint8)).save(file := io.BytesIO(), "TIFF")
        return file

    pairs = on_backgrounds(original, other)
    return min(float(compute_ssimulacra2(*map(stored, pair))) for pair in pairs)


def squared_error(pixels, palette):
    """The mean squared RGB distance to the nearest entry."""
    from sklearn.metrics import pairwise_distances_argmin_min

    return float(
        np.mean(
            pairwise_distances_argmin_min(pixels.reshape(-1, 3) * 1.0, np.array(palette, float))[1]
            ** 2
        )
    )


def share_at_equal_score(curve, score, size):
    """Our bytes, off a curve of (score, bytes), over theirs. Out of our reach, it is at least 1."""
    scores, sizes = np.array(sorted(curve)).T
    share = np.exp(np.interp(score, scores, np.log(sizes))) / size
    return share if score <= scores[-1] else max(share, 1)


def geometric_mean(values):
    return np.exp(np.log(values).mean(axis=0))


def table(head, rows):
    def cell(value):
        return (
            value
            if isinstance(value, str)
            else f"{value:,.0f}"
            if abs(value) >= 100
            else f"{value:.3g}"
        )

    lines = [head, ["---"] * len(head), *(map(cell, row) for row in rows)]
    print("", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
