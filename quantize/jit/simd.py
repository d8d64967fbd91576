"""Eight 32-bit values that a kernel works on at once, in one SIMD register.

LLVM vectorises long, plain loops by itself, but not the short searches inside a pixel. For those a
kernel uses `Lanes`, with Python's operators and the functions below. A scalar operand stands for
eight copies of itself, and `>>` brings in zeros. The NumPy bodies here define the meaning;
`simd_lowering` gives Numba the same operations as portable LLVM vector instructions.
"""

from typing import Any, TypeAlias

import numpy as np

WIDTH = 8
PREFIX_BYTES = 4 * WIDTH
Lanes: TypeAlias = Any  # Of float32, int32 or bool.


def padded(count: int) -> int:
    """`count`, rounded up to whole registers."""
    return -(-count // WIDTH) * WIDTH


def load(array: np.ndarray, start: int) -> Lanes:
    return array[start : start + WIDTH].copy()


def store(array: np.ndarray, start: int, values: Lanes) -> None:
    array[start : start + WIDTH] = values


def gather(array: np.ndarray, places: Lanes) -> Lanes:
    return array[places]


def lane_numbers() -> Lanes:
    return np.arange(WIDTH, dtype=np.int32)


def floats(values: Any) -> Lanes:
    """A scalar or lanes, converted to float lanes."""
    return np.broadcast_to(values, WIDTH).astype(np.float32)


def ints(values: Any) -> Lanes:
    """A scalar or lanes, converted to integer lanes. Rounds towards zero."""
    return np.broadcast_to(values, WIDTH).astype(np.int32)


def bitcast(values: Any) -> Any:
    """The bits of a float32 as an int32 or the reverse, for a scalar or for lanes."""
    return values.view(np.int32 if values.dtype == np.float32 else np.float32)


def shift_in(values: Lanes, first: Any) -> Lanes:
    """Each value moved up a lane, with `first` in the lowest."""
    return np.append(np.array(first).astype(values.dtype), values[:-1])


def select(mask: Lanes, chosen: Any, otherwise: Any) -> Lanes:
    return np.where(mask, chosen, otherwise)


def minimum(first: Any, second: Any) -> Lanes:
    return np.minimum(first, second)


def maximum(first: Any, second: Any) -> Lanes:
    return np.maximum(first, second)


def reduce_min(values: Lanes) -> Any:
    return values.min()


def reduce_sum(values: Lanes) -> Any:
    return values.sum(dtype=values.dtype)


def bitmask(mask: Lanes) -> int:
    """Bit i is set where lane i is true."""
    return int(np.packbits(mask, bitorder="little")[0])


def common_prefix(data: np.ndarray, first: int, second: int) -> int:
    """How many bytes are equal from two places on, up to PREFIX_BYTES. That many must be there."""
    equal = data[first : first + PREFIX_BYTES] == data[second : second + PREFIX_BYTES]
    return int(np.append(equal, False).argmin())
