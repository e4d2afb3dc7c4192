"""The built-in networks that end in dense layers, in torch."""

import itertools
import math
from typing import Any

import torch
from torch import Tensor, nn

from tron_agents._networks.foveal import foveate
from tron_agents._networks.network import NetworkOutput, State
from tron_agents._networks.sparse_torch import OneHot
from tron_agents._networks.spec import ModelSpec
from tron_env import InputError


class BuiltInModule(nn.Module):
    """`forward` keeps the contract of a user's network. Training calls `outputs`."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.squash = nn.Softsign() if spec.network.bounded else nn.Identity()

    @property
    def value_layer(self) -> nn.Linear:
        """From the `features` of an output to its value, before squashing."""
        raise NotImplementedError

    def outputs(self, obs: Any, state: State = (), policy: bool = True) -> NetworkOutput:
        """Without `policy`, it may save the work of the logits."""
        raise NotImplementedError

    def activations(self) -> int:
        """About how many numbers one observation takes in a training step."""
        return sum(layer.out_features for layer in self.modules() if isinstance(layer, nn.Linear))

    def value_of(self, features: Tensor) -> Tensor:
        value: Tensor = self.squash(self.value_layer(features).squeeze(1))
        return value

    def forward(self, obs: Tensor) -> tuple[Any, ...]:
        output = self.outputs(obs)
        return output.logits, output.value


def _linear(inputs: int, outputs: int, gain: float = math.sqrt(2)) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


class _ResNet(nn.Module):
    """Residual convolutions, pooled to a vector of the same length for every size of board.

    The pooling is a global maximum, and a mean over the cells that are set in each input plane.
    For a plane with one piece on it, that mean is the features of the piece's cell.
    """

    def __init__(self, planes: int, channels: int, blocks: int) -> None:
        super().__init__()
        self.outputs = (planes + 1) * channels
        self.stem = nn.Conv2d(planes + 1, channels, 3, padding=1)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(channels, channels, 3, padding=1),
                nn.ReLU(),
                nn.Conv2d(channels, channels, 3, padding=1),
            )
            for _ in range(blocks)
        )

    def forward(self, planes: Tensor) -> Tensor:
        on_board = torch.ones_like(planes[:, :1])  # tells the edge from an empty cell
        features = self.stem(torch.cat([planes, on_board], dim=1)).relu()
        for block in self.blocks:
            features = (features + block(features)).relu()
        cells = features.flatten(2)
        marks = planes.flatten(2)
        means = marks / marks.sum(2, keepdim=True).clamp(min=1) @ cells.mT
        return torch.cat([means.flatten(1), cells.amax(2)], dim=1)


class _Fovea(nn.Module):
    """The pooling has no weights, and runs on the CPU."""

    def forward(self, obs: Tensor) -> Tensor:
        return torch.from_numpy(foveate(obs.numpy(force=True))).to(obs.device)


class FeedForward(BuiltInModule):
    """An encoder, dense layers and the two heads."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        config = spec.network
        self._scale = spec.scale
        self._encoded = 0  # the activations of the encoder
        self.encoder: nn.Module = _Fovea() if config.kind == "foveal" else nn.Flatten()
        inputs = spec.dense_inputs()
        if config.kind == "conv":
            if len(shape := spec.view().shape) != 3:
                raise InputError("network.kind 'conv' needs planes; set env.observation to them")
            self.encoder = resnet = _ResNet(shape[0], config.channels, config.blocks)
            self._encoded = math.prod(shape[1:]) * config.channels * (1 + 2 * config.blocks)
            inputs = resnet.outputs
        sizes = itertools.pairwise([inputs, *config.hidden])
        self.trunk = nn.Sequential(*(m for size in sizes for m in (_linear(*size), nn.ReLU())))
        self.policy = _linear(config.hidden[-1], spec.num_actions(), gain=0.01)
        self.value = _linear(config.hidden[-1], 1, gain=1.0)

    @property
    def value_layer(self) -> nn.Linear:
        return self.value

    def outputs(self, obs: Any, state: State = (), policy: bool = True) -> NetworkOutput:
        features, state = self._remember(self._features(obs), state)
        logits = self.policy(features) if policy else None
        return NetworkOutput(logits, self.value_of(features), state, features)

    def activations(self) -> int:
        return super().activations() + self._encoded

    def _features(self, obs: Tensor | OneHot) -> Any:
        if isinstance(obs, OneHot):
            return self.trunk[1:](obs.through(self.trunk[0]))
        inputs = obs if isinstance(self.encoder, _Fovea) else obs.float()
        return self.trunk(self.encoder(inputs * self._scale if self._scale else inputs))

    def _remember(self, features: Tensor, state: State) -> tuple[Tensor, State]:
        return features, state


class Recurrent(FeedForward):
    """A GRU or LSTM cell after the dense layers, with a skip connection around it."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        width = spec.network.hidden[-1]
        self.cell = (nn.GRUCell if spec.network.kind == "gru" else nn.LSTMCell)(width, width)

    def initial_state(self, batch: int) -> Tensor | tuple[Tensor, Tensor]:
        zeros = self.cell.weight_hh.new_zeros(batch, self.cell.hidden_size)
        return zeros if isinstance(self.cell, nn.GRUCell) else (zeros, zeros.clone())

    def forward(self, obs: Tensor, state: Any) -> tuple[Any, ...]:  # type: ignore[override]
        is_gru = isinstance(self.cell, nn.GRUCell)
        output = self.outputs(obs, (state,) if is_gru else state)
        return output.logits, output.value, output.state[0] if is_gru else output.state

    def _remember(self, features: Tensor, state: State) -> tuple[Tensor, State]:
        if isinstance(self.cell, nn.GRUCell):
            state = (self.cell(features, state[0]),)
        else:
            state = self.cell(features, tuple(state))
        return features + state[0], state
