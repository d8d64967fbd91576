"""Laying the parts that an animation stores over each other, as browsers do."""

import enum

import numpy as np
from PIL import Image

from quantize.pixels import OPAQUE, VISIBLE, pack, unpack


class Disposal(enum.IntEnum):
    """What becomes of a frame's box before the next is drawn. The numbers are APNG's."""

    LEAVE, CLEAR, RESTORE = range(3)


class Canvas:
    """It starts transparent, and cuts off what lies outside it."""

    def __init__(self, width: int, height: int) -> None:
        self._pixels = np.zeros((height, width), np.uint32)
        self._undo: tuple[np.ndarray, np.ndarray | int] | None = None

    def draw(self, part: np.ndarray, left: int, top: int, over: bool, disposal: int) -> np.ndarray:
        """The frame as shown. It lasts until the next call."""
        if self._undo:
            self._undo[0][...] = self._undo[1]
        box = self._pixels[top : top + part.shape[0], left : left + part.shape[1]]
        part = part[: box.shape[0], : box.shape[1]]
        before = box.copy() if disposal == Disposal.RESTORE else 0
        self._undo = None if disposal == Disposal.LEAVE else (box, before)
        if not over:
            box[...] = part
        elif ((part >= VISIBLE) & (part < OPAQUE)).any():
            layers = (Image.fromarray(unpack(np.ascontiguousarray(a))) for a in (box, part))
            box[...] = pack(np.asarray(Image.alpha_composite(*layers)))
        else:
            np.copyto(box, part, where=part >= OPAQUE)
        return self._pixels
