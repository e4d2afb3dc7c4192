"""A tournament's folder: its plan, and one atomic file for each job as it ends."""

import contextlib
import functools
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from tron_agents._arena.digests import digests
from tron_agents._arena.runner import INACTIVE, Played
from tron_agents._arena.schedule import Schedule
from tron_agents._arena.seatings import Lineup, permutations, rotations
from tron_agents._core.replay import Replay
from tron_agents._storage import archive
from tron_agents._storage.schema import StrictModel, validated
from tron_env import InputError, Position
from tron_env._core.hooks import MAX_SEATS
from tron_env._core.position import with_map_name
from tron_env._jit import Array
from tron_env._util.errors import error_context, short_repr
from tron_env._util.files import file_errors, locked, write_atomically

FORMAT = 2
_ROTATIONS_FORMAT = 1  # It rotated the seats, and kept no digests.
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
    lineups: Annotated[
        list[Annotated[list[int], Field(min_length=2, max_length=MAX_SEATS)]], Field(min_length=1)
    ]
    digests: list[dict[str, str]] = []  # for each agent
    openings: _Names
    teams: list[list[int]] = []  # the seats of each

    def seatings(self, lineup: Lineup) -> Array:
        if self.format == _ROTATIONS_FORMAT:
            return rotations(lineup)
        return permutations(lineup, self.agents, self.teams)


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
        digests=[digests(agent, schedule.game.name) for agent in schedule.agents],
        openings=[schedule.opening(number).to_text() for number in range(schedule.count)],
        teams=list(map(list, schedule.teams)) if len(schedule.teams) < schedule.players else [],
    )


def _read_plan(folder: Path) -> _Plan:
    try:
        data = json.loads((folder / PLAN).read_bytes())
        version = data["format"]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        raise InputError(f"{folder}: no whole {PLAN} here; name a folder of a tournament") from None
    if version not in (_ROTATIONS_FORMAT, FORMAT):
        raise InputError(
            f"{folder}: format {short_repr(version)} is not known here; upgrade tron-env"
        )
    plan = validated(_Plan, data, folder / PLAN)
    if not all(0 <= agent < len(plan.agents) for lineup in plan.lineups for agent in lineup):
        raise InputError(f"{folder / PLAN}: a line-up has an agent that it does not name")
    seats = sorted(seat for team in plan.teams for seat in team)
    fits = all(plan.teams) and all(seats == list(range(len(lineup))) for lineup in plan.lineups)
    if plan.teams and not fits:
        raise InputError(f"{folder / PLAN}: its teams do not hold each seat once")
    return plan


def is_format_1(folder: Path) -> bool:
    """Such a tournament goes on with rotations of the seats, and version 1 of the weights."""
    return os.path.exists(folder / PLAN) and _read_plan(folder).format == _ROTATIONS_FORMAT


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
            if key not in ("format", "digests") and getattr(stored, key) != value:
                raise InputError(
                    f"{folder}: that tournament has other {key}; resume it with the same "
                    "arguments, or use another --out"
                )
        _check_digests(folder, stored, plan)
        if stored.format == _ROTATIONS_FORMAT:
            schedule.warnings += _old_format_warnings(plan)
        for played in _read_jobs(folder, stored):
            schedule.pairings[played.lineup].record(played)
        yield


def _check_digests(folder: Path, stored: _Plan, plan: _Plan) -> None:
    for agent, before, now in zip(plan.agents, stored.digests, plan.digests, strict=False):
        for name, digest in before.items():
            if now.get(name) != digest:
                what = name if name == agent else f"{name} of {agent}"
                raise InputError(
                    f"{folder}: {what} changed after this tournament began; restore it "
                    f"or use another --out, or, if it plays the same, delete its digest in {PLAN}"
                )


def _old_format_warnings(plan: _Plan) -> Iterator[str]:
    if len(plan.seatings(tuple(plan.lineups[0]))) > len(plan.lineups[0]):
        yield (
            "this tournament is of format 1, which only rotates the seats, so the order of the "
            "agents biases its ratings; a new one plays every permutation"
        )
    if names := [name for name, found in zip(plan.agents, plan.digests, strict=True) if found]:
        yield f"this tournament is of format 1, so edits to {', '.join(names)} cannot be detected"


def save(folder: Path, played: Played) -> None:
    about = {"lineup": played.lineup, "faults": played.faults}
    data = archive.pack("about", about, {name: getattr(played, name) for name in _ARRAYS})
    name = f"{'-'.join(map(str, played.lineup))}_{played.numbers[0]:08}.npz"
    _write(folder / GAMES / name, data)


def _write(path: Path, data: bytes) -> None:
    with file_errors(path, "fix that and add --resume"):
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, data)


def _read_jobs(folder: Path, plan: _Plan) -> Iterator[Played]:
    lineups = set(map(tuple, plan.lineups))
    for path in sorted((folder / GAMES).glob("[!.]*.npz")):
        played = None
        with contextlib.suppress(InputError):
            header, arrays = archive.unpack(path, "about", _ARRAYS)
            about = validated(_JobHeader, header, path)
            columns: dict[str, Any] = dict(zip(_ARRAYS, arrays, strict=True))
            if (lineup := tuple(about.lineup)) in lineups:
                played = Played(lineup, plan.seatings(lineup), faults=about.faults, **columns)
        if played is None or not _is_valid(played, plan):
            raise InputError(f"{path}: damaged; delete it, and --resume will play its games again")
        yield played


def _is_valid(played: Played, plan: _Plan) -> bool:
    players = len(played.lineup)
    games = played.numbers.size * len(played.seatings)
    return bool(
        "".join(getattr(played, name).dtype.kind for name in _ARRAYS) == "iifii"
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


class StoredJob(NamedTuple):
    """G games of a tournament. `replay` builds one of them."""

    agent_ids: Array  # [G, P]
    returns: Array  # [G, P]
    replay: Callable[[int], Replay]


def stored_jobs(folder: Path) -> Iterator[StoredJob]:
    """In the order that gives a tournament's games their numbers."""
    plan = _read_plan(folder)
    for played in _read_jobs(folder, plan):
        agent_ids = np.tile(played.seatings, (len(played.numbers), 1))
        yield StoredJob(agent_ids, played.returns, functools.partial(_replay, folder, plan, played))


def lazy_games(folder: Path) -> Iterator[Callable[[], Replay]]:
    """For each game, a function that builds it."""
    for job in stored_jobs(folder):
        for game in range(len(job.returns)):
            yield functools.partial(job.replay, game)


def _replay(folder: Path, plan: _Plan, played: Played, game: int) -> Replay:
    number = played.numbers[game // len(played.seatings)]
    with error_context(f"{folder / PLAN}: opening {number}"):
        start = Position.from_text(plan.openings[number])
        if start.players != len(played.lineup):
            raise InputError(f"it is not for {len(played.lineup)} players")
    return played.replay(
        game, with_map_name(start, plan.maps[number % len(plan.maps)]), plan.agents
    )
