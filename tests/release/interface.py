"""Describes the public interface as JSON, reaching every object by a public route."""

import dataclasses
import importlib
import inspect
import re
import subprocess
import sys
from pathlib import Path

import gymnasium

import tron_agents
import tron_env
import tron_train

AGENTS = [
    *("random", "hugger", "chaser", "greedy", "rules", "territory"),
    *("alphabeta", "uct", "policy", "neural"),
]
REQUIRED = "<required>"
SPECIAL_METHODS = {"__call__", "__getitem__", "__iter__", "__len__", "_repr_html_"}


def returned_objects(folder):
    """Instances, which also cover the classes that are returned but not exported."""
    room = {"map": "room:7x7"}
    position = tron_env.new_position(seed=0, **room)
    recipe = Path(__file__).parents[1] / "stored/evolution-1/recipe.toml"
    standings = tron_agents.tournament(["random", "greedy"], games=2, **room)
    match = tron_agents.match("random", "greedy", games=2, sprt=30, **room)
    return {
        "BatchEnv()": tron_env.BatchEnv(1, **room),
        "Map()": tron_env.Map(["1 2"]),
        "new_position()": position,
        "parallel_env()": tron_env.parallel_env(**room),
        "env()": tron_env.env(**room),
        "symmetries()[0]": tron_env.symmetries("tron", **room)[0],
        "gymnasium.make()": gymnasium.make("tron_env:Tron-v0", **room).unwrapped,
        "gymnasium.make_vec()": gymnasium.make_vec("tron_env:Tron-v0", 2, **room),
        "match().sprt": match.sprt,
        "tournament().agents[0]": standings.agents[0],
        "solve()": tron_agents.solve(position, ms=1),
        "train()": tron_train.train(recipe, folder / "run"),
        "from_function()": tron_agents.from_function(lambda obs, masks: masks.argmax(1)),
        "make('rules').explain()": tron_agents.make("rules").explain(position, 0),
        **{f"make({name!r})": tron_agents.make(name) for name in AGENTS},
    }


def exported(path):
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


def parameters(function):
    """Each parameter as "name kind default", or None for what has no signature."""
    try:
        found = inspect.signature(getattr(function, "py_func", function)).parameters.values()
    except (TypeError, ValueError):
        return None
    return [f"{p.name} {p.kind.name} {_default(p)}" for p in found if p.name != "self"]


def _default(parameter):
    if parameter.default is parameter.empty:
        return REQUIRED
    text = repr(parameter.default)
    return "<object>" if " at 0x" in text else text


def members(thing):
    """The public attributes that this project defines on a class or an instance."""
    kind = thing if inspect.isclass(thing) else type(thing)
    names = set(vars(thing)) if hasattr(thing, "__dict__") else set()
    for base in kind.__mro__:
        if base.__module__.startswith("tron_"):
            names |= {*vars(base), *inspect.get_annotations(base)}
    return sorted(n for n in names if not n.startswith("_") or n in SPECIAL_METHODS)


def member(thing, name):
    """A method's parameters, or None for any other attribute."""
    kind = thing if inspect.isclass(thing) else type(thing)
    found = getattr(kind, name, None)
    return parameters(found) if inspect.isroutine(found) else None


def describe(thing, with_call):
    """With `with_call`, users call its class. A record's fields are described in any case."""
    if inspect.isroutine(thing) or hasattr(thing, "py_func"):
        return {"call": parameters(thing), "members": {}}
    kind = thing if inspect.isclass(thing) else type(thing)
    if not kind.__module__.startswith("tron_"):
        return {"call": parameters(thing), "members": {}}
    is_record = dataclasses.is_dataclass(kind) or issubclass(kind, tuple)
    call = parameters(kind)
    if not with_call and not (is_record and not any(line.startswith("_") for line in call)):
        call = None
    return {"call": call, "members": {name: member(thing, name) for name in members(thing)}}


def breaks(released, current):
    """How a call that the `released` parameters accept could now fail or mean something else."""
    old, new = ([line.split(" ", 2) for line in lines] for lines in (released, current or []))
    problems = []
    for index, (name, kind, default) in enumerate(old):
        if kind.startswith("VAR_"):
            kept = any(other == kind for _, other, _ in new)
        elif kind == "KEYWORD_ONLY":
            kept = [name, kind, default] in new
        else:
            kept = new[index : index + 1] == [[name, kind, default]]
        if not kept:
            problems.append(f"{name} is no longer {kind} with the default {default}")
    old_names = {name for name, _, _ in old}
    has_varargs = any(kind == "VAR_POSITIONAL" for _, kind, _ in old)
    for name, kind, default in new:
        if name not in old_names and not kind.startswith("VAR_"):
            if default == REQUIRED:
                problems.append(f"{name} is new and required")
            elif has_varargs and kind != "KEYWORD_ONLY":
                problems.append(f"{name} takes an argument from *args")
    return problems


def run_command(*args):
    command = [sys.executable, "-m", "tron_app", *args]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def command_line(command):
    """The shape of a command's arguments, and its flags, as its help gives them."""
    text = run_command(command, "--help")
    usage = text.split("\n\n")[0].partition("[OPTIONS]")[2]
    flags = {}
    for entry in re.split(r"\n  (?=-)", text.partition("\nOptions:")[2])[1:]:
        head, *rest = re.split(r"\s{2,}", entry.strip())
        notes = " ".join(rest)
        default = re.search(r"\[default: ([^(;\]][^;\]]*)", notes)  # In parentheses it is prose.
        names = re.findall(r"--[\w-]+", head)
        for name in names:
            flags[name] = {
                "takes_value": not head.endswith(names[-1]),
                "default": default and default[1],
                "required": notes.endswith("required]"),
            }
    return {"arguments": [re.sub(r"\w+", "X", word) for word in usage.split()], "flags": flags}
