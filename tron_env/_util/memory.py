"""Refuse work that would not fit in memory, before the system kills the process."""

import contextlib
import functools
from pathlib import Path

from tron_env._util.errors import InputError

MAX_BYTES = 8 << 30
_ALWAYS_FITS = 256 << 20
_CONTAINER_LIMITS = ("memory.max", "memory/memory.limit_in_bytes")


@functools.cache
def machine_bytes() -> int:
    """The memory of this machine, or of the container that this process is in."""
    import psutil  # Small work starts faster without it.

    limits = [psutil.virtual_memory().total]
    for name in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)


def check_memory(what: str, size: float, hint: str, limit: float = MAX_BYTES) -> None:
    """Refuse `size` bytes if they exceed `limit` or the machine's memory."""
    if size > _ALWAYS_FITS and size > (available := min(limit, machine_bytes())):
        whose = "the limit of" if available == limit else "this machine's"
        sizes = f"{size / 2**30:,.1f} GiB, over {whose} {available / 2**30:.3g}"
        raise InputError(f"{what} would take {sizes}; {hint}")
