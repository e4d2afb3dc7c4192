"""`Learner`: a network in training, with its optimiser."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal

import torch
from torch import Tensor, nn, optim

from tron_agents._agents.policy import Policy
from tron_agents._networks.checkpoint import WEIGHTS, Checkpoint, strip_prefix
from tron_agents._networks.load import load_model
from tron_agents._networks.model import Model
from tron_agents._networks.spec import ModelSpec
from tron_agents._networks.torch_loader import new_network, to_tensors
from tron_env import BatchEnv, InputError
from tron_env._jit import Array
from tron_train._config import Config
from tron_train._ranks import Ranks

State = tuple[Tensor, ...]  # of a recurrent network, each [B, ...]; empty for any other

_MASKED_LOGIT = -1e9
_AUXILIARY = "auxiliary."
_DEFAULT_BPTT = 32
_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")
# Each optimiser, with the names of the state that it keeps for a parameter.
_OPTIMIZERS: dict[str, tuple[Callable[..., optim.Optimizer], tuple[str, ...]]] = {
    "adam": (functools.partial(optim.Adam, eps=1e-5, fused=True), _ADAM_STATE),
    "adamw": (functools.partial(optim.AdamW, eps=1e-5, fused=True), _ADAM_STATE),
    "rmsprop": (functools.partial(optim.RMSprop, eps=1e-5), ("step", "square_avg")),
    "sgd": (functools.partial(optim.SGD, momentum=0.9), ("momentum_buffer",)),
}


class Learner:
    """`network` is in training mode. To collect data, call it within `evaluating(network)`."""

    def __init__(
        self,
        config: Config,
        env: BatchEnv,
        agent: Literal["policy", "neural"],
        largest_batch: int,
        ranks: Ranks | None = None,
        auxiliary: int = 0,
    ) -> None:
        """`auxiliary` is the number of outputs of a linear head that only training uses."""
        self._config = config
        self._ranks = ranks or Ranks()
        self.device = _device(config.device)
        self.spec = ModelSpec.of(config.network, env, config.env.observation, agent=agent)
        self._factory = getattr(config.network.factory, "function", None)
        self._call = new_network(self.spec, self._factory, largest_batch)
        self.network = self._call.module.train()
        if config.start_from is not None:
            self._start_from(Checkpoint(config.start_from))
        self.network.to(self.device)
        self.recurrent = bool(self._call.initial_state(1))
        if config.bptt and not self.recurrent:
            raise InputError("bptt is for a recurrent network; remove it")
        self.auxiliary = self._auxiliary_head(auxiliary) if auxiliary else None
        self._parameters = list(self.network.parameters())
        self._parameters += self.auxiliary.parameters() if self.auxiliary else []
        self._trained = [p for p in self._parameters if p.requires_grad]
        optimizer, self._state_names = _OPTIMIZERS[config.optimizer.kind]
        weight_decay = config.optimizer.weight_decay
        self._optimizer = optimizer(self._parameters, weight_decay=weight_decay)

    def initial_state(self, count: int) -> State:
        return self._call.initial_tensors(count)

    def forward(
        self, obs: Tensor, masks: Tensor, state: State = ()
    ) -> tuple[Tensor, Tensor, State]:
        """Masked log-probabilities [B, A], values [B] and the next recurrent state."""
        logits, values, state = self._forward(obs, state)
        return _log_probs(logits, masks), values, state

    def unroll(
        self,
        obs: Tensor,
        masks: Tensor,
        batch_sizes: Sequence[int],
        state: State,
        actions: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """`forward` over packed sequences, with truncated backpropagation through time.

        As in torch's `PackedSequence`, the rows are step after step, the longest sequence first.
        `state` has a row for each sequence. A batch without a recurrent state is a single step.
        With `actions` [B, K], `masks` and the log-probabilities have a column for each of those.
        """
        outputs = []
        for t, step_obs in enumerate(obs.split(list(batch_sizes))):
            state = tuple(part[: len(step_obs)] for part in state)
            if t and t % (self._config.bptt or _DEFAULT_BPTT) == 0:
                state = tuple(part.detach() for part in state)
            logits, values, state = self._forward(step_obs, state)
            outputs.append((logits, values))
        if len(outputs) > 1:
            logits, values = map(torch.cat, zip(*outputs, strict=True))
        return _log_probs(logits if actions is None else logits.gather(1, actions), masks), values

    def values(self, obs: Tensor) -> Tensor:
        """[B] of a built-in MLP, without the work of its policy head."""
        return self._call.outputs(obs, (), False).value

    @contextlib.contextmanager
    def features(self) -> Iterator[list[Tensor]]:
        """Collect the inputs of the auxiliary head, if there is one, from each forward pass."""
        found: list[Tensor] = []
        with contextlib.ExitStack() as hooks:
            if self.auxiliary:
                trunk = self.network.get_submodule("trunk")
                hooks.enter_context(
                    trunk.register_forward_hook(lambda *call: found.append(call[2]))
                )
            yield found

    def lr_factor(self, progress: float) -> float:
        """The learning-rate schedule: a factor from 1 down to 0, at `progress` from 0 to 1."""
        factors = {
            "linear": 1 - progress,
            "cosine": (1 + math.cos(math.pi * progress)) / 2,
            "constant": 1,
        }
        return factors[self._config.optimizer.schedule]

    def optimizer_step(self, loss: Tensor, learning_rate: float, max_grad_norm: float) -> None:
        self._optimizer.param_groups[0]["lr"] = learning_rate
        self._optimizer.zero_grad()
        loss.backward()
        self._ranks.average_and_clip(self._trained, max_grad_norm)
        self._optimizer.step()

    def weights(self) -> dict[str, Array]:
        """A copy of the parameters and buffers."""
        return _weights_of(self.network)

    def policy(self, weights: Mapping[str, Array] | None = None, temperature: float = 0) -> Policy:
        """An agent with these weights, by default the current ones."""
        return Policy(temperature=temperature).with_model(self.model(weights))

    def model(self, weights: Mapping[str, Array] | None = None) -> Model:
        observation = getattr(self._config.env.observation, "function", None)
        return load_model(
            self.spec, weights or self.weights(), self._factory, observation, str(self.device)
        )

    def state_dict(self, prefix: str = WEIGHTS) -> dict[str, Array]:
        tensors = with_prefix(prefix, self.weights())
        if self.auxiliary:
            tensors |= with_prefix(_AUXILIARY, _weights_of(self.auxiliary))
        for index, state in self._optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer.{index}.{k}": _to_numpy(v) for k, v in state.items()}
        return tensors

    def read_weights(self, checkpoint: Checkpoint, prefix: str) -> dict[str, Array]:
        """Weights for this network, or none if the checkpoint has none under `prefix`."""
        found = strip_prefix(prefix, checkpoint.tensors)
        if found and _shapes(found) != _shapes(self.network.state_dict()):
            if self.spec.network.factory:
                raise InputError(
                    f"{checkpoint.path}: its weights do not fit this factory's network"
                )
            raise checkpoint.damaged("its weights do not fit its network")
        return found

    def restore(self, checkpoint: Checkpoint, prefix: str = WEIGHTS) -> None:
        self._load_weights(checkpoint, prefix)
        if self.auxiliary:
            head = strip_prefix(_AUXILIARY, checkpoint.tensors)
            if _shapes(head) != _shapes(self.auxiliary.state_dict()):
                raise checkpoint.damaged("its auxiliary head does not fit its network")
            self.auxiliary.load_state_dict(to_tensors(head))
        state = {}
        for index, parameter in enumerate(self._parameters):
            if found := strip_prefix(f"optimizer.{index}.", checkpoint.tensors):
                shapes = {k: () if k == "step" else parameter.shape for k in self._state_names}
                if {name: value.shape for name, value in found.items()} != shapes:
                    raise checkpoint.damaged("its optimiser does not fit its network")
                state[index] = to_tensors(found)
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": state})

    def _auxiliary_head(self, outputs: int) -> nn.Linear:
        network = self.spec.network
        if network.factory or network.kind not in ("mlp", "foveal", "conv"):
            raise InputError(
                "teacher.auxiliary needs network.kind 'mlp', 'foveal' or 'conv', whose last hidden "
                "layer it is predicted from; remove it"
            )
        return nn.Linear(network.hidden[-1], outputs, device=self.device)

    def _forward(self, obs: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
        return self._call.outputs(obs, state)[:3]

    def _load_weights(self, checkpoint: Checkpoint, prefix: str) -> None:
        if not (weights := self.read_weights(checkpoint, prefix)):
            raise checkpoint.damaged("it lacks its weights")
        self.network.load_state_dict(to_tensors(weights))

    def _start_from(self, checkpoint: Checkpoint) -> None:
        if (theirs := checkpoint.spec.signature()) != (ours := self.spec.signature()):
            raise InputError(f"start_from: {checkpoint.path} has {theirs}, but this run has {ours}")
        self._load_weights(checkpoint, WEIGHTS)


def with_prefix(prefix: str, tensors: Mapping[str, Array]) -> dict[str, Array]:
    return {prefix + name: value for name, value in tensors.items()}


def mean_metrics(steps: Sequence[Mapping[str, Tensor]]) -> dict[str, float]:
    """The mean of each metric over the optimiser steps of an update."""
    return {key: torch.stack([step[key] for step in steps]).mean().item() for key in steps[0]}


def _weights_of(module: nn.Module) -> dict[str, Array]:
    return {name: _to_numpy(value) for name, value in module.state_dict().items()}


def _shapes(tensors: Mapping[str, Array | Tensor]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(value.shape) for name, value in tensors.items()}


def _log_probs(logits: Tensor, masks: Tensor) -> Tensor:
    return logits.masked_fill(~masks, _MASKED_LOGIT).log_softmax(dim=1)


def _to_numpy(tensor: Tensor) -> Array:
    """A copy. numpy has no bfloat16."""
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True).copy()


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (AssertionError, RuntimeError, NotImplementedError):
        raise InputError(f"device {name!r} is not available here; use 'auto' or 'cpu'") from None
