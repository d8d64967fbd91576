"""Finding the coarseness that meets a goal, in few drawings: a bracketed secant search."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from quantize.compression.encode import encode
from quantize.compression.remap import Drawer
from quantize.formats.picture import Indexed

_TRIALS, _HELD_TRIALS = 12, 8
_IMPATIENCE, _MOST_SLACK = 0.25, 2.0  # How the slack grows with each trial, and to what multiple.
# In coarseness:
_LONGEST_STEP = 3.0
_CLOSE = 0.02  # No use looking between two trials this near.
_JUMP = 0.5  # About how much further one palette must go to match the next smaller.


class Trial:
    """One drawing. Its score and its bytes are worked out when first asked for."""

    def __init__(self, drawer: Drawer, indexed: Indexed) -> None:
        self.indexed, self._drawer = indexed, drawer

    @cached_property
    def score(self) -> float:
        if self.indexed is self._drawer.exact:
            return 100.0
        from quantize.colour.score import score  # Most runs need not wait for it to compile.

        box, palette = self._drawer.subject, self.indexed.palette
        original, indices = self._drawer.picture.pixels[box], self.indexed.indices[box]
        return score(
            original, lambda rows: palette.take(indices[rows]), self._drawer.options.threads
        )

    @cached_property
    def data(self) -> bytes:
        return encode(self.indexed, self._drawer.picture, self._drawer.options)


class Goal(NamedTuple):
    excess: Callable[[Trial], float]  # It is met at 0 and below,
    slope: float  # changes by about this much with coarseness,
    slack: float  # and is near enough within this.


class _End(NamedTuple):
    at: float
    error: float
    k: int


class Solver:
    def __init__(self, drawer: Drawer, goal: Goal) -> None:
        self._drawer, self._goal = drawer, goal
        self._by_rate = drawer.options.dither == "auto"  # Else only the colours can change.
        self._best: Trial
        self._rank, self._count = (True, math.inf), 0

    def solve(self, start: float) -> Trial:
        """The trial whose excess is nearest below 0, or else least."""
        if jump := self._narrow(start, {}):
            # The goal lies between two palettes. The rate alone may bring either of them to it.
            (fine, coarse), at = jump, self._between(*jump)
            self._narrow(at + _JUMP * (at - fine.at) / (coarse.at - fine.at), {True: fine}, fine.k)
            self._narrow(coarse.at - _JUMP, {False: coarse}, coarse.k)
        return self._best

    @property
    def _done(self) -> bool:
        patience = min(1 + (self._count - 1) * _IMPATIENCE, _MOST_SLACK)
        return self._rank <= (False, self._goal.slack * patience)

    def _try(self, at: float, k: int) -> float:
        trial = Trial(self._drawer, self._drawer.draw(at, k))
        over = self._goal.excess(trial)
        self._count += 1
        if (over > 0, abs(over)) < self._rank:
            self._rank, self._best = (over > 0, abs(over)), trial
        return over

    def _narrow(self, at: float, ends: dict[bool, _End], held: int = 0) -> tuple[_End, _End] | None:
        """Close in from the nearest trials so far: True is on the fine side. `held` fixes k.

        Returns the two ends if it stops at the jump between two palettes.
        """
        (low, high), slope = self._drawer.span, self._goal.slope
        for _ in range(_HELD_TRIALS if held else _TRIALS):
            at = min(max(at, low), high)
            if self._done or at in (end.at for end in ends.values()):
                break
            k = held or self._drawer.colours_at(at)
            over = self._try(at, k)
            error, too_fine = over + self._goal.slack / 2, (over > 0) != (slope > 0)
            if before := ends.get(too_fine):  # Learn the slope, within reason.
                seen = (error - before.error) / (at - before.at)
                slope *= min(max(seen / slope, 0.3), 2)
            ends[too_fine] = _End(at, error, k)
            if len(ends) < 2:
                at += min(max(-error / slope, -_LONGEST_STEP), _LONGEST_STEP)
                continue
            fine, coarse = ends[True], ends[False]
            at = self._between(fine, coarse)
            if self._by_rate and fine.k > coarse.k == self._drawer.next_fewer(fine.k):
                return fine, coarse
            if coarse.at - fine.at < _CLOSE or (not self._by_rate and fine.k - coarse.k <= 1):
                break
        return None

    @staticmethod
    def _between(fine: _End, coarse: _End) -> float:
        share = min(max(fine.error / (fine.error - coarse.error), 0.1), 0.9)
        return fine.at + share * (coarse.at - fine.at)
