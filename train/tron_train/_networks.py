"""Policy and value networks. Each maps observations to logits [B, A] and values [B]."""

import functools
import itertools
import math

import torch
from torch import Tensor, nn

from tron_agents._internal import Forward
from tron_agents._internal.storage import WEIGHTS, Checkpoint, NetworkConfig, strip_prefix
from tron_env import InputError
from tron_env._internal import Array, check_memory, game_of

MAX_PARAMETERS = 100_000_000
_ACTIVATION_BYTES = 8  # with its gradient
_MASKED = -1e9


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


class PolicyValue(nn.Module):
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

    def forward(self, obs: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """Log-probabilities [B, A], in which masked actions have probability 0, and values [B]."""
        hidden = self.trunk(self.encoder(obs.float()))
        logits = self.policy(hidden).masked_fill(~masks, _MASKED)
        return logits.log_softmax(dim=1), self.squash(self.value(hidden).squeeze(1))


def check_network(config: NetworkConfig, shape: tuple[int, ...], actions: int, batch: int) -> None:
    """Refuse a network that is too large to train on batches of this size."""
    with torch.device("meta"):
        count = sum(map(Tensor.numel, PolicyValue(config, shape, actions).parameters()))
    if count > MAX_PARAMETERS:
        raise InputError(
            f"the network has {count:,} parameters, over the limit of {MAX_PARAMETERS:,}; "
            "use fewer or smaller layers"
        )
    activations = math.prod(shape) + sum(config.hidden) + actions
    if config.kind == "conv":
        activations += math.prod(shape[1:]) * config.channels * (1 + 2 * config.blocks)
    hint = "lower the minibatch, the games or the network's size"
    check_memory(f"a batch of {batch:,}", batch * activations * _ACTIVATION_BYTES, hint, math.inf)


@torch.no_grad()
def outputs(network: PolicyValue, obs: Array) -> Array:
    """The value, before any squashing, and the logits: [B, 1 + A]."""
    hidden = network.trunk(network.encoder(torch.from_numpy(obs).to(network.value.weight)))
    return torch.cat([network.value(hidden), network.policy(hidden)], dim=1).cpu().numpy()


def load_network(checkpoint: Checkpoint) -> PolicyValue:
    spec = checkpoint.spec
    weights = strip_prefix(WEIGHTS, checkpoint.tensors)
    try:
        actions = len(game_of(spec.position()).action_names)
        with torch.device("meta"):  # Nothing is allocated for a size that the file only claims.
            network = PolicyValue(spec.network, spec.view().shape, actions)
        network.load_state_dict({k: torch.tensor(v) for k, v in weights.items()}, assign=True)
    except (InputError, RuntimeError) as error:
        raise checkpoint.damaged(" ".join(str(error).split())[:200]) from None
    return network


def load_forward(checkpoint: Checkpoint) -> Forward:
    """The entry point by which a network that numba cannot run becomes an agent."""
    return functools.partial(outputs, load_network(checkpoint))
