"""`Learner`: a network in training, with its optimiser."""

import copy
import functools
from collections.abc import Mapping, Sequence
from typing import Literal

import torch
from torch import Tensor, nn

from tron_agents._internal import Policy
from tron_agents._internal.storage import WEIGHTS, Checkpoint, ModelSpec, strip_prefix
from tron_env import BatchEnv, InputError
from tron_env._internal import Array, engine_of
from tron_train._config import Config
from tron_train._networks import PolicyValue, check_network, load_network, outputs


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (AssertionError, RuntimeError, NotImplementedError):
        raise InputError(f"device {name!r} is not available here; use 'auto' or 'cpu'") from None


def with_prefix(prefix: str, tensors: Mapping[str, Array]) -> dict[str, Array]:
    return {prefix + name: value for name, value in tensors.items()}


def mean_metrics(steps: Sequence[Mapping[str, Tensor]]) -> dict[str, float]:
    """The mean of each metric over the optimiser steps of an update."""
    return {key: torch.stack([step[key] for step in steps]).mean().item() for key in steps[0]}


class Learner:
    def __init__(
        self, config: Config, env: BatchEnv, agent: Literal["policy", "neural"], largest_batch: int
    ) -> None:
        view = engine_of(env).view
        self.device = _device(config.device)
        self.spec = ModelSpec(
            agent=agent,
            observation=view.observation,
            actions=view.actions,
            network=config.network,
            example=env.position(0).to_text(),
        )
        check_network(config.network, view.shape, int(env.action_space.n), largest_batch)
        self.network = PolicyValue(config.network, view.shape, int(env.action_space.n))
        if config.start_from is not None:
            self._start_from(Checkpoint(config.start_from))
        self.network.to(self.device)
        self._optimizer = torch.optim.Adam(self.network.parameters(), eps=1e-5, fused=True)

    def optimizer_step(self, loss: Tensor, learning_rate: float, max_grad_norm: float) -> None:
        self._optimizer.param_groups[0]["lr"] = learning_rate
        self._optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), max_grad_norm)
        self._optimizer.step()

    def weights(self) -> dict[str, Array]:
        return {k: v.cpu().numpy().copy() for k, v in self.network.state_dict().items()}

    def policy(self, weights: Mapping[str, Array] | None = None, temperature: float = 0) -> Policy:
        """An agent with these weights, by default the current ones."""
        weights = weights or self.weights()
        policy = Policy(temperature=temperature)
        if self.spec.network.kind == "mlp":
            return policy.with_network(self.spec.mlp(weights), self.spec)
        network = copy.deepcopy(self.network)
        network.load_state_dict({k: torch.from_numpy(v) for k, v in weights.items()})
        return policy.with_network(functools.partial(outputs, network), self.spec)

    def state_dict(self, prefix: str = WEIGHTS) -> dict[str, Array]:
        tensors = with_prefix(prefix, self.weights())
        for index, state in self._optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer.{index}.{k}": v.cpu().numpy() for k, v in state.items()}
        return tensors

    def read_weights(self, checkpoint: Checkpoint, prefix: str) -> dict[str, Array]:
        """Weights for this network, or none if the checkpoint has none under `prefix`."""
        found = strip_prefix(prefix, checkpoint.tensors)
        own = self.network.state_dict()
        if found and {k: v.shape for k, v in found.items()} != {k: v.shape for k, v in own.items()}:
            raise checkpoint.damaged("its weights do not fit its network")
        return found

    def restore(self, checkpoint: Checkpoint, prefix: str = WEIGHTS) -> None:
        if not (weights := self.read_weights(checkpoint, prefix)):
            raise checkpoint.damaged("it lacks the weights in training")
        self.network.load_state_dict({k: torch.from_numpy(v) for k, v in weights.items()})
        state = {}
        for index, parameter in enumerate(self.network.parameters()):
            if moments := strip_prefix(f"optimizer.{index}.", checkpoint.tensors):
                shapes = {"step": (), "exp_avg": parameter.shape, "exp_avg_sq": parameter.shape}
                if {name: value.shape for name, value in moments.items()} != shapes:
                    raise checkpoint.damaged("its optimiser does not fit its network")
                state[index] = {name: torch.tensor(value) for name, value in moments.items()}
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": state})

    def _start_from(self, checkpoint: Checkpoint) -> None:
        def describe(spec: ModelSpec) -> str:
            return f"{spec.observation} {spec.view().shape}, {spec.actions}, {spec.network}"

        if (theirs := describe(checkpoint.spec)) != (ours := describe(self.spec)):
            raise InputError(f"start_from: {checkpoint.path} has {theirs}, but this run has {ours}")
        self.network.load_state_dict(load_network(checkpoint).state_dict())
