"""`Learner`: a network in training, with its optimiser."""

import copy
import functools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tron_agents import Agent
from tron_agents._agents.policy import Policy
from tron_agents._networks.checkpoint import WEIGHTS, strip_prefix, with_prefix
from tron_agents._networks.load import load_model
from tron_agents._networks.model import Model
from tron_agents._networks.network import Network, NetworkOutput, State
from tron_agents._networks.spec import ModelSpec
from tron_agents._networks.torch_loader import Trainable, load_weights, new_network, to_arrays
from tron_env import BatchEnv, InputError
from tron_env._core.batch_env import engine_of
from tron_env._jit import Array
from tron_env._util.errors import InputWarning
from tron_train._algorithm import Algorithm, C, Stage, Tensors
from tron_train._config.methods import NetworkLearning
from tron_train._muon import hidden_matrices
from tron_train._optimizer import Optimizer

CRITIC = "critic"  # the head that predicts a reward which is not the game's
AUXILIARY = "auxiliary"  # the head that predicts a second observation
_MASKED_LOGIT = -1e9
_DEFAULT_BPTT = 32


class Learner:
    """`network` is in training mode. To collect data, call it within `evaluating(network)`.

    `heads` are linear layers on a built-in network's features, which only training uses.
    """

    def __init__(
        self,
        stage: Stage[NetworkLearning],
        env: BatchEnv,
        largest_batch: int,
        auxiliary: int = 0,
        **meaning: Any,
    ) -> None:
        """`auxiliary` is the size of that head. `meaning` has the `ModelSpec`'s other fields."""
        config = stage.config
        self.device = _device(config.device)
        self.spec = ModelSpec.of(config.network, env, config.env.observation, **meaning)
        self._trainable = new_network(self.spec, largest_batch)
        self.network: nn.Module = self._trainable.module.train()
        if stage.start:
            load_weights(self.network, strip_prefix(WEIGHTS, stage.start))
        self.heads = self._new_heads(auxiliary, strip_prefix(f"{CRITIC}.", stage.start))
        self.network.to(self.device)
        self.recurrent = bool(self.initial_state(1))
        if config.bptt and not self.recurrent:
            raise InputError("bptt is for a recurrent network; remove it")
        self._bptt = config.bptt or _DEFAULT_BPTT
        parameters = [*self.network.parameters(), *self.heads.parameters()]
        hidden = hidden_matrices(self.network, int(env.action_space.n))
        self.optimizer = Optimizer(config.optimizer, parameters, hidden, stage.ranks)
        self._example = engine_of(env).observe(np.zeros((2, 2), np.int64))[0]
        if config.network.factory:
            self._check_snapshots()

    def initial_state(self, count: int) -> State:
        return self._trainable.initial_tensors(count)

    def forward(self, obs: Any, state: State = (), policy: bool = True) -> NetworkOutput:
        """The value is the critic's, if there is one. Without `policy` the logits may be None."""
        output = self._trainable.outputs(obs, state, policy)
        if CRITIC in self.heads:
            return output._replace(value=self.heads[CRITIC](output.features).squeeze(1))
        return output

    def unroll(
        self,
        obs: Any,
        batch_sizes: Sequence[int],
        state: State,
        policy: bool = True,
        network: nn.Module | None = None,
    ) -> NetworkOutput:
        """`forward` over packed sequences, with truncated backpropagation through time.

        As in torch's `PackedSequence`, the rows are step after step, the longest sequence first.
        `state` has a row for each sequence. `network` is a copy to call in place of its own.
        """
        forward = self.forward if network is None else Trainable(network).outputs
        if not self.recurrent:
            return forward(obs, (), policy)
        steps = []
        for t, step_obs in enumerate(obs.split(list(batch_sizes))):
            state = tuple(part[: len(step_obs)] for part in state)
            if t and t % self._bptt == 0:
                state = tuple(part.detach() for part in state)
            steps.append(output := forward(step_obs, state))
            state = output.state
        logits, values, _, features = zip(*steps, strict=True)
        joined = None if features[0] is None else torch.cat(features)
        return NetworkOutput(torch.cat(logits), torch.cat(values), state, joined)

    def game_values(self, output: NetworkOutput) -> Tensor:
        """[B] by the network's own head, beside a critic. No gradient reaches the other layers."""
        assert self._trainable.built_in
        return self._trainable.built_in.value_of(output.features.detach())

    def is_deterministic(self) -> bool:
        """Whether the network answers the same twice in eval mode."""
        return _are_close(self._answer(self._trainable), self._answer(self._trainable))

    def weights(self) -> dict[str, Array]:
        """A copy of the parameters and buffers."""
        return to_arrays(self.network.state_dict())

    def model(self, weights: Tensors | None = None) -> Model:
        """For an agent: a snapshot with these weights, by default the current ones."""
        return load_model(self.spec, weights or self.weights(), str(self.device))

    def policy(self, weights: Tensors | None = None, temperature: float | None = None) -> Policy:
        return Policy(temperature=temperature).with_model(self.model(weights))

    def tensors(self, prefix: str = WEIGHTS) -> dict[str, Array]:
        heads = to_arrays(self.heads.state_dict())
        return with_prefix(prefix, self.weights()) | heads | self.optimizer.tensors()

    def restore(self, tensors: Tensors, prefix: str = WEIGHTS) -> None:
        load_weights(self.network, strip_prefix(prefix, tensors))
        if CRITIC in self.heads and f"{CRITIC}.weight" not in tensors:  # It began with one head.
            del self.heads[CRITIC]
            self.spec = self.spec.model_copy(update={"value": "reward"})
        for name, head in self.heads.items():
            load_weights(head, strip_prefix(f"{name}.", tensors))
        self.optimizer.restore(tensors)

    def _new_heads(self, auxiliary: int, critic: Tensors) -> nn.ModuleDict:
        heads = nn.ModuleDict()
        built_in = self._trainable.built_in
        if auxiliary:
            if not built_in:
                raise InputError("teacher.auxiliary needs a built-in network; remove it")
            heads[AUXILIARY] = nn.Linear(built_in.value_layer.in_features, auxiliary)
        if built_in and self.spec.value == "reward":  # So its own head can learn the game's value.
            heads[CRITIC] = copy.deepcopy(built_in.value_layer)
            if critic:
                load_weights(heads[CRITIC], critic)
            self.spec = self.spec.model_copy(update={"value": "return", "shaping": 0.0})
        return heads.to(self.device)

    def _answer(self, network: Network) -> Array:
        """For an example. The network may edit its input, and return views of its parameters."""
        output = network(self._example.copy(), network.initial_state(len(self._example)))
        return np.column_stack([output.logits, output.value])

    def _check_snapshots(self) -> None:
        """Opponents, evaluations and stored agents are the factory's module with given weights."""

        def seeded_answer(network: Network) -> Array:
            with torch.random.fork_rng([]):
                torch.manual_seed(0)
                return self._answer(network)

        weights = self.weights()
        snapshot = self.model(weights).network
        before = seeded_answer(self._trainable)
        with torch.no_grad():
            for parameter in self.network.parameters():
                parameter.add_(1)
        is_apart = _are_close(before, seeded_answer(snapshot))
        load_weights(self.network, weights)
        if not is_apart:
            raise InputError(
                "a new module from the factory, given the same state_dict, answers differently; "
                "make all its layers in the factory, and keep what is random in buffers"
            )


