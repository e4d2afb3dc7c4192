"""`Optimizer`: gradient steps with a schedule, clipping, and the mean over the ranks."""

import functools
import math
from collections.abc import Callable

from torch import Tensor, nn, optim

from tron_agents._networks.checkpoint import strip_prefix, with_prefix
from tron_agents._networks.torch_loader import to_arrays, to_tensors
from tron_env import InputError
from tron_env._jit import Array
from tron_train._algorithm import Tensors
from tron_train._config.tables import OptimizerConfig
from tron_train._ranks import Ranks

_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")
# Each optimiser, with the names of the state that it keeps for a parameter.
_KINDS: dict[str, tuple[Callable[..., optim.Optimizer], tuple[str, ...]]] = {
    "adam": (functools.partial(optim.Adam, eps=1e-5, fused=True), _ADAM_STATE),
    "adamw": (functools.partial(optim.AdamW, eps=1e-5, fused=True), _ADAM_STATE),
    "rmsprop": (functools.partial(optim.RMSprop, eps=1e-5), ("step", "square_avg")),
    "sgd": (functools.partial(optim.SGD, momentum=0.9), ("momentum_buffer",)),
}


class Optimizer:
    def __init__(
        self, config: OptimizerConfig, network: nn.Module, heads: nn.Module, ranks: Ranks
    ) -> None:
        self._schedule = config.schedule
        self._ranks = ranks
        self._parameters = [*network.parameters(), *heads.parameters()]
        self._trained = [parameter for parameter in self._parameters if parameter.requires_grad]
        kind, self._state_names = _KINDS[config.kind]
        self._optimizer = kind(self._parameters, weight_decay=config.weight_decay)

    def decay(self, progress: float) -> float:
        """The learning-rate schedule: a factor from 1 down to 0, at `progress` from 0 to 1."""
        factors = {
            "linear": 1 - progress,
            "cosine": (1 + math.cos(math.pi * progress)) / 2,
            "constant": 1,
        }
        return factors[self._schedule]

    def step(self, loss: Tensor, learning_rate: float, max_grad_norm: float) -> None:
        self._optimizer.param_groups[0]["lr"] = learning_rate
        self._optimizer.zero_grad()
        loss.backward()
        self._ranks.average_and_clip(self._trained, max_grad_norm)
        self._optimizer.step()

    def tensors(self) -> dict[str, Array]:
        tensors: dict[str, Array] = {}
        for index, state in self._optimizer.state_dict()["state"].items():
            tensors |= with_prefix(f"optimizer.{index}.", to_arrays(state))
        return tensors

    def restore(self, tensors: Tensors) -> None:
        state = {}
        for index, parameter in enumerate(self._parameters):
            if found := strip_prefix(f"optimizer.{index}.", tensors):
                shapes = {k: () if k == "step" else parameter.shape for k in self._state_names}
                if {name: value.shape for name, value in found.items()} != shapes:
                    raise InputError("its optimiser does not fit its network")
                state[index] = to_tensors(found)
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": state})
