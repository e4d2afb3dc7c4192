"""All that knows numba's insides: the decorators, their disk cache and the intrinsics."""

from tron_env._jit.decorators import (
    Array,
    CompileError,
    Record,
    bind,
    cause_of,
    hook,
    inline,
    kernel,
    record,
    specialize,
    variant,
)
from tron_env._jit.intrinsics import (
    assign,
    clone,
    column,
    lowest_bit,
    now,
    popcount,
    prefetch,
    scratch,
    unpack,
)

__all__ = [
    "Array",
    "CompileError",
    "Record",
    "assign",
    "bind",
    "cause_of",
    "clone",
    "column",
    "hook",
    "inline",
    "kernel",
    "lowest_bit",
    "now",
    "popcount",
    "prefetch",
    "record",
    "scratch",
    "specialize",
    "unpack",
    "variant",
]
