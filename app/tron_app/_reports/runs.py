"""Training runs as their folders record them. It needs no torch."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

import tron_agents
from tron_agents._networks.checkpoint import FILE_NAME, RESULTS, Checkpoint, TrainState
from tron_agents._networks.stored_recipe import stages_of
from tron_agents._registry.specs import split_path
from tron_app._reports.across import FinalScore, panel_score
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


class _Results(BaseModel):
    samples: int
    opponents: list[FinalScore]
    teacher: bool | None = None


@dataclass(frozen=True)
class Run:
    name: str
    settings: str  # as the user typed them after its folder, for its agent
    config: dict[str, Any]
    agents: dict[str, str]  # the digest of each of the user's opponents and teachers
    named: list[str]  # the keys that the user set
    standing: TrainState
    scores: dict[Task, FinalScore]  # none while it is unfinished
    teacher: bool | None  # on a task of the benchmark, whether it had one

    @property
    def spec(self) -> str:
        return f"{Path(self.name).absolute()}:{self.settings}".removesuffix(":")

    @property
    def recipe(self) -> list[dict[str, Any]]:
        """Its `settings_used`. On the benchmark, less the defaults, which vary with the task."""
        if not self.config.get("task"):
            return self.settings_used
        kept = "method", "opponents", "params", "code of "
        return [
            {k: v for k, v in stage.items() if k in self.named or k.startswith(kept)}
            | {table: True for table in ("kickstart", "league") if table in _tables(stage)}
            for stage in self.settings_used
        ]

    @property
    def settings_used(self) -> list[dict[str, Any]]:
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
                curves[measure, _task_of(self.config, self.standing, stage, measure, opponent)] += (
                    curve
                )
        return curves


def _tables(settings: Mapping[str, Any]) -> set[str]:
    return {key.partition(".")[0] for key in settings}


def _task_of(
    config: Mapping[str, Any],
    state: TrainState,
    stage: Mapping[str, Any],
    measure: str,
    opponent: str,
) -> Task:
    if not config.get("task"):
        return Task.of(game_options(stage, measure), opponent)
    task = tron_agents.task(config["task"])
    planned = sum(one["samples"] for one in stages_of(config))
    return Task.of_benchmark(task, task.budget_of(max(planned, state.samples)), opponent)


def _without_task(stage: Mapping[str, Any], last: Mapping[str, Any]) -> dict[str, Any]:
    own = {
        key: value for key, value in stage.items() if key not in (*_IGNORED, "evaluation", "task")
    }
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
        path, settings = split_path(source) or (source, "")
        top = expand_path(path)
        if os.path.isfile(top):
            raise InputError(f"{source}: it is a file; name the folder of a run")
        with file_errors(top):
            folders = sorted(file.parent for file in top.rglob(FILE_NAME))
        for folder in folders or [top]:
            if (real := os.path.realpath(folder)) in runs:
                raise InputError(f"{folder}: this run is named twice, and would count twice")
            runs[real] = _read_run(folder, settings)
    return list(runs.values())


def _read_run(folder: Path, settings: str) -> Run:
    metadata = Checkpoint(folder).metadata
    state = metadata.standing
    stage = metadata.stage
    config = metadata.config
    results = _results(folder / _RESULTS_FILE, state.samples)
    scores = {_task_of(config, state, stage, "score", one.name): one for one in results.opponents}
    return Run(
        str(folder),
        settings,
        config,
        metadata.agents,
        metadata.named,
        state,
        scores,
        results.teacher,
    )


def _results(file: Path, samples: int) -> _Results:
    """Empty if the run has gone on since they were measured. A task has just its own score."""
    empty = _Results(samples=samples, opponents=[])
    if not file.exists():
        return empty
    with file_errors(file):
        data = file.read_bytes()
    try:
        with error_context(file):
            table = RESULTS.read(json.loads(data))
            if "task" in table:
                table["opponents"] = [vars(panel_score(table))]
            results = _Results.model_validate(table)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError):
        raise InputError(f"{file}: damaged; `tron train --resume` writes it again") from None
    return results if results.samples == samples else empty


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