class NetworkAlgorithm(Algorithm[C]):
    """One whose agent is its learner's network."""

    learner: Learner

    def agent(self) -> Agent:
        return self.learner.policy()

    def agent_spec(self) -> ModelSpec:
        return self.learner.spec


def log_softmax(logits: Tensor, masks: Tensor) -> Tensor:
    """Log-probabilities over the legal actions. The others get a large negative number."""
    return logits.masked_fill(~masks, _MASKED_LOGIT).log_softmax(dim=1)


def mean_metrics(steps: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    """The mean of each metric over the optimiser steps that have it."""
    names = dict.fromkeys(name for step in steps for name in step)
    columns = {name: [step[name] for step in steps if name in step] for name in names}
    return {name: float(sum(column)) / len(column) for name, column in columns.items()}


def _are_close(first: Array, second: Array) -> bool:
    return np.allclose(first, second, rtol=1e-3, atol=1e-5, equal_nan=True)


@functools.cache
def _auto_device() -> str:
    if not torch.cuda.is_available():
        return "cpu"
    if cause := _failure("cuda"):
        message = f"training on the CPU, as torch cannot use the GPU that it sees: {cause}"
        warnings.warn(message, InputWarning, stacklevel=2)
    return "cpu" if cause else "cuda"


def _failure(name: str) -> str | None:
    """Why nothing can be computed on this device. Allocating alone runs no kernel."""
    try:
        torch.ones(2, device=name).add(1).sum().item()
    except (AssertionError, RuntimeError, NotImplementedError) as error:
        return str(error).strip().partition("\n")[0][:200] or type(error).__name__
    return None


def _device(name: str) -> torch.device:
    if name == "auto":
        name = _auto_device()
    elif cause := _failure(name):
        raise InputError(f"device {name!r} is not available here ({cause}); use 'auto' or 'cpu'")
    return torch.empty(0, device=name).device


def device_type(name: str) -> str:
    """ "cpu", "cuda" or "mps", for the key `device`."""
    return _device(name).type
