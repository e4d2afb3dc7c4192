"""All that knows numba's insides: the decorators, their disk cache and the intrinsics."""

from tron_env._jit.decorators import Array, Record, bind, hook, inline, kernel, record, variant
from tron_env._jit.intrinsics import assign, clone, lowest_bit, now, popcount, scratch, unpack

__all__ = [
    "Array",
    "Record",
    "assign",
    "bind",
    "clone",
    "hook",
    "inline",
    "kernel",
    "lowest_bit",
    "now",
    "popcount",
    "record",
    "scratch",
    "unpack",
    "variant",
]
