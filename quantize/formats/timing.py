"""Changing the pace of a stream of frames. Each is anything, with its delay in milliseconds."""

import math
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

# In hundredths of a second. Browsers play a GIF's shorter delays, and any delay of 0, as the last.
_SHORTEST_DELAY, _STAND_IN_DELAY = 2, 10
_JITTER = 1.0  # Milliseconds by which rounded time stamps may be late.


def resampled(
    frames: Iterable[tuple[T, float]], fps: float, from_gif: bool = False
) -> Iterator[tuple[T, float]]:
    """What shows at each tick. A frame that lasts for several is given once, for all of them."""
    period, end, ticks = 1000 / fps, 0.0, 0
    for frame, delay in frames:
        too_short = delay < 10 * _SHORTEST_DELAY if from_gif else delay == 0
        end += 10 * _STAND_IN_DELAY if too_short else delay
        if count := max(math.ceil((end - _JITTER) / period), 1) - ticks:
            yield frame, count * period
            ticks += count


def at_gif_pace(frames: Iterable[tuple[T, float]]) -> Iterator[tuple[T, float]]:
    """Delays that browsers honour, and the same length. Frames that find no time are dropped, but
    never the last, on which the animation may rest."""
    time, waiting = 0.0, list[tuple[T, int]]()  # Rounding times, not delays, keeps the pace.
    for frame, delay in frames:
        start = max(round(time), waiting[-1][1] + _SHORTEST_DELAY) if waiting else 0
        time += delay / 10 or _STAND_IN_DELAY
        if (shown := start < round(time)) or not waiting:
            waiting.append((frame, start))
        if len(waiting) > 3:
            first, since = waiting.pop(0)
            yield first, 10 * (waiting[0][1] - since)
    if not waiting:
        return
    end = max(round(time), _SHORTEST_DELAY)
    last = frame, min(waiting.pop()[1], end - _SHORTEST_DELAY) if shown else end - _SHORTEST_DELAY
    waiting = [one for one in waiting if one[1] + _SHORTEST_DELAY <= last[1]]
    waiting.append(last if waiting else (frame, 0))
    for number, (frame, start) in enumerate(waiting, 1):
        yield frame, 10 * ((waiting[number][1] if number < len(waiting) else end) - start)
