"""Declaring a kernel: its annotations are its signature, checked before every raw call."""

import ctypes
import functools
import struct
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any, ParamSpec, TypeVar

import numpy as np

from quantize.kernels import cache

P = ParamSpec("P")
T = TypeVar("T")

# C-contiguous arrays, named by element and (beyond one) by the number of dimensions.
Bytes = Annotated[np.ndarray, np.uint8, 1]
Bytes2 = Annotated[np.ndarray, np.uint8, 2]
Shorts = Annotated[np.ndarray, np.uint16, 1]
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
# An array that the kernel writes: a result or scratch.
Out = Annotated[T, "out"]

HELPERS: list[Callable[..., Any]] = []


def helper(function: Callable[P, T]) -> Callable[P, T]:
    """Mark a function that kernels call. It is inlined into them."""
    HELPERS.append(function)
    return function


def kernel(function: Callable[P, T]) -> Callable[P, T]:
    """Make a Numba function callable from Python, compiled on first use.

    Parameters are arrays, `int`, `float` (single precision) or named tuples of those. The result
    is an `int` or nothing.
    """
    kinds = [kind for name, kind in function.__annotations__.items() if name != "return"]

    name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
    cache.declared.append(name)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        words = [0, *_words(kinds, arguments)]
        block = (ctypes.c_int64 * len(words))(*words)
        if cache.entry(name)(block):
            raise IndexError(f"{function.__name__} went out of bounds")
        return block[0]

    return call  # type: ignore[return-value]


def _words(kinds: Iterable[Any], values: Iterable[Any]) -> Iterator[int]:
    """Flatten arguments to the 64-bit words that `compiler` unpacks again."""
    for kind, value in zip(kinds, values, strict=True):
        if kind is int:
            yield value
        elif kind is float:
            yield struct.unpack("q", struct.pack("d", value))[0]
        elif isinstance(kind, type):
            yield from _words(kind.__annotations__.values(), value)
        else:
            dtype, ndim, *written = kind.__metadata__
            if not isinstance(value, np.ndarray) or value.dtype != dtype or value.ndim != ndim:
                raise TypeError(f"expected a {ndim}-d {dtype.__name__} array")
            flags = value.flags
            if not (flags.c_contiguous and flags.aligned) or (written and not flags.writeable):
                raise TypeError("expected a contiguous, aligned array, writable if it is an output")
            yield value.ctypes.data
            yield from value.shape
