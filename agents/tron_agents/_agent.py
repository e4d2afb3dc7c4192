"""The `Agent` interface, and the base of agents that decide for many games at once."""

import copy
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, SupportsIndex
from weakref import WeakKeyDictionary

import numpy as np

from tron_agents._user_code import by_source, describe
from tron_env import BatchEnv, InputError, Position
from tron_env._errors import array, whole
from tron_env._game import Game
from tron_env._jit import Array
from tron_env._random import MAX_SEED, checked_seed
from tron_env._views import from_view, to_view

SEED_SALT = -1


@dataclass(frozen=True)
class Analysis:
    """What a search found for one seat, with the game's own action ids."""

    action: int
    values: Array  # float [A] in [-1, 1] from the seat's side; -1 for an illegal action
    proven: Array  # bool [A]: the value is the game's true one, given the worst replies
    depth: int
    nodes: int
    line: tuple[tuple[int, ...], ...]  # the expected steps, each for `position.play(*step)`


@dataclass(frozen=True)
class BatchAnalysis:
    """`Analysis` for a batch, in its action mode. Seats that were not analysed hold zeros."""

    actions: Array  # [N, P]
    values: Array  # [N, P, A]
    proven: Array  # [N, P, A]
    depth: Array  # [N, P]
    nodes: Array  # [N, P]


class Agent:
    """Subclass this and define `act`.

    Environments and matches give each game and seat its own deep copy of such an agent, so it may
    remember what it likes. One that defines `act_batch` is shared by all games instead.
    """

    _spec: str | None = None
    _home: tuple[str, int] | None = None  # the game and players that it was trained for
    _trusted = False  # whether an error in it is ours or the caller's, rather than a lost game
    _seconds_a_move = 1e-3  # a guess, from which matches size their jobs

    @property
    def name(self) -> str:
        """The spec that made this agent, or else the name of its class."""
        return self._spec or type(self).__name__

    @name.setter
    def name(self, name: str) -> None:
        self._spec = name

    def act(self, position: Position, seat: int) -> int:
        """The action of an active seat, as an id that `position.play` takes."""
        raise NotImplementedError(f"{type(self).__name__} must define act(self, position, seat)")

    def act_batch(self, env: BatchEnv, seats: Array | None = None) -> Array:
        """int [N, P] in the env's action mode, for the active ones of `seats` (bool [N, P])."""
        pairs = wanted_pairs(env, seats)
        return scatter(env, pairs, self._act_for(env, pairs))

    def analyse(self, position: Position, seat: int) -> Analysis:
        """The value of each action. Only agents that search or look ahead have this."""
        raise InputError(f"{self.name} cannot analyse; use a search agent such as alphabeta")

    def analyse_batch(self, env: BatchEnv, seats: Array | None = None) -> BatchAnalysis:
        """`analyse` for the active ones of `seats` (bool [N, P])."""
        pairs = wanted_pairs(env, seats)
        count = int(env.action_space.n)
        fields = [("values", np.float32, count), ("proven", bool, count)]
        columns = np.zeros(len(pairs), [("action", int), *fields, ("depth", int), ("nodes", int)])
        for k, (i, seat) in enumerate(pairs.tolist()):
            found = self.analyse(env.position(i), seat)
            columns[k] = found.action, found.values, found.proven, found.depth, found.nodes
        return batch_analysis(env, pairs, columns["action"], columns)

    def on_start(self, position: Position, seat: int, seed: int) -> None:
        """A game begins. Draw random numbers from `seed`, and the match will be repeatable."""

    def on_step(self, position: Position, actions: dict[int, int]) -> None:
        """The seats in `actions` have acted, and this is the new position."""

    def on_end(self, position: Position) -> None:
        """The game is over, or is being left in this position."""

    def _plays(self, game: str) -> bool:
        """False if it is known not to."""
        return self._home is None or self._home[0] == game

    def _check(self, position: Position) -> None:
        """Refuse a kind of game that this agent cannot play, before it is counted as a loss."""

    def _hurried(self, seconds: Callable[[float], float]) -> Self:
        """The agent with its time for a move changed by `seconds`, if it has a clock."""
        return self

    def _act_for(self, env: BatchEnv, pairs: Array) -> Array:
        """[B] actions in the env's mode for the (game, seat) in `pairs` [B, 2]."""
        copies = _COPIES.setdefault(env, {}).setdefault(id(self), (self, {}))[1]
        chosen, seeds = [], env._noise(SEED_SALT, pairs) % MAX_SEED
        for (i, seat), seed in zip(pairs.tolist(), seeds.tolist(), strict=True):
            position, serial = env.position(i), int(env._origins["serial"][i])
            if (i, seat) not in copies or copies[i, seat][0] != serial:
                copies[i, seat] = serial, fresh_copy(self)
                copies[i, seat][1].on_start(position, seat, seed)
            chosen.append(checked_action(copies[i, seat][1], position, seat))
        return to_view(env._game, env._view, env._states, pairs, np.array(chosen, np.int64))

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """A class from a user's file is pickled with its source: no import would find it."""
        plain = super().__reduce_ex__(max(2, int(protocol)))
        return *(by_source(type(self)) or plain[:2]), *plain[2:]


