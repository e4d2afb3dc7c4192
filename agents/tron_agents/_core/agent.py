"""`Agent`, and the copies of one that play one seat of one game each."""

import copy
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, SupportsIndex, TypeVar

import numpy as np

from tron_agents._core.analysis import Analysis, BatchAnalysis, batch_analysis, wanted_reports
from tron_agents._core.turns import Turns
from tron_agents._user_code.loader import by_source, describe
from tron_env import BatchEnv, InputError, Position, States
from tron_env._core.batch_kernels import FORFEIT
from tron_env._core.engine import Engine
from tron_env._core.position import check_legal, game_of, record_of
from tron_env._core.rng import MAX_SEED
from tron_env._core.views import from_view
from tron_env._jit import Array
from tron_env._util.validate import check_int

T = TypeVar("T")
_SEED_SALT = -1


class Agent:
    """The base of all agents. Subclass it and define `act`.

    Environments and matches give each game and seat its own deep copy of such an agent, so it may
    keep any state. One that defines `act_batch` is shared by all games instead.
    """

    _spec: str | None = None

    @property
    def name(self) -> str:
        """The spec that made this agent, or else the name of its class. It can be set."""
        return self._spec or type(self).__name__

    @name.setter
    def name(self, name: str) -> None:
        self._spec = name

    def act(self, position: Position, seat: int) -> int:
        """Choose an action.

        Args:
            position: The game as it stands.
            seat: An active seat.

        Returns:
            An absolute action, as `position.play` takes it.

        Raises:
            InputError: From a built-in agent, if the seat is not active or it cannot play the game.
        """
        raise NotImplementedError(f"{type(self).__name__} must define act(self, position, seat)")

    def act_batch(self, env: BatchEnv | States, seats: Array | None = None) -> Array:
        """Choose actions in N games.

        By default it asks a copy of the agent for each game and seat. In a `BatchEnv` a copy lasts
        as long as its game, and is told of each step. `States` have no past, so there it lasts for
        this one action.

        Args:
            env: The games. Environments and matches always pass a `BatchEnv`.
            seats: bool [N, P]: whom to act for, by default all. Inactive seats are skipped.

        Returns:
            int [N, P], in the action mode of a `BatchEnv` and absolute for `States`; 0 for the
                other seats.

        Raises:
            InputError: If an action is illegal, or the agent cannot play this game.
        """
        turns = Turns.in_batch(env, seats)
        engine = turns.engine
        chosen = _ask_lasting(self, turns, engine, seats) if engine else _ask_once(self, turns)
        return turns.scatter(turns.to_mode(np.array(chosen, np.int64)))

    def analyse(self, position: Position, seat: int) -> Analysis:
        """Evaluate each action. Only agents that search or look ahead can.

        Args:
            position: The game as it stands.
            seat: An active seat.

        Returns:
            The values of all actions, and the principal variation.

        Raises:
            InputError: If this agent cannot analyse, or the seat is not active.
        """
        raise InputError(f"{self.name} cannot analyse; use a search agent such as alphabeta")

    def analyse_batch(self, env: BatchEnv | States, seats: Array | None = None) -> BatchAnalysis:
        """`analyse` in N games.

        Args:
            env: The games.
            seats: bool [N, P]: whom to analyse for, by default all. Inactive seats are skipped.

        Returns:
            The results, in the action mode of a `BatchEnv` and absolute for `States`.

        Raises:
            InputError: If this agent cannot analyse, or the result is too large.
        """
        turns = Turns.in_batch(env, seats)
        reports = wanted_reports(turns)
        actions = np.zeros(len(reports), np.int64)
        for k, (game, seat) in enumerate(turns.pairs.tolist()):
            found = self.analyse(turns.position(game), seat)
            actions[k] = found.action
            for name in "values", "proven", "strategy", "depth", "nodes":
                if (value := getattr(found, name)) is not None:
                    reports[name][k] = value
        return batch_analysis(turns, actions, reports)

    def on_start(self, position: Position, seat: int, seed: int) -> None:
        """Called when a game begins.

        Args:
            position: The start.
            seat: This agent's seat.
            seed: Draw random numbers from it, and a match is repeatable.
        """

    def on_step(self, position: Position, actions: dict[int, int]) -> None:
        """Called after each step.

        Args:
            position: The new position.
            actions: By seat, the absolute actions that led to it.
        """

    def on_end(self, position: Position) -> None:
        """Called when the game is over, or is abandoned.

        Args:
            position: The last position.
        """

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """A class from a user's file is pickled with its source: no import would find it."""
        plain = super().__reduce_ex__(max(2, int(protocol)))
        return *(by_source(type(self)) or plain[:2]), *plain[2:]


def _ask_lasting(agent: Agent, turns: Turns, engine: Engine, seats: Array | None) -> list[int]:
    """Seats that wait get their copies too, so that these miss no step."""
    copies = engine.watchers.get(id(agent))
    if not isinstance(copies, Copies):
        copies = Copies(engine, agent)
    pairs = np.argwhere(np.logical_and(turns.states.playing, True if seats is None else seats))
    copies.start(pairs, [agent] * len(pairs))
    return [copies.act(game, seat) for game, seat in turns.pairs.tolist()]


def _ask_once(agent: Agent, turns: Turns) -> list[int]:
    """Each copy is seeded by its position and seat, so the answers are repeatable."""
    keys = turns.states.keys().tolist()
    return [
        act_once(agent, turns.position(game), seat, (keys[game] + seat) % MAX_SEED)
        for game, seat in turns.pairs.tolist()
    ]


@dataclass
class _Game:
    position: Position  # the last that its players were told of
    players: dict[int, Agent] = field(default_factory=dict)  # by seat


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

    def start(self, pairs: Array, agents: Sequence[Agent]) -> None:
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


def act_once(agent: Agent, position: Position, seat: int, seed: int) -> int:
    """Ask a copy that lasts for this one action."""
    player = _deep_copy(agent)
    player.on_start(position, seat, seed)
    action = checked_action(player, position, seat)
    player.on_end(position)
    return action


def checked_action(agent: Agent, position: Position, seat: int) -> int:
    last = len(game_of(position).action_names) - 1
    action = check_int(f"the action of {agent.name}", agent.act(position, seat), 0, last)
    check_legal(position, seat, action)
    return action


def _deep_copy(agent: Agent) -> Agent:
    try:
        return copy.deepcopy(agent)
    except Exception as error:
        raise InputError(
            f"{agent.name} cannot be copied for each game ({describe(error)}); "
            "open such resources in on_start, or define __deepcopy__"
        ) from error
