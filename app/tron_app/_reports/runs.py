"""Training runs as their folders record them. It needs no torch."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tron_agents import Score
from tron_agents._networks.checkpoint import FILE_NAME, RESULTS, Checkpoint, TrainState
from tron_agents._networks.stored_recipe import stages_of
from tron_app._reports.tasks import LEARNERS_OWN, Task, describe, game_options
from tron_env import InputError
from tron_env._util.errors import error_context
from tron_env._util.files import expand_path, file_errors

Curve = list[tuple[float, float]]  # samples, and the value there
_RESULTS_FILE = "results.json"
STAGE = "train/stage"
# The settings that do not change what is learned.
_IGNORED = "seed", "device", "threads", "workers", "ray", "checkpoint_seconds", "keep_checkpoints"
_DIGEST_LETTERS = 12


@dataclass(frozen=True)
class FinalScore(Score):
    opponent_faults: int = 0


class _Results(BaseModel):
    samples: int
    opponents: list[FinalScore]


@dataclass(frozen=True)
class Run:
    name: str
    settings: str  # as the user typed them after its folder, for its agent
    config: dict[str, Any]
    agents: dict[str, str]  # the digest of each of the user's opponents and teachers
    standing: TrainState
    scores: dict[Task, FinalScore]  # none while it is unfinished

    @property
    def spec(self) -> str:
        return f"{Path(self.name).absolute()}{self.settings}"

    @property
    def recipe(self) -> list[dict[str, Any]]:
        """For each stage, what matters to the learning apart from the task, under dotted keys."""
        code = {f"code of {spec}": digest[:_DIGEST_LETTERS] for spec, digest in self.agents.items()}
        stages = stages_of(self.config)
        return [dict(flattened(_without_task(stage, stages[-1]))) | code for stage in stages]

    def curves(self) -> dict[tuple[str, Task], Curve]:
        """By what each measures, and on what. That of a loss has no opponent."""
        curves = defaultdict[tuple[str, Task], Curve](list)
        for index, stage in enumerate(stages_of(self.config)):
            rows = [row for row in self.standing.history if row.get(STAGE, 0) == index]
            for key, curve in curves_of(rows).items():
                measure, opponent = split_opponent(key) or (key, "")
                curves[measure, Task.of(game_options(stage, measure), opponent)] += curve
        return curves


def _without_task(stage: Mapping[str, Any], last: Mapping[str, Any]) -> dict[str, Any]:
    own = {key: value for key, value in stage.items() if key not in (*_IGNORED, "evaluation")}
    own["env"] = {key: value for key, value in stage.get("env", {}).items() if key in LEARNERS_OWN}
    games = game_options(stage)
    own["trained on"] = "the task" if games == game_options(last) else describe(games)
    if games == game_options(last) and stage.get("evaluation", {}).get("map") is not None:
        own["trained on"] = games.get("map")
    return own


def read_runs(sources: Sequence[str | Path]) -> list[Run]:
    """All in or under these folders, after each of which may come an agent's `:settings`."""
    runs = {}
    for source in map(str, sources):
        path = source
        while ":" in path and not os.path.exists(expand_path(path)):
            path = path.rpartition(":")[0]
        top = expand_path(path)
        if os.path.isfile(top):
            raise InputError(f"{source}: it is a file; name the folder of a run")
        with file_errors(top):
            folders = sorted(file.parent for file in top.rglob(FILE_NAME))
        for folder in folders or [top]:
            if (real := os.path.realpath(folder)) in runs:
                raise InputError(f"{folder}: this run is named twice, and would count twice")
            runs[real] = _read_run(folder, source.removeprefix(path))
    return list(runs.values())


def _read_run(folder: Path, settings: str) -> Run:
    metadata = Checkpoint(folder).metadata
    state = metadata.standing
    stage = stages_of(metadata.config)[: len(state.stage_ends) + 1][-1]
    options = game_options(stage, "score")
    scores = {
        Task.of(options, score.name): score
        for score in _final_scores(folder / _RESULTS_FILE, state.samples)
    }
    return Run(str(folder), settings, metadata.config, metadata.agents, state, scores)


def _final_scores(file: Path, samples: int) -> list[FinalScore]:
    """Empty if the run has gone on since they were measured."""
    if not file.exists():
        return []
    with file_errors(file):
        data = file.read_bytes()
    try:
        with error_context(file):
            results = _Results.model_validate(RESULTS.read(json.loads(data)))
    except InputError:
        raise
    except (ValueError, RecursionError):
        raise InputError(f"{file}: damaged; `tron train --resume` writes it again") from None
    return results.opponents if results.samples == samples else []


def flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Without unset keys, so that a run from before a setting existed can equal a later one.

    A user's function or class is its name and its digest, wherever its file was.
    """
    for key, value in table.items():
        if isinstance(value, Mapping) and value.keys() == {"file", "name", "digest"}:
            yield prefix + key, f"{value['name']} {value['digest'][:_DIGEST_LETTERS]}".strip()
        elif isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        elif value is not None and value != []:
            yield prefix + key, value


def split_opponent(key: str) -> tuple[str, str] | None:
    """For a score or a rate against an opponent: what it measures, and the opponent."""
    prefix = "rollout/" if key.startswith("rollout/") else ""
    measure, _, opponent = key.removeprefix(prefix).partition("/")
    is_one = opponent and (measure == "score" or measure.endswith("_rate"))
    return (prefix + measure, opponent) if is_one else None


def curves_of(history: Sequence[Mapping[str, float]]) -> dict[str, Curve]:
    """By the keys of the log, such as "score/greedy"."""
    curves = defaultdict(list)
    for row in history:
        for key, value in row.items():
            if "/" in key:
                curves[key].append((row["samples"], value))
    return dict(curves)
