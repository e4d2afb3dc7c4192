"""`Network`: the one interface of all networks, whether they run in numba or in torch."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tron_env import InputError
from tron_env._jit import Array

if TYPE_CHECKING:
    from tron_agents._networks.mlp import Mlp

State = tuple[Any, ...]  # of a recurrent network, each [B, ...]; empty for any other


class NetworkOutput(NamedTuple):
    """Arrays for agents, and tensors in training."""

    logits: Any  # [B, A] in the network's action mode, not masked
    value: Any  # [B], after any squashing; None from a user's module that has only a policy
    state: State = ()
    features: Any = None  # [B, F] what a built-in torch network's value is computed from


class Network(ABC):
    """Maps a batch of observations to a policy and a value, in numpy."""

    @abstractmethod
    def __call__(self, obs: Array, state: State = (), threads: int = 1) -> NetworkOutput:
        """For observations [B, ...], where B is at least 1."""

    def initial_state(self, count: int) -> State:
        """New arrays, with `count` rows for the start of a game."""
        return ()

    def compiled(self) -> "Mlp":
        """The form that a search can evaluate inside its kernel."""
        raise InputError("a value search runs its network in numba, so it needs network.kind 'mlp'")


class FunctionNetwork(Network):
    """A user's function from observations to `(logits, value)`."""

    def __init__(self, function: Callable[[Array], Any]) -> None:
        self._function = function

    def __call__(self, obs: Array, state: State = (), threads: int = 1) -> NetworkOutput:
        output = self._function(obs)
        if not isinstance(output, tuple | list) or len(output) != 2:
            found = type(output).__name__
            raise InputError(f"its network must return (logits, value), not {found}")
        return NetworkOutput(*output)


def unpack_outputs(outputs: Array, bounded: bool) -> NetworkOutput:
    """From [B, 1 + A] as the kernels write it: the value before squashing, then the logits."""
    value = outputs[:, 0]
    return NetworkOutput(outputs[:, 1:], value / (1 + np.abs(value)) if bounded else value)
