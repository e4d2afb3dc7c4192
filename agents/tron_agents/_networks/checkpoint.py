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

from tron_agents._networks.load import load_model
from tron_agents._networks.model import Model
from tron_agents._networks.spec import ModelSpec
from tron_agents._storage.schema import StrictModel, validated
from tron_agents._user_code.functions import Function, FunctionName, as_setting, confirm
from tron_env import InputError
from tron_env._jit import Array
from tron_env._util.errors import error_context, short_repr
from tron_env._util.files import expand_path, write_atomically

FORMATS = (1, 2)  # A file has the first that can describe it, so older releases open what they can.
FILE_NAME = "checkpoint.safetensors"
WEIGHTS = "network."  # the prefix of the weights of the agent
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

    def model(self, network: object = None, observation: object = None) -> Model:
        """Ready to play. The user's functions must be given again, unless they are plug-ins."""
        spec = self.spec
        factory = self.factory(network)
        function = None
        if spec.inputs:
            function = self._confirm("observation", spec.observation, observation).function
        elif observation is not None:
            raise InputError(f"{self.source}: it observes {spec.observation}; leave that out")
        with error_context(self.path):
            return load_model(spec, strip_prefix(WEIGHTS, self.tensors), factory, function)

    def spec_to_play(self, observation: object) -> object:
        return observation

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
