"""Running a search that recurses deeply, whatever the stack of the calling thread."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

from tron_env._jit import Array

T = TypeVar("T")
_BASE_STACK_BYTES = 1 << 20  # for the caller, the compiler, and the scratch arrays of a leaf
_FRAME_BYTES = 8 << 10  # for each ply, apart from its copies of the state
_MAIN_STACK_BYTES = 2_000_000  # the least that Python has on Windows
_POLL_SECONDS = 0.1  # Windows delivers no Ctrl-C during a wait.
_known = threading.local()
_resizing = threading.Lock()  # `threading.stack_size` is one setting for the whole process.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_resizing.acquire,
        after_in_parent=_resizing.release,
        after_in_child=_resizing.release,
    )


class Worker(NamedTuple):
    """What one search at a time works in."""

    bot: Array
    memory: Any


def stop_searches(workers: Sequence[Worker]) -> None:
    """After Ctrl-C or an error, end the searches of other threads. It leaves `workers` unusable."""
    for bot, _ in workers:
        if "budget" in (bot.dtype.names or ()):
            bot["budget"]["max_nodes"] = 0


def run_search(
    kernel: Callable[..., T], plies: int, worker: Worker, states: Array, *args: object
) -> T:
    """Call `kernel(bot, memory, states, *args)`, which recurses at most so many plies deep."""
    try:
        return _call_with_stack(_needed_bytes(plies, states), kernel, *worker, states, *args)
    except BaseException:
        stop_searches([worker])
        raise


def _needed_bytes(plies: int, states: Array) -> int:
    """A generous bound on the stack that kernels need, if they recurse so deep with such states."""
    return _BASE_STACK_BYTES + (plies + 2) * (_FRAME_BYTES + 2 * states.itemsize)


def _call_with_stack(size: int, function: Callable[..., T], *args: object) -> T:
    """Call `function` here if this thread's stack has `size` bytes, and else on a new thread.

    Ctrl-C ends only the wait for that thread, so the caller must then make `function` return.
    """
    if not hasattr(_known, "size"):
        _known.size = _stack_bytes()
    if _known.size >= size:
        return function(*args)
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(function(*args))
        except BaseException as error:
            future.set_exception(error)

    thread = threading.Thread(target=run)
    with _resizing:
        default = threading.stack_size(1 << size.bit_length())
        try:
            thread.start()
        finally:
            threading.stack_size(default)
    while thread.is_alive():
        thread.join(_POLL_SECONDS)
    return future.result()


def _stack_bytes() -> int:
    """The size of this thread's stack, or a lower estimate."""
    if sys.platform == "linux":
        libc = ctypes.CDLL(None)
        attributes = (ctypes.c_uint64 * 16)()  # room for a pthread_attr_t
        size = ctypes.c_size_t()
        if libc.pthread_getattr_np(ctypes.c_ulong(threading.get_ident()), attributes) == 0:
            libc.pthread_attr_getstacksize(attributes, ctypes.byref(size))
            libc.pthread_attr_destroy(attributes)
            return size.value
    elif sys.platform == "darwin":
        get_size = ctypes.CDLL(None).pthread_get_stacksize_np
        get_size.restype = ctypes.c_size_t
        return int(get_size(ctypes.c_void_p(threading.get_ident())))
    return _MAIN_STACK_BYTES if threading.current_thread() is threading.main_thread() else 0
