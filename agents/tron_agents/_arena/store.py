"""A tournament's folder: its plan, and one atomic file for each job as it ends."""

import contextlib
import io
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tron_agents._arena.contest import Contest
from tron_agents._arena.referee import Played
from tron_agents._replay import Replay
from tron_env import InputError, Position
from tron_env._files import locked, write_atomically

FORMAT = 1
PLAN, GAMES = "tournament.json", "games"
_ARRAYS = ("numbers", "seeds", "returns", "steps", "moves")
_DAMAGE = (OSError, ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile)


def _plan_of(contest: Contest, limits: list[float | None]) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "agents": contest.names,
        "seed": contest.seed,
        "limits": limits,
        "maps": contest.maps,
        "lineups": list(map(list, contest.pairings)),
        "openings": [contest.opening(number).to_text() for number in range(contest.count)],
    }


def _read_plan(folder: Path) -> dict[str, Any]:
    try:
        plan: dict[str, Any] = json.loads((folder / PLAN).read_bytes())
        version = plan["format"]
        for key in ("agents", "maps", "lineups", "openings"):
            len(plan[key])
    except _DAMAGE:
        raise InputError(f"{folder}: no whole {PLAN} here; name a folder of a tournament") from None
    if version != FORMAT:
        raise InputError(f"{folder}: format {version!r} is not known here; upgrade tron-env")
    return plan


@contextlib.contextmanager
def claim(
    folder: Path, contest: Contest, limits: list[float | None], resume: bool
) -> Iterator[None]:
    """Hold the folder for this process, and enter the games that it has already."""
    plan = _plan_of(contest, limits)
    with locked(folder):
        if not any(not path.name.startswith(".") for path in folder.iterdir()):
            _write(folder / PLAN, json.dumps(plan).encode())
        elif not resume:
            raise InputError(
                f"{folder}: it holds files already; add --resume, or use another --out"
            )
        stored = _read_plan(folder)
        for key in plan:
            if stored.get(key) != plan[key]:
                raise InputError(
                    f"{folder}: that tournament has other {key}; resume it with the same "
                    "arguments, or use another --out"
                )
        for played in _stored_jobs(folder, plan):
            contest.pairings[played.lineup].enter(played)
        yield


def save(folder: Path, played: Played) -> None:
    data, about = io.BytesIO(), json.dumps({"lineup": played.lineup, "faults": played.faults})
    arrays = {name: getattr(played, name) for name in _ARRAYS}
    np.savez_compressed(data, about=np.array(about), **arrays)
    name = f"{'-'.join(map(str, played.lineup))}_{played.numbers[0]:08}.npz"
    _write(folder / GAMES / name, data.getvalue())


def _write(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, data)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; mend that and add --resume") from None


def _stored_jobs(folder: Path, plan: dict[str, Any]) -> Iterator[Played]:
    for path in sorted((folder / GAMES).glob("[!.]*.npz")):
        try:
            with path.open("rb") as stream, np.load(stream, allow_pickle=False) as file:
                about, arrays = json.loads(str(file["about"])), {k: file[k] for k in _ARRAYS}
            played = Played(tuple(about["lineup"]), faults=about["faults"], **arrays)
            players, numbers = len(played.lineup), played.numbers
            whole = (
                list(played.lineup) in plan["lineups"]
                and 0 <= numbers.min() <= numbers.max() < len(plan["openings"])
                and played.returns.shape == (len(numbers) * players, players)
                and played.moves.shape == (played.steps.sum(), players)
            )
        except _DAMAGE:
            whole = False
        if not whole:
            raise InputError(f"{path}: damaged; delete it, and --resume will play its games again")
        yield played


def stored_replays(folder: Path, about: int | None = None) -> Iterator[Replay]:
    """All games, or those of as many first openings as make `about` this many, and at least one."""
    plan = _read_plan(folder)
    openings = (
        len(plan["openings"]) if about is None else max(1, about // sum(map(len, plan["lineups"])))
    )
    for played in _stored_jobs(folder, plan):
        for k, number in enumerate(played.numbers[played.numbers < openings]):
            start = Position.from_text(plan["openings"][number])
            named = Position(start._game, start._state, plan["maps"][number % len(plan["maps"])])
            yield from played.replays(k, named, plan["agents"])
