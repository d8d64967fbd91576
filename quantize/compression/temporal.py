"""Keeping the parts of an animation that do not move from shimmering."""

import numpy as np

from quantize.kernels.frames import find_still


class Holder:
    """A pixel keeps its index until its colour has moved over `slack` levels."""

    def __init__(self, slack: int) -> None:
        self._slack = slack
        self._before: tuple[np.ndarray, ...] | None = None

    def hold(self, frame: np.ndarray, indices: np.ndarray) -> None:
        last, anchor, before = self._before or (frame, frame.copy(), indices)
        still = np.empty(frame.shape, bool)
        find_still(frame, last, anchor, self._slack, still.view(np.uint8))
        np.copyto(indices, before, where=still)
        np.copyto(anchor, frame, where=~still)
        self._before = frame, anchor, indices
