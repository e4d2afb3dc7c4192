"""One string names an agent everywhere: `name` or `name:key=value,...`."""

import inspect
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from tron_agents import _plugins
from tron_agents._agent import Agent
from tron_agents._alphabeta import AlphaBeta
from tron_agents._external import External
from tron_agents._heuristics import settings_of
from tron_agents._neural import Neural
from tron_agents._policy import Policy
from tron_agents._simple import Greedy, Random
from tron_agents._specialists import SPECIALISTS
from tron_agents._uct import Uct
from tron_agents._user_code import describe, load_module
from tron_env import InputError
from tron_env._errors import nearest, one_of, shown
from tron_env._settings import parse_settings

BUILT_IN: dict[str, type[Agent]] = {
    "random": Random,
    "greedy": Greedy,
    "alphabeta": AlphaBeta,
    "uct": Uct,
    "policy": Policy,
    "neural": Neural,
    **{name: kind for one in SPECIALISTS for name, kind in one.agents.items()},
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

Spec = str | os.PathLike[str] | Agent


def make(spec: Spec, seed: int | None = None) -> Agent:
    """The agent that `spec` names; `tron agents` lists them. An agent is returned as it is."""
    if isinstance(spec, Agent):
        return spec
    if not isinstance(spec, str | os.PathLike):
        hint = "; wrap it with tron_agents.from_function" if callable(spec) else ""
        raise InputError(f"an agent is a spec string or an Agent, not {type(spec).__name__}{hint}")
    text = os.fspath(spec).strip()
    try:
        agent = _build(text, seed)
    except InputError as error:
        if text in str(error) or shown(text) in str(error):
            raise
        raise InputError(f"agent {shown(text)}: {error}") from error.__cause__
    agent.name = text
    return agent


def ladder(game: str) -> list[str]:
    """The baselines of `evaluate`, weakest first."""
    return ["random", *(level for level in LEVELS if make(level)._plays(game))]


class Entry(NamedTuple):
    name: str
    summary: str
    settings: list[str]


def catalogue() -> list[Entry]:
    """What a spec can name."""
    summaries = {name: inspect.getdoc(kind) or "" for name, kind in BUILT_IN.items()}
    return [
        *(
            Entry(k, summaries[k].splitlines()[0], settings_of(kind))
            for k, kind in BUILT_IN.items()
        ),
        *(Entry(alias, f"The same as {spec}.", []) for alias, spec in ALIASES.items()),
        *(Entry(name, "A plug-in.", []) for name in _plugins.agents()),
        Entry("PATH", "The agent in a run folder or checkpoint, with that agent's settings.", []),
        Entry("py:FILE.py", "The Agent in that file; or py:FILE.py:factory,key=value", []),
        Entry("exec:COMMAND", "A program that speaks the protocol of its game.", []),
    ]


def _build(text: str, seed: int | None) -> Agent:
    head, _, rest = text.partition(":")
    if head == "py":
        return _from_python(rest)
    if head == "exec":
        return External(rest)
    name = head.strip().lower()
    if name in BUILT_IN or name in ALIASES:
        name, settings = split_spec(text)
        return built_in(name, {"seed": seed, **settings})
    plugins = _plugins.agents()
    if name in plugins:
        return _made_by(plugins[name](), _settings(rest))
    path, _, rest = (text, "", "") if os.path.exists(text) else text.rpartition(":")
    if os.path.exists(path):
        from tron_agents._checkpoint import Checkpoint  # Other bots start faster without pydantic.
        from tron_agents._trained import load_agent

        return load_agent(Checkpoint(Path(path)), {"seed": seed, **_settings(rest)})
    known = [*BUILT_IN, *ALIASES, *plugins]
    raise InputError(
        f"unknown agent {shown(text)}, and no such run folder or checkpoint: {nearest(head, known)}"
        f"Known: {', '.join(known)}, py:FILE, exec:COMMAND"
    )


def split_spec(text: str) -> tuple[str, dict[str, Any]]:
    """The name and the settings in the spec of a built-in agent."""
    head, _, rest = text.partition(":")
    name, _, preset = ALIASES.get(head.strip().lower(), head.strip().lower()).partition(":")
    return name, {**_settings(preset), **_settings(rest)}


def _settings(text: str) -> dict[str, Any]:
    return parse_settings(text.split(",") if text.strip() else [])


def built_in(name: str, settings: dict[str, Any]) -> Agent:
    kind = BUILT_IN[name]
    parameters = inspect.signature(kind).parameters.values()
    has_weights = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters)
    for setting in settings:
        if not has_weights or setting == "self":
            one_of("setting", setting, settings_of(kind))
    return kind(**settings)


def _from_python(text: str) -> Agent:
    parts = re.fullmatch(r"(.+?\.py)(?::(\w+)(?![\w=]))?(?:[,:](.*))?", text, re.IGNORECASE)
    if not parts:
        raise InputError("write it as py:FILE.py or py:FILE.py:factory,key=value")
    module, settings = load_module(Path(parts[1])), _settings(parts[3] or "")
    own = {k: v for k, v in vars(module).items() if callable(v) and not k.startswith("__")}
    if parts[2]:
        return _made_by(own[one_of(f"factory in {parts[1]}", parts[2], own)], settings)
    return _made_by(_plugins.agent_class(module, parts[1]), settings)


def _made_by(factory: Callable[..., Any], settings: dict[str, Any]) -> Agent:
    try:
        agent = factory(**settings)
    except Exception as error:
        raise InputError(f"making it raised {describe(error)}") from error
    if not isinstance(agent, Agent):
        raise InputError(f"the factory must return an Agent, not {type(agent).__name__}")
    return agent
