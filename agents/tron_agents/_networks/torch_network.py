"""The contract of a policy and value network in torch, for agents and for training.

`forward(obs)` returns `(logits [B, A], value [B])`. A recurrent network has `initial_state(batch)`
and `forward(obs, state) -> (logits, value, state)`, where the state is a tensor or a tuple of
tensors with the batch first.
"""

import itertools
import sys
from typing import Any

import numpy as np

from tron_agents._core.stateful import Memory
from tron_agents._networks.torch_module import evaluating, to_numpy, to_tensor
from tron_env import InputError
from tron_env._jit import Array

State = tuple[Any, ...]  # of tensors [B, ...]; empty for a network without memory


class TorchNetwork:
    """A module with that contract, behind one signature whether it is recurrent or not."""

    def __init__(self, module: Any) -> None:
        self.module = module
        self.recurrent = hasattr(module, "initial_state")
        self._state_type = type(module.initial_state(1)) if self.recurrent else tuple

    def initial_state(self, count: int) -> State:
        """On the module's device."""
        if not self.recurrent:
            return ()
        state = _flatten(self.module.initial_state(count))
        like = next(itertools.chain(self.module.parameters(), self.module.buffers(), state))
        return tuple(part.to(like.device) for part in state)

    def forward(self, obs: Any, state: State) -> tuple[Any, Any, State]:
        """Logits, values and the next state. A module that returns only logits has no values."""
        if not self.recurrent:
            output = self.module(obs)
            logits, value = output[:2] if isinstance(output, tuple | list) else (output, None)
            return logits, value, ()
        output = self.module(obs, self._unflatten(state))
        if not isinstance(output, tuple | list) or len(output) != 3:
            raise InputError("a network with initial_state must return (logits, value, state)")
        return output[0], output[1], _flatten(output[2])

    def initial_memory(self, count: int) -> Memory:
        return _to_memory(self.initial_state(count))

    def __call__(self, obs: Array, memory: Memory) -> tuple[Array, Array | None, Memory]:
        """`forward` for numpy arrays, in eval mode and without gradients."""
        inputs = to_tensor(self.module, obs)
        state = tuple(sys.modules["torch"].from_numpy(part).to(inputs.device) for part in memory)
        with evaluating(self.module):
            logits, value, state = self.forward(inputs, state)
        return to_numpy(logits), None if value is None else to_numpy(value), _to_memory(state)

    def _unflatten(self, state: State) -> Any:
        if hasattr(self._state_type, "_fields"):  # a NamedTuple
            return self._state_type(*state)
        return state if issubclass(self._state_type, tuple | list) else state[0]


def _flatten(state: Any) -> State:
    return tuple(state) if isinstance(state, tuple | list) else (state,)


def _to_memory(state: State) -> Memory:
    return tuple(np.asarray(part.numpy(force=True)) for part in state)
