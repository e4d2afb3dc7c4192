"""What a policy learns from a search teacher's analysis."""

import numpy as np
import torch
from torch import Tensor

from tron_agents import BatchAnalysis
from tron_env._jit import Array
from tron_train._config.tables import TargetConfig


def strategies_of(analysis: BatchAnalysis, seats: Array | tuple[Array, ...]) -> Array:
    """[B, A] for `seats`, an index into [N, P]; all zeros from a teacher that has none."""
    if analysis.strategy is None:
        return np.zeros((len(analysis.actions[seats]), analysis.values.shape[2]), np.float32)
    return np.asarray(analysis.strategy[seats])


def teacher_policy(
    q_values: Tensor, actions: Tensor, strategy: Tensor, masks: Tensor, config: TargetConfig
) -> Tensor:
    """The target [B, A]: the teacher's `strategy`, in the rows where that is not all zeros.

    Elsewhere the share `hard` is its action, which shows how it breaks ties, and the rest a softmax
    of its values.
    """
    hard = config.hard
    soft = (q_values.float() / config.temperature).masked_fill(~masks, -torch.inf).softmax(1)
    target = (soft * (1 - hard)).scatter_add(1, actions[:, None], torch.full_like(soft, hard))
    return torch.where(strategy.any(1, keepdim=True), strategy.float(), target) * masks
