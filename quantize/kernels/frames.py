"""Comparing one frame with another, block by block."""

import numpy as np

from quantize.jit.dispatch import kernel
from quantize.jit.signatures import Bytes2, Floats2, Out, Pixels2, helper
from quantize.kernels.colour import channel

SHIFT = 4  # Blocks have 16 pixels to a side.
_LEAST_RUN = 8


@helper
def _gap(first: int, second: int, number: int) -> np.int32:
    return np.int32(abs(channel(first, number) - channel(second, number)))


@kernel
def find_still(
    frame: Pixels2, last: Pixels2, anchor: Pixels2, slack: int, still: Out[Bytes2]
) -> None:
    """Mark the pixels that are as in the last frame, and runs of those within `slack` levels of
    their anchors. Outside a run, they are alike by chance."""
    for y in range(len(frame)):
        new, old, marks = frame[y], anchor[y], still[y]
        for x in range(len(new)):
            gap = max(_gap(new[x], old[x], 0), _gap(new[x], old[x], 1), _gap(new[x], old[x], 2))
            marks[x] = (gap <= slack) & (_gap(new[x], old[x], 3) == 0)
        run = 0
        for x in range(len(new) if slack else 0):
            if marks[x]:
                run += 1
            else:
                for back in range(x - run if run < min(_LEAST_RUN, x) else x, x):
                    marks[np.uint64(back)] = 0
                run = 0
        for x in range(len(new)):
            marks[x] |= new[x] == last[y, x]


@kernel
def squared_errors(first: Pixels2, second: Pixels2, sums: Out[Floats2]) -> None:
    """Add to each block the squared differences of its levels."""
    for y in range(len(first)):
        for column in range(sums.shape[1]):
            part = slice(column << SHIFT, (column + 1) << SHIFT)
            new, old, total = first[y, part], second[y, part], np.int32(0)
            for x in range(len(new)):
                for number in range(3):
                    total = np.int32(total + _gap(new[x], old[x], number) ** 2)
            sums[y >> SHIFT, column] += total
