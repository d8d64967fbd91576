"""Choosing lambda and k: the default, or those that meet a quality or a size."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

from quantize.compression.candidate import Candidate
from quantize.compression.palette import FittedPalette
from quantize.compression.root_finding import Goal, Path, solve
from quantize.errors import BudgetError
from quantize.options import CompressOptions

# How the logs of the distance from 100 and of the size change with log lambda, roughly.
_LOSS_SLOPE, _SIZE_SLOPE = 0.35, -0.3
# A search's first log lambda, by a linear fit to searches on photos and graphics: a constant, and
# the shares of the log of the distance from 100, the log of the palette's error, and flatness.
_GUESS, _PER_LOSS, _PER_ERROR, _PER_FLATNESS = -6.49, 2.72, -0.94, 1.33
_LEAST_ERROR = 0.05
_SCORE_SLACK = {1: 1.8, 2: 1.5, 3: 1.0, 4: 0.6, 5: 0.3}  # By effort: points above that will do.
_SIZE_SLACK = {1: 0.05, 2: 0.05, 3: 0.04, 4: 0.02, 5: 0.01}
_FINEST, _MOST_LAMBDA = -3.0, 1e5
# A search steps down through these numbers of colours while their error is below lambda.
_LADDER = (184, 132, 96, 68, 48, 32, 16, 11, 8, 6, 4, 3, 2, 1)
_ERROR_PER_STEP = 1.2


class Start(NamedTuple):
    """The default, from which a search sets out."""

    lambda_: float
    k: int
    palette: FittedPalette
    least_k: int  # That keeps every promise.
    flat_share: float


def search(
    fit: Callable[[int], FittedPalette],
    render: Callable[[float, FittedPalette], Candidate],
    start: Start,
    exact: Candidate | None,
    options: CompressOptions,
) -> Candidate:
    """What the options ask for, or the nearest to it that there is."""
    fitted = functools.cache(lambda k: start.palette if k == start.k else fit(k))
    path = _path(fitted, render, start, options.dither == "auto")

    def reaching(quality: float) -> Candidate:
        slack = _loss(quality) - _loss(quality + _SCORE_SLACK[options.effort])
        goal = Goal(lambda one: _loss(one.score) - _loss(quality), _LOSS_SLOPE, min(slack, 0.3))
        error = math.log(max(start.palette.error, _LEAST_ERROR))
        guess = _PER_LOSS * _loss(quality) + _PER_ERROR * error
        guess = guess + _PER_FLATNESS * start.flat_share + _GUESS
        found = solve(path, goal, guess if options.dither == "auto" else guess / 2)
        if exact and (found.score < quality or len(exact.data) <= len(found.data)):
            return exact
        return found

    def within(budget: int) -> Candidate:
        slack = _SIZE_SLACK[options.effort]
        goal = Goal(lambda one: math.log(len(one.data) / budget), _SIZE_SLOPE, slack)
        if (size := len((found := solve(path, goal, 0)).data)) > budget:
            raise BudgetError(f"cannot fit in {budget:,} bytes: the smallest takes {size:,}")
        return found

    if options.quality is not None:
        best = reaching(options.quality)
    elif options.max_size is not None:
        return within(options.max_size)
    else:
        best = render(start.lambda_, start.palette)
        if options.min_quality is not None and best.score < options.min_quality:
            best = reaching(options.min_quality)
    too_large = options.max_size is not None and len(best.data) > options.max_size
    return within(options.max_size) if too_large and options.max_size else best


def needs_search(exact: Candidate, options: CompressOptions) -> bool:
    """Whether the options ask for less than a result without loss."""
    if options.quality is not None and options.quality < 100:
        return True
    return options.max_size is not None and len(exact.data) > options.max_size


def _loss(score: float) -> float:
    return math.log(max(100 - score, 0.01))


def _path(
    fitted: Callable[[int], FittedPalette],
    render: Callable[[float, FittedPalette], Candidate],
    start: Start,
    by_lambda: bool,
) -> Path:
    def at(x: float, k: int) -> Candidate:
        return render(start.lambda_ * math.exp(x), fitted(k))

    def next_k(k: int) -> int | None:
        k = min(k, len(start.palette.entries))
        return next((fewer for fewer in _LADDER if start.least_k <= fewer < k), None)

    def k_at(x: float) -> int:
        k, lambda_ = start.k, start.lambda_ * math.exp(x)
        while (fewer := next_k(k)) and fitted(k).error * _ERROR_PER_STEP <= lambda_:
            if fitted(fewer).error > lambda_:
                break
            k = fewer
        return k

    if by_lambda:
        return Path(at, k_at, next_k, (_FINEST, math.log(_MOST_LAMBDA / start.lambda_)))
    span = 0.0, math.log(start.k / start.least_k)
    return Path(at, lambda x: round(start.k * math.exp(-x)), None, span)
