"""Which drawing the options ask for: the default, or one that meets a quality or a size."""

import math

from quantize.compression.remap import Drawer
from quantize.compression.solving import Goal, Solver, Trial
from quantize.errors import BudgetError
from quantize.formats.picture import Indexed

# How the logs of the distance from 100 and of the size change with coarseness, roughly.
_LOSS_SLOPE, _SIZE_SLOPE = 0.35, -0.3
# A search's first coarseness, by a linear fit to searches on photos and graphics: a constant, and
# the shares of the log of the distance from 100, the log of the palette's error, and flatness.
_GUESS, _PER_LOSS, _PER_ERROR, _PER_FLATNESS = -6.49, 2.72, -0.94, 1.33
_LEAST_ERROR = 0.05
_SCORE_SLACK = {1: 1.8, 2: 1.5, 3: 1.0, 4: 0.6, 5: 0.3}  # By effort: points above that will do.
_SIZE_SLACK = {1: 0.05, 2: 0.05, 3: 0.04, 4: 0.02, 5: 0.01}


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
        goal = Goal(lambda t: loss(t.score) - loss(quality), _LOSS_SLOPE, min(slack, 0.3))
        found = Solver(self._drawer, goal).solve(self._guess(loss(quality)))
        if exact and (found.score < quality or len(exact.data) <= len(found.data)):
            return exact
        return found

    def _guess(self, loss: float) -> float:
        palettes = self._drawer.palettes
        error = math.log(max(palettes.error(palettes.most), _LEAST_ERROR))
        guess = _PER_LOSS * loss + _PER_ERROR * error + _PER_FLATNESS * palettes.flat_share + _GUESS
        return guess if self._options.dither == "auto" else guess / 2

    def _within(self, budget: int) -> Trial:
        if self._drawer.exact and len((exact := self._trial(self._drawer.exact)).data) <= budget:
            return exact
        slack = _SIZE_SLACK[self._options.effort]
        goal = Goal(lambda t: math.log(len(t.data) / budget), _SIZE_SLOPE, slack)
        found = Solver(self._drawer, goal).solve(0)
        if len(found.data) > budget:
            raise BudgetError(
                f"cannot fit in {budget:,} bytes: the smallest takes {len(found.data):,}"
            )
        return found
