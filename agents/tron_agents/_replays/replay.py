"""`Replay`: a played game, and files of them."""

import functools
import json
import os
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tron_agents._storage.formats import Format
from tron_env import InputError, Position
from tron_env._core.batch_kernels import FORFEIT
from tron_env._core.position import game_of
from tron_env._util.errors import error_context
from tron_env._util.files import MAX_TEXT, check_new, expand_path, file_errors, write_new

REPLAYS = Format("replays")
WALKOVER = -3  # in place of the mover's action: the waiting seats have resigned
_MARKS = {"-": FORFEIT, "+": WALKOVER}


@dataclass(frozen=True)
class Replay:
    """A played game. In a notebook it is displayed in the viewer.

    Attributes:
        start: The first position.
        agents: The agents' names, by seat. They are never run.
        seed: The seed of the game.
        moves: For each step, the absolute actions of the active seats. -1 forfeits, and -3 says
            that the waiting seats resigned.
        faults: A seat and its agent's error, for each forfeit that was a fault.
        unfinished: Whether the game was saved before its end. Only then may its moves stop early.
    """

    start: Position
    agents: tuple[str, ...]
    seed: int
    moves: tuple[tuple[int, ...], ...]
    faults: tuple[tuple[int, str], ...] = ()
    unfinished: bool = False

    def positions(self) -> Iterator[Position]:
        """Play the game again.

        Yields:
            The start, and the position after each step.

        Raises:
            InputError: If a step is illegal.
        """
        position = self.start
        yield position
        for number, step in enumerate(self.moves, 1):
            with error_context(f"step {number}"):
                position = after(position, step)
            yield position

    @functools.cached_property
    def end(self) -> Position:
        """The position after the last step."""
        return deque(self.positions(), maxlen=1)[0]

    def _repr_html_(self) -> str:
        from tron_app._viewer.page import notebook_html  # the one import from a higher layer

        return notebook_html(self)


def after(position: Position, step: tuple[int, ...]) -> Position:
    if position.over:
        raise InputError("the game has ended already")
    if step == (WALKOVER,):
        return position.forfeit(*(seat for seat in position.playing if seat not in position.active))
    if FORFEIT in step and len(step) == len(position.active):
        leaving = [seat for seat, a in zip(position.active, step, strict=True) if a == FORFEIT]
        position = position.forfeit(*leaving)
        step = tuple(a for a in step if a != FORFEIT)
        if position.over or not step:
            return position
    return position.play(*step)


def to_line(replay: Replay) -> str:
    names = dict(enumerate(game_of(replay.start).action_names))
    names |= {action: mark for mark, action in _MARKS.items()}
    game: dict[str, object] = {
        "map": replay.start.map_name,
        "agents": replay.agents,
        "seed": replay.seed,
        "start": replay.start.to_text(),
        "moves": " ".join(",".join(names[action] for action in step) for step in replay.moves),
    }
    optional = {"faults": replay.faults, "unfinished": replay.unfinished}
    game |= {key: value for key, value in optional.items() if value}
    line = json.dumps(game, separators=(",", ":"))
    if len(line) >= MAX_TEXT:
        raise InputError("a game with its names and faults is over the limit of 1 MiB")
    return line


def from_line(line: str) -> Replay:
    try:
        # A float would round a seed that some tool wrote with ".0".
        game = json.loads(line, parse_float=lambda text: text.removesuffix(".0"))
        start = Position.from_text(game["start"], str(game["map"]))
        agents = tuple(map(str, game["agents"]))
        seed = int(game["seed"])
        steps = [step.split(",") for step in game["moves"].split()]
        faults = tuple((int(seat), str(error)) for seat, error in game.get("faults", ()))
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise InputError("not a game: it needs map, agents, seed, start and moves") from None
    if len(agents) != start.players:
        raise InputError(f"it names {len(agents)} agents for {start.players} seats")
    if not all(0 <= seat < start.players for seat, _ in faults):
        raise InputError("it has a fault of a seat that is not in the game")
    moves = tuple(tuple(_MARKS.get(a) or start.parse(a) for a in s) for s in steps)
    return Replay(start, agents, seed, moves, faults, unfinished=game.get("unfinished") is True)


def to_lines(replays: Iterable[Replay]) -> Iterator[str]:
    yield json.dumps(REPLAYS.header) + "\n"
    yield from (f"{to_line(replay)}\n" for replay in replays)


def save_replays(path: str | os.PathLike[str], replays: Iterable[Replay]) -> None:
    """Write a replay file: a line with its version, then a line of JSON for each game.

    Args:
        path: A new file. It is written atomically.
        replays: The games, which are written as they come.

    Raises:
        InputError: If the file exists, or cannot be written.
    """
    check_new(expand_path(path))
    write_replays(path, replays, "save it elsewhere")


def write_replays(path: str | os.PathLike[str], replays: Iterable[Replay], hint: str) -> None:
    """After the work: if a file has appeared at `path` since `check_new`, beside that."""
    with file_errors(path, hint):
        write_new(expand_path(path), map(str.encode, to_lines(replays)))
