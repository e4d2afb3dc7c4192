"""Checkpoints: one safetensors file with tensors and JSON metadata."""

import functools
import itertools
import json
import math
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import safetensors
import safetensors.numpy
from gymnasium.spaces import Box, Discrete
from pydantic import AfterValidator, Field, InstanceOf

from tron_agents._core.mlp import MAX_LAYERS, Mlp
from tron_agents._core.user_functions import Function, FunctionName, as_setting, confirm, short_name
from tron_agents._storage.schema import StrictModel, validated
from tron_env import BatchEnv, InputError, Position
from tron_env._internal import (
    Array,
    View,
    engine_of,
    expand_path,
    game_of,
    record_of,
    short_repr,
    write_atomically,
)

FORMATS = (1, 2)  # A file has the first that can describe it, so older releases open what they can.
FILE_NAME = "checkpoint.safetensors"
WEIGHTS = "network."  # the prefix of the weights of the agent
_KEY = "tron-env"
Width = Annotated[int, Field(ge=1, le=8192)]


class NetworkConfig(StrictModel):
    kind: Literal["mlp", "conv", "gru", "lstm"] = "mlp"
    hidden: Annotated[list[Width], Field(min_length=1, max_length=MAX_LAYERS - 1)] = [128, 64]
    channels: Annotated[int, Field(ge=1, le=512)] = 32
    blocks: Annotated[int, Field(ge=0, le=40)] = 2
    bounded: bool = False  # whether the value is z / (1 + |z|) rather than z
    factory: InstanceOf[str] | None = None  # a user's, which replaces all the above


def _check_shape(shape: list[int]) -> list[int]:
    if not shape or min(shape) < 1 or math.prod(shape) >= 2**31:
        raise ValueError("it is empty or too large")
    return shape


class InputSpace(StrictModel):
    """The result of a user's observation function, so that the network loads without it."""

    shape: Annotated[list[int], Field(max_length=32), AfterValidator(_check_shape)]
    high: Literal[1, 255] | None = None  # of uint8, or else it is float32


class ModelSpec(StrictModel):
    """What an agent needs beside the weights: the network's architecture, and its inputs."""

    agent: Literal["policy", "neural"]
    observation: InstanceOf[str]  # a built-in one, or the name of a user's function
    actions: str
    network: NetworkConfig
    example: str  # a position of the game, size and players that it was trained on
    inputs: InputSpace | None = None  # only for a function
    scale: Annotated[float, Field(gt=0, le=1)] | None = (
        None  # by which a built-in network multiplies
    )

    @classmethod
    def of(
        cls,
        agent: Literal["policy", "neural"],
        network: NetworkConfig,
        env: BatchEnv,
        name: str | None,
    ) -> Self:
        """For training in `env`, whose observation has this `name` in the recipe."""
        view = engine_of(env).view
        high: Any = int(view.high) if view.dtype == np.uint8 else None
        return cls(
            agent=agent,
            observation=name if name and view.function else view.observation,
            actions=view.actions,
            network=NetworkConfig.model_validate_json(network.model_dump_json()),
            example=env.position(0).to_text(),
            inputs=InputSpace(shape=list(view.shape), high=high) if view.function else None,
            scale=1 / view.high if view.observation == "pixels" and not network.factory else None,
        )

    @property
    def runs_in_numba(self) -> bool:
        return self.network.kind == "mlp" and not self.network.factory

    @property
    def format(self) -> int:
        is_old_kind = self.network.kind in ("mlp", "conv")
        return 1 if is_old_kind and not (self.network.factory or self.inputs or self.scale) else 2

    def signature(self) -> str:
        """What two runs must have in common for one to start from the weights of the other."""
        inputs = (
            f"{short_name(self.observation) if self.inputs else self.observation}, {self.actions}"
        )
        if self.network.factory:
            return f"{inputs}, the network {short_name(self.network.factory)}"
        shape = self.view().shape[:1] if self.network.kind == "conv" else self.view().shape
        return f"{inputs}, inputs {shape}, {self.network.model_dump(exclude={'factory'})}"

    def spaces(self) -> tuple[Box, Discrete[Any]]:
        return self.view().space(), Discrete(len(game_of(self.position()).action_names))

    def position(self) -> Position:
        return Position.from_text(self.example)

    def view(self) -> View:
        """With a user's function that has not been confirmed, it only describes the inputs."""
        example = self.position()
        view_of = functools.partial(game_of(example).checked_view, record_of(example))
        if isinstance(self.observation, FunctionName):
            return view_of(self.observation.function, self.actions)
        if self.inputs is None:
            return view_of(self.observation, self.actions)
        view = replace(view_of(None, self.actions), shape=tuple(self.inputs.shape))
        if self.inputs.high:
            return replace(view, dtype=np.uint8, low=0, high=self.inputs.high)
        return replace(view, dtype=np.float32, low=-np.inf, high=np.inf)

    def mlp(self, weights: Mapping[str, Array]) -> Mlp:
        """The network for numba. For a search it has only the value head."""
        if self.scale:
            weights = {**weights, "trunk.0.weight": self.scale * weights["trunk.0.weight"]}
        return Mlp(weights, len(self.network.hidden), logits=self.agent == "policy")


class Tuned(StrictModel):
    """A built-in agent with values for the parameters of a heuristic."""

    agent: Literal["greedy", "alphabeta"]
    heuristic: Annotated[str, Field(pattern=r"^\w+$")]  # a name, so that opening runs no file
    settings: dict[str, bool | int | float]
    example: str


