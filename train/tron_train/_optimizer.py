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
from tron_train._muon import Muon
from tron_train._ranks import Ranks

_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")
# Each optimiser, with the names of the state that it keeps for a parameter.
_KINDS: dict[str, tuple[Callable[..., optim.Optimizer], tuple[str, ...]]] = {
    "muon": (Muon, ("momentum_buffer",)),
    "adam": (functools.partial(optim.Adam, eps=1e-5, fused=True), _ADAM_STATE),
    "adamw": (functools.partial(optim.AdamW, eps=1e-5, fused=True), _ADAM_STATE),
    "rmsprop": (functools.partial(optim.RMSprop, eps=1e-5), ("step", "square_avg")),
    "sgd": (functools.partial(optim.SGD, momentum=0.9), ("momentum_buffer",)),
}


class Optimizer:
    """`hidden` are those of the `parameters` that Muon would take. It leaves the rest to AdamW."""

    def __init__(
        self,
        config: OptimizerConfig,
        parameters: list[nn.Parameter],
        hidden: list[nn.Parameter],
        ranks: Ranks,
    ) -> None:
        self._schedule = config.schedule
        self._ranks = ranks
        self._indices: dict[Tensor, int] = {one: index for index, one in enumerate(parameters)}
        self._trained = [parameter for parameter in parameters if parameter.requires_grad]
        shares: dict[str, list[nn.Parameter]] = {config.kind: parameters}
        if config.kind == "muon":
            shares = {"muon": hidden, "adamw": [p for p in parameters if p not in set(hidden)]}
        self._optimizers = {
            kind: _KINDS[kind][0](share, weight_decay=config.weight_decay)
            for kind, share in shares.items()
            if share
        }

    def add(self, parameters: list[nn.Parameter]) -> None:
        """Further ones, which Muon leaves to AdamW."""
        new = [one for one in dict.fromkeys(parameters) if one not in self._indices]
        self._indices |= {one: index for index, one in enumerate(new, len(self._indices))}
        self._trained += [parameter for parameter in new if parameter.requires_grad]
        list(self._optimizers.values())[-1].param_groups[0]["params"] += new

    def decay(self, progress: float) -> float:
        """The learning-rate schedule: a factor from 1 down to 0, at `progress` from 0 to 1."""
        factors = {
            "linear": 1 - progress,
            "cosine": (1 + math.cos(math.pi * progress)) / 2,
            "constant": 1,
        }
        return factors[self._schedule]

    def step(self, loss: Tensor, learning_rate: float, max_grad_norm: float) -> None:
        for parameter in self._trained:
            parameter.grad = None
        loss.backward()
        self._ranks.average_and_clip(self._trained, max_grad_norm)
        for optimizer in self._optimizers.values():
            optimizer.param_groups[0]["lr"] = learning_rate
            optimizer.step()

    def tensors(self) -> dict[str, Array]:
        tensors: dict[str, Array] = {}
        for optimizer in self._optimizers.values():
            for parameter, state in optimizer.state.items():
                tensors |= with_prefix(f"optimizer.{self._indices[parameter]}.", to_arrays(state))
        return tensors

    def restore(self, tensors: Tensors) -> None:
        for kind, optimizer in self._optimizers.items():
            state = {}
            for index, parameter in enumerate(optimizer.param_groups[0]["params"]):
                if found := strip_prefix(f"optimizer.{self._indices[parameter]}.", tensors):
                    shapes = {k: () if k == "step" else parameter.shape for k in _KINDS[kind][1]}
                    if {name: value.shape for name, value in found.items()} != shapes:
                        raise InputError("its optimiser does not fit its network")
                    state[index] = to_tensors(found)
            optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
