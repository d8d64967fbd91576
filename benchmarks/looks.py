"""Whether a result looks right: its worst spot, its shadows and its streaks."""

import io
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.color import rgb2lab

from benchmarks.tools import command, levels, ssimulacra2

LIGHT = 0.9 * 255
BLOCK = 24


class Looks(NamedTuple):
    score: float
    worst: float  # The butteraugli maximum.
    shadow: float  # The mean error of alpha in soft shadows, after a blur.

    def is_right(self, peer):
        return (
            self.score >= min(94, peer.score - 1)
            and self.worst <= max(1.5, 1.15 * peer.worst)
            and self.shadow <= max(0.3, peer.shadow)
        )


def on_light(rgba):
    return np.rint(LIGHT + rgba[..., 3:] / 255 * (rgba[..., :3] - LIGHT)).astype(np.uint8)


def stored(pixels, kind="PPM"):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind)
    return file.getvalue()


def butteraugli(first, second):
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "a.ppm"), Path(folder, "b.ppm")
        for path, pixels in zip(paths, (first, second), strict=True):
            path.write_bytes(stored(pixels))
        return float(command("butteraugli_main", *paths)().stdout.split()[0])


def looks(original, other, score=lambda *pair: ssimulacra2(*map(stored, pair))):
    """Of two files. Soft black shadows are judged apart, so may lose their grain."""
    before, after = levels(original, "RGBA"), levels(other, "RGBA")
    shadow = (before[..., 3] > 0) & (before[..., 3] < 200) & ~before[..., :3].any(axis=2)
    pair = on_light(before), on_light(np.where(shadow[..., None], before, after))
    errors = ndimage.gaussian_filter((after[..., 3] - before[..., 3].astype("f4")) * shadow, 3)
    return Looks(
        score(*pair), butteraugli(*pair), np.abs(errors[shadow]).mean() if shadow.any() else 0
    )


def streaks(original, other):
    """The 95th percentile, over smooth blocks, of the error that runs along rows or columns."""
    before, after = (rgb2lab(levels(data) / np.float32(255)) for data in (original, other))
    error = (after - before) * np.float32([1, 0.5, 0.5])

    def block_means(plane):
        rows, columns = (side // BLOCK for side in plane.shape)
        whole = plane[: rows * BLOCK, : columns * BLOCK]
        return whole.reshape(rows, BLOCK, columns, BLOCK).mean(axis=(1, 3))

    both = ndimage.uniform_filter(error, (7, 7, 1))
    along = (ndimage.uniform_filter(error, size) - both for size in ((1, 7, 1), (7, 1, 1)))
    worse = np.maximum(*(block_means((part**2).sum(axis=2)) for part in along)) ** 0.5
    lightness = before[..., 0]
    smooth = block_means((lightness - ndimage.gaussian_filter(lightness, 2)) ** 2) < 0.5
    return float(np.percentile(worse[smooth], 95)) if smooth.sum() >= 5 else np.nan
