"""Choosing a GIF frame's pixels for LZW. "As in the frame before" is one of the choices."""

from typing import ClassVar, NamedTuple

import numpy as np

from quantize.clustering.grid import make_grid
from quantize.colour.histogram import table_of
from quantize.colour.spaces import project
from quantize.errors import InputError
from quantize.kernels import lzw
from quantize.kernels.colour import Space
from quantize.kernels.lzw import Coder, Scratch, Strip
from quantize.mapping.target import Target
from quantize.pixels import VISIBLE
from quantize.threads import parallel_map, strips

_GAINS = np.array([1.0, 0.33, 0.38], np.float32)  # Luma, red-green and blue-yellow.
_TAPS = np.array([0.45, 0.1, 0.33, 0.12])  # The left, above left, above and above right.
_CODE_BITS = 11.0
_PROMISE, _RENEWAL = 1.5, 1.1
_EXACT_RENEWALS = (0.85, 1.3, 1e9)  # Are tried too, where nothing is lost.
_REACH = 4
_BEAMS = {1: 1, 2: 1, 3: 1, 4: 2, 5: 4, 6: 8}  # By effort.
_EXACT_BEAM = 6
_NEIGHBOURS = 3
# Each strip starts a new dictionary. A small frame is worth two of them only if it is busy.
_BUSY_STRIP, _STRIP = 40_000, 1 << 21


class Patch(NamedTuple):
    """The box of a frame that is drawn."""

    pixels: np.ndarray
    canvas: np.ndarray  # What shows there before.
    still: np.ndarray  # Where that has to stay.
    weights: np.ndarray | None  # Bits for each unit of squared error. None if all is exact.


class Parse(NamedTuple):
    entries: np.ndarray  # Of each pixel.
    codes: np.ndarray


class Parser:
    """For the frames that share a palette."""

    _spare: ClassVar[list[np.ndarray]] = []

    def __init__(self, target: Target, diffusion: float, effort: int) -> None:
        palette, self._effort = target.palette, effort
        self._space = target.space._replace(mix=target.space.mix * _gains(target.space)[:, None])
        self._target = target._replace(space=self._space)
        features, numbers = self._target.features, np.flatnonzero(palette >= VISIBLE)
        self._pinned, self._own = self._target.pins(), table_of(palette, np.arange(len(palette)))
        # No pixel is ever nearest to the clear entry.
        self._features = np.where(palette[:, None] < VISIBLE, np.float32(1e4), features)
        gaps = np.square(self._features[:, None] - self._features).sum(axis=2)
        np.fill_diagonal(gaps, -1)
        neighbours = np.argsort(gaps, kind="stable")[:, : max(1, min(_NEIGHBOURS, len(numbers)))]
        self._coder = Coder(
            colours=np.ascontiguousarray(features),
            neighbours=np.ascontiguousarray(neighbours, np.int32),
            clear=-1,
            room=0,
            reach=_REACH,
            promise=_PROMISE,
            renewal=_RENEWAL,
            bits=_CODE_BITS,
            taps=(_TAPS * diffusion).astype(np.float32),
            limit=self._target.error_limit,
            policy=0,
        )

    def parse(self, patch: Patch, clear: int, bits: int, jobs: int) -> Parse:
        """`bits` is the most that the colour table will have."""
        coder = self._coder._replace(clear=clear, room=4096 - (1 << bits) - 2)
        moving = patch.still.size - np.count_nonzero(patch.still)
        busy = patch.weights is not None and moving > _BUSY_STRIP
        parts = strips(patch.pixels, min(patch.still.size * 2 // 3, _STRIP) if busy else _STRIP)
        exact = patch.weights is None and clear >= 0 and moving < patch.still.size

        def work(rows: slice) -> Parse:
            part = Patch(*(None if plane is None else plane[rows] for plane in patch))  # type: ignore[arg-type]
            coders = [coder._replace(policy=policy) for policy in range(3 if exact else 1)]
            best, chosen = min(
                ((self._parse(part, one), one) for one in coders),
                key=lambda pair: len(pair[0].codes),
            )
            for renewal in (
                _EXACT_RENEWALS if patch.weights is None and len(best.codes) > coder.room else ()
            ):
                other = self._parse(part, chosen._replace(renewal=renewal))
                best = min(best, other, key=lambda parse: len(parse.codes))
            return best

        entries, codes = map(np.concatenate, zip(*parallel_map(work, parts, jobs), strict=True))
        return Parse(entries.reshape(patch.pixels.shape), codes)

    def _children(self) -> np.ndarray:
        """One for each thread that is at work. The kernel leaves it zeroed."""
        try:
            return self._spare.pop()
        except IndexError:
            return np.zeros((lzw.CODES, 256), np.uint16)

    def _parse(self, patch: Patch, coder: Coder) -> Parse:
        pixels, canvas, width = patch.pixels.ravel(), patch.canvas.ravel(), patch.pixels.shape[1]
        size, exact = len(pixels), patch.weights is None
        planes = (project(plane[: 0 if exact else size], self._space) for plane in (pixels, canvas))
        weights = np.empty(size, np.float32) if patch.weights is None else patch.weights.ravel()
        strip = Strip(width, pixels, canvas, patch.still.ravel().view(np.uint8), weights, *planes)
        scratch = Scratch(
            pins=np.empty(size, np.int32),
            nearest=np.empty(size, np.uint8),
            least=np.empty((size, 2), np.float32),
            errors=np.zeros((size + width + 2, 4), np.float32),
            trie=np.empty((lzw.CODES, 4), np.uint16),
            children=self._children(),
            uses=np.empty(lzw.CODES, np.float32),
            beams=np.empty(
                (2, lzw.STATE * (_EXACT_BEAM if exact else _BEAMS[self._effort])), np.float32
            ),
        )
        entries, codes = np.empty(size, np.uint8), np.empty(size + size // 128 + 1, np.uint16)
        pinned, grid = self._own if exact else self._pinned, make_grid(self._features)
        count = lzw.parse(strip, coder, pinned, self._own, grid, scratch, entries, codes)
        self._spare.append(scratch.children)
        if not count:
            raise InputError("its frames changed while it was being compressed")
        return Parse(entries, codes[:count])


def _gains(space: Space) -> np.ndarray:
    return _GAINS if space.curved else np.ones(3, np.float32)
