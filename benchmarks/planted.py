"""Synthetic pictures whose right answer is known. The tests use them too."""

import numpy as np
from PIL import Image

SURFACES = ("fabric", "tiles", "wood")


def smooth_noise(random, shape, cells):
    """Noise of about unit spread that varies over `cells` (down, across) steps."""
    coarse = Image.fromarray(random.normal(size=cells).astype(np.float32))
    return np.asarray(coarse.resize(shape[::-1], Image.Resampling.BICUBIC))


def as_levels(values):
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def surface(kind, seed, shape=(384, 512), grain=None):
    """A textured surface of a few colours. Another `grain` is another piece of the same one."""
    design = np.random.default_rng(seed)
    random = np.random.default_rng([seed, grain or 0])
    inks, (y, x) = design.uniform(40, 215, (4, 3)), np.indices(shape)
    if kind == "fabric":
        thread = np.where((x // 3 + y // 3) % 2, x // 48 % 2, y // 64 % 3)
        image = inks[thread] * (1 + 0.08 * np.sin(x * 2.1) * np.sin(y * 2.1))[..., None]
    elif kind == "tiles":
        image = inks[(x // 64 + y // 64) % 3] + 5 * smooth_noise(random, shape, (12, 16))[..., None]
        image[(x % 64 < 2) | (y % 64 < 2)] = inks[3]
    else:
        rings = np.sin(y / 4 + 3 * smooth_noise(random, shape, (10, 4)))[..., None] ** 2
        image = (np.array([175, 125, 75]) + inks[0] / 8) * (1 - 0.35 * rings)
    return as_levels(image + random.normal(0, design.uniform(2, 6), image.shape))


def foreign_colours(image, random, count):
    """Up to `count` colours that lie 35 to 60 RGB units from the nearest in the picture."""
    packed = np.unique(image.reshape(-1, 3).astype(np.int32) @ [1, 256, 65536])
    own = (packed[:, None] >> [0, 8, 16] & 255).astype(np.float32)
    tried = random.integers(0, 256, (40 * count, 3)).astype(np.float32)
    lengths = (own**2).sum(axis=1)
    gaps = np.sqrt([abs((lengths - 2 * own @ colour).min() + colour @ colour) for colour in tried])
    return tried[(gaps >= 35) & (gaps <= 60)][:count]


def blemished(image, seed, radii, noise=2.0):
    """The picture with a disc of each radius (0 is one pixel), and where they are."""
    random = np.random.default_rng(seed)
    result, truth = image.copy(), np.zeros(image.shape[:2], bool)
    y, x = np.indices(truth.shape)
    for radius, colour in zip(radii, foreign_colours(image, random, len(radii)), strict=False):
        row, column = (random.integers(radius, side - radius) for side in truth.shape)
        disc = (y - row) ** 2 + (x - column) ** 2 <= radius**2
        result[disc] = as_levels(colour + random.normal(0, noise, (disc.sum(), 3)))
        truth |= disc
    return result, truth


def f1(flagged, truth):
    return 2 * (flagged & truth).sum() / (flagged.sum() + truth.sum())


def planted_colours(count, seed, shape=(128, 128)):
    """A noisy picture of `count` colours, at least 50 apart, in unequal shares."""
    random, colours = np.random.default_rng(seed), []
    while len(colours) < count:
        colour = random.uniform(15, 240, 3)
        if all(np.linalg.norm(colour - other) >= 50 for other in colours):
            colours.append(colour)
    shares = random.uniform(1, 5, count)
    which = random.choice(count, shape, p=shares / shares.sum())
    return as_levels(np.array(colours)[which] + random.normal(0, random.uniform(2, 9), (*shape, 3)))
