"""Checkpoints: one safetensors file with the weights, the optimiser and a JSON description."""

import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from tron_env import InputError, Position
from tron_env._files import write_atomically
from tron_env._game import View
from tron_train._config import Network, Section, validated
from tron_train._networks import PolicyValue

FORMAT = 1
FILE_NAME = "checkpoint.safetensors"
_KEY = "tron-env"


class Needs(Section):
    """What it takes to play with the weights."""

    game: str
    observation: str
    actions: str
    network: Network
    example: str  # a position of the size and with the players that it was trained on

    def view(self) -> View:
        example = Position.from_text(self.example)
        if example.game != self.game:
            raise InputError(f"its example position is not of {self.game}")
        return example._game.checked_view(example._state, self.observation, self.actions)


class Standing(Section):
    """How far a run has come."""

    samples: int = 0
    updates: int = 0
    seconds: float = 0.0
    history: list[dict[str, float]] = []  # noqa: RUF012 - figures, each row with its "samples"


class Description(Section):
    format: int = FORMAT
    needs: Needs
    config: dict[str, Any]
    standing: Standing


def save(
    path: Path, description: Description, network: PolicyValue, optimizer: torch.optim.Optimizer
) -> None:
    tensors = {f"network.{name}": value for name, value in network.state_dict().items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer.{index}.{name}": value for name, value in state.items()}
    tensors = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
    write_atomically(path, safetensors.torch.save(tensors, {_KEY: description.model_dump_json()}))


class Checkpoint:
    """A checkpoint file, or that of a run folder, read and checked."""

    def __init__(self, path: Path) -> None:
        self.path = path = path / FILE_NAME if path.is_dir() else path
        try:
            with safetensors.safe_open(path, "pt") as file:
                data = json.loads(file.metadata()[_KEY])
                version = data["format"]
                self._tensors: dict[str, Tensor] = file.get_tensors()
        except FileNotFoundError:
            raise InputError(f"{path}: no such file; name a folder of `tron train`") from None
        except (safetensors.SafetensorError, OSError, LookupError, TypeError, ValueError) as error:
            raise self._damaged(repr(error)) from None
        if version != FORMAT:
            raise InputError(f"{path}: format {version!r} is not known here; upgrade tron-env")
        self.description = validated(Description, data, path)
        if not all(t.dtype == torch.float32 and t.isfinite().all() for t in self._tensors.values()):
            raise self._damaged("not all its weights are finite float32")

    def network(self) -> PolicyValue:
        needs = self.description.needs
        try:
            actions = len(Position.from_text(needs.example)._game.action_names)
            with torch.device("meta"):  # Nothing is allocated for a size that the file only claims.
                network = PolicyValue(needs.network, needs.view().shape, actions)
            network.load_state_dict(self._under("network."), assign=True)
        except (InputError, RuntimeError) as error:
            raise self._damaged(" ".join(str(error).split())[:200]) from None
        return network

    def restore(self, network: PolicyValue, optimizer: torch.optim.Optimizer) -> None:
        network.load_state_dict(self.network().state_dict())
        state = {}
        for index, parameter in enumerate(network.parameters()):
            if moments := self._under(f"optimizer.{index}."):
                shapes = {"step": (), "exp_avg": parameter.shape, "exp_avg_sq": parameter.shape}
                if {name: value.shape for name, value in moments.items()} != shapes:
                    raise self._damaged("its optimiser does not fit its network")
                state[index] = moments
        optimizer.load_state_dict({**optimizer.state_dict(), "state": state})

    def _under(self, prefix: str) -> dict[str, Tensor]:
        tensors = self._tensors.items()
        return {k.removeprefix(prefix): v.clone() for k, v in tensors if k.startswith(prefix)}

    def _damaged(self, cause: str) -> InputError:
        return InputError(
            f"{self.path}: not a whole tron-env checkpoint ({cause}); use one from `tron train`"
        )
