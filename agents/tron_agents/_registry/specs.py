"""One string names an agent everywhere: `name` or `name:key=value,...`."""

import contextlib
import inspect
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tron_agents._core.agent import Agent
from tron_agents._core.built_in import traits
from tron_agents._external.agent import External, split_command
from tron_agents._registry.built_in import (
    ALIASES,
    BUILT_IN,
    LEVELS,
    built_in,
    spec_settings,
    split_spec,
)
from tron_agents._search.heuristics import settings_of
from tron_agents._user_code import plugins
from tron_agents._user_code.code_ref import CodeRef
from tron_agents._user_code.loader import load_module, user_errors
from tron_env import InputError
from tron_env._util.errors import did_you_mean, short_repr
from tron_env._util.files import expand_path

Spec = str | os.PathLike[str] | Agent
_MAX_PATH = 4096


def make(spec: Spec, seed: int | None = None) -> Agent:
    """Make an agent from a spec. `tron agents` lists the names and their settings.

    Args:
        spec: "name", "name:key=value,...", a run folder or checkpoint, "py:FILE.py" or
            "exec:COMMAND". A `Path` always names a file or folder. An agent is returned as it is.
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
    text = spec.strip() if isinstance(spec, str) else _path_spec(spec)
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
    # `python -OO` removes docstrings.
    summaries = {name: inspect.getdoc(kind) or "Built in." for name, kind in BUILT_IN.items()}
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


def files_of(agent: Agent) -> list[Path]:
    """The paths that its spec may name: code, weights or a program, and its settings' values."""
    from tron_agents._networks.checkpoint import FILE_NAME

    words = []
    with contextlib.suppress(ValueError):  # An agent's name need not be a spec.
        spec = _parse(f"exec:{agent.made_from}" if isinstance(agent, External) else agent.name)
        if spec.kind == "exec":
            program, *arguments = split_command(spec.target)
            words = [shutil.which(program) or program, *arguments]
        elif spec.kind not in ("built-in", "plug-in"):
            words = [spec.target, f"{spec.target}/{FILE_NAME}"]
        settings = spec_settings(spec.settings)
        words += [
            *settings.values(),
            *([f"{settings['run']}/{FILE_NAME}"] if "run" in settings else []),
        ]
    return [Path(os.path.expanduser(word)) for word in words if isinstance(word, str)]


class _Parsed(NamedTuple):
    kind: Literal["built-in", "plug-in", "python", "exec", "checkpoint"]
    target: str  # a name, a path or a command
    settings: str = ""
    factory: str = ""


def _path_spec(path: os.PathLike[str]) -> str:
    """`Path` drops a leading "./", without which the text might name a built-in agent."""
    text = os.fspath(path)
    name = text.partition(":")[0].strip().lower()
    is_taken = name in ("py", "exec", *BUILT_IN, *ALIASES, *plugins.agents())
    return f".{os.sep}{text}" if is_taken else text


def split_path(text: str) -> tuple[str, str] | None:
    """`PATH:settings` at the longest path that exists, as both parts may hold colons."""
    path = text
    while path:
        for spelling in (path, path.strip('"')):
            if spelling and os.path.exists(expand_path(spelling)):
                return spelling, text[len(path) + 1 :]
        path = path[:_MAX_PATH].rpartition(":")[0]
    return None


def _parse(text: str) -> _Parsed:
    head, _, rest = text.partition(":")
    name = head.strip().lower()
    if head == "exec":
        return _Parsed("exec", rest)
    if name in BUILT_IN or name in ALIASES:
        return _Parsed("built-in", name, rest)
    code, settings = CodeRef.split(text) or (None, "")
    if code and (head == "py" or os.path.isfile(expand_path(code.file))):
        return _Parsed("python", code.file, settings, code.name)
    if head == "py":
        raise InputError("write it as py:FILE.py or py:FILE.py:factory,key=value")
    if name in plugins.agents():
        if any(Path(head).glob("*.safetensors")):  # Both may have been downloaded.
            raise InputError(f"it is a plug-in and a run; write ./{head}, or py:FILE.py")
        return _Parsed("plug-in", name, rest)
    if found := split_path(text):
        return _Parsed("checkpoint", *found)
    known = [*BUILT_IN, *ALIASES, *plugins.agents()]
    raise InputError(
        f"unknown agent {short_repr(text)}, and no such file or run folder: "
        f"{did_you_mean(head, known)}Known: {', '.join(known)}, py:FILE, exec:COMMAND"
    )


def _build(text: str, seed: int | None) -> Agent:
    spec = _parse(text)
    if spec.kind == "exec":
        return External(spec.target)
    if spec.kind == "built-in":
        name, settings = split_spec(text)
        return built_in(name, {"seed": seed, **settings})
    settings = spec_settings(spec.settings)
    if spec.kind == "python":
        code = CodeRef(spec.target, spec.factory)
        return _made_by(code.load() if code.name else _class_in(Path(code.file)), settings)
    if spec.kind == "plug-in":
        return _made_by(_plug_in(spec.target), settings)
    from tron_agents._registry.trained import load_agent

    return load_agent(expand_path(spec.target), {"seed": seed, **settings})


def _plug_in(name: str) -> Any:
    place, *others = plugins.agents()[name]
    if others:
        places = (str(one) if isinstance(one, Path) else one.value for one in (place, *others))
        raise InputError(f"it is in {' and in '.join(places)}; rename one, or give py:FILE.py")
    return _class_in(place) if isinstance(place, Path) else plugins.load(place)


def _class_in(file: Path) -> type[Agent]:
    """The one subclass of Agent that a file defines, apart from its bases."""
    module = load_module(file)
    classes = {v for v in vars(module).values() if inspect.isclass(v) and issubclass(v, Agent)}
    mine = [kind for kind in classes if kind.__module__ == module.__name__]
    leaves = [kind for kind in mine if not any(kind in other.__mro__[1:] for other in mine)]
    if len(leaves) != 1:
        raise InputError(
            f"{file}: it must define exactly one subclass of tron_agents.Agent, but has "
            f"{len(leaves)}; or name a factory, as py:{file}:NAME"
        )
    return leaves[0]


def _made_by(factory: Callable[..., Any], settings: dict[str, Any]) -> Agent:
    with user_errors("making it"):
        agent = factory(**settings)
    if not isinstance(agent, Agent):
        raise InputError(f"the factory must return an Agent, not {type(agent).__name__}")
    return agent
