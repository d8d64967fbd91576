"""GIFs from full-colour frames, beside Pillow's and `gifsicle -O3 --lossy`."""

import io

import numpy as np
from PIL import Image, ImageSequence

import quantize
from benchmarks.tools import command, geometric_mean, levels, ssimulacra2, table


def saved(frames, kind, **settings):
    first, *rest = map(Image.fromarray, frames)
    first.save(
        file := io.BytesIO(), kind, save_all=True, append_images=rest, duration=80, **settings
    )
    return file.getvalue()


def pan(image):
    return np.stack(
        [image[7 * step : 7 * step + 256, 25 * step : 25 * step + 320] for step in range(5)]
    )


def moving_patch(image):
    frames = np.stack([image[:256, :320]] * 5)
    for step, frame in enumerate(frames):
        frame[100:170, 20 + 30 * step : 90 + 30 * step] = image[300:370, 300:370]
    return frames


def measure(frames):
    def point(data):
        shown = (
            np.asarray(frame.convert("RGB"))
            for frame in ImageSequence.Iterator(Image.open(io.BytesIO(data)))
        )
        return np.mean(
            [
                ssimulacra2(saved([a], "PNG"), saved([b], "PNG"))
                for a, b in zip(frames, shown, strict=True)
            ]
        ), len(data)

    source = saved(frames, "PNG")
    ours, pillow = (
        point(quantize.compress(source, format="gif").to_bytes()),
        point(gif := saved(frames, "GIF")),
    )
    # gifsicle reads only GIFs, so it starts from Pillow's, and we meet it at its score.
    score, size = point(command("gifsicle", "-O3", "--lossy", input=gif)().stdout)
    matched = quantize.compress(source, format="gif", quality=score + 1)
    other = quantize.compress(source, format="gif", quality=score - 5)
    scores, sizes = np.array(sorted([point(matched.to_bytes()), point(other.to_bytes()), ours])).T
    return (
        ours[1] / pillow[1],
        np.exp(np.interp(score, scores, np.log(sizes))) / size,
        ours[0],
        pillow[0],
    )


def run(bench):
    rows = []
    for name, clip in (("A pan across a photo", pan), ("A patch moving over one", moving_patch)):
        results = np.array([measure(clip(levels(path))) for path in bench.photos[::4]])
        rows.append([name, *results[:, 2:].mean(axis=0), *geometric_mean(results[:, :2])])
    table(
        [
            "Five frames",
            "Our score",
            "Pillow's",
            "Bytes, as a share of Pillow's",
            "Of gifsicle's at equal score",
        ],
        rows,
    )
