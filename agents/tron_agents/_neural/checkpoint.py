"""Checkpoints: one safetensors file with float32 tensors and JSON metadata."""

import itertools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import AfterValidator, Field

from tron_agents._core.mlp import MAX_LAYERS, Mlp
from tron_agents._storage.schema import StrictModel, validated
from tron_env import InputError, Position
from tron_env._internal import (
    Array,
    View,
    expand_path,
    game_of,
    record_of,
    short_repr,
    write_atomically,
)

FORMAT = 1
FILE_NAME = "checkpoint.safetensors"
WEIGHTS = "network."  # the prefix of the weights of the agent
_KEY = "tron-env"
Width = Annotated[int, Field(ge=1, le=8192)]


class NetworkConfig(StrictModel):
    kind: Literal["mlp", "conv"] = "mlp"
    hidden: Annotated[list[Width], Field(min_length=1, max_length=MAX_LAYERS - 1)] = [128, 64]
    channels: Annotated[int, Field(ge=1, le=512)] = 32
    blocks: Annotated[int, Field(ge=0, le=40)] = 2
    bounded: bool = False  # whether the value is z / (1 + |z|) rather than z


class ModelSpec(StrictModel):
    """What an agent needs beside the weights: the network's architecture, and its inputs."""

    agent: Literal["policy", "neural"]
    observation: str
    actions: str
    network: NetworkConfig
    example: str  # a position of the game, size and players that it was trained on

    def position(self) -> Position:
        return Position.from_text(self.example)

    def view(self) -> View:
        example = self.position()
        return game_of(example).checked_view(record_of(example), self.observation, self.actions)

    def mlp(self, weights: Mapping[str, Array]) -> Mlp:
        """The network for numba. For a search it has only the value head."""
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


class Metadata(StrictModel):
    format: int = FORMAT
    plays: Annotated[ModelSpec | Tuned, Field(discriminator="agent")] | None  # the agent
    config: dict[str, Any]
    standing: TrainState


def save_checkpoint(path: Path, metadata: Metadata, tensors: Mapping[str, Array]) -> None:
    plain = {name: np.array(value, np.float32, order="C") for name, value in tensors.items()}
    write_atomically(path, safetensors.numpy.save(plain, {_KEY: metadata.model_dump_json()}))


def strip_prefix(prefix: str, tensors: Mapping[str, Array]) -> dict[str, Array]:
    return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}


class Checkpoint:
    """A checkpoint file, or that of a run folder, read and checked."""

    def __init__(self, source: str | os.PathLike[str]) -> None:
        path = expand_path(source)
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
        if version != FORMAT:
            raise InputError(
                f"{path}: format {short_repr(version)} is not known here; upgrade tron-env"
            )
        self.metadata = validated(Metadata, data, path)
        if not all(t.dtype == np.float32 and np.isfinite(t).all() for t in self.tensors.values()):
            raise self.damaged("not all its weights are finite float32")

    @property
    def spec(self) -> ModelSpec:
        if not isinstance(self.metadata.plays, ModelSpec):
            raise InputError(f"{self.path}: it holds no network; name a run that trained one")
        return self.metadata.plays

    def mlp(self) -> Mlp:
        spec = self.spec
        weights = strip_prefix(WEIGHTS, self.tensors)
        if spec.network.kind != "mlp":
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

    def damaged(self, cause: str) -> InputError:
        return InputError(
            f"{self.path}: not a whole tron-env checkpoint ({cause}); use one from `tron train`"
        )
