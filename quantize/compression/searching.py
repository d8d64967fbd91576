"""Finding the coarseness that meets a quality or a size."""

import math
from collections.abc import Callable
from functools import cached_property

from quantize.compression.drawing import Drawer
from quantize.compression.encoding import encode
from quantize.errors import BudgetError
from quantize.formats.picture import Indexed

# How the logs of the distance from 100 and of the size change with coarseness, roughly.
_LOSS_SLOPE, _SIZE_SLOPE = 0.3, -0.3
_SCORE_SLACK = {1: 3.0, 2: 2.0, 3: 1.0, 4: 0.6, 5: 0.3}  # By effort: points above that will do.
_SIZE_SLACK = {1: 0.08, 2: 0.06, 3: 0.04, 4: 0.02, 5: 0.01}
_TRIALS = 14
_LONGEST_STEP = 3.0
_CLOSE = 0.02  # In coarseness: no use looking between two trials this near.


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


class Search:
    def __init__(self, drawer: Drawer) -> None:
        self._drawer, self._options = drawer, drawer.options

    def best(self) -> Trial:
        """What the options ask for, or the nearest to it that there is."""
        quality, least, budget = (
            self._options.quality,
            self._options.min_quality,
            self._options.max_size,
        )
        if quality is None and budget is not None:
            return self._within(budget)
        trial = self._trial(self._drawer.default()) if quality is None else self._reaching(quality)
        if quality is None and least is not None and trial.score < least:
            trial = self._reaching(least)
        return self._within(budget) if budget is not None and len(trial.data) > budget else trial

    def _trial(self, indexed: Indexed) -> Trial:
        return Trial(self._drawer, indexed)

    def _reaching(self, quality: float) -> Trial:
        def loss(points: float) -> float:
            return math.log(max(100 - points, 0.01))

        exact = self._drawer.exact and self._trial(self._drawer.exact)
        if exact and quality >= 100:
            return exact
        slack = loss(quality) - loss(quality + _SCORE_SLACK[self._options.effort])
        start = (loss(quality) - loss(82)) / _LOSS_SLOPE  # The default scores about that.
        found = self._solve(
            lambda t: loss(t.score) - loss(quality), start, _LOSS_SLOPE, min(slack, 0.3)
        )
        if exact and (found.score < quality or len(exact.data) <= len(found.data)):
            return exact
        return found

    def _within(self, budget: int) -> Trial:
        if self._drawer.exact and len((exact := self._trial(self._drawer.exact)).data) <= budget:
            return exact
        slack = _SIZE_SLACK[self._options.effort]
        found = self._solve(lambda t: math.log(len(t.data) / budget), 0, _SIZE_SLOPE, slack)
        if len(found.data) > budget:
            raise BudgetError(
                f"cannot fit in {budget:,} bytes: the smallest takes {len(found.data):,}"
            )
        return found

    def _solve(
        self, excess: Callable[[Trial], float], start: float, slope: float, slack: float
    ) -> Trial:
        """The trial whose excess is nearest below 0, or else least: a bracketed secant search."""
        drawer = self._drawer
        low, high = drawer.span
        at, k = min(max(start, low), high), 0
        ends: dict[bool, tuple[float, float, int]] = {}  # The nearest trial on either side.
        best: tuple[tuple[bool, float], Trial] | None = None
        for _ in range(_TRIALS):
            k = k or drawer.colours_at(at)
            trial = self._trial(drawer.draw(at, k))
            over = excess(trial)
            if best is None or (over > 0, abs(over)) < best[0]:
                best = (over > 0, abs(over)), trial
            if -slack <= over <= 0:
                break
            error, coarser = over + slack / 2, (over > 0) != (slope > 0)
            if before := ends.get(coarser):  # Learn the slope, within reason.
                seen = (error - before[1]) / (at - before[0])
                slope *= min(max(seen / slope, 0.3), 2)
            ends[coarser], k = (at, error, k), 0
            if len(ends) < 2:
                step = min(max(-error / slope, -_LONGEST_STEP), _LONGEST_STEP)
                if at == (at := min(max(at + step, low), high)):
                    break
                continue
            (fine, fine_error, more), (coarse, coarse_error, fewer) = ends[True], ends[False]
            if self._options.dither != "auto" and more - fewer <= 1:
                break
            if (
                coarse - fine < (_CLOSE if more == fewer else 0.5)
                and self._options.dither == "auto"
            ):
                if more == fewer:
                    break
                # The goal lies in the jump between two palettes: go on with the larger alone.
                del ends[False]
                at, k = coarse + 0.25, more
                continue
            share = min(max(fine_error / (fine_error - coarse_error), 0.1), 0.9)
            at, k = fine + share * (coarse - fine), more if more == fewer else 0
        assert best is not None
        return best[1]
