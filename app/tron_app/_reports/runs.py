"""Training runs as their folders record them, grouped by recipe. It needs no torch."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tron_agents import Score
from tron_agents._networks.checkpoint import RESULTS, Checkpoint
from tron_agents._networks.stored_recipe import stages_of
from tron_env import InputError
from tron_env._util.errors import error_context
from tron_env._util.files import expand_path, file_errors

Curve = list[tuple[float, float]]  # samples, and the value there
_RESULTS_FILE = "results.json"
# The settings that change neither what is learned nor what a score means.
_IGNORED = {
    *("seed", "device", "threads", "workers", "ray", "checkpoint_seconds", "keep_checkpoints"),
    *(f"evaluation.{key}" for key in ("times", "against", "games", "final_against", "final_games")),
}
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
    config: dict[str, Any]
    agents: dict[str, str]  # the digest of each of the user's opponents and teachers
    samples: int
    seconds: float
    history: list[dict[str, float]]
    scores: list[FinalScore]  # the final ones; none while it is unfinished

    @property
    def recipe(self) -> list[dict[str, Any]]:
        """For each stage, the settings that matter to the learning, under dotted keys."""
        code = {f"code of {spec}": digest[:_DIGEST_LETTERS] for spec, digest in self.agents.items()}
        return [
            {key: value for key, value in flattened(stage) if key not in _IGNORED} | code
            for stage in stages_of(self.config)
        ]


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
    progress = state.samples, state.seconds, state.history
    return Run(str(source), metadata.config, metadata.agents, *progress, scores)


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


def by_recipe(runs: Iterable[Run]) -> list[list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[json.dumps(run.recipe, sort_keys=True)].append(run)
    return list(groups.values())


def curves_of(history: Sequence[Mapping[str, float]]) -> dict[str, Curve]:
    """By the keys of the log, such as "score/greedy"."""
    curves = defaultdict(list)
    for row in history:
        for key, value in row.items():
            if "/" in key:
                curves[key].append((row["samples"], value))
    return dict(curves)
