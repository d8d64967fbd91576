"""Compiling kernels with Numba, caching their object code, and the SIMD type that they use.

Only `compiler` and `simd_lowering` import Numba, and only when the cache lacks a kernel.
"""
