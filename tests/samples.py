"""Small pictures, and slow and plain ways to look at results."""

import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

IMAGES = Path(__file__).parents[1] / "images"
COMMAND = [sys.executable, "-m", "quantize"]


def noise(height, width, seed=0, channels=3):
    return np.random.default_rng(seed).integers(0, 256, (height, width, channels), np.uint8)


def ramp(height, width, start, end):
    row = np.rint(np.linspace(start, end, width)).astype(np.uint8)
    return np.tile(row, (height, 1, 1))


def sample(name, mode="RGB"):
    with Image.open(IMAGES / f"{name}.png") as image:
        return np.array(image.convert(mode))


def photo(height=96, width=128, seed=0):
    """Part of the rendered scene, with grain."""
    scene = np.asarray(Image.fromarray(sample("scene")).resize((width, height)))
    return (
        (scene + np.random.default_rng(seed).normal(0, 3, scene.shape))
        .clip(0, 255)
        .astype(np.uint8)
    )


def disc(side, colour):
    """Opaque in the middle, and fading into transparent black."""
    radius = np.hypot(*(np.indices((side, side)) - side / 2)) / (side / 2)
    alpha = np.rint(255 * np.clip((0.9 - radius) * 2.5, 0, 1))[..., None]
    return np.dstack([np.where(alpha, colour, 0), alpha]).astype(np.uint8)


def moving_square(count=5):
    frames = np.stack([photo(64, 96)] * count)
    for number, frame in enumerate(frames):
        frame[20:36, 8 + 12 * number : 24 + 12 * number] = (250, 20, 20)
    return frames


def encoded(image, kind="PNG", **settings):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
        file, kind, **settings
    )
    return file.getvalue()


def animated(frames, kind, **settings):
    rest = [Image.fromarray(frame) for frame in frames[1:]]
    return encoded(frames[0], kind, save_all=True, append_images=rest, **settings)


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content if isinstance(content, bytes) else encoded(content))
    return Path(path)


def opened(source):
    return Image.open(
        io.BytesIO(source if isinstance(source, bytes) else Path(source).read_bytes())
    )


def decoded(source, mode="RGBA"):
    return np.asarray(opened(source).convert(mode))


def frames_of(source):
    return np.stack(
        [np.asarray(frame.convert("RGBA")) for frame in ImageSequence.Iterator(opened(source))]
    )


def visible(pixels):
    return np.where(pixels[..., 3:], pixels, 0)


def over(pixels, background):
    cover = pixels[..., 3:] / 255
    return pixels[..., :3] * cover + background * (1 - cover)


def blurred(pixels, side=9):
    return np.lib.stride_tricks.sliding_window_view(
        pixels.astype(float), (side, side), (0, 1)
    ).mean(axis=(-1, -2))


def error(first, second):
    return float(np.mean((first.astype(float) - second) ** 2))


def squared_distances(points, centres):
    return ((np.asarray(points, float)[:, None] - centres) ** 2).sum(axis=2)


def tree(folder):
    """Every file's bytes, by its path within the folder."""
    files = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
