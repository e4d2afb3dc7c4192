"""Making the torch module of a spec, built in or by a user's factory: new, or with weights."""

import copy
import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.weak import WeakIdKeyDictionary

from tron_agents._networks.graph_torch import GraphModule
from tron_agents._networks.mlp_torch import BuiltInModule, FeedForward, Recurrent
from tron_agents._networks.network import NetworkOutput, State
from tron_agents._networks.spec import Factory, ModelSpec
from tron_agents._networks.torch_module import evaluating
from tron_agents._networks.torch_network import TorchNetwork
from tron_agents._user_code.loader import describe
from tron_env import InputError
from tron_env._jit import Array
from tron_env._util.memory import check_memory

MAX_PARAMETERS = 100_000_000
MIN_LOGIT = -1e8  # in place of a user's minus infinity, whose entropy would be NaN
_ACTIVATION_BYTES = 8  # with its gradient
_MODULES = {"graph": GraphModule, "gru": Recurrent, "lstm": Recurrent}
_handed_out = WeakIdKeyDictionary()  # the parameters of the modules that factories have made


class Trainable(TorchNetwork):
    """A network as training calls it. Only a built-in one has `features`, and a `value_layer`."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__(module)
        self.built_in = module if isinstance(module, BuiltInModule) else None

    def outputs(self, obs: Any, state: State = (), policy: bool = True) -> NetworkOutput:
        """For observations of any dtype. Without `policy`, the logits may be None."""
        if self.built_in:
            return self.built_in.outputs(obs, state, policy)
        if self.module.training and len(obs) == 1:  # BatchNorm needs two rows.
            logits, value, state, _ = self.outputs(obs[[0, 0]], tuple(s[[0, 0]] for s in state))
            return NetworkOutput(logits[:1], value[:1], tuple(part[:1] for part in state))
        output = self.forward(obs.to(torch.float32, copy=True), state)  # It may edit its input.
        return output._replace(logits=output.logits.clamp(min=MIN_LOGIT))


class Snapshot(TorchNetwork):
    """It shares nothing with any other network, and is pickled as its spec and CPU arrays."""

    def __init__(self, spec: ModelSpec, weights: Mapping[str, Array], device: str = "cpu") -> None:
        super().__init__(load_module(spec, weights).to(device))
        self._origin = spec, weights

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshot, self._origin


def new_network(spec: ModelSpec, largest_batch: int) -> Trainable:
    """A network on the CPU that keeps the contract, and is not too large to train."""
    if spec.factory:
        module = _from_factory(spec.factory, spec)
        _check_size(module)
        return Trainable(module)
    with torch.device("meta"):
        outline = _built_in(spec)
    _check_size(outline)
    size = largest_batch * (spec.view().size + outline.activations()) * _ACTIVATION_BYTES
    hint = "lower the minibatch, the games or the network's size"
    check_memory(f"a batch of {largest_batch:,}", size, hint, math.inf)
    return Trainable(_built_in(spec))


def load_module(spec: ModelSpec, weights: Mapping[str, Array]) -> nn.Module:
    """A new module on the CPU, in eval mode. The caller's random numbers are left alone."""
    if factory := spec.factory:
        with torch.random.fork_rng([]):
            module = _from_factory(factory, spec)
    else:
        with torch.device("meta"):  # Nothing is allocated for a size that a file only claims.
            module = _built_in(spec)
    load_weights(module, weights, assign=not factory)
    return module.eval()


def load_weights(module: nn.Module, weights: Mapping[str, Array], assign: bool = False) -> None:
    try:
        module.load_state_dict(to_tensors(weights), assign=assign)
    except RuntimeError as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"the weights do not fit the network ({cause})") from None


def to_tensors(arrays: Mapping[str, Array]) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}


def to_arrays(tensors: Mapping[str, Tensor]) -> dict[str, Array]:
    """Copies. numpy has no bfloat16."""
    plain = {k: v.float() if v.dtype == torch.bfloat16 else v for k, v in tensors.items()}
    return {name: tensor.numpy(force=True).copy() for name, tensor in plain.items()}


def _check_size(module: nn.Module) -> None:
    if (count := sum(map(Tensor.numel, module.parameters()))) > MAX_PARAMETERS:
        raise InputError(
            f"the network has {count:,} parameters, over the limit of {MAX_PARAMETERS:,}; "
            "use fewer or smaller layers"
        )


def _built_in(spec: ModelSpec) -> BuiltInModule:
    return _MODULES.get(spec.network.kind, FeedForward)(spec)


def _from_factory(factory: Factory, spec: ModelSpec) -> nn.Module:
    obs_space, action_space = spec.spaces()
    try:
        module = factory(obs_space, action_space)
        if isinstance(module, nn.Module) and any(p in _handed_out for p in module.parameters()):
            module = copy.deepcopy(module)  # The factory returns layers that it was given.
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
    for parameter in module.parameters():
        _handed_out[parameter] = True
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
