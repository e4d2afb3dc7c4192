"""The contract of a policy and value network in torch, for agents and for training.

`forward(obs)` returns `(logits [B, A], value [B])`. A recurrent network has `initial_state(batch)`
and `forward(obs, state) -> (logits, value, state)`, where the state is a tensor or a tuple of
tensors with the batch first.
"""

import itertools
import sys
from typing import Any

import numpy as np

from tron_agents._networks.network import Network, NetworkOutput, State
from tron_agents._networks.torch_module import evaluating, to_numpy, to_tensor
from tron_env import InputError
from tron_env._jit import Array


class TorchNetwork(Network):
    """A module with that contract, behind one signature whether it is recurrent or not."""

    def __init__(self, module: Any) -> None:
        self.module = module
        self._recurrent = hasattr(module, "initial_state")
        self._state_type = type(module.initial_state(1)) if self._recurrent else tuple

    def initial_tensors(self, count: int) -> State:
        """`initial_state`, on the module's device."""
        if not self._recurrent:
            return ()
        state = _flatten(self.module.initial_state(count))
        like = next(itertools.chain(self.module.parameters(), self.module.buffers(), state))
        return tuple(part.to(like.device) for part in state)

    def forward(self, obs: Any, state: State) -> NetworkOutput:
        """In tensors, and in the mode that the module is in."""
        if not self._recurrent:
            output = self.module(obs)
            logits, value = output[:2] if isinstance(output, tuple | list) else (output, None)
            return NetworkOutput(logits, value)
        output = self.module(obs, self._unflatten(state))
        if not isinstance(output, tuple | list) or len(output) != 3:
            raise InputError("a network with initial_state must return (logits, value, state)")
        return NetworkOutput(output[0], output[1], _flatten(output[2]))

    def initial_state(self, count: int) -> State:
        return _to_arrays(self.initial_tensors(count))

    def __call__(self, obs: Array, state: State = (), threads: int = 1) -> NetworkOutput:
        inputs = to_tensor(self.module, obs)
        state = tuple(sys.modules["torch"].from_numpy(part).to(inputs.device) for part in state)
        with evaluating(self.module):
            output = self.forward(inputs, state)
        value = None if output.value is None else to_numpy(output.value)
        return NetworkOutput(to_numpy(output.logits), value, _to_arrays(output.state))

    def _unflatten(self, state: State) -> Any:
        if hasattr(self._state_type, "_fields"):  # a NamedTuple
            return self._state_type(*state)
        return state if issubclass(self._state_type, tuple | list) else state[0]


def _flatten(state: Any) -> State:
    return tuple(state) if isinstance(state, tuple | list) else (state,)


def _to_arrays(state: State) -> State:
    return tuple(np.asarray(part.numpy(force=True)) for part in state)
