"""Calling a kernel from Python."""

import array
import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from quantize.jit import cache
from quantize.jit.signatures import flattener

P = ParamSpec("P")
T = TypeVar("T")


def kernel(function: Callable[P, T], *, usual: bool = True) -> Callable[P, T]:
    """Make a Numba function callable from Python, compiled on first use.

    Parameters are arrays, `int`, `float` (single precision) or named tuples of those. The result
    is an `int` or nothing.
    """
    flatten = flattener([kind for key, kind in function.__annotations__.items() if key != "return"])
    name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
    cache.declared[name] = usual

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        words = array.array("q", [0])
        flatten(arguments, words.append)
        if cache.entry(name)(words.buffer_info()[0]):
            raise IndexError(f"{name} went out of bounds")
        return words[0]

    return call  # type: ignore[return-value]


def rare_kernel(function: Callable[P, T]) -> Callable[P, T]:
    """One that is compiled only when it is called, not along with the others that are imported."""
    return kernel(function, usual=False)
