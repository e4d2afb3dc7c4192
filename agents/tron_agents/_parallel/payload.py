"""The payload that every worker is sent: a function, its shared argument and users' sources."""

import contextlib
import functools
import io
import pickle
import sys
from collections.abc import Callable
from typing import Any

import cloudpickle

from tron_agents._user_code.loader import describe, install, loaded_sources
from tron_env import InputError

FATAL = object()  # in place of the result of a job whose workers keep dying


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Tensors travel in the CPU's memory, as a worker may have no GPU."""

    def reducer_override(self, value: Any) -> Any:
        torch = sys.modules.get("torch")
        if not (torch and torch.is_tensor(value)) or value.device.type in ("cpu", "meta"):
            return super().reducer_override(value)
        is_parameter = isinstance(value, torch.nn.Parameter)
        return _tensor, (value.detach().cpu(), value.device, is_parameter, value.requires_grad)


def _tensor(data: Any, device: Any, is_parameter: bool, requires_grad: bool) -> Any:
    """On its device if this machine has it, since the user's code may put its inputs there."""
    with contextlib.suppress(RuntimeError, AssertionError):
        data = data.to(device)
    if is_parameter:
        return sys.modules["torch"].nn.Parameter(data, requires_grad)
    return data.requires_grad_(requires_grad)


def pack(function: Callable[..., Any], shared: Any) -> bytes:
    try:
        _Pickler(data := io.BytesIO()).dump((function, shared))
        return pickle.dumps((loaded_sources(), data.getvalue()))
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
