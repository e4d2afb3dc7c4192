"""Calling a user's torch module without changing it. Whoever has one has imported torch already."""

import contextlib
import itertools
import sys
from collections.abc import Iterator
from typing import Any

from tron_env._jit import Array


@contextlib.contextmanager
def evaluating(module: Any) -> Iterator[None]:
    """Eval mode without gradients. Afterwards every submodule is back in the mode that it had."""
    modes = [(part, part.training) for part in module.modules()]
    switches = any(training for _, training in modes)  # It costs as much as a small forward pass.
    if switches:
        module.eval()
    try:
        with sys.modules["torch"].no_grad():
            yield
    finally:
        if switches:
            module.train(modes[0][1])  # It may be overridden, to undo what `eval` did.
            for part, training in modes:
                part.training = training


def to_tensor(module: Any, array: Array) -> Any:
    """`array` on the module's device, and in its floating-point dtype."""
    torch = sys.modules["torch"]
    tensors = itertools.chain(module.parameters(), module.buffers())
    like = next((tensor for tensor in tensors if tensor.is_floating_point()), torch.zeros(0))
    return torch.from_numpy(array).to(like)


def to_numpy(tensor: Any) -> Array:
    """As float32, since numpy has no bfloat16."""
    array: Array = tensor.float().numpy(force=True)
    return array
