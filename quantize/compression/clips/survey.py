"""The first pass over a clip: what changes in each frame, in which colours, and for how long."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from quantize.clustering.summary import Flats, summarise
from quantize.colour.histogram import UNIFORM, count_colours
from quantize.colour.masking import masking_weights
from quantize.formats.picture import Shown
from quantize.kernels import frames as compare
from quantize.kernels.frames import SHIFT
from quantize.options import CompressOptions
from quantize.options.checks import MAX_COLORS
from quantize.pixels import NO_COLOURS, VISIBLE, bounding_box

_KEY_PIXELS, _MOST_KEYS = 1 << 21, 4
_SAMPLE, _FIRST_SAMPLE = 1024, 16384
_MOVED = 256 * 3 * 6.0**2  # The squared change at which half of a block counts as drawn anew.
# An error counts by this power of the time for which it shows, up to so many usual frames.
_TIME_POWER, _LONGEST = 0.7, 60.0
LASTING_UNIT = 14


class Change(NamedTuple):
    colours: np.ndarray  # A sample of those that are drawn,
    weights: np.ndarray  # and how much their errors show.
    exact: np.ndarray | None  # A palette that draws it without loss, if there is one.


class Survey(NamedTuple):
    delays: np.ndarray
    changes: list[Change]
    lasting: list[np.ndarray]  # For each frame's blocks: the weight of their time, in that unit.
    keys: np.ndarray  # A few whole frames.
    transparent: bool


def block_errors(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    sums = np.zeros([-(-side >> SHIFT) for side in first.shape], np.float32)
    compare.squared_errors(first, second, sums)
    return sums


def survey(frames: Iterable[Shown], options: CompressOptions) -> Survey:
    delays, changes, kept, keys = list[float](), list[Change](), list[np.ndarray](), []
    stride, transparent = 1, False
    for number, (frame, before, delay) in enumerate(_with_last(frames)):
        delays.append(delay)
        transparent = transparent or bool(frame.min() < VISIBLE)
        kept.append((255 / (1 + block_errors(frame, before) / _MOVED)).astype(np.uint8))
        exact = not changes or changes[-1].exact is not None
        changes.append(_change(frame, before, exact, not number, options))
        if number % stride == 0:
            keys.append(frame)
        if len(keys) > max(1, min(_MOST_KEYS, _KEY_PIXELS // frame.size)):
            keys, stride = keys[::2], 2 * stride
    times = np.maximum(delays, 20.0)
    lasting = _lasting(kept, times / np.median(times))
    return Survey(np.array(delays), changes, lasting, np.stack(keys), transparent)


def _with_last(frames: Iterable[Shown]) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    before = None
    for frame, delay in frames:
        yield frame, np.zeros_like(frame) if before is None else before, delay
        before = frame


def _change(
    frame: np.ndarray, before: np.ndarray, exact: bool, first: bool, options: CompressOptions
) -> Change:
    if not (changed := frame != before).any():
        return Change(NO_COLOURS, np.empty(0, np.float32), NO_COLOURS if exact else None)
    box = bounding_box(changed)
    part, changed, own = np.ascontiguousarray(frame[box]), changed[box], None
    if (
        (part < VISIBLE) & changed
    ).any():  # The frame before is then cleared, and much drawn again.
        part, changed = frame, np.ones(frame.shape, bool)
    drawn = part * changed
    if exact:
        # Where the changes leave no entry to be transparent, the whole box has to fit.
        counted = count_colours(drawn, MAX_COLORS) or count_colours(part, MAX_COLORS)
        own = counted and counted[0]
    weights = masking_weights(part, 1) if options.space == "weighted" else UNIFORM
    summary = summarise(drawn, options, weights, Flats())
    return Change(*summary.sample(_FIRST_SAMPLE if first else _SAMPLE), own)


def _lasting(kept: list[np.ndarray], times: np.ndarray) -> list[np.ndarray]:
    """`kept` says how much of each block stays from the frame before. It is used up."""
    later, weights = np.zeros(kept[0].shape, np.float32), []
    for time in times[::-1]:
        span = np.minimum(time + later, _LONGEST)
        weights.append(np.rint(LASTING_UNIT * span**_TIME_POWER).clip(1, 255).astype(np.uint8))
        later = span * kept.pop() / np.float32(255)
    return weights[::-1]
