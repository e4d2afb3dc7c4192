"""A trained network as an agent that does not search."""

import numpy as np

from tron_agents._agent import Batched
from tron_agents._learned import Brain, Learned
from tron_env import InputError, Position
from tron_env._errors import at, real
from tron_env._game import Game
from tron_env._jit import Array
from tron_env._rules import players_of
from tron_env._views import from_view, look


class Policy(Learned, Batched):
    """A trained network: one forward pass a move, and no search."""

    _kind, _trusted = "policy", True
    _seconds_a_move = 1e-5

    def __init__(self, *, temperature: float = 0.0, seed: int | None = None) -> None:
        super().__init__(seed)
        self._temperature = real("temperature", temperature, 0, 100)

    def probabilities(self, position: Position, seat: int) -> Array:
        """float [A]: the chance that the network gives to each action."""
        logits = self._logits(*self._one(position, seat)[:3])[0].astype(np.float64)
        odds: Array = np.exp(logits - logits.max())
        return odds / float(odds.sum())

    def _decide(self, game: Game, states: Array, pairs: Array, noise: Array) -> Array:
        logits = self._logits(game, states, pairs)
        if self._temperature:
            odds = np.exp((logits - logits.max(1, keepdims=True)) / self._temperature).cumsum(1)
            logits = odds > (noise[:, None] & 0xFFFFFFFF) / 2**32 * odds[:, -1:]
        return np.asarray(logits.argmax(1))

    def _logits(self, game: Game, states: Array, pairs: Array) -> Array:
        """[B, A] by the game's own action ids; minus infinity for those that are masked."""
        with at(self.name):
            brain = self._brain(game)
            states = _fitted(brain, game, states)
        view = game.view(states[:1], brain.view.observation, brain.view.actions)
        seen, masks = look(game, view, states, pairs)
        scores = np.where(masks, np.nan_to_num(brain.forward(seen)[:, 1:]), -np.inf)
        if view.actions != game.action_modes[0]:
            ids = from_view(game, view, states, pairs, np.indices(scores.shape)[1])
            np.put_along_axis(scores, ids, scores.copy(), axis=1)
        return scores


def _fitted(brain: Brain, game: Game, states: Array) -> Array:
    """The states in a size that the network takes."""
    if not brain.view.whole_board:
        return states
    like, players = brain.example._state, brain.example.players
    if players_of(states) != players:
        raise InputError(f"it sees {players} players; play with as many")
    same = game.options_like(states[:1]) == game.options_like(like)
    if same or brain.needs.network.kind == "conv":
        return states
    with at("it has a network of a fixed size"):
        fitted = [game.fit(states[i : i + 1], like) for i in range(len(states))]
    return np.concatenate(fitted, dtype=like.dtype)
