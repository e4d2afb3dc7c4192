"""Reading a recipe from a TOML file or a dict, and checking it before anything runs."""

import os
import tomllib
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tron_agents._parallel.pool import cores
from tron_agents._storage.schema import validated
from tron_agents._user_code.functions import names_function, resolve
from tron_env import InputError
from tron_env._util.errors import InputWarning, did_you_mean, error_context
from tron_env._util.files import expand_path, read_text
from tron_train._config import (
    METHODS_BY_ENV_KEY,
    METHODS_BY_KEY,
    NETWORK_METHODS,
    Config,
    EnvConfig,
)
from tron_train._ranks import launched

_MIN_GAMES_PER_RANK = 64
Recipe = str | os.PathLike[str] | Mapping[str, Any]
_WHOLE_RUN = (
    "stages",
    "keep_checkpoints",
    "checkpoint_seconds",
    "clock",
    "threads",
    "workers",
    "ray",
)


def shipped() -> dict[str, Path]:
    """The wheel has the recipes inside this package, and a checkout has them at its root."""
    package = Path(__file__).parent
    folder = (package if (package / "configs").is_dir() else package.parents[1]) / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def name_of(recipe: Recipe) -> str:
    if not isinstance(recipe, str | os.PathLike | Mapping):
        raise InputError(f"a recipe is a file, a name or a dict, not {type(recipe).__name__}")
    return "recipe" if isinstance(recipe, Mapping) else os.fspath(recipe)


def load(recipe: Recipe, overrides: Mapping[str, Any]) -> Config:
    """A file, a shipped recipe or a dict, with `overrides` under dotted keys."""
    name = name_of(recipe)
    data = dict(recipe) if isinstance(recipe, Mapping) else _read(name)
    if not data and not overrides:
        _warn(f"{name} is empty, so every key has its default")
    with error_context(name):
        for key, value in overrides.items():
            data = _override(data, key, value)
        data = _prepare(data)
    is_auto = data.get("workers") == "auto"
    config = validated(Config, {**data, "workers": 1} if is_auto else data, name)
    with error_context(name):
        stages = config.stage_configs()
        for index, keys in enumerate(config.stages):
            with error_context(f"stages.{index}"):
                _check_stage(keys, stages[index], index)
        _check_keys(data, stages)
        if ranks := launched():
            if config.workers not in (1, ranks.size):
                _warn(f"workers = {config.workers} is not used, as torchrun has {ranks.size} ranks")
            config = config.model_copy(update={"workers": ranks.size})
            if not config.is_data_parallel():
                raise InputError("only ppo and league run under torchrun; use workers or ray")
        elif is_auto:
            config = config.model_copy(update={"workers": _auto_workers(stages)})
        if config.clock == "cpu" and (config.workers > 1 or config.ray):
            raise InputError("clock = 'cpu' times one process; use one worker, without ray")
    return config


