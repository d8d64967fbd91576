"""Each SIMD operation, compiled, against its NumPy meaning."""

import inspect
import operator

import numba
import numpy as np
import pytest

from quantize.jit import compiler, simd  # noqa: F401  (It registers the operations.)
from quantize.jit.simd import WIDTH, ints, load, select, store

ON_BOTH = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul")},
    **{
        name: (lambda test: lambda a, b: select(test(a, b), a, 7))(getattr(operator, name))
        for name in ("lt", "le", "gt", "ge", "eq", "ne")
    },
    "scalar": lambda a, b: 3 - a * 2,
    "minimum": lambda a, b: simd.minimum(a, b),
    "maximum": lambda a, b: simd.maximum(a, b),
    "reduce_min": lambda a, b: simd.reduce_min(a),
    "reduce_sum": lambda a, b: simd.reduce_sum(a),
    "shift_in": lambda a, b: simd.shift_in(a, 5),
    "bitmask": lambda a, b: simd.bitmask(a < b),
    "bitcast": lambda a, b: simd.bitcast(a),
    "floats": lambda a, b: simd.floats(a) * 0.5,
    "ints": lambda a, b: ints(a),
    "lane_numbers": lambda a, b: simd.lane_numbers(),
}
ON_FLOATS = {"truediv": operator.truediv}
ON_INTS = {
    "and": operator.and_,
    "or": operator.or_,
    "lshift": lambda a, b: a << (b & 7),
    "rshift": lambda a, b: (a & 0xFFFF) >> (b & 7),
}
CASES = [(np.float32, ON_BOTH | ON_FLOATS), (np.int32, ON_BOTH | ON_INTS)]


@pytest.mark.parametrize(
    ("dtype", "operation"),
    [
        pytest.param(t, f, id=f"{t.__name__}-{name}")
        for t, named in CASES
        for name, f in named.items()
    ],
)
def test_an_operation_means_what_numpy_says(dtype, operation):
    first, second = (np.random.default_rng(0).integers(1, 400, (2, 64)) / 4 - 50.125).astype(dtype)
    second[::3] = first[::3]
    inner = (
        numba.extending.register_jitable(operation) if inspect.isfunction(operation) else operation
    )

    def apply(first, second, results):
        for start in range(1, len(results) - WIDTH, WIDTH):
            store(results, start, inner(load(first, start), load(second, start)))

    real = np.asarray(operation(first[:WIDTH], second[:WIDTH])).dtype.kind == "f"
    expected, results = np.zeros((2, 64), np.float32 if real else np.int32)
    apply(first, second, expected)
    numba.njit(apply)(first, second, results)
    assert expected.any()
    np.testing.assert_array_equal(results, expected)


def test_gather():
    def apply(values, places, results):
        store(results, 0, simd.gather(values, load(places, 0)))

    places, results = np.int32([9, 0, 3, 3, 19, 1, 7, 2]), np.zeros(WIDTH, np.float32)
    numba.njit(apply)(np.arange(20, dtype=np.float32) / 2, places, results)
    assert results.tolist() == (places / 2).tolist()


def test_common_prefix():
    def apply(data, first):
        return simd.common_prefix(data, first, 1)

    compiled, data = numba.njit(apply), np.zeros(100, np.uint8)
    data[70] = 1
    lengths = [compiled(data, first) for first in range(30, 68)]
    assert (
        lengths == [apply(data, first) for first in range(30, 68)] == [32] * 9 + [*range(31, 2, -1)]
    )


def test_a_right_shift_brings_in_zeros():
    def apply(values):
        store(values, 0, load(values, 0) >> 28)

    numba.njit(apply)(values := np.full(WIDTH, -1, np.int32))
    assert values.tolist() == [15] * WIDTH
