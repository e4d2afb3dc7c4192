"""One-hot observations as lists of indices, for a first layer that skips the zeros."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from tron_env._jit import Array, kernel


class OneHot(NamedTuple):
    inputs: Array  # int32: the inputs that are set, observation after observation
    offsets: Array  # int32 [B + 1]: where each observation begins

    def through(self, layer: nn.Module) -> Any:
        """What a linear layer makes of these observations."""
        sparse_linear: Any = _SparseLinear.apply
        return sparse_linear(layer.weight, self.inputs, self.offsets) + layer.bias


@kernel
def _scatter_rows(gradients: Array, inputs: Array, offsets: Array, out: Array) -> None:
    for sample in range(len(gradients)):
        gradient = gradients[sample]
        for k in range(offsets[sample], offsets[sample + 1]):
            row = out[inputs[k]]
            for unit in range(len(row)):
                row[unit] += gradient[unit]


class _SparseLinear(torch.autograd.Function):
    """`one_hot @ weight.T`. The backward pass of torch's `embedding_bag` is slow, as it sorts."""

    @staticmethod
    def forward(context: Any, weight: Tensor, inputs: Array, offsets: Array) -> Tensor:
        context.sparse = weight.shape, inputs, offsets
        indices, starts = (torch.from_numpy(a).to(weight.device) for a in (inputs, offsets[:-1]))
        table = weight.detach().T.contiguous()
        return torch.nn.functional.embedding_bag(indices, table, starts, mode="sum")

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        shape, inputs, offsets = context.sparse
        out = torch.zeros(shape[::-1])
        _scatter_rows(gradients[0].contiguous().numpy(force=True), inputs, offsets, out.numpy())
        return out.T.contiguous().to(gradients[0].device), None, None
