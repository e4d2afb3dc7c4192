"""One string names an agent everywhere: `name` or `name:key=value,...`."""

import inspect
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from tron_agents._core import plugins
from tron_agents._core.agent import Agent
from tron_agents._core.built_in import traits
from tron_agents._core.user_modules import describe, load_module
from tron_agents._external.agent import External
from tron_agents._registry.built_in import (
    ALIASES,
    BUILT_IN,
    LEVELS,
    built_in,
    spec_settings,
    split_spec,
)
from tron_agents._search.heuristics import settings_of
from tron_env import InputError
from tron_env._internal import check_choice, did_you_mean, short_repr

Spec = str | os.PathLike[str] | Agent


def make(spec: Spec, seed: int | None = None) -> Agent:
    """Make an agent from a spec. `tron agents` lists the names and their settings.

    Args:
        spec: "name", "name:key=value,...", a run folder or checkpoint, "py:FILE.py" or
            "exec:COMMAND". An agent is returned as it is.
        seed: Seeds the random choices of a built-in or trained agent.

    Returns:
        The agent, whose name is the spec.

    Raises:
        InputError: If the name or a setting is unknown, or the agent's file cannot be loaded.
    """
    if isinstance(spec, Agent):
        return spec
    if not isinstance(spec, str | os.PathLike):
        hint = "; wrap it with tron_agents.from_function" if callable(spec) else ""
        raise InputError(f"an agent is a spec string or an Agent, not {type(spec).__name__}{hint}")
    text = os.fspath(spec).strip()
    try:
        agent = _build(text, seed)
    except InputError as error:
        if text in str(error) or short_repr(text) in str(error):
            raise
        raise InputError(f"agent {short_repr(text)}: {error}") from error.__cause__
    agent.name = text
    return agent


def ladder(game: str) -> list[str]:
    """The baselines of `evaluate`, weakest first."""
    return ["random", *(level for level in LEVELS if traits(make(level)).plays(game))]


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
        *(Entry(name, "A plug-in.", []) for name in plugins.agents()),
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
    plugged_in = plugins.agents()
    if name in plugged_in:
        return _made_by(plugged_in[name](), spec_settings(rest))
    path, _, rest = (text, "", "") if os.path.exists(text) else text.rpartition(":")
    if os.path.exists(path):
        # Other bots start faster without pydantic.
        from tron_agents._neural.checkpoint import Checkpoint
        from tron_agents._registry.trained import load_agent

        return load_agent(Checkpoint(Path(path)), {"seed": seed, **spec_settings(rest)})
    known = [*BUILT_IN, *ALIASES, *plugged_in]
    raise InputError(
        f"unknown agent {short_repr(text)}, and no such run folder or checkpoint: "
        f"{did_you_mean(head, known)}Known: {', '.join(known)}, py:FILE, exec:COMMAND"
    )


def _from_python(text: str) -> Agent:
    parts = re.fullmatch(r"(.+?\.py)(?::(\w+)(?![\w=]))?(?:[,:](.*))?", text, re.IGNORECASE)
    if not parts:
        raise InputError("write it as py:FILE.py or py:FILE.py:factory,key=value")
    module = load_module(Path(parts[1]))
    settings = spec_settings(parts[3] or "")
    own = {k: v for k, v in vars(module).items() if callable(v) and not k.startswith("__")}
    if parts[2]:
        return _made_by(own[check_choice(f"factory in {parts[1]}", parts[2], own)], settings)
    return _made_by(plugins.agent_class(module, parts[1]), settings)


def _made_by(factory: Callable[..., Any], settings: dict[str, Any]) -> Agent:
    try:
        agent = factory(**settings)
    except Exception as error:
        raise InputError(f"making it raised {describe(error)}") from error
    if not isinstance(agent, Agent):
        raise InputError(f"the factory must return an Agent, not {type(agent).__name__}")
    return agent
