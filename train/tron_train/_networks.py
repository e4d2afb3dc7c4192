"""Making a network, built in or from a user's factory: for a new run, or from a checkpoint."""

import math
import os
from collections.abc import Callable, Mapping
from typing import Any

import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor, nn

from tron_agents._networks.checkpoint import WEIGHTS, Checkpoint, strip_prefix
from tron_agents._networks.spec import ModelSpec
from tron_agents._networks.torch_module import evaluating
from tron_agents._networks.torch_network import TorchNetwork
from tron_agents._user_code.functions import function_of
from tron_agents._user_code.loader import describe
from tron_env import InputError
from tron_env._jit import Array
from tron_env._util.memory import check_memory
from tron_train._architectures import built_in

Factory = Callable[[Box, Discrete[Any]], nn.Module]
MAX_PARAMETERS = 100_000_000
_ACTIVATION_BYTES = 8  # with its gradient


def new_network(spec: ModelSpec, factory: str | None, largest_batch: int) -> nn.Module:
    """A network on the CPU that keeps the contract, and is not too large to train."""
    config = spec.network
    obs_space, action_space = spec.spaces()
    if factory:
        return _from_factory(function_of(factory), obs_space, action_space)
    with torch.device("meta"):
        count = sum(map(Tensor.numel, built_in(spec).parameters()))
    if count > MAX_PARAMETERS:
        raise InputError(
            f"the network has {count:,} parameters, over the limit of {MAX_PARAMETERS:,}; "
            "use fewer or smaller layers"
        )
    activations = math.prod(obs_space.shape) + sum(config.hidden) + int(action_space.n)
    if config.kind == "conv":
        activations += math.prod(obs_space.shape[1:]) * config.channels * (1 + 2 * config.blocks)
    if spec.is_graph:
        rows = max(len(spec.board_graph().groups), len(spec.board_graph().point_inputs))
        activations += rows * sum(map(sum, spec.layer_sizes().values()))
    size = largest_batch * activations * _ACTIVATION_BYTES
    hint = "lower the minibatch, the games or the network's size"
    check_memory(f"a batch of {largest_batch:,}", size, hint, math.inf)
    return built_in(spec)


def load_network(run: str | os.PathLike[str], *, network: Factory | str | None = None) -> nn.Module:
    """The trained network of a run.

    Args:
        run: A run's folder, or a checkpoint file.
        network: For a run with your own network: its factory, or "FILE.py:function". It is not
            needed if the factory is in a plug-in.

    Returns:
        A module on the CPU, in eval mode. `forward(obs)` maps float32 [B, ...] to `(logits [B, A],
            value [B])`, without any mask. A recurrent one has `initial_state(batch)` and
            `forward(obs, state) -> (logits, value, state)`.

    Raises:
        InputError: If the checkpoint is damaged or holds no network, or if the factory is missing,
            is not needed, or makes a network that the weights do not fit.
    """
    return load_forward(Checkpoint(run), network).module  # type: ignore[no-any-return]


def load_forward(checkpoint: Checkpoint, network: object) -> TorchNetwork:
    """The entry point by which tron_agents loads a network that numba cannot run."""
    factory = checkpoint.factory(network)
    weights = to_tensors(strip_prefix(WEIGHTS, checkpoint.tensors))
    if factory:
        with torch.random.fork_rng([]):  # Opening a run leaves the caller's random numbers alone.
            module = _from_factory(factory, *checkpoint.spec.spaces())
    else:
        with torch.device("meta"):  # Nothing is allocated for a size that the file only claims.
            module = built_in(checkpoint.spec)
    try:
        module.load_state_dict(weights, assign=not factory)
    except RuntimeError as error:
        cause = " ".join(str(error).split())[:300]
        if not factory:
            raise checkpoint.damaged(cause) from None
        hint = "name the factory that it was trained with"
        raise InputError(f"{checkpoint.path}: {cause}; {hint}") from None
    return TorchNetwork(module.eval())


def to_tensors(arrays: Mapping[str, Array]) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}


def _from_factory(factory: Factory, obs_space: Box, action_space: Discrete[Any]) -> nn.Module:
    try:
        module = factory(obs_space, action_space)
    except Exception as error:
        call = "factory(observation_space, action_space)"
        raise InputError(f"the network's {call} raised {describe(error)}") from error
    if not isinstance(module, nn.Module):
        raise InputError(f"the factory must return a torch.nn.Module, not {type(module).__name__}")
    module.cpu()
    for batch in (3, 1):  # A `squeeze()` goes wrong only for a batch of 1.
        _check_outputs(module, torch.zeros(batch, *obs_space.shape), int(action_space.n))
    if not any(parameter.requires_grad for parameter in module.parameters()):
        raise InputError("the network has no parameter to train")
    for name, value in module.state_dict().items():
        if not isinstance(value, Tensor) or value.is_complex():
            raise InputError(f"a checkpoint holds only real tensors, but {name} is none")
    return module


def _check_outputs(module: nn.Module, obs: Tensor, actions: int) -> None:
    batch = len(obs)
    expected: list[Any] = [torch.empty(batch, actions), torch.empty(batch)]
    names = "logits, value"
    state = []
    try:
        with evaluating(module):
            if initial_state := getattr(module, "initial_state", None):
                state = [initial_state(batch)]
                names += ", state"
                _check_state(state[0], batch)
            found = _types(module(obs, *state))
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"for obs {_types(obs)} the network raised {describe(error)}") from error
    if found != (wanted := _types(expected + state)):
        raise InputError(
            f"for obs {_types(obs)} the network must return ({names}) as {wanted}, not {found}"
        )


def _check_state(state: object, batch: int) -> None:
    parts = state if isinstance(state, tuple | list) else [state]
    if not parts or not all(isinstance(p, Tensor) and p.shape[:1] == (batch,) for p in parts):
        raise InputError(
            f"the network's initial_state({batch}) must return a tensor or a tuple of tensors, "
            f"each of shape [{batch}, ...], not {_types(state)}"
        )


def _types(value: object) -> str:
    """Such as "(float32 [3, 4], float32 [3])"."""
    if isinstance(value, Tensor):
        return f"{str(value.dtype).removeprefix('torch.')} {list(value.shape)}"
    if isinstance(value, tuple | list):
        return f"({', '.join(map(_types, value))})"
    return type(value).__name__