def _auto_workers(stages: list[Config]) -> int:
    """One for each core, but for PPO one for each GPU, or as many as have enough games."""
    games = [stage.ppo.num_envs for stage in stages if stage.method in METHODS_BY_KEY["ppo"]]
    if not games:
        return cores()
    gpus = torch.cuda.device_count() if stages[0].device in ("auto", "cuda") else 0
    return max(1, min(gpus or cores(), min(games) // _MIN_GAMES_PER_RANK))


def _override(data: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    """A copy of `data` with this value."""
    section, dot, inner = key.partition(".")
    table = data.get(section, {})
    if not dot:
        return {**data, key: value}
    if section == "stages" and isinstance(table, list | tuple):
        index, _, inner = inner.partition(".")
        stages = {str(k): stage for k, stage in enumerate(table)}
        if not isinstance(stages.get(index), Mapping):
            raise InputError(f"{key}: there is no such stage; the first is stages.0")
        stages[index] = _override(dict(stages[index]), inner, value)
        return {**data, section: list(stages.values())}
    if not isinstance(table, Mapping):
        raise InputError(f"{section} is not a table, so {key} cannot be set")
    return {**data, section: {**table, inner: value}}


def _prepare(data: Any) -> Any:
    """A recipe or stage in the types that the schema takes, with the user's functions loaded."""
    if not isinstance(data, Mapping):
        return data
    result = {key: _plain(value) for key, value in data.items() if key != "env"}
    if "env" in data:
        result["env"] = _prepare_env(data["env"])
    if isinstance(data.get("stages"), list | tuple):
        result["stages"] = list(map(_prepare, data["stages"]))
    network = result.get("network")
    if isinstance(network, dict) and network.get("factory") is not None:
        with error_context("network.factory"):
            network["factory"] = resolve(network["factory"])
        for key in network.keys() - {"factory"}:
            _warn(f"network.{key} is not used, as the factory makes the network")
    return result


def _prepare_env(table: Any) -> Any:
    if not isinstance(table, Mapping):
        return table
    # The game checks its own options.
    env = {k: _plain(v) if k in EnvConfig.model_fields else v for k, v in table.items()}
    if names_function(env.get("observation")):
        with error_context("env.observation"):
            env["observation"] = resolve(env["observation"])
    if env.get("reward") is not None:
        with error_context("env.reward"):
            env["reward"] = resolve(env["reward"])
    return env


def _check_keys(data: Mapping[str, Any], stages: list[Config]) -> None:
    """Each key must be used by one of `stages`."""
    methods = {stage.method for stage in stages}
    for key, users in METHODS_BY_KEY.items():
        if key in data and methods.isdisjoint(users):
            raise InputError(f"{key} is for the method {' or '.join(users)}; remove it")
    for key, users in METHODS_BY_ENV_KEY.items():
        if data.get("env", {}).get(key) and methods.isdisjoint(users):
            _warn(f"env.{key} is not used, as it is for the method {' or '.join(users)}")
    unused = [_unused_keys(stage) for stage in stages]
    for key, reason in unused[0].items():
        table, _, inner = key.partition(".")
        if inner in (data.get(table) or {}) and all(key in others for others in unused):
            _warn(f"{key} is not used, as {reason}")
    for stage in stages:
        if not any(stage.opponents.values()):
            raise InputError("opponents: give at least one a weight above 0")
        if not stage.ppo.anneal and stage.optimizer.schedule == "cosine":
            raise InputError("ppo.anneal = false contradicts optimizer.schedule; remove one")


def _unused_keys(stage: Config) -> dict[str, str]:
    """The keys that its other settings leave without effect, each with the reason."""
    unused: dict[str, str] = {}
    if stage.network.kind not in ("conv", "graph") and not stage.network.factory:
        keys = ["network.channels", "network.blocks"]
        unused |= dict.fromkeys(keys, "it is for the kind conv or graph")
    if not stage.teacher.auxiliary:
        unused["imitation.auxiliary"] = (
            "it is the weight of the target that teacher.auxiliary names"
        )
    if stage.method != "imitation":
        unused["imitation.dagger"] = "it is for the method imitation"
    if stage.method == "alphazero" and not stage.alphazero.warmup:
        keys = ["teacher.agent", "imitation.hard", "imitation.temperature"]
        unused |= dict.fromkeys(keys, "alphazero.warmup is 0")
    return unused


def _check_stage(data: Mapping[str, Any], stage: Config, index: int) -> None:
    if stage.method not in NETWORK_METHODS:
        raise InputError(f"a stage must train a network, by {' or '.join(NETWORK_METHODS)}")
    for key in data.keys() & _WHOLE_RUN:
        raise InputError(f"{key} is for the whole run; move it out of the stage")
    if index and "start_from" in data:
        raise InputError("it starts from the stage before it; remove start_from")
    _check_keys(data, [stage])


def _warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=2)


def _read(name: str) -> dict[str, Any]:
    path = expand_path(name)
    if not os.path.isfile(path):
        recipes = shipped()
        if name not in recipes:
            raise InputError(
                f"config {name!r}: no such file or shipped recipe; {did_you_mean(name, recipes)}"
                f"Shipped: {', '.join(recipes)}"
            )
        path = recipes[name]
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: not valid TOML: {error}") from None


def _plain(value: Any) -> Any:
    """In the types that the schema takes: a `Path` as text, a tuple as a list, 1e6 as an int."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, os.PathLike):
        text = os.fspath(value)
        return f"./{text}" if text.isidentifier() else text  # It never names a built-in agent.
    if isinstance(value, np.generic):
        return _plain(value.item())
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return int(value)
    return value
