"""Keeping the parts of an animation that do not move from shimmering."""

import numpy as np

from quantize.pixels import OPAQUE, unpack


def hold_still(frames: np.ndarray, indices: np.ndarray, slack: int) -> None:
    """Give a pixel the index that it had before, until its colour has moved over `slack` levels."""
    anchor = frames[0].copy()
    for frame, before, chosen in zip(frames[1:], indices[:-1], indices[1:], strict=True):
        still = frame == anchor
        if slack:
            new, old = unpack(frame), unpack(anchor)
            moved = (np.maximum(new, old) - np.minimum(new, old) > slack).view(np.uint32)[..., 0]
            still |= (moved == 0) & ((frame ^ anchor) & OPAQUE == 0)
        np.copyto(chosen, before, where=still)
        np.copyto(anchor, frame, where=~still)
