"""The folder of a run, which is never overwritten silently."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tron_agents._internal.storage import FILE_NAME, Checkpoint, validated
from tron_env import InputError
from tron_env._internal import locked
from tron_train._config import Config

_MAY_CHANGE = {
    "samples",
    "seconds",
    "device",
    "threads",
    "workers",
    "ray",
    "checkpoint_seconds",
    "evaluation",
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
    before = _flatten(validated(Config, checkpoint.metadata.config, checkpoint.path))
    after = _flatten(config)
    for key in sorted(before.keys() | after.keys()):
        if before.get(key) != after.get(key):
            raise InputError(
                f"{folder}: the run has {key} = {before.get(key)!r}, not {after.get(key)!r}; "
                "resume it with the same settings, or use another --out"
            )
    return checkpoint


def _flatten(config: Config) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in config.model_dump(mode="json", exclude=_MAY_CHANGE).items():
        is_table = isinstance(value, dict)
        flat |= {f"{key}.{k}": v for k, v in value.items()} if is_table else {key: value}
    return flat
