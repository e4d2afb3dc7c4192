"""The built-in agents by name, and the levels."""

import inspect
from typing import Any

from tron_agents._agents.alphabeta import AlphaBeta
from tron_agents._agents.nash import Nash
from tron_agents._agents.neural import Neural
from tron_agents._agents.policy import Policy
from tron_agents._agents.puct import Puct
from tron_agents._agents.simple import Greedy, Random
from tron_agents._core.agent import Agent
from tron_agents._core.batch_agent import BatchAgent
from tron_agents._games.searches import AGENTS
from tron_agents._search.heuristics import settings_of
from tron_agents._search.uct import Uct
from tron_env._util.settings import parse_settings, split_settings
from tron_env._util.validate import check_choice

BUILT_IN: dict[str, type[Agent]] = {
    "random": Random,
    "greedy": Greedy,
    "alphabeta": AlphaBeta,
    "nash": Nash,
    "uct": Uct,
    "policy": Policy,
    "neural": Neural,
    "puct": Puct,
    **AGENTS,
}
# These never change: a signature test pins their play, so that scores against them compare.
LEVELS = {
    "beginner": "hugger",
    "novice": "greedy",
    "intermediate": "territory:nodes=1000",
    "expert": "alphabeta:nodes=3000",
    "champion": "alphabeta:nodes=50000",
}
ALIASES = {"mcts": "uct", **LEVELS}


def split_spec(text: str) -> tuple[str, dict[str, Any]]:
    """The name and the settings in the spec of a built-in agent."""
    head, _, rest = text.partition(":")
    name, _, preset = ALIASES.get(head.strip().lower(), head.strip().lower()).partition(":")
    return name, {**spec_settings(preset), **spec_settings(rest)}


def spec_settings(text: str) -> dict[str, Any]:
    return parse_settings(split_settings(text))


def built_in(name: str, settings: dict[str, Any]) -> BatchAgent:
    kind = BUILT_IN[name]
    parameters = inspect.signature(kind).parameters.values()
    has_weights = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters)
    for setting in settings:
        if not has_weights or setting == "self":
            check_choice("setting", setting, settings_of(kind))
    agent = kind(**settings)
    assert isinstance(agent, BatchAgent)
    agent.made_from = name, settings
    return agent
