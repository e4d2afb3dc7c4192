"""The built-in networks. They keep the same contract as a user's: see `load_network`."""

import itertools
import math
from typing import Any

import torch
from torch import Tensor, nn

from tron_agents._networks.foveal import foveate
from tron_agents._networks.spec import ModelSpec, NetworkConfig
from tron_env import InputError
from tron_train._graph_network import GraphModule


def built_in(spec: ModelSpec) -> nn.Module:
    if spec.is_graph:
        return GraphModule(spec)
    obs_space, action_space = spec.spaces()
    if spec.network.kind == "foveal":
        return Foveal(spec.network, (spec.dense_inputs(),), int(action_space.n))
    kind = Recurrent if spec.network.kind in ("gru", "lstm") else FeedForward
    network = kind(spec.network, obs_space.shape, int(action_space.n))
    network.scale = spec.scale
    return network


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


class _PolicyValue(nn.Module):
    """An encoder, dense layers and the two heads."""

    scale: float | None = None  # for the observations

    def __init__(self, config: NetworkConfig, shape: tuple[int, ...], actions: int) -> None:
        super().__init__()
        self.encoder: nn.Module = nn.Flatten()
        self.squash = nn.Softsign() if config.bounded else nn.Identity()
        inputs = math.prod(shape)
        if config.kind == "conv":
            if len(shape) != 3:
                raise InputError("network.kind 'conv' needs planes; set env.observation to them")
            self.encoder = resnet = _ResNet(shape[0], config.channels, config.blocks)
            inputs = resnet.outputs
        sizes = itertools.pairwise([inputs, *config.hidden])
        self.trunk = nn.Sequential(*(m for size in sizes for m in (_linear(*size), nn.ReLU())))
        self.policy = _linear(config.hidden[-1], actions, gain=0.01)
        self.value = _linear(config.hidden[-1], 1, gain=1.0)

    def features(self, obs: Tensor) -> Tensor:
        inputs = obs.float() * self.scale if self.scale else obs.float()
        features: Tensor = self.trunk(self.encoder(inputs))
        return features

    def heads(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.policy(features), self.squash(self.value(features).squeeze(1))


class FeedForward(_PolicyValue):
    def forward(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        return self.heads(self.features(obs))


class Foveal(FeedForward):
    """An MLP on the pooled observation. The pooling has no weights, and runs on the CPU."""

    def features(self, obs: Tensor) -> Tensor:
        return super().features(torch.from_numpy(foveate(obs.numpy(force=True))).to(obs.device))


class Recurrent(_PolicyValue):
    """A GRU or LSTM cell after the dense layers, with a skip connection around it."""

    def __init__(self, config: NetworkConfig, shape: tuple[int, ...], actions: int) -> None:
        super().__init__(config, shape, actions)
        width = config.hidden[-1]
        self.cell = (nn.GRUCell if config.kind == "gru" else nn.LSTMCell)(width, width)

    def initial_state(self, batch: int) -> Tensor | tuple[Tensor, Tensor]:
        zeros = self.cell.weight_hh.new_zeros(batch, self.cell.hidden_size)
        return zeros if isinstance(self.cell, nn.GRUCell) else (zeros, zeros.clone())

    def forward(self, obs: Tensor, state: Any) -> tuple[Tensor, Tensor, Any]:
        features = self.features(obs)
        state = self.cell(features, state)
        output = state if isinstance(state, Tensor) else state[0]
        return *self.heads(features + output), state