# For `act_batch`: by env, agent and (game, seat), the game's serial number and the agent's copy.
_COPIES: WeakKeyDictionary[
    BatchEnv, dict[int, tuple[Agent, dict[tuple[int, int], tuple[int, Agent]]]]
] = WeakKeyDictionary()


class Batched(Agent):
    """An agent with no memory, that needs no Python for each game.

    In a batch its random numbers come from each game's own stream, so games do not affect each
    other and the env is untouched. `act` draws them from a stream of the agent's.
    """

    _seconds_a_move = 1e-6

    def __init__(self, seed: int | None = None) -> None:
        self._salt = 0 if seed is None else checked_seed(seed)
        self._rng = np.random.default_rng(secrets.randbits(64) if seed is None else self._salt)

    def _decide(self, game: Game, states: Array, pairs: Array, noise: Array) -> Array:
        """[B] the game's own action ids, given 64 random bits for each of `pairs` [B, 2]."""
        raise NotImplementedError

    def act(self, position: Position, seat: int) -> int:
        return int(self._decide(*self._one(position, seat))[0])

    def _act_for(self, env: BatchEnv, pairs: Array) -> Array:
        chosen = self._decide(*self._many(env, pairs))
        return to_view(env._game, env._view, env._states, pairs, chosen)

    def _one(self, position: Position, seat: int) -> tuple[Game, Array, Array, Array]:
        if not isinstance(position, Position):
            raise InputError(f"agents act on a Position, not on {type(position).__name__}")
        if position._seat(seat) not in position.active:
            raise InputError(f"seat {seat} does not act now; the active ones are {position.active}")
        noise = self._rng.integers(1 << 63, size=1)
        return position._game, position._state, np.array([[0, int(seat)]]), noise

    def _many(self, env: BatchEnv, pairs: Array) -> tuple[Game, Array, Array, Array]:
        return env._game, env._states, pairs, env._noise(self._salt, pairs)


def wanted_pairs(env: BatchEnv, seats: Array | None) -> Array:
    if not isinstance(env, BatchEnv):
        raise InputError(f"batches are played on a BatchEnv, not on {type(env).__name__}")
    env._check_started()
    shape = env.num_envs, env.players
    return env._pairs(np.ones(shape, bool) if seats is None else array("seats", seats, shape, bool))


def scatter(env: BatchEnv, pairs: Array, values: Array) -> Array:
    """[N, P, ...] from `values` [B, ...] for `pairs`, with zeros elsewhere."""
    full = np.zeros((env.num_envs, env.players, *values.shape[1:]), values.dtype)
    full[pairs[:, 0], pairs[:, 1]] = values
    return full


def batch_analysis(env: BatchEnv, pairs: Array, actions: Array, reports: Array) -> BatchAnalysis:
    """From `actions` [B] and records [B] with the other fields, by the game's own action ids."""
    view = env._game, env._view, env._states, pairs
    order = from_view(*view, np.indices(reports["values"].shape)[1])
    values, proven = (np.take_along_axis(reports[k], order, 1) for k in ("values", "proven"))
    columns = to_view(*view, actions), values, proven > 0, reports["depth"], reports["nodes"]
    return BatchAnalysis(*(scatter(env, pairs, column) for column in columns))


def checked_action(agent: Agent, position: Position, seat: int) -> int:
    last = len(position._game.action_names) - 1
    action = whole(f"the action of {agent.name}", agent.act(position, seat), 0, last)
    position._check_legal(seat, action)
    return action


def fresh_copy(agent: Agent) -> Agent:
    try:
        return copy.deepcopy(agent)
    except Exception as error:
        raise InputError(
            f"{agent.name} cannot be copied for each game ({describe(error)}); "
            "open such resources in on_start, or define __deepcopy__"
        ) from error
