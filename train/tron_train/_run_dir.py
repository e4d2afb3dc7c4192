"""The folder of a run, which is never overwritten silently."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tron_agents._networks.checkpoint import FILE_NAME, Checkpoint
from tron_agents._storage.schema import validated
from tron_agents._user_code.functions import names_function, short_name
from tron_env import InputError
from tron_env._util.files import locked
from tron_train._config import Config

AGENT_FILE = "agent.safetensors"
_KEPT = "checkpoints"
# The file of such a function may move.
_FUNCTIONS = (("network", "factory"), ("env", "observation"), ("env", "reward"))
_MAY_CHANGE = {
    "samples",
    "seconds",
    "device",
    "threads",
    "workers",
    "ray",
    "checkpoint_seconds",
    "keep_checkpoints",
    "evaluation",
    "stages",
}


@contextlib.contextmanager
def claim(folder: Path, config: Config, resume: bool) -> Iterator[Checkpoint | None]:
    """Hold the folder for this process, and yield the checkpoint to resume from, if any."""
    with locked(folder):
        yield _checkpoint_in(folder, config, resume)


def _checkpoint_in(folder: Path, config: Config, resume: bool) -> Checkpoint | None:
    if not (folder / FILE_NAME).exists():
        if any(not path.name.startswith(".") for path in folder.iterdir()):
            raise InputError(f"{folder}: it holds files but no checkpoint; use another --out")
        return None
    if not resume:
        raise InputError(f"{folder}: it holds a run already; add --resume, or use another --out")
    checkpoint = Checkpoint(folder)
    stored = validated(Config, checkpoint.metadata.config, checkpoint.path)
    begun = len(checkpoint.metadata.standing.stage_ends or []) + 1
    before = _flatten(stored, begun)
    after = _flatten(config, begun)
    for key in sorted(before.keys() | after.keys()):
        if before.get(key) != after.get(key):
            raise InputError(
                f"{folder}: the run has {key} = {before.get(key)!r}, not {after.get(key)!r}; "
                "resume it with the same settings, or use another --out"
            )
    if begun > len(config.stage_configs()):
        raise checkpoint.damaged("it is past its last stage")
    return checkpoint


def _flatten(config: Config, stages: int) -> dict[str, Any]:
    """By dotted key, what must not change in the first `stages` stages."""
    flat: dict[str, Any] = {}
    for index, stage in enumerate(config.stage_configs()[:stages]):
        prefix = f"stages.{index}." if config.stages else ""
        data = stage.model_dump(mode="json", exclude=_MAY_CHANGE)
        for table, key in _FUNCTIONS:
            if names_function(name := data[table][key]):
                data[table][key] = short_name(name)
        for key, value in data.items():
            if isinstance(value, dict):
                flat |= {f"{prefix}{key}.{k}": v for k, v in value.items()}
            else:
                flat[prefix + key] = value
    return flat


def kept_path(folder: Path, samples: int) -> Path:
    """The file for one of `keep_checkpoints`. The names sort by their samples."""
    (folder / _KEPT).mkdir(exist_ok=True)
    return folder / _KEPT / f"{samples:012}.safetensors"


def prune_kept(folder: Path, samples: int, count: int) -> None:
    """Delete the kept checkpoints from after `samples`, which a killed run left.

    A run that is extended has more than `count`: those go whose neighbours are closest.
    """
    files = (folder / _KEPT).glob("[0-9]" * 12 + ".safetensors")
    kept = sorted(int(file.stem) for file in files)
    while kept and kept[-1] > samples:
        kept_path(folder, kept.pop()).unlink()
    while len(kept) > count > 0:
        gaps = np.subtract(kept[1:], [0, *kept[:-2]])
        kept_path(folder, kept.pop(int(gaps.argmin()))).unlink()
