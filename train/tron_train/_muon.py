"""Muon (Jordan et al. 2024) in float32. torch's own is in bfloat16, which most CPUs emulate."""

import math
from typing import Any

import torch
from torch import Tensor, nn, optim

_MOMENTUM = 0.95
_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315
_ITERATIONS = 5
_ADAM_RMS = (
    0.2  # Its steps are scaled to Adam's usual size (Liu et al. 2025), for one learning rate.
)
_MIN_WIDTH = 16


class Muon(optim.Optimizer):
    """Nesterov momentum, with each matrix's step orthogonalised. Weight decay is as in AdamW."""

    def __init__(self, parameters: list[nn.Parameter], weight_decay: float) -> None:
        super().__init__(parameters, {"weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in group["params"]:
            if weight.grad is None:
                continue
            if not (state := self.state[weight]):
                state["momentum_buffer"] = torch.zeros_like(weight)
            momentum = state["momentum_buffer"].lerp_(weight.grad, 1 - _MOMENTUM)
            direction = orthogonalised(weight.grad.lerp(momentum, _MOMENTUM).flatten(1))
            size = group["lr"] * _ADAM_RMS * math.sqrt(max(direction.shape))
            if group["weight_decay"]:
                weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(direction.reshape(weight.shape), alpha=size)


def orthogonalised(matrix: Tensor) -> Tensor:
    """With the same singular vectors, and singular values near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = nn.functional.normalize(matrix, dim=(0, 1))  # type: ignore[arg-type]
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=b, alpha=c)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=a)
    return matrix


def hidden_matrices(network: nn.Module, actions: int) -> list[nn.Parameter]:
    """The weights of its dense, convolutional and recurrent layers, but for the heads.

    A layer counts as a head if it is narrow, or has an output for each action.
    """
    kinds = nn.Linear, nn.Conv1d, nn.Conv2d, nn.RNNBase, nn.RNNCellBase, nn.MultiheadAttention
    layers = [layer for layer in network.modules() if isinstance(layer, kinds)]
    weights = dict.fromkeys(weight for layer in layers for weight in layer.parameters())
    return [
        weight
        for weight in weights
        if weight.ndim > 1
        and min(weight.flatten(1).shape) >= _MIN_WIDTH
        and len(weight) not in (actions, actions + 1)
    ]
