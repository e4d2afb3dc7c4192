"""The payload that every worker is sent: a function, its shared argument and users' sources."""

import functools
import pickle
from collections.abc import Callable
from typing import Any

import cloudpickle

from tron_agents._user_code.loader import describe, install, loaded_sources
from tron_env import InputError

KEEPS_DYING = "workers keep dying, so an agent may be crashing them; try it with one worker"


def pack(function: Callable[..., Any], shared: Any) -> bytes:
    try:
        return pickle.dumps((loaded_sources(), cloudpickle.dumps((function, shared))))
    except Exception as error:
        raise InputError(
            f"an agent cannot be sent to other processes ({describe(error)}); use one worker, or "
            "open such resources in on_start"
        ) from error


@functools.lru_cache(maxsize=1)
def _unpack(packed: bytes) -> tuple[Callable[..., Any], Any]:
    sources, payload = pickle.loads(packed)
    install(sources)
    try:
        function, shared = pickle.loads(payload)
    except ImportError as error:
        raise InputError(
            f"a worker lacks what an agent needs ({error}); install it there"
        ) from None
    return function, shared


def run(packed: bytes, job: Any) -> Any:
    function, shared = _unpack(packed)
    return function(shared, job)
