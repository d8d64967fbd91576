"""Bounding the error in the worst place, which a mean over a large plain picture would hide."""

import numpy as np

from quantize.clustering.grid import assign
from quantize.clustering.palette import distinct
from quantize.colour.spaces import SPACES, XYB, project
from quantize.formats.picture import IndexedImage
from quantize.kernels import local_error
from quantize.kernels.texture import BLOCK
from quantize.pixels import OPAQUE, VISIBLE

BOUND = 1.0  # In butteraugli's units. It leaves room for the model's own error below 1.5.
_ROUNDS = 4
_WORSE_PIXELS = 0.3  # In a block, those with this share of its greatest squared error are changed.
_HOPELESS = 0.5  # A pixel whose nearest entry leaves this share of its error needs a new one.
_SPACE = SPACES["weighted"]


def limit_worst_error(
    pixels: np.ndarray, indexed: IndexedImage, contrast: np.ndarray, most: int
) -> IndexedImage:
    """In blocks above the bound, give the worse pixels their nearest entries, or new ones while the
    palette has fewer than `most`. No block gets worse. `contrast` is that of each block."""
    palette, indices = indexed.palette, np.array(indexed.indices, order="C")
    moments = np.zeros((*np.add(contrast.shape, 2), local_error.MOMENTS), np.float32)
    errors, lines = np.empty_like(contrast), np.zeros((2, BLOCK), np.float32)

    def measure(wanted: np.ndarray) -> None:
        local_error.measure_blocks(pixels, palette, indices, XYB, wanted.view("u1"), lines, moments)
        local_error.combine(moments, contrast, wanted.view("u1"), errors)

    measure(np.ones(contrast.shape, bool))
    for _ in range(_ROUNDS):
        if not (above := errors > BOUND).any():
            break
        y, x = _pixels_of(above, pixels.shape)
        colours, old = pixels[y, x], indices[y, x]
        wanted = project(colours.ravel(), _SPACE)
        squares = np.square(wanted - project(palette, _SPACE)[:, old.ravel()]).sum(axis=0)
        worst = squares.reshape(len(y), -1).max(axis=1).repeat(BLOCK**2)
        chosen = np.flatnonzero((squares > _WORSE_PIXELS * worst) & (colours.ravel() >= VISIBLE))
        wanted = np.ascontiguousarray(wanted[:, chosen])
        labels, left = _nearest(wanted, palette)
        needy = left > _HOPELESS * squares[chosen]
        if needy.any() and len(palette) < most:
            limits = _HOPELESS * squares[chosen[needy]]
            added = _covering(colours.ravel()[chosen[needy]], limits, most - len(palette))
            palette = distinct(palette, added)
            labels = _nearest(wanted, palette)[0]
        before, moments_before = errors[above], moments[1:-1, 1:-1][above]
        indices[y.ravel()[chosen], x.ravel()[chosen]] = labels
        measure(above)
        worse = errors[above] >= before  # There the dither was better. They are left for good.
        indices[y[worse], x[worse]] = old[worse]
        rows, columns = (axis[worse] for axis in np.nonzero(above))
        moments[rows + 1, columns + 1], errors[rows, columns] = moments_before[worse], 0
    return IndexedImage(palette, indices.reshape(indexed.frames.shape))


def _pixels_of(blocks: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """A row of places for each block that is set."""
    corners, offsets = np.nonzero(blocks), np.divmod(np.arange(BLOCK**2), BLOCK)
    y, x = (
        np.minimum(BLOCK * corner[:, None] + offset, side - 1)
        for corner, offset, side in zip(corners, offsets, shape, strict=True)
    )
    return y, x


def _nearest(points: np.ndarray, palette: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return assign(points, project(palette, _SPACE).T, 0.0 if palette.max() >= OPAQUE else np.inf)


def _covering(colours: np.ndarray, limits: np.ndarray, room: int) -> np.ndarray:
    """A few of the colours, such that each has one within its limit of squared distance."""
    own, first, counts = np.unique(colours, return_index=True, return_counts=True)
    features, limits, picked = project(own, _SPACE), limits[first], list[int]()
    need = limits * counts
    while need.any() and len(picked) < room:
        picked.append(int(need.argmax()))
        need[np.square(features - features[:, picked[-1:]]).sum(axis=0) <= limits] = 0
    return own[picked]
