"""The agent in a checkpoint."""

from pathlib import Path
from typing import Any

from tron_agents._core.agent import Agent
from tron_agents._networks.checkpoint import Checkpoint, Tuned
from tron_agents._registry.built_in import built_in
from tron_agents._search.heuristics import named_heuristic
from tron_env import InputError, Position
from tron_env._core.heuristic import Heuristic


def load_agent(path: Path, settings: dict[str, Any]) -> Agent:
    checkpoint = Checkpoint(path)
    spec = checkpoint.metadata.plays
    if spec is None:
        raise InputError(f"{checkpoint.path}: it holds a teacher's data, not an agent")
    if isinstance(spec, Tuned):
        if "heuristic" not in settings:
            settings = {**settings, "heuristic": _stored_heuristic(spec.heuristic, checkpoint)}
        return tuned_agent(spec, settings)
    model = checkpoint.model(settings.get("network"), settings.get("observation"))
    agent = built_in(
        spec.agent, {k: v for k, v in settings.items() if k not in ("network", "observation")}
    )
    return agent.with_model(model)


def _stored_heuristic(name: str, checkpoint: Checkpoint) -> Heuristic:
    if found := named_heuristic(name, typed=False):
        return found
    raise InputError(
        f"{checkpoint.source}: its heuristic is {name}, and opening a checkpoint runs no code. "
        f"If you trust it, name it or its file again: {checkpoint.source}:heuristic={name}"
    )


def tuned_agent(tuned: Tuned, settings: dict[str, Any]) -> Agent:
    """A budget among `settings` replaces the one that it was tuned with."""
    budget = {"ms", "nodes", "depth"}
    kept = {k: v for k, v in tuned.settings.items() if not (k in budget and budget & {*settings})}
    agent = built_in(tuned.agent, {"heuristic": tuned.heuristic, **kept, **settings})
    agent.trained_for = Position.from_text(tuned.example)
    return agent
