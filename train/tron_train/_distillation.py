"""What a policy learns from a search teacher's analysis."""

import torch
from torch import Tensor


def teacher_policy(
    q_values: Tensor, actions: Tensor, strategy: Tensor, masks: Tensor, temperature: float
) -> Tensor:
    """The target [B, A]: the teacher's `strategy`, in the rows where that is not all zeros.

    Elsewhere half is a softmax of its values, and half its action, which shows how it breaks ties.
    """
    soft = (q_values.float() / temperature).masked_fill(~masks, -torch.inf).softmax(1)
    target = soft.scatter_add(1, actions[:, None], torch.ones_like(soft[:, :1])) / 2
    return torch.where(strategy.any(1, keepdim=True), strategy, target) * masks
