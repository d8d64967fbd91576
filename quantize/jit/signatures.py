"""A kernel's annotations are its signature, against which every raw call is checked."""

import struct
from collections.abc import Callable
from typing import Annotated, Any, ParamSpec, TypeVar

import numpy as np

P = ParamSpec("P")
T = TypeVar("T")

# C-contiguous arrays, named by element and (beyond one) by the number of dimensions.
Bytes = Annotated[np.ndarray, np.uint8, 1]
Bytes2 = Annotated[np.ndarray, np.uint8, 2]
Shorts = Annotated[np.ndarray, np.uint16, 1]
Shorts2 = Annotated[np.ndarray, np.uint16, 2]
Ints = Annotated[np.ndarray, np.int32, 1]
Ints2 = Annotated[np.ndarray, np.int32, 2]
Longs = Annotated[np.ndarray, np.int64, 1]
Longs2 = Annotated[np.ndarray, np.int64, 2]
Floats = Annotated[np.ndarray, np.float32, 1]
Floats2 = Annotated[np.ndarray, np.float32, 2]
Floats3 = Annotated[np.ndarray, np.float32, 3]
Doubles = Annotated[np.ndarray, np.float64, 1]
Doubles2 = Annotated[np.ndarray, np.float64, 2]
# A packed colour: red in the low byte, alpha in the high one.
Pixels = Annotated[np.ndarray, np.uint32, 1]
Pixels2 = Annotated[np.ndarray, np.uint32, 2]
# A scalar in a helper, of whichever width its caller has.
Whole = int | np.integer[Any]
Real = float | np.floating[Any]
# An array that the kernel writes: a result or scratch.
Out = Annotated[T, "out"]

_CONTIGUOUS, _ALIGNED, _WRITEABLE = 0x1, 0x100, 0x400  # NumPy's array flags.

HELPERS: list[Callable[..., Any]] = []


def helper(function: Callable[P, T]) -> Callable[P, T]:
    """Mark a function that kernels call. It is inlined into them."""
    HELPERS.append(function)
    return function


def flattener(kind: Any) -> Callable[[Any, Callable[[int], None]], None]:
    """A function that checks a value of this kind, and adds the 64-bit words that stand for it.

    `compiler` unpacks them again. An array's word is the address of its object.
    """
    if kind is int:
        return lambda value, add: add(value)
    if kind is float:
        return lambda value, add: add(struct.unpack("q", struct.pack("d", value))[0])
    if isinstance(kind, type | list):
        members = list(
            map(flattener, kind if isinstance(kind, list) else kind.__annotations__.values())
        )

        def each(values: Any, add: Callable[[int], None]) -> None:
            for member, value in zip(members, values, strict=True):
                member(value, add)

        return each
    dtype, ndim, *written = kind.__metadata__
    dtype, needed = np.dtype(dtype), _CONTIGUOUS | _ALIGNED | _WRITEABLE * len(written)

    def checked(value: Any, add: Callable[[int], None]) -> None:
        if not isinstance(value, np.ndarray) or value.dtype != dtype or value.ndim != ndim:
            raise TypeError(f"expected a {ndim}-d {dtype} array")
        if value.flags.num & needed != needed:
            raise TypeError("expected a contiguous, aligned array, writable if it is an output")
        add(id(value))

    return checked
