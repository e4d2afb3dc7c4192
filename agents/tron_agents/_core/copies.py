"""The copies of an agent that play one seat of one game each, and what becomes of their errors."""

import copy
import traceback
from collections.abc import Callable
from typing import Protocol, TypeVar

from tron_agents._user_code.loader import describe
from tron_env import InputError, Position
from tron_env._core.batch_kernels import FORFEIT
from tron_env._core.engine import Engine
from tron_env._core.position import check_legal, game_of
from tron_env._core.rng import MAX_SEED
from tron_env._jit import Array
from tron_env._util.validate import check_int

T = TypeVar("T")
_SEED_SALT = -1


class Player(Protocol):
    """The part of `Agent` that plays one game."""

    @property
    def name(self) -> str: ...

    def act(self, position: Position, seat: int) -> int: ...

    def on_start(self, position: Position, seat: int, seed: int) -> None: ...

    def on_step(self, position: Position, actions: dict[int, int]) -> None: ...

    def on_end(self, position: Position) -> None: ...


class Copies:
    """An agent's error is raised, unless this is a `referee`. Then its seat forfeits, and `faults`
    and `tracebacks` have its first error under (game, seat).
    """

    def __init__(self, referee: bool = False) -> None:
        self.referee = referee
        self.by_game: dict[int, dict[int, Player]] = {}
        self.faults: dict[tuple[int, int], str] = {}
        self.tracebacks: dict[tuple[int, int], str] = {}

    def start(self, game: int, seat: int, agent: Player, position: Position, seed: int) -> None:
        """Seat a new copy of `agent`."""
        player = self.by_game.setdefault(game, {})[seat] = _deep_copy(agent)
        self._guarded(game, seat, player.on_start, position, seat, seed)

    def act(self, game: int, seat: int, position: Position) -> int:
        """A legal absolute action, or FORFEIT."""
        if (game, seat) in self.faults:
            return FORFEIT
        player = self.by_game[game][seat]
        action = self._guarded(game, seat, checked_action, player, position, seat)
        return FORFEIT if action is None else action

    def notify(self, game: int, position: Position, actions: dict[int, int]) -> None:
        """Tell the copies in a game of a step."""
        for seat, player in self.by_game.get(game, {}).items():
            self._guarded(game, seat, player.on_step, position, dict(actions))

    def end(self, game: int, position: Position) -> None:
        """Tell the copies in a game that it has ended, and drop them."""
        for seat, player in self.by_game.pop(game, {}).items():
            self._guarded(game, seat, player.on_end, position)

    def record_fault(self, game: int, seat: int, error: BaseException) -> None:
        if (game, seat) not in self.faults:
            self.faults[game, seat] = describe(error)
            self.tracebacks[game, seat] = "".join(traceback.format_exception(error))

    def _guarded(self, game: int, seat: int, call: Callable[..., T], *args: object) -> T | None:
        try:
            return call(*args)
        except (Exception, SystemExit) as error:
            if not self.referee:
                raise
            self.record_fault(game, seat, error)
            return None


def start_seeds(engine: Engine, pairs: Array) -> list[int]:
    """The seeds for `on_start` of the (game, seat) in `pairs` [B, 2]."""
    return list(map(int, engine.rng_keys(_SEED_SALT, pairs) % MAX_SEED))


def checked_action(agent: Player, position: Position, seat: int) -> int:
    last = len(game_of(position).action_names) - 1
    action = check_int(f"the action of {agent.name}", agent.act(position, seat), 0, last)
    check_legal(position, seat, action)
    return action


def _deep_copy(agent: Player) -> Player:
    try:
        return copy.deepcopy(agent)
    except Exception as error:
        raise InputError(
            f"{agent.name} cannot be copied for each game ({describe(error)}); "
            "open such resources in on_start, or define __deepcopy__"
        ) from error
