"""The copies of an agent that play one seat of one game each, and what becomes of their errors."""

import copy
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np

from tron_agents._user_code.loader import describe
from tron_env import InputError, Position
from tron_env._core.batch_kernels import FORFEIT
from tron_env._core.engine import Engine
from tron_env._core.position import check_legal, game_of, record_of
from tron_env._core.rng import MAX_SEED
from tron_env._core.views import from_view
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


@dataclass
class _Game:
    position: Position  # the last that its players were told of
    players: dict[int, Player] = field(default_factory=dict)  # by seat


class Copies:
    """The copies in one batch. They are told of each step and of the end, whoever steps it.

    An agent's error is raised, unless this is a `referee`. Then its seat forfeits, and `faults` and
    `tracebacks` have its first error under (game, seat). While any game has copies, they are found
    in `engine.watchers` under the id of their `owner`.
    """

    def __init__(self, engine: Engine, owner: object, referee: bool = False) -> None:
        self.referee = referee
        self.games: dict[int, _Game] = {}
        self.faults: dict[tuple[int, int], str] = {}
        self.tracebacks: dict[tuple[int, int], str] = {}
        self._engine = engine
        self._owner = owner

    def start(self, pairs: Array, agents: Sequence[Player]) -> None:
        """Seat a new copy of each of `agents` at the (game, seat) in `pairs` that has none."""
        pairs = np.ascontiguousarray(pairs)
        seeds = (self._engine.rng_keys(_SEED_SALT, pairs) % MAX_SEED).tolist()
        for (game, seat), agent, seed in zip(pairs.tolist(), agents, seeds, strict=True):
            if game not in self.games:
                self.games[game] = _Game(self._engine.position(game))
                self._engine.watch(id(self._owner), self)
            seated = self.games[game]
            if seat not in seated.players:
                player = seated.players[seat] = _deep_copy(agent)
                self._guarded(game, seat, player.on_start, seated.position, seat, seed)

    def act(self, game: int, seat: int) -> int:
        """A legal absolute action, or FORFEIT."""
        if (game, seat) in self.faults:
            return FORFEIT
        player = self.games[game].players[seat]
        action = self._guarded(
            game, seat, checked_action, player, self._engine.position(game), seat
        )
        return FORFEIT if action is None else action

    def on_step(self, after: Array) -> None:
        """`after` [N] has each state that was stepped, before any restart."""
        engine = self._engine
        stepped = engine.stepping & (engine.out.done | ~engine.origins["stopped"])
        for game in [game for game in self.games if stepped[game]]:
            seated = self.games[game]
            before = seated.position
            actions = self._actions_from(before, game)
            seated.position = Position(engine.game, after[game : game + 1], before.map_name)
            for seat, player in seated.players.items():
                self._guarded(game, seat, player.on_step, seated.position, dict(actions))
        self.on_reset(engine.out.done)

    def on_reset(self, games: Array) -> None:
        """Tell the copies in `games` (bool [N]) that these have ended, and drop them."""
        for game in [game for game in self.games if games[game]]:
            seated = self.games.pop(game)
            if not self.games:
                del self._engine.watchers[id(self._owner)]
            for seat, player in seated.players.items():
                self._guarded(game, seat, player.on_end, seated.position)

    def _actions_from(self, position: Position, game: int) -> dict[int, int]:
        """By seat, the absolute actions that a game has just taken in `position`."""
        engine = self._engine
        movers = [seat for seat in position.active if engine.actions[game, seat] != FORFEIT]
        pairs = np.array([[0, seat] for seat in movers], np.int64).reshape(-1, 2)
        taken = engine.actions[game, movers]
        absolute = from_view(engine.game, engine.view, record_of(position), pairs, taken)
        return dict(zip(movers, absolute.tolist(), strict=True))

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

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy of an engine has no watchers."""
        vars(self).update(state)
        if self.games:
            self._engine.watch(id(self._owner), self)


def act_once(agent: Player, position: Position, seat: int, seed: int) -> int:
    """Ask a copy that lasts for this one action."""
    player = _deep_copy(agent)
    player.on_start(position, seat, seed)
    action = checked_action(player, position, seat)
    player.on_end(position)
    return action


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
