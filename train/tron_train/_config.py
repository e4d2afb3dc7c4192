"""Training recipes: TOML files, checked before anything runs."""

import copy
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tron_env import InputError
from tron_env._errors import nearest
from tron_env._files import read_text

SELF_PLAY = "self"
Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=1000)]
Width = Annotated[int, Field(ge=1, le=8192)]
Games = Annotated[int, Field(ge=1, le=1_000_000)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)


class Env(Section):
    """Further keys are the game's own options, which the game checks."""

    model_config = ConfigDict(extra="allow")

    game: str = "tron"
    observation: str | None = None
    actions: str | None = None
    shaping: float = 0.0

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class Network(Section):
    kind: Literal["mlp", "conv"] = "mlp"
    hidden: Annotated[list[Width], Field(min_length=1, max_length=16)] = [128, 64]
    channels: Annotated[int, Field(ge=1, le=512)] = 32
    blocks: Annotated[int, Field(ge=0, le=40)] = 2


class Ppo(Section):
    num_envs: Annotated[int, Field(ge=1, le=65_536)] = 512
    rollout: Annotated[int, Field(ge=8, le=4096)] = 32
    epochs: Annotated[int, Field(ge=1, le=100)] = 2
    minibatch: Annotated[int, Field(ge=2)] = 2048
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 1e-3
    anneal: bool = True
    gamma: Share = 0.995
    gae_lambda: Share = 0.9
    clip: Annotated[float, Field(gt=0, le=1)] = 0.2
    entropy: Weight = 0.01
    value: Weight = 0.5
    max_grad_norm: Annotated[float, Field(gt=0)] = 0.5


class Evaluation(Section):
    times: Annotated[int, Field(ge=0, le=10_000)] = 10
    against: Annotated[list[str], Field(min_length=1)] = ["random", "greedy"]
    games: Games = 200
    final_against: list[str] = []  # the same as `against` when empty
    final_games: Games = 1000


class Config(Section):
    method: Literal["ppo"] = "ppo"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    samples: Annotated[int, Field(ge=1)] = 1_000_000
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    threads: Annotated[int, Field(ge=0, le=1024)] = 0  # 0 leaves it to torch
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 20.0
    env: Env = Env()
    network: Network = Network()
    ppo: Ppo = Ppo()
    opponents: dict[str, Weight] = {SELF_PLAY: 1.0}
    evaluation: Evaluation = Evaluation()


M = TypeVar("M", bound=BaseModel)


def validated(model: type[M], data: object, source: object) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            keys = _keys(model)
            hint = nearest(key, keys) or f"Known: {', '.join(keys)}"
            raise InputError(f"{source}: unknown key {key!r}: {hint}".strip()) from None
        given = "" if problem["type"] == "missing" else f", not {problem['input']!r}"
        raise InputError(f"{source}: {key}: {problem['msg']}{given}") from None


def _keys(model: type[BaseModel]) -> list[str]:
    keys = []
    for name, field in model.model_fields.items():
        keys.append(name)
        if isinstance(field.default, BaseModel):
            keys += [f"{name}.{inner}" for inner in _keys(type(field.default))]
    return keys


def shipped() -> dict[str, Path]:
    """The wheel has the recipes inside this package, and a checkout has them at its root."""
    package = Path(__file__).parent
    folder = (
        package / "configs" if (package / "configs").is_dir() else package.parents[1] / "configs"
    )
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load(source: str | os.PathLike[str], overrides: Mapping[str, Any]) -> Config:
    """A file or a shipped recipe, with `overrides` under dotted keys."""
    name, recipes = os.fspath(source), shipped()
    if not os.path.isfile(name) and name not in recipes:  # noqa: PTH113 - it takes overlong names
        raise InputError(
            f"config {name!r}: no such file or shipped recipe; {nearest(name, recipes)}"
            f"Shipped: {', '.join(recipes)}"
        )
    try:
        data = tomllib.loads(read_text(Path(name) if Path(name).is_file() else recipes[name]))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{name}: not valid TOML: {error}") from None
    for key, value in overrides.items():
        section, dot, inner = key.partition(".")
        if not dot:
            data[key] = copy.deepcopy(value)
        elif isinstance(data.setdefault(section, {}), dict):
            data[section][inner] = value
        else:
            raise InputError(f"{name}: {section} is not a table, so {key} cannot be set")
    config = validated(Config, data, name)
    if not any(config.opponents.values()):
        raise InputError(f"{name}: opponents: give at least one a weight above 0")
    return config
