"""Training runs as their folders record them, grouped by recipe. It needs no torch."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tron_agents import Score
from tron_agents._networks.checkpoint import Checkpoint
from tron_env import InputError
from tron_env._util.files import expand_path, file_errors

Curve = list[tuple[float, float]]  # samples, and the value there
_RESULTS_FILE = "results.json"
# The settings that change neither what is learned nor what a score means.
_IGNORED = {
    *("seed", "device", "threads", "workers", "ray", "checkpoint_seconds", "keep_checkpoints"),
    *(f"evaluation.{key}" for key in ("times", "against", "games", "final_against", "final_games")),
}
_IN_A_STAGE = re.compile(r"^stages\.\d+\.")


@dataclass(frozen=True)
class FinalScore(Score):
    opponent_faults: int = 0


class _Results(BaseModel):
    samples: int
    opponents: list[FinalScore]


@dataclass(frozen=True)
class Run:
    name: str
    config: dict[str, Any]
    samples: int
    seconds: float
    history: list[dict[str, float]]
    scores: list[FinalScore]  # the final ones; none while it is unfinished

    @property
    def recipe(self) -> dict[str, Any]:
        """The settings that matter to the learning, under dotted keys."""
        settings = _flattened(self.config)
        return {key: value for key, value in settings if _IN_A_STAGE.sub("", key) not in _IGNORED}


def read_runs(sources: Sequence[Path]) -> list[Run]:
    folders = [os.path.realpath(expand_path(source)) for source in sources]
    for source, folder in zip(sources, folders, strict=True):
        if folders.count(folder) > 1:
            raise InputError(f"{source}: this run is named twice, and would count twice")
    return list(map(_read_run, sources))


def _read_run(source: Path) -> Run:
    folder = expand_path(source)
    if os.path.isfile(folder):
        raise InputError(f"{source}: it is a file; name the folder of a run")
    metadata = Checkpoint(folder).metadata
    state = metadata.standing
    scores = _final_scores(folder / _RESULTS_FILE, state.samples)
    return Run(str(source), metadata.config, state.samples, state.seconds, state.history, scores)


def _final_scores(file: Path, samples: int) -> list[FinalScore]:
    """Empty if the run has gone on since they were measured."""
    if not file.exists():
        return []
    with file_errors(file):
        data = file.read_bytes()
    try:
        results = _Results.model_validate_json(data)
    except ValueError:
        raise InputError(f"{file}: damaged; `tron train --resume` writes it again") from None
    return results.opponents if results.samples == samples else []


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Without unset keys, so that a run from before a setting existed can equal a later one."""
    for key, value in table.items():
        if isinstance(value, list) and value and all(isinstance(one, Mapping) for one in value):
            yield from _flattened({str(k): one for k, one in enumerate(value)}, f"{prefix}{key}.")
        elif isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is not None and value != []:
            yield prefix + key, value


def stages_of(config: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The whole recipe of each stage. A recipe without stages is its own only one."""

    def merged(key: str, value: Any) -> Any:
        is_table = isinstance(value, dict) and config.get(key) and key != "opponents"
        return config[key] | value if is_table else value

    stages = config["stages"] or [{}]
    return [{**config, **{key: merged(key, one[key]) for key in one}} for one in stages]


def by_recipe(runs: Iterable[Run]) -> list[list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[json.dumps(run.recipe, sort_keys=True)].append(run)
    return list(groups.values())


def curves_of(history: Sequence[Mapping[str, float]]) -> dict[str, Curve]:
    """By the keys of the log, such as "score/greedy". A loss under two keys comes once."""
    curves = defaultdict(list)
    for row in history:
        for key, value in row.items():
            is_alias = key.startswith("train/") and key.replace("train/", "losses/") in row
            if "/" in key and not is_alias:
                curves[key].append((row["samples"], value))
    return dict(curves)