def _check_row(row: dict[str, float]) -> dict[str, float]:
    if "samples" not in row:
        raise ValueError("a row lacks its samples")
    return row


class TrainState(StrictModel):
    """The progress of a run."""

    samples: Annotated[int, Field(ge=0, lt=2**62)] = 0
    updates: Annotated[int, Field(ge=0, lt=2**31)] = 0
    seconds: Annotated[float, Field(ge=0)] = 0.0
    history: list[Annotated[dict[str, float], AfterValidator(_check_row)]] = []
    stage_ends: list["TrainState"] | None = None  # the progress at the end of each finished stage


class Metadata(StrictModel):
    format: int = 1
    plays: Annotated[ModelSpec | Tuned, Field(discriminator="agent")] | None  # the agent
    config: dict[str, Any]
    standing: TrainState

    def allows(self, tensors: Mapping[str, Array]) -> bool:
        """Finite float32 only, but a user's network may have buffers of any type, or infinite."""
        if isinstance(self.plays, ModelSpec) and self.plays.network.factory:
            return not any(np.isnan(tensor).any() for tensor in tensors.values())
        return all(t.dtype == np.float32 and np.isfinite(t).all() for t in tensors.values())


def save_checkpoint(path: Path, metadata: Metadata, tensors: Mapping[str, Array]) -> None:
    data = {"plays": None, **metadata.model_dump(mode="json", exclude_none=True)}
    if isinstance(metadata.plays, ModelSpec):
        data["format"] = 2 if metadata.standing.stage_ends else metadata.plays.format
    text = json.dumps(data, separators=(",", ":"))
    arrays = {name: np.asarray(value, order="C") for name, value in tensors.items()}
    write_atomically(path, safetensors.numpy.save(arrays, {_KEY: text}))


def strip_prefix(prefix: str, tensors: Mapping[str, Array]) -> dict[str, Array]:
    return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}


class Checkpoint:
    """A checkpoint file, or that of a run folder, read and checked."""

    def __init__(self, source: str | os.PathLike[str]) -> None:
        self.source = path = expand_path(source)
        self.path = path = path / FILE_NAME if os.path.isdir(path) else path
        try:
            with safetensors.safe_open(path, "np") as file:
                data = json.loads(file.metadata()[_KEY])
                version = data["format"]
                self.tensors: dict[str, Array] = file.get_tensors()
        except FileNotFoundError:
            raise InputError(f"{path}: no such file; name a folder of `tron train`") from None
        except Exception as error:
            raise self.damaged(short_repr(error)) from None
        if version not in FORMATS:
            raise InputError(
                f"{path}: format {short_repr(version)} is not known here; upgrade tron-env"
            )
        self.metadata = validated(Metadata, data, path)
        if not self.metadata.allows(self.tensors):
            raise self.damaged("not all its weights are finite float32")

    @property
    def spec(self) -> ModelSpec:
        if not isinstance(self.metadata.plays, ModelSpec):
            raise InputError(f"{self.path}: it holds no network; name a run that trained one")
        return self.metadata.plays

    def factory(self, given: object) -> Function | None:
        """The factory of a user's network, which must be `given` again unless it is a plug-in."""
        if recorded := self.spec.network.factory:
            return self._confirm("network", recorded, given).function
        if given is not None:
            raise InputError(f"{self.source}: its network is built in; leave out `network`")
        return None

    def spec_to_play(self, observation: object) -> ModelSpec:
        """With the user's observation function, which is confirmed in the same way."""
        spec = self.spec
        if spec.inputs is None:
            if observation is not None:
                raise InputError(f"{self.source}: it observes {spec.observation}; leave that out")
            return spec
        function = self._confirm("observation", spec.observation, observation)
        confirmed = spec.model_copy(update={"observation": function})
        if (found := confirmed.view().space()) != (trained := spec.view().space()):
            raise InputError(
                f"{self.source}: it was trained on {trained}, but {function} is {found}"
            )
        return confirmed

    def mlp(self) -> Mlp:
        spec = self.spec
        weights = strip_prefix(WEIGHTS, self.tensors)
        if not spec.runs_in_numba:
            raise InputError(f"{self.path}: only a network of the kind 'mlp' can be used here")
        sizes = list(itertools.pairwise([spec.view().size, *spec.network.hidden]))
        layers = {f"trunk.{2 * k}": size for k, size in enumerate(sizes)}
        layers["value"] = sizes[-1][1], 1
        layers["policy"] = sizes[-1][1], len(game_of(spec.position()).action_names)
        shapes = {f"{name}.weight": size[::-1] for name, size in layers.items()}
        biases = {f"{name}.bias": size[1:] for name, size in layers.items()}
        if {name: value.shape for name, value in weights.items()} != {**shapes, **biases}:
            raise self.damaged("a size mismatch between its weights and its network")
        return spec.mlp(weights)

    def _confirm(self, setting: str, recorded: str, given: object) -> FunctionName:
        if function := confirm(recorded, given):
            return function
        spec = self.spec
        names = {"network": spec.network.factory, "observation": spec.inputs and spec.observation}
        settings = ",".join(f"{key}={as_setting(name)}" for key, name in names.items() if name)
        raise InputError(
            f"{self.source}: its {setting} is the function {short_repr(recorded)}, and opening a "
            f"checkpoint runs no code. If you trust it, name it again: {self.source}:{settings}"
        )

    def damaged(self, cause: str) -> InputError:
        return InputError(
            f"{self.path}: not a whole tron-env checkpoint ({cause}); use one from `tron train`"
        )
