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

from tron_agents._arena.runner import INACTIVE, Played
from tron_agents._arena.schedule import Schedule
from tron_agents._arena.seatings import Lineup, permutations, rotations
from tron_agents._core.agent import Agent
from tron_agents._core.batch_agent import BatchAgent
from tron_agents._core.built_in import traits
from tron_agents._networks import shipped
from tron_agents._registry.specs import files_of
from tron_agents._replays.replay import Replay
from tron_agents._storage import archive
from tron_agents._storage.formats import Arrays, Format, Header
from tron_agents._storage.schema import StrictModel, validated
from tron_agents._user_code import identity
from tron_agents._user_code.identity import Digests
from tron_env import InputError, Position
from tron_env._core.hooks import MAX_SEATS
from tron_env._jit import Array
from tron_env._util.errors import error_context
from tron_env._util.files import file_errors, locked, write_atomically

PLAN = "tournament.json"
GAMES = "games"
_ARRAYS = ("numbers", "seeds", "returns", "steps", "moves")
_Names = Annotated[list[str], Field(min_length=1)]
_Lineup = Annotated[list[int], Field(min_length=2, max_length=MAX_SEATS)]


def _plan_to_2(plan: Header, _: Arrays) -> None:
    """Version 1 only rotated the seats, and had no digests."""
    plan["games_per_opening"] = len(plan["lineups"][0])
    plan["weights_version"] = 1
    plan["digests"] = [{} for _ in plan["agents"]]


def _plan_to_3(plan: Header, _: Arrays) -> None:
    """Version 2 played the first maps, and took a lambda's whole line for its source."""
    seatings = permutations(plan["lineups"][0][:MAX_SEATS], plan["agents"], plan.get("teams", ()))
    plan.setdefault("games_per_opening", len(seatings))
    plan.setdefault("weights_version", 2)
    plan["map_numbers"] = list(range(len(plan["maps"])))
    plan["digests"] = [
        {name: digest for name, digest in found.items() if "<lambda>" not in name}
        for found in plan.get("digests", [{}] * len(plan["agents"]))
    ]


def _job_to_2(job: Header, arrays: Arrays) -> None:
    """As many games to an opening as there are seats were the rotations."""
    is_rotated = arrays["steps"].size == arrays["numbers"].size * len(job["lineup"])
    job["seatings"] = rotations(job["lineup"][:MAX_SEATS]).tolist() if is_rotated else None


TOURNAMENT = Format("tournament", [_plan_to_2, _plan_to_3], unnamed=2)
JOB = Format("games", [_job_to_2], unnamed=1)


class Plan(StrictModel):
    agents: _Names
    seed: int
    limits: list[float | None]
    maps: _Names
    lineups: Annotated[list[_Lineup], Field(min_length=1)]
    openings: _Names
    teams: list[list[int]] = []  # the seats of each
    games_per_opening: Annotated[int, Field(ge=1)]
    map_numbers: list[Annotated[int, Field(ge=0)]]
    weights_version: int  # of the shipped weights
    digests: list[Digests]  # for each agent

    def seatings(self, lineup: Lineup) -> Array:
        return permutations(lineup, self.agents, self.teams)


class _JobHeader(StrictModel):
    lineup: _Lineup
    seatings: Annotated[list[_Lineup], Field(min_length=1)] | None  # None for all, in their order
    faults: list[Annotated[tuple[int, int, str], Field(strict=False)]]


def _read_plan(folder: Path) -> Plan:
    try:
        data = json.loads((folder / PLAN).read_bytes())
    except json.JSONDecodeError as error:  # Users edit it, to delete a digest.
        raise InputError(f"{folder / PLAN}: {error}; repair it") from None
    except (OSError, ValueError, RecursionError):
        raise InputError(f"{folder}: no whole {PLAN} here; name a folder of a tournament") from None
    with error_context(folder / PLAN):
        data = TOURNAMENT.read(data)
    plan = validated(Plan, data, folder / PLAN)
    if not all(0 <= agent < len(plan.agents) for lineup in plan.lineups for agent in lineup):
        raise InputError(f"{folder / PLAN}: a line-up has an agent that it does not name")
    seats = sorted(seat for team in plan.teams for seat in team)
    fits = all(plan.teams) and all(seats == list(range(len(lineup))) for lineup in plan.lineups)
    if plan.teams and not fits:
        raise InputError(f"{folder / PLAN}: its teams do not hold each seat once")
    if len(plan.digests) != len(plan.agents):
        raise InputError(f"{folder / PLAN}: digests needs a table for each agent, if only {{}}")
    return plan


def begun_in(folder: Path) -> Plan | None:
    return _read_plan(folder) if os.path.exists(folder / PLAN) else None


