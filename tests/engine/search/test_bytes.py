"""The byte operations against NumPy, in whichever instructions this CPU has."""

import numba
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from keepsight.engine.kernels.simd import load, store
from keepsight.engine.kernels.simd_bytes import differences, products


@numba.njit
def both(first, second, values, weights):
    gaps, sums = np.zeros(8, np.int16), np.zeros(16, np.int32)
    one, other = load(first, 0, 64), load(second, 0, 64)
    store(gaps, 0, differences((one, other, one, one), (other, one, other, other)))
    store(sums, 0, products(load(values, 0, 64), load(weights, 0, 64)))
    return gaps, sums


def operand(dtype, least, most):
    return arrays(dtype, 64, elements=st.sampled_from([least, most]) | st.integers(least, most))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(operand(np.uint8, 0, 255), operand(np.uint8, 0, 255), operand(np.uint8, 0, 127), operand(np.int8, -128, 127))
def test_differences_and_products_are_exact(first, second, values, weights):
    gaps, sums = both(first, second, values, weights)
    np.testing.assert_array_equal(gaps, 4 * np.abs(first.astype(int) - second).reshape(8, 8).sum(axis=1))
    np.testing.assert_array_equal(sums, (values.astype(int) * weights).reshape(16, 4).sum(axis=1))
