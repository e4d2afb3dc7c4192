"""A tournament's folder: its plan, and one atomic file for each job as it ends."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from tron_agents._arena.runner import INACTIVE, Played
from tron_agents._arena.schedule import Schedule
from tron_agents._core.replay import Replay
from tron_agents._storage import archive
from tron_agents._storage.schema import StrictModel, validated
from tron_env import InputError, Position
from tron_env._internal import (
    error_context,
    file_errors,
    locked,
    short_repr,
    with_map_name,
    write_atomically,
)

FORMAT = 1
PLAN = "tournament.json"
GAMES = "games"
_ARRAYS = ("numbers", "seeds", "returns", "steps", "moves")
_Names = Annotated[list[str], Field(min_length=1)]


class _Plan(StrictModel):
    format: int = FORMAT
    agents: _Names
    seed: int
    limits: list[float | None]
    maps: _Names
    lineups: Annotated[list[Annotated[list[int], Field(min_length=2)]], Field(min_length=1)]
    openings: _Names


class _JobHeader(StrictModel):
    lineup: list[int]
    faults: list[Annotated[tuple[int, int, str], Field(strict=False)]]


def _plan_of(schedule: Schedule) -> _Plan:
    return _Plan.model_construct(
        agents=schedule.names,
        seed=schedule.seed,
        limits=[schedule.settings.move_ms, schedule.settings.first_move_ms],
        maps=schedule.maps,
        lineups=list(map(list, schedule.pairings)),
        openings=[schedule.opening(number).to_text() for number in range(schedule.count)],
    )


def _read_plan(folder: Path) -> _Plan:
    try:
        data = json.loads((folder / PLAN).read_bytes())
        version = data["format"]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        raise InputError(f"{folder}: no whole {PLAN} here; name a folder of a tournament") from None
    if version != FORMAT:
        raise InputError(
            f"{folder}: format {short_repr(version)} is not known here; upgrade tron-env"
        )
    plan = validated(_Plan, data, folder / PLAN)
    if not all(0 <= agent < len(plan.agents) for lineup in plan.lineups for agent in lineup):
        raise InputError(f"{folder / PLAN}: a line-up has an agent that it does not name")
    return plan


@contextlib.contextmanager
def claim(folder: Path, schedule: Schedule, resume: bool) -> Iterator[None]:
    """Lock the folder, and record the games that it holds already."""
    plan = _plan_of(schedule)
    with locked(folder):
        if all(path.name.startswith(".") for path in folder.iterdir()):
            _write(folder / PLAN, json.dumps(dict(plan)).encode())
        elif not resume:
            raise InputError(
                f"{folder}: it holds files already; add --resume, or use another --out"
            )
        stored = _read_plan(folder)
        for key, value in plan:
            if getattr(stored, key) != value:
                raise InputError(
                    f"{folder}: that tournament has other {key}; resume it with the same "
                    "arguments, or use another --out"
                )
        for played in _stored_jobs(folder, plan):
            schedule.pairings[played.lineup].record(played)
        yield


def save(folder: Path, played: Played) -> None:
    about = {"lineup": played.lineup, "faults": played.faults}
    data = archive.pack("about", about, {name: getattr(played, name) for name in _ARRAYS})
    name = f"{'-'.join(map(str, played.lineup))}_{played.numbers[0]:08}.npz"
    _write(folder / GAMES / name, data)


def _write(path: Path, data: bytes) -> None:
    with file_errors(path, "fix that and add --resume"):
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, data)


def _stored_jobs(folder: Path, plan: _Plan) -> Iterator[Played]:
    for path in sorted((folder / GAMES).glob("[!.]*.npz")):
        played = None
        with contextlib.suppress(InputError):
            header, arrays = archive.unpack(path, "about", _ARRAYS)
            about = validated(_JobHeader, header, path)
            columns = dict(zip(_ARRAYS, arrays, strict=True))
            played = Played(tuple(about.lineup), faults=about.faults, **columns)
        if played is None or not _is_valid(played, plan):
            raise InputError(f"{path}: damaged; delete it, and --resume will play its games again")
        yield played


def _is_valid(played: Played, plan: _Plan) -> bool:
    players = len(played.lineup)
    games = played.numbers.size * players
    return bool(
        list(played.lineup) in plan.lineups
        and "".join(getattr(played, name).dtype.kind for name in _ARRAYS) == "iifii"
        and played.numbers.ndim == 1
        and games > 0
        and 0 <= played.numbers.min() <= played.numbers.max() < len(plan.openings)
        and played.seeds.shape == played.steps.shape == (games,)
        and played.returns.shape == (games, players)
        and np.all(abs(played.returns) <= 1)
        and 0 < played.steps.min() <= played.steps.max() <= played.moves.size
        and played.moves.shape == (played.steps.sum(), players)
        and played.moves.min() >= INACTIVE
        and all(0 <= game < games and 0 <= seat < players for game, seat, _ in played.faults)
    )


def stored_replays(folder: Path, about: int | None = None) -> Iterator[Replay]:
    """All games, or roughly `about` games from the first openings, and at least one opening."""
    plan = _read_plan(folder)
    openings = len(plan.openings) if about is None else about // sum(map(len, plan.lineups))
    for played in _stored_jobs(folder, plan):
        for k in np.flatnonzero(played.numbers < max(1, openings)).tolist():
            number = played.numbers[k]
            with error_context(f"{folder / PLAN}: opening {number}"):
                start = Position.from_text(plan.openings[number])
                if start.players != len(played.lineup):
                    raise InputError(f"it is not for {len(played.lineup)} players")
            yield from played.replays(
                k, with_map_name(start, plan.maps[number % len(plan.maps)]), plan.agents
            )