@contextlib.contextmanager
def claim(folder: Path, schedule: Schedule, resume: bool) -> Iterator[Callable[[Played], None]]:
    """Lock the folder, record the games that it holds, and yield a function that saves more."""
    with locked(folder), contextlib.ExitStack() as stack:
        is_new = all(path.name.startswith(".") for path in folder.iterdir())
        if not (is_new or resume):
            raise InputError(
                f"{folder}: it holds files already; add --resume, or use another --out"
            )
        stored = None if is_new else _read_plan(folder)
        plan = Plan.model_construct(
            agents=schedule.names,
            seed=schedule.seed,
            limits=[schedule.settings.move_ms, schedule.settings.first_move_ms],
            maps=schedule.maps,
            lineups=list(map(list, schedule.pairings)),
            openings=[schedule.opening(number).to_text() for number in range(schedule.count)],
            teams=list(map(list, schedule.teams)) if len(schedule.teams) < schedule.players else [],
            games_per_opening=schedule.games_per_opening,
            map_numbers=schedule.map_numbers,
            weights_version=stored.weights_version if stored else shipped.VERSION,
            digests=[
                stack.enter_context(_in_use(one, schedule.game.name)) for one in schedule.agents
            ],
        )
        if stored:
            _check_same(folder, stored, plan)
            for played in _read_jobs(folder, stored):
                schedule.pairings[played.lineup].record(played)
        if plan != stored:
            _write(folder / PLAN, json.dumps({**TOURNAMENT.header, **dict(plan)}).encode())
        yield functools.partial(_save, folder, plan)


@contextlib.contextmanager
def _in_use(agent: Agent, game: str) -> Iterator[Digests]:
    """Its identity, with the files that its spec names and the network that it plays."""
    files = files_of(agent)
    if isinstance(agent, BatchAgent) and (file := agent.models.shipped_files().get(game)):
        files.append(file)
    weights = traits(agent).weights_digest(game)
    with identity.in_use(agent, files) as digests:
        yield {**digests, "the weights": weights} if weights else digests


def _check_same(folder: Path, stored: Plan, plan: Plan) -> None:
    for key, value in plan:
        if key != "digests" and getattr(stored, key) != value:
            raise InputError(
                f"{folder}: that tournament has other {key}; resume it with the same "
                "arguments, or use another --out"
            )
    for agent, before, now in zip(plan.agents, stored.digests, plan.digests, strict=True):
        if changed := identity.changes(before, now):
            raise InputError(
                f"{folder}: {agent} changed after this tournament began, in {', '.join(changed)}; "
                f"restore it or use another --out, or, if it plays the same, delete that in {PLAN}"
            )


def _save(folder: Path, plan: Plan, played: Played) -> None:
    every = plan.seatings(played.lineup).tolist()
    seatings = played.seatings.tolist()
    header = {"lineup": played.lineup, "seatings": seatings, "faults": played.faults}
    name = f"{'-'.join(map(str, played.lineup))}_{played.numbers[0]:08}"
    if seatings != every:  # Another file has the rest of these openings.
        name += f"_{every.index(seatings[0]):02}"
    data = archive.encode(JOB, header, {key: getattr(played, key) for key in _ARRAYS})
    _write(folder / GAMES / f"{name}.npz", data)


def _write(path: Path, data: bytes) -> None:
    with file_errors(path, "fix that and add --resume"):
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, data)


def _read_jobs(folder: Path, plan: Plan) -> Iterator[Played]:
    for path in sorted((folder / GAMES).glob("[!.]*.npz")):
        try:
            yield _read_job(path, plan)
        except InputError as error:
            raise InputError(
                f"{path}: {error}. Without this file, --resume plays its games again"
            ) from None


def _read_job(path: Path, plan: Plan) -> Played:
    data, arrays = archive.read(JOB, path)
    header = validated(_JobHeader, data, "it is damaged")
    if header.lineup in plan.lineups and arrays.keys() == set(_ARRAYS):
        lineup = tuple(header.lineup)
        every = plan.seatings(lineup).tolist()
        seatings = header.seatings or every
        if all(seating in every for seating in seatings):
            columns: dict[str, Any] = arrays
            played = Played(lineup, np.array(seatings), faults=header.faults, **columns)
            if _is_valid(played, plan):
                return played
    raise InputError("it is damaged")


def _is_valid(played: Played, plan: Plan) -> bool:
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


def stored_games(folder: Path) -> Iterator[Callable[[], Replay]]:
    """For each game, a function that builds it."""
    for job in stored_jobs(folder):
        for game in range(len(job.returns)):
            yield functools.partial(job.replay, game)


def _replay(folder: Path, plan: Plan, played: Played, game: int) -> Replay:
    number = played.numbers[game // len(played.seatings)]
    with error_context(f"{folder / PLAN}: opening {number}"):
        start = Position.from_text(plan.openings[number], plan.maps[number % len(plan.maps)])
        if start.players != len(played.lineup):
            raise InputError(f"it is not for {len(played.lineup)} players")
    return played.replay(game, start, plan.agents)
