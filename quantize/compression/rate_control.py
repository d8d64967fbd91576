"""Choosing lambda and k: the default, or those that meet a quality or a size.

Both follow one number, the level. It is 0 at the default for a photograph, and each further one
doubles lambda.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from quantize.clustering.palette import room_for_flats
from quantize.compression.analyse import Statistics
from quantize.compression.bisection import Path, last_that_passes
from quantize.compression.candidate import Candidate
from quantize.compression.constraints import Constraints
from quantize.compression.palette import FittedPalette
from quantize.errors import BudgetError
from quantize.options import CompressOptions

# How the logs of the distance from 100 and of the size change with the level, roughly.
_LOSS_SLOPE, _SIZE_SLOPE = 0.24, -0.2
# A search's first level, by linear fits to searches on photos and on graphics: a constant, and the
# shares of the log of the distance from 100, the log of the palette's error, and flatness.
_GUESS = {False: (-7.67, 3.05, -0.15, 0.0), True: (-7.16, 3.0, -1.1, 5.37)}
_LEAST_ERROR = 0.05
# By effort: results this close, in points and as a share of the size, are not searched between.
_SCORE_SLACK = {1: 3.5, 2: 3.0, 3: 2.5, 4: 1.5, 5: 0.8}
_SIZE_SLACK = {1: 0.09, 2: 0.08, 3: 0.06, 4: 0.04, 5: 0.02}
# The size and score of a photo of so many pixels follow the level closely, so its grid is finer.
_MANY_PIXELS = 100_000
_SMOOTH_GRID = {1: 4, 2: 4, 3: 6, 4: 8, 5: 8}
# Below the default the score levels off, so the grid is wide. Only LZW gains from the first two.
_FINER = (-6.0, -4.5, -3.0, -1.5)
_MOST_LAMBDA = 1e5
_SAMPLE_MARGIN = 0.06  # In levels: a sample has to pass by so much, so that the whole mostly does.
_SEAMS = 0.3  # The levels by which its seams make it seem too large.
# The palette is the smallest whose error is within this share of lambda. In a graphic fewer
# colours bring errors along whole lines, so it stays larger.
_ERROR_PER_LAMBDA, _GRAPHIC_ERROR_PER_LAMBDA = 1.0, 0.4
_FLATS_GIVE_WAY = 40  # From this lambda on, flat colours need not be exact.
# A graphic's default is the smallest file that scores in this range, with its worst spot bounded.
_INVISIBLE = (94.2, 95.1)
_INVISIBLE_LAMBDA, _INVISIBLE_DETAIL = 0.8, 0.15  # The first guess, at this share of detail.
_INVISIBLE_TRIALS = 3
_RICH = 0.35  # With this much error the full palette is short of that range already.


class Start(NamedTuple):
    """Level 0."""

    lambda_: float
    k: int
    palette: FittedPalette
    least_k: int  # That keeps every promise.
    flats_k: int  # The least that keeps flat colours exact.
    stats: Statistics


def starting_point(
    lambda_: float, palette: FittedPalette, stats: Statistics, constraints: Constraints
) -> Start:
    least_k = constraints.least_k(stats.colours.transparent)
    flats_k = least_k + len(stats.shadow) + room_for_flats(stats.colours, constraints.k)
    return Start(lambda_, constraints.k, palette, least_k, flats_k, stats)


Render = Callable[[float, FittedPalette, bool], Candidate]  # The last says to bound the worst spot.


class Sample(NamedTuple):
    """A part of the picture that stands for the whole."""

    render: Render
    share: float  # Of the pixels.


def search(
    fit: Callable[[int], FittedPalette],
    render: Render,
    sample: Callable[[], Sample | None],
    start: Start,
    exact: Candidate | None,
    options: CompressOptions,
) -> Candidate:
    """What the options ask for, or the nearest to it that there is."""
    levels = _Levels(fit, render, sample, start, options)
    if options.quality is not None:
        best = _reaching(levels, options.quality, exact)
    elif options.max_size is not None:
        return _within(levels, options.max_size)
    else:
        free = levels.by_lambda and options.colors is None and options.palette is None
        graphic = start.stats.graphic and options.format != "gif"
        best = _invisible(levels) if free and graphic else levels.at(0, start.k)
        if options.min_quality is not None and best.score < options.min_quality:
            best = _reaching(levels, options.min_quality, exact)
    if options.max_size is not None and len(best.data) > options.max_size:
        return _within(levels, options.max_size)
    return best


class _Levels:
    """The candidate at each level. This holds the only cache of palettes and candidates."""

    def __init__(
        self,
        fit: Callable[[int], FittedPalette],
        render: Render,
        sample: Callable[[], Sample | None],
        start: Start,
        options: CompressOptions,
    ) -> None:
        self.start, self.options, self._sample = start, options, sample
        self.by_lambda = options.dither == "auto"  # Else only the number of colours can change.
        self._fitted = functools.cache(lambda k: start.palette if k == start.k else fit(k))
        self._error_curve = functools.cache(start.palette.error_curve)
        self.at = self._cached(render)

    def _cached(self, render: Render) -> Callable[..., Candidate]:
        lambda_, fitted = self.start.lambda_, self._fitted
        return functools.cache(
            lambda level, k, bounded=False: render(lambda_ * 2**level, fitted(k), bounded)
        )

    def k_at(self, level: float) -> int:
        start = self.start
        if not self.by_lambda:
            return max(start.least_k, round(start.k * 2 ** (-level / 2)))
        share = _GRAPHIC_ERROR_PER_LAMBDA if start.stats.graphic else _ERROR_PER_LAMBDA
        lambda_, errors = start.lambda_ * 2**level, self._error_curve()
        k = 1 + int(np.sum(errors > share * lambda_))
        k = max(k, start.flats_k if lambda_ < _FLATS_GIVE_WAY else 0)
        return start.k if k > len(errors) * 0.95 else max(start.least_k, k)

    def _grid(self, rising: bool) -> np.ndarray:
        start, stats = self.start, self.start.stats
        if not self.by_lambda:
            return np.arange(math.ceil(2 * math.log2(start.k / start.least_k)) + 1.0)
        per_level = 1
        if not stats.graphic and stats.pixels.size > _MANY_PIXELS:
            per_level = _SMOOTH_GRID[self.options.effort] // (1 if rising else 2)
        last = math.ceil(math.log2(_MOST_LAMBDA / start.lambda_))
        finer = _FINER[0 if self.options.format == "gif" else 2 :]
        return np.append(finer, np.arange(last * per_level + 1) / per_level)

    def nearest(
        self,
        guess: float,
        excess: Callable[[Candidate, float], float],
        close: Callable[[Candidate, Candidate], bool],
        *,
        rising: bool,
    ) -> Candidate:
        """As `last_that_passes`. `excess` is also given the share of the picture that it judges.

        A sample foretells a score well, so the whole leaves the sample's level only if it misses
        the goal there. Its seams cost bytes, so for a size that level is only a better guess.
        """
        path = Path(self.at, self.k_at, self._grid(rising), rising)
        if self.by_lambda and (sample := self._sample()):
            trial = path._replace(render=self._cached(sample.render))
            margin = _SAMPLE_MARGIN if rising else -_SEAMS
            guess = last_that_passes(
                trial, guess, lambda one: excess(one, sample.share) + margin, close
            ).level
            if rising:
                path = path._replace(grid=np.append(path.grid[path.grid < guess], guess))
                return last_that_passes(path, guess, lambda one: excess(one, 1), None).candidate
        return last_that_passes(path, guess, lambda one: excess(one, 1), close).candidate


def _reaching(levels: _Levels, quality: float, exact: Candidate | None) -> Candidate:
    stats, slack = levels.start.stats, _SCORE_SLACK[levels.options.effort]
    error = math.log(max(levels.start.palette.error, _LEAST_ERROR))
    found = levels.nearest(
        float(np.dot(_GUESS[stats.graphic], (1, _loss(quality), error, stats.flat_share))),
        lambda one, _: (_loss(one.score) - _loss(quality)) / _LOSS_SLOPE,
        lambda fine, coarse: fine.score - coarse.score < slack,
        rising=True,
    )
    if exact and (found.score < quality or len(exact.data) <= len(found.data)):
        return exact
    return found


def _within(levels: _Levels, budget: int) -> Candidate:
    slack = _SIZE_SLACK[levels.options.effort]
    found = levels.nearest(
        0,
        lambda one, share: math.log(len(one.data) / share / budget) / -_SIZE_SLOPE,
        lambda fine, coarse: len(coarse.data) / len(fine.data) > 1 - slack,
        rising=False,
    )
    if (size := len(found.data)) > budget:
        raise BudgetError(f"cannot fit in {budget:,} bytes: the smallest takes {size:,}")
    return found


def _invisible(levels: _Levels) -> Candidate:
    start, stats = levels.start, levels.start.stats
    detail = max(1 - stats.flat_share, 0.02) / _INVISIBLE_DETAIL
    level = math.log2(_INVISIBLE_LAMBDA * detail**-0.5 / start.lambda_)
    level = 0 if start.palette.error > _RICH or stats.pixel_art else max(level, 0)
    best, aim = None, _loss(sum(_INVISIBLE) / 2)
    for trial in range(_INVISIBLE_TRIALS):
        if not level and not best:
            break
        score = (one := levels.at(level, levels.k_at(level), True)).score_without_grain
        if score >= _INVISIBLE[0]:
            best = one
        if best and (trial or score <= _INVISIBLE[1]):
            break
        level = max(0, level + min((aim - _loss(score)) / _LOSS_SLOPE, 1.5))
    return best or levels.at(0, start.k)


def needs_search(exact: Candidate, options: CompressOptions) -> bool:
    """Whether the options ask for less than a result without loss."""
    if options.quality is not None and options.quality < 100:
        return True
    return options.max_size is not None and len(exact.data) > options.max_size


def _loss(score: float) -> float:
    return math.log(max(100 - score, 0.01))
