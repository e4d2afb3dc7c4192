"""The bases of our own agents: what matches know of them, and acting without Python per game."""

import copy
import os
import secrets

import numpy as np

from tron_agents._core.agent import Agent
from tron_agents._core.turns import Turns
from tron_env import BatchEnv, Position, States
from tron_env._core.rng import check_seed
from tron_env._core.states import layout_of
from tron_env._jit import Array


class BuiltIn(Agent):
    """These members are apart from `Agent`, so that they cannot clash with a user's."""

    trained_for: tuple[str, int] | None = None  # a game and its number of players
    trained_teams: int | None = None  # the number of teams in that game, if it had any
    radius: int | None = None  # how far it sees, if not the whole state
    trusted = False  # If so, its errors are raised even in a match, and lose no game.
    made_from: object = None  # a user's arguments, which identify it
    seconds_per_move = 1e-3  # an estimate, by which matches size their jobs

    def set_trained_for(self, example: Position) -> None:
        self.trained_for = example.game, example.players
        if len(example.teams) < example.players:
            self.trained_teams = len(example.teams)

    def plays(self, game: str) -> bool:
        """False if it is known not to."""
        return self.trained_for is None or self.trained_for[0] == game

    def check(self, position: Position) -> None:
        """Refuse a kind of game that it cannot play, before that is counted as a loss."""

    def action_probs(self, states: States, pairs: Array) -> Array | None:
        """float [B, A]: how likely it is to play each absolute action, for `pairs` [B, 2].

        None unless that is known exactly, and depends on the position alone.
        """
        return None


_DEFAULTS = BuiltIn()


def traits(agent: Agent) -> BuiltIn:
    """The agent itself, or the defaults for a user's."""
    return agent if isinstance(agent, BuiltIn) else _DEFAULTS


def sample_actions(weights: Array, rng_keys: Array) -> Array:
    """[B] drawn in proportion to `weights` [B, A]."""
    cumulative = weights.cumsum(1)
    uniform = (rng_keys[:, None] & 0xFFFFFFFF) / 2**32
    return np.asarray((cumulative > uniform * cumulative[:, -1:]).argmax(1))


class Batched(BuiltIn):
    """An agent that keeps nothing between moves, and acts for a whole batch in one call.

    In a `BatchEnv` its RNG keys come from each game's own stream, so games do not affect each other
    and the env is untouched. Elsewhere they come from a generator of its own.
    """

    seconds_per_move = 1e-6

    def __init__(self, seed: int | None = None) -> None:
        self._salt = 0 if seed is None else check_seed(seed)
        self._rng = np.random.default_rng(secrets.randbits(64) if seed is None else self._salt)
        self._pid = os.getpid()

    def select_actions(self, states: States, pairs: Array, rng_keys: Array) -> Array:
        """Absolute actions [B] for the (game, seat) in `pairs` [B, 2], each with an RNG key."""
        raise NotImplementedError

    def _pure_probs(self, states: States, pairs: Array) -> Array:
        """`action_probs`, for an agent that leaves nothing to chance."""
        actions = self.select_actions(states, pairs, np.zeros(len(pairs), np.int64))
        probs = np.zeros((len(pairs), len(layout_of(states).game.action_names)))
        probs[np.arange(len(pairs)), actions] = 1
        return probs

    def act(self, position: Position, seat: int) -> int:
        return int(self.answer(Turns.single(position, seat))[0])

    def act_batch(self, env: BatchEnv | States, seats: Array | None = None) -> Array:
        turns = Turns.in_batch(env, seats)
        return turns.scatter(self.answer(turns))

    def answer(self, turns: Turns) -> Array:
        """Actions [B] in the mode of `turns`."""
        return turns.to_mode(self.select_actions(turns.states, turns.pairs, self._rng_keys(turns)))

    def _rng_keys(self, turns: Turns) -> Array:
        if turns.engine:
            return turns.engine.rng_keys(self._salt, turns.pairs)
        if self._pid != os.getpid():  # A fork may have left the generator's lock held.
            self._rng = copy.deepcopy(self._rng)
            self._pid = os.getpid()
        # The same as `integers(1 << 63)`, whose checks would take a third of a quick move.
        return (self._rng.bit_generator.random_raw(len(turns.pairs)) >> 1).view(np.int64)
