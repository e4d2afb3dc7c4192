"""Training recipes: TOML files, checked before anything runs."""

import copy
import os
import tomllib
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ConfigDict, Field

from tron_agents._internal import MAX_WORKERS
from tron_agents._internal.storage import NetworkConfig, StrictModel, validated
from tron_env import InputError
from tron_env._internal import DEFAULT_GAME, did_you_mean, expand_path, read_text

SELF_PLAY = "self"
START = "start"  # as an opponent in evaluations: the agent as the run began
Fraction = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=1000)]
Rate = Annotated[float, Field(gt=0, le=1)]
Minibatch = Annotated[int, Field(ge=2, le=1 << 24)]
Games = Annotated[int, Field(ge=1, le=1_000_000)]


class EnvConfig(StrictModel):
    """Further keys are the game's own options, which the game checks."""

    model_config = ConfigDict(extra="allow")

    game: str = DEFAULT_GAME
    observation: str | None = None
    actions: str | None = None
    shaping: float = 0.0

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class PpoConfig(StrictModel):
    num_envs: Annotated[int, Field(ge=1, le=65_536)] = 512
    rollout: Annotated[int, Field(ge=8, le=4096)] = 32
    epochs: Annotated[int, Field(ge=1, le=100)] = 2
    minibatch: Minibatch = 2048
    learning_rate: Rate = 1e-3
    anneal: bool = True
    gamma: Fraction = 0.995
    gae_lambda: Fraction = 0.9
    clip: Rate = 0.2
    entropy: Weight = 0.01
    value: Weight = 0.5
    max_grad_norm: Annotated[float, Field(gt=0)] = 0.5


class LeagueConfig(StrictModel):
    ladder: Annotated[list[str], Field(max_length=64)] = []  # the game's own when empty
    promotion: Fraction = 0.55
    past: Annotated[int, Field(ge=0, le=64)] = 6
    self_play: Fraction = 0.3


class TeacherConfig(StrictModel):
    agent: str = "alphabeta:nodes=400"
    games: Annotated[int, Field(ge=1, le=4096)] = 128
    shards: Annotated[int, Field(ge=1, le=10_000)] = 8
    explore: Fraction = 0.03
    resign: Fraction = 1.0
    td_lambda: Fraction = 0.8


class ImitationConfig(StrictModel):
    data: str | None = None
    dagger: Fraction = 0.5
    window: Annotated[int, Field(ge=1)] = 20
    reuse: Annotated[float, Field(gt=0, le=1000)] = 4.0
    minibatch: Minibatch = 512
    learning_rate: Rate = 2e-3
    temperature: Annotated[float, Field(ge=1e-4)] = 0.03
    policy: Weight = 1.0
    value: Weight = 1.0


class ExpertConfig(StrictModel):
    nodes: Annotated[int, Field(ge=1, le=10**9)] = 400
    games: Games = 200


class EvolutionConfig(StrictModel):
    agent: str = "greedy"
    tune: list[str] = []  # all parameters when empty
    sigma: Annotated[float, Field(gt=0, le=1000)] = 0.4
    population: Annotated[int, Field(ge=4, le=1024)] = 12
    games: Games = 100


class EvaluationConfig(StrictModel):
    times: Annotated[int, Field(ge=0, le=10_000)] = 10
    against: Annotated[list[str], Field(min_length=1)] = ["random", "greedy"]
    games: Games = 200
    final_against: list[str] = []  # the same as `against` when empty
    final_games: Games = 1000


# The keys that only some methods read.
_METHODS_BY_KEY = {
    "start_from": ("ppo", "league", "imitation", "expert"),
    "network": ("ppo", "league", "imitation", "expert"),
    "workers": ("teacher", "imitation", "expert", "evolution"),
    "ray": ("teacher", "imitation", "expert", "evolution"),
    "ppo": ("ppo", "league"),
    "opponents": ("ppo",),
    "league": ("league",),
    "teacher": ("teacher", "imitation", "expert"),
    "imitation": ("imitation", "expert"),
    "expert": ("expert",),
    "evolution": ("evolution",),
}


class Config(StrictModel):
    method: Literal["ppo", "league", "teacher", "imitation", "expert", "evolution"] = "ppo"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    samples: Annotated[int, Field(ge=1, le=10**15)] = 1_000_000
    seconds: Annotated[float, Field(gt=0)] | None = None
    start_from: str | None = None
    workers: Annotated[int, Field(ge=1, le=MAX_WORKERS)] = 1
    ray: str | None = None
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    threads: Annotated[int, Field(ge=0, le=1024)] = 0  # 0 leaves it to torch
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 20.0
    env: EnvConfig = EnvConfig()
    network: NetworkConfig = NetworkConfig()
    ppo: PpoConfig = PpoConfig()
    opponents: dict[str, Weight] = {SELF_PLAY: 1.0}
    league: LeagueConfig = LeagueConfig()
    teacher: TeacherConfig = TeacherConfig()
    imitation: ImitationConfig = ImitationConfig()
    expert: ExpertConfig = ExpertConfig()
    evolution: EvolutionConfig = EvolutionConfig()
    evaluation: EvaluationConfig = EvaluationConfig()


def shipped() -> dict[str, Path]:
    """The wheel has the recipes inside this package, and a checkout has them at its root."""
    package = Path(__file__).parent
    folder = (package if (package / "configs").is_dir() else package.parents[1]) / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load(source: str | os.PathLike[str], overrides: Mapping[str, Any]) -> Config:
    """A file or a shipped recipe, with `overrides` under dotted keys."""
    name = os.fspath(source)
    data = _read(name)
    for key, value in overrides.items():
        section, dot, inner = key.partition(".")
        if not dot:
            data[key] = copy.deepcopy(value)
        elif isinstance(data.setdefault(section, {}), dict):
            data[section][inner] = value
        else:
            raise InputError(f"{name}: {section} is not a table, so {key} cannot be set")
    data = {key: value if key == "env" else _plain(value) for key, value in data.items()}
    config = validated(Config, data, name)
    for key, methods in _METHODS_BY_KEY.items():
        if key in data and config.method not in methods:
            raise InputError(f"{name}: {key} is for the method {' or '.join(methods)}; remove it")
    if config.env.shaping and config.method not in _METHODS_BY_KEY["ppo"]:
        warnings.warn(f"{name}: the method {config.method} does not use env.shaping", stacklevel=3)
    if not any(config.opponents.values()):
        raise InputError(f"{name}: opponents: give at least one a weight above 0")
    return config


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
