"""`load_network`."""

import os

from torch import nn

from tron_agents._networks.checkpoint import Checkpoint
from tron_agents._networks.spec import Factory
from tron_agents._networks.torch_loader import load_module
from tron_env._util.errors import error_context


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
    checkpoint = Checkpoint(run)
    spec = checkpoint.spec_with(network)
    with error_context(checkpoint.path):
        return load_module(spec, checkpoint.weights)
