"""The agent in a checkpoint."""

from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Any

from tron_agents._agent import Agent
from tron_agents._checkpoint import Checkpoint, Tuned
from tron_agents._neural import Neural
from tron_agents._policy import Forward, Policy
from tron_agents._specs import built_in
from tron_env import InputError, Position


def load_agent(checkpoint: Checkpoint, settings: dict[str, Any]) -> Agent:
    plays = checkpoint.description.plays
    if plays is None:
        raise InputError(f"{checkpoint.path}: it holds a teacher's data, not an agent")
    if isinstance(plays, Tuned):
        return tuned_agent(plays, settings)
    agent = built_in(plays.agent, settings)
    if isinstance(agent, Neural):
        return agent._using(checkpoint.mlp(logits=False), plays)
    assert isinstance(agent, Policy)
    is_mlp = plays.network.kind == "mlp"
    return agent._using(checkpoint.mlp() if is_mlp else _in_torch(checkpoint), plays)


def tuned_agent(tuned: Tuned, settings: dict[str, Any]) -> Agent:
    """A budget among `settings` replaces the one that it was tuned with."""
    budget, example = {"ms", "nodes", "depth"}, Position.from_text(tuned.example)
    kept = {k: v for k, v in tuned.settings.items() if not (k in budget and budget & {*settings})}
    agent = built_in(tuned.agent, {"heuristic": tuned.heuristic, **kept, **settings})
    agent._home = example.game, example.players
    return agent


def _in_torch(checkpoint: Checkpoint) -> Forward:
    (point,) = entry_points(group="tron_env.checkpoints", name="torch")
    load: Callable[[Checkpoint], Forward] = point.load()
    return load(checkpoint)
