"""Meeting a goal in few trials: a bracketed secant search along the logarithm of lambda."""

import math
from collections.abc import Callable
from typing import NamedTuple

from quantize.compression.candidate import Candidate

_TRIALS, _FIXED_K_TRIALS = 12, 8
_SLACK_GROWTH, _MOST_SLACK = 0.25, 2.0  # How the slack grows with each trial, and to what multiple.
# In log lambda:
_LONGEST_STEP = 3.0
_CLOSE = 0.02  # No use looking between two trials this near.
_JUMP = 0.5  # About how much further one palette must go to match the next smaller.


class Goal(NamedTuple):
    excess: Callable[[Candidate], float]  # It is met at 0 and below,
    slope: float  # changes by about this much with log lambda,
    slack: float  # and is near enough within this.


class Path(NamedTuple):
    """The results that a search may try, by x: the logarithm of lambda over its default."""

    render: Callable[[float, int], Candidate]  # Of x and k.
    k_at: Callable[[float], int]
    next_k: Callable[[int], int | None] | None  # The next smaller. None if only k follows x.
    span: tuple[float, float]


class _End(NamedTuple):
    x: float
    error: float
    k: int


def solve(path: Path, goal: Goal, start: float) -> Candidate:
    """The candidate whose excess is nearest below 0, or else least."""
    best: list[Candidate] = []
    rank, trials = (True, math.inf), 0

    def excess_at(x: float, k: int) -> float:
        nonlocal rank, trials
        excess = goal.excess(candidate := path.render(x, k))
        trials += 1
        if (excess > 0, abs(excess)) < rank:
            rank, best[:] = (excess > 0, abs(excess)), [candidate]
        return excess

    def narrow(x: float, ends: dict[bool, _End], fixed_k: int = 0) -> tuple[_End, _End] | None:
        """Close in from the nearest trials so far, of which True is on the fine side.

        Returns the two ends if it stops at the jump between two palettes.
        """
        slope = goal.slope
        for _ in range(_FIXED_K_TRIALS if fixed_k else _TRIALS):
            x = min(max(x, path.span[0]), path.span[1])
            slack = goal.slack * min(1 + (trials - 1) * _SLACK_GROWTH, _MOST_SLACK)
            if rank <= (False, slack) or x in (end.x for end in ends.values()):
                break
            k = fixed_k or path.k_at(x)
            excess = excess_at(x, k)
            error, too_fine = excess + goal.slack / 2, (excess > 0) != (slope > 0)
            if before := ends.get(too_fine):  # Learn the slope, within reason.
                slope *= min(max((error - before.error) / (x - before.x) / slope, 0.3), 2)
            ends[too_fine] = _End(x, error, k)
            if len(ends) < 2:
                x += min(max(-error / slope, -_LONGEST_STEP), _LONGEST_STEP)
                continue
            fine, coarse = ends[True], ends[False]
            x = _between(fine, coarse)
            if path.next_k and fine.k > coarse.k == path.next_k(fine.k):
                return fine, coarse
            if coarse.x - fine.x < _CLOSE or (not path.next_k and fine.k - coarse.k <= 1):
                break
        return None

    if jump := narrow(start, {}):
        # The goal lies between two palettes. Lambda alone may bring either of them to it.
        (fine, coarse), x = jump, _between(*jump)
        narrow(x + _JUMP * (x - fine.x) / (coarse.x - fine.x), {True: fine}, fine.k)
        narrow(coarse.x - _JUMP, {False: coarse}, coarse.k)
    return best[0]


def _between(fine: _End, coarse: _End) -> float:
    share = min(max(fine.error / (fine.error - coarse.error), 0.1), 0.9)
    return fine.x + share * (coarse.x - fine.x)
