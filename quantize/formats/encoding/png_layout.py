"""The ways in which a PNG can store the same pixels, and the choice among them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from quantize.formats.containers.png import GREY, GREY_ALPHA, INDEXED, RGB, RGBA
from quantize.formats.encoding.png_stream import NONE, UP, packed, trial_rows, trial_size
from quantize.formats.picture import Chunk, IndexedImage
from quantize.pixels import OPAQUE, is_opaque, per_byte, unpack

_CHUNK_BYTES = 12


class Layout(NamedTuple):
    colour_type: int
    depth: int
    chunks: tuple[Chunk, ...] = ()  # The palette and its alpha.
    samples: np.ndarray | None = None  # What is stored for each index, unless it is the index.
    channels: tuple[int, ...] = (0,)  # Those of a packed pixel that are stored, without a palette.

    def rows(self, values: np.ndarray) -> np.ndarray:
        """From indices, or else from packed pixels."""
        if values.dtype != np.uint8:
            return unpack(values)[..., list(self.channels)].reshape(len(values), -1)
        return packed(values if self.samples is None else self.samples.take(values), self.depth)


def indexed_layout(palette: np.ndarray, depth: int = 0) -> Layout:
    """In the palette's order, and by default at the least depth."""
    colours = unpack(palette)
    alphas = colours[:, 3].tobytes().rstrip(b"\xff")
    chunks = (b"PLTE", colours[:, :3].tobytes()), (b"tRNS", alphas)
    return Layout(INDEXED, depth or 8 // per_byte(len(palette)), chunks[: 1 + bool(alphas)])


def layouts(indexed: IndexedImage, may_be_grey: bool) -> Iterator[Layout]:
    """For a palette whose order and size nobody has asked for."""
    palette = indexed.palette
    yield (least := indexed_layout(palette))
    if least.depth < 8:  # Matches need not line up with bytes there.
        yield indexed_layout(palette, 8)
    if may_be_grey and is_opaque(palette) and _is_grey(palette):
        greys = unpack(palette)[:, 0]
        depth = next(depth for depth in (1, 2, 4, 8) if not (greys % (255 // (2**depth - 1))).any())
        yield Layout(GREY, depth, samples=greys // (255 // (2**depth - 1)))


def direct_layout(pixels: np.ndarray, may_be_grey: bool) -> Layout:
    """Without a palette."""
    grey, opaque = may_be_grey and _is_grey(pixels[::16]) and _is_grey(pixels), is_opaque(pixels)
    kind = (GREY if opaque else GREY_ALPHA) if grey else (RGB if opaque else RGBA)
    return Layout(kind, 8, channels=((0,) if grey else (0, 1, 2)) + (() if opaque else (3,)))


def _is_grey(pixels: np.ndarray) -> bool:
    return bool((pixels | OPAQUE == (pixels & 255) * np.uint32(0x010101) | OPAQUE).all())


class Choice(NamedTuple):
    size: float  # About that of the file, after a quick deflate.
    filter: int
    layout: Layout


def ranked(values: np.ndarray, ways: list[Layout], filters: tuple[int, ...]) -> list[Choice]:
    """By a trial on a few rows, the smallest first."""
    if len(ways) == 1 and filters == (NONE,):
        return [Choice(0, NONE, ways[0])]
    sample, choices = values[trial_rows(len(values), values[0].nbytes)], []
    for way in ways:
        rows, tables = way.rows(sample), sum(_CHUNK_BYTES + len(data) for _, data in way.chunks)
        for kind in filters if way.depth == 8 else (NONE, UP)[: len(filters)]:
            size = trial_size(rows, kind, len(way.channels)) * len(values) / len(sample)
            choices.append(Choice(size + tables, kind, way))
    return sorted(choices, key=lambda choice: choice.size)
