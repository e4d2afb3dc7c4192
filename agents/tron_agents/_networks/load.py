"""The network in a checkpoint, ready to play."""

from importlib.metadata import entry_points

from tron_agents._agents.learned import Network
from tron_agents._networks.checkpoint import Checkpoint


def load_network(checkpoint: Checkpoint, factory: object) -> Network:
    """Without torch where that is possible. `factory` is the user's, if given."""
    if factory is None and (checkpoint.spec.runs_in_numba or checkpoint.spec.agent == "neural"):
        return checkpoint.mlp()
    if factory is None and checkpoint.spec.is_graph:
        return checkpoint.graph_network()
    (point,) = entry_points(group="tron_env.checkpoints", name="torch")
    network: Network = point.load()(checkpoint, factory)
    return network
