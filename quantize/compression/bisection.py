"""Finding the level that just meets a goal, so that a laxer goal never gives a finer result.

Secant steps move on a grid whose levels lie too far apart to be out of order. Between two of them,
noise can put results out of order. There the pivots do not depend on the goal, and one counts only
if its size and its score lie between those of its bounds.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from quantize.compression.candidate import Candidate

_LONGEST_STEP, _CREEP, _HALVINGS = 4, 0.1, 5


class Path(NamedTuple):
    render: Callable[[float, int], Candidate]  # Of a level and k.
    k_at: Callable[[float], int]
    grid: np.ndarray  # Levels, rising.
    rising: bool = True  # Whether the goal gets harder with the level, as a quality does.


class Step(NamedTuple):
    level: float
    k: int
    candidate: Candidate


def last_that_passes(
    path: Path,
    guess: float,
    excess: Callable[[Candidate], float],
    close: Callable[[Candidate, Candidate], bool] | None,
) -> Step:
    """The step nearest to the goal that meets it, or else the end that comes nearest.

    `excess` is by about how many levels a candidate misses the goal: it is met at 0 and below.
    `close` says whether a finer and a coarser one are too alike to search between. Without
    it, only the grid is searched.
    """
    bounds: dict[bool, Step] = {}  # True is on the fine side of the goal.
    misses, grid = {}, path.grid
    low, high, aim, least_step = 0, len(grid) - 1, guess, 0.0
    while low <= high:
        place = min(max(int(np.abs(grid - aim).argmin()), low), high)
        level = float(grid[place])
        miss = excess(candidate := path.render(level, k := path.k_at(level)))
        too_fine = (miss <= 0) == path.rising
        bounds[too_fine], misses[too_fine] = Step(level, k, candidate), abs(miss)
        low, high = (place + 1, high) if too_fine else (low, place - 1)
        if len(bounds) == 2:
            share = misses[True] / (misses[True] + misses[False])
            aim = bounds[True].level + (bounds[False].level - bounds[True].level) * min(
                max(share, 0.1), 0.9
            )
        else:
            aim = level + min(max(abs(miss), least_step), _LONGEST_STEP) * (1 if too_fine else -1)
            least_step = 2 * least_step + _CREEP  # Where the goal hardly comes nearer.
    for _ in range(_HALVINGS if len(bounds) == 2 else 0):
        fine, coarse = bounds[True], bounds[False]
        if not close or close(fine.candidate, coarse.candidate):
            break
        if not (pivot := _pivot(path, fine, coarse)):
            break
        bounds[(excess(pivot.candidate) <= 0) == path.rising] = pivot
    return bounds.get(path.rising) or bounds[not path.rising]


def _pivot(path: Path, fine: Step, coarse: Step) -> Step | None:
    """With its own palette or, if that is out of order, with either bound's."""
    level, upper, lower = (fine.level + coarse.level) / 2, fine.candidate, coarse.candidate
    for k in dict.fromkeys((min(max(path.k_at(level), coarse.k), fine.k), fine.k, coarse.k)):
        one = path.render(level, k)
        if lower.score < one.score < upper.score and len(lower.data) < len(one.data) < len(
            upper.data
        ):
            return Step(level, k, one)
    return None
