"""Checkpoints: one safetensors file with tensors and JSON metadata."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import AfterValidator, Field

from tron_agents._networks import upgrades
from tron_agents._networks.load import load_model
from tron_agents._networks.model import Model
from tron_agents._networks.spec import ModelSpec
from tron_agents._networks.stored_recipe import stages_of
from tron_agents._storage.formats import Format
from tron_agents._storage.schema import StrictModel, validated
from tron_agents._user_code.code_ref import CodeRef
from tron_env import InputError
from tron_env._jit import Array
from tron_env._util.errors import error_context, short_repr
from tron_env._util.files import expand_path, write_atomically

CHECKPOINT = Format("checkpoint", [upgrades.checkpoint_to_2, upgrades.checkpoint_to_3], unnamed=2)
RESULTS = Format("results", [upgrades.results_to_2], unnamed=1)
FILE_NAME = "checkpoint.safetensors"
WEIGHTS = "network."  # the prefix of the weights of the agent
METHOD = "method."  # that of the tensors of a user's algorithm
_KEY = "tron-env"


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
    stage_ends: list["TrainState"] = []  # the progress at the end of each finished stage

    def since(self, stage_ends: list["TrainState"]) -> "TrainState":
        """The totals since the last of those."""
        start = stage_ends[-1] if stage_ends else TrainState()
        return TrainState(
            samples=self.samples - start.samples,
            updates=self.updates - start.updates,
            seconds=self.seconds - start.seconds,
        )


class Metadata(StrictModel):
    plays: Annotated[ModelSpec | Tuned, Field(discriminator="agent")] | None  # the agent
    config: dict[str, Any]  # see `stored_recipe`
    agents: dict[str, str] = {}  # the digest of each of the user's opponents and teachers
    named: list[str] = []  # the keys of `config` that the user set, and no default
    standing: TrainState

    @property
    def is_staged(self) -> bool:
        return bool(self.config.get("stages"))

    @property
    def stage(self) -> dict[str, Any]:
        """The recipe of the stage that it has reached."""
        return stages_of(self.config)[: len(self.standing.stage_ends) + 1][-1]

    def allows(self, tensors: Mapping[str, Array]) -> bool:
        """Finite float32 only, but a user's own tensors may be of any type, or infinite."""
        has_factory = isinstance(self.plays, ModelSpec) and self.plays.network.factory
        return all(
            not np.isnan(tensor).any()
            if has_factory or name.startswith(METHOD)
            else tensor.dtype == np.float32 and np.isfinite(tensor).all()
            for name, tensor in tensors.items()
        )


def save_checkpoint(path: Path, metadata: Metadata, tensors: Mapping[str, Array]) -> None:
    data = {**CHECKPOINT.header, **metadata.model_dump(mode="json")}
    text = json.dumps(data, separators=(",", ":"))
    arrays = {name: np.asarray(value, order="C") for name, value in tensors.items()}
    write_atomically(path, safetensors.numpy.save(arrays, {_KEY: text}))


def with_prefix(prefix: str, tensors: Mapping[str, Array]) -> dict[str, Array]:
    return {prefix + name: value for name, value in tensors.items()}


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
                self.tensors: dict[str, Array] = file.get_tensors()
        except FileNotFoundError:
            raise InputError(f"{path}: no such file; name a folder of `tron train`") from None
        except Exception as error:
            raise self.damaged(short_repr(error)) from None
        with error_context(path):
            data = CHECKPOINT.read(data, self.tensors)
        self.metadata = validated(Metadata, data, path)
        if not self.metadata.allows(self.tensors):
            raise self.damaged("not all its weights are finite float32")

    @property
    def spec(self) -> ModelSpec:
        if not isinstance(self.metadata.plays, ModelSpec):
            raise InputError(f"{self.path}: it holds no network; name a run that trained one")
        return self.metadata.plays

    @property
    def weights(self) -> dict[str, Array]:
        return strip_prefix(WEIGHTS, self.tensors)

    def model(self, network: object = None, observation: object = None) -> Model:
        """Ready to play. The user's functions must be given again, unless they are plug-ins."""
        spec = self.spec_with(network)
        if isinstance(spec.observation, CodeRef):
            function = self._confirm("observation", spec.observation, observation)
            spec = spec.model_copy(update={"observation": function})
        elif observation is not None:
            raise InputError(f"{self.source}: it observes {spec.observation}; leave that out")
        with error_context(self.path):
            return load_model(spec, self.weights)

    def spec_with(self, factory: object) -> ModelSpec:
        """With the factory of a user's network loaded."""
        config = self.spec.network
        if config.factory:
            confirmed = self._confirm("network", config.factory, factory)
            config = config.model_copy(update={"factory": confirmed})
        elif factory is not None:
            raise InputError(f"{self.source}: its network is built in; leave out `network`")
        return self.spec.model_copy(update={"network": config})

    def _confirm(self, setting: str, recorded: CodeRef, given: object) -> CodeRef:
        if function := recorded.confirmed(given):
            return function
        refs = {"network": self.spec.network.factory, "observation": self.spec.observation}
        settings = [
            f"{k}={ref.as_setting()}" for k, ref in refs.items() if isinstance(ref, CodeRef)
        ]
        raise InputError(
            f"{self.source}: its {setting} is the function {short_repr(str(recorded))}, and "
            "opening a checkpoint runs no code. If you trust it, name it again: "
            f"{self.source}:{','.join(settings)}"
        )

    def damaged(self, cause: str) -> InputError:
        return InputError(
            f"{self.path}: not a whole tron-env checkpoint ({cause}); use one from `tron train`"
        )
