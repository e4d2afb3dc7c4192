"""The tests run with bounds checks. Each kernel here goes out of range on purpose, to prove it."""

import numpy as np
import pytest

from tron_env._jit import (
    bitboard,
    column,
    inline,
    kernel,
    prefetch,
    record,
    scratch,
    uint128,
    unpack,
)
from tron_env._jit.dense import LANES, sum_rows

STATE = np.zeros(1, record(rows=(np.int16, (16,)), after=(np.int16, (16,))))


@inline
def read(numbers, k):
    return numbers[k]


@kernel
def an_array(states, k):
    return states[k - 15].rows[0]


@kernel
def a_field_in_a_helper(states, k):
    return read(states[0].rows, k)


@kernel
def a_kernel_in_a_kernel(states, k):
    return a_field_in_a_helper(states, k)


@kernel
def the_stack(states, k):
    scratch(16, np.int64)[k] = 1


@kernel
def a_row_of_a_set(states, k):
    return bitboard.row(bitboard.load(states[0].rows), k)


@kernel
def a_set(states, k):
    return bitboard.count(bitboard.load(states[0].rows[k - 15 :]))


@kernel
def a_buffer_of_sets(states, k):
    bitboard.put(scratch(64, np.int64), k, bitboard.load(states[0].rows))


@kernel
def a_uint128(states, k):
    uint128.store(scratch(17, np.int64)[k:], uint128.bit(3))


@kernel
def flags(states, k):
    unpack(scratch(31, np.float32), k, 5)


@kernel
def a_column(states, k):
    return column(states[0].rows[k - 15 :], 3)


@kernel
def a_prefetch(states, k):
    prefetch(states[0].rows, k)


@kernel
def a_layer(states, k):
    rows, out = scratch(1, np.int32), scratch(LANES, np.float32)
    rows[0] = k
    sum_rows(out, scratch(512, np.float32), rows, out, 1)


@pytest.mark.parametrize(
    "access",
    [
        *(an_array, a_field_in_a_helper, a_kernel_in_a_kernel, the_stack, a_row_of_a_set, a_set),
        *(a_buffer_of_sets, a_uint128, flags, a_column, a_prefetch, a_layer),
    ],
    ids=lambda access: access.__name__,
)
def test_the_last_item_is_allowed_and_the_next_is_caught(access):
    access(STATE, 15)
    with pytest.raises(IndexError):
        access(STATE, 16)


def test_a_range_that_starts_before_the_array_is_caught():
    flags(STATE, 0)
    with pytest.raises(IndexError):
        flags(STATE, -1)
