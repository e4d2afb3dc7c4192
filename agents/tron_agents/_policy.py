"""A trained network as an agent that does not search."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from tron_agents._agent import Batched
from tron_agents._shipped import shipped, shipped_games
from tron_env import InputError, Position
from tron_env._errors import real
from tron_env._game import Game
from tron_env._jit import Array
from tron_env._rules import players_of
from tron_env._views import from_view, look

if TYPE_CHECKING:
    from tron_agents._checkpoint import Needs

Forward = Callable[[Array], Array]  # from observations [B, ...] to the value and logits [B, 1 + A]


class Player:
    """A network with what it needs to see a game."""

    def __init__(self, forward: Forward, needs: "Needs") -> None:
        self._forward, self._needs = forward, needs
        self.example, self._whole_board = needs.position(), needs.view().whole_board

    def logits(self, game: Game, states: Array, pairs: Array) -> Array:
        """[B, A] by the game's own action ids; minus infinity for those that are masked."""
        states = self._fitted(game, states)
        view = game.view(states[:1], self._needs.observation, self._needs.actions)
        seen, masks = look(game, view, states, pairs)
        scores = np.where(masks, np.nan_to_num(self._forward(seen)[:, 1:]), -np.inf)
        if view.actions != game.action_modes[0]:
            ids = from_view(game, view, states, pairs, np.indices(scores.shape)[1])
            np.put_along_axis(scores, ids, scores.copy(), axis=1)
        return scores

    def _fitted(self, game: Game, states: Array) -> Array:
        """The states in a size that the network takes."""
        like = self.example._state
        if game.name != self.example.game:
            raise InputError(f"it was trained for {self.example.game}; play that, not {game.name}")
        if not self._whole_board:
            return states
        if players_of(states) != self.example.players:
            raise InputError(f"it sees {self.example.players} players; play with as many")
        same = game.options_like(states[:1]) == game.options_like(like)
        if same or self._needs.network.kind == "conv":
            return states
        try:
            fitted = [game.fit(states[i : i + 1], like) for i in range(len(states))]
        except InputError as error:
            raise InputError(f"it has a network of a fixed size: {error}") from None
        return np.concatenate(fitted, dtype=like.dtype)


class Policy(Batched):
    """A trained network: one forward pass a move, and no search."""

    _trusted = True
    _seconds_a_move = 1e-5

    def __init__(self, *, temperature: float = 0.0, seed: int | None = None) -> None:
        super().__init__(seed)
        self._temperature = real("temperature", temperature, 0, 100)
        self._own: Player | None = None
        self._shipped: dict[str, Player] = {}

    def _using(self, forward: Forward, needs: "Needs") -> "Policy":
        """With this network in place of the shipped ones."""
        self._own = Player(forward, needs)
        self._home = self._own.example.game, self._own.example.players
        return self

    def probabilities(self, position: Position, seat: int) -> Array:
        """float [A]: the chance that the network gives to each action."""
        logits = self._logits(*self._one(position, seat)[:3])[0].astype(np.float64)
        odds: Array = np.exp(logits - logits.max())
        return odds / float(odds.sum())

    def _plays(self, game: str) -> bool:
        return super()._plays(game) if self._own else game in shipped_games("policy")

    def _decide(self, game: Game, states: Array, pairs: Array, noise: Array) -> Array:
        logits = self._logits(game, states, pairs)
        if self._temperature:
            odds = np.exp((logits - logits.max(1, keepdims=True)) / self._temperature).cumsum(1)
            logits = odds > (noise[:, None] & 0xFFFFFFFF) / 2**32 * odds[:, -1:]
        return np.asarray(logits.argmax(1))

    def _logits(self, game: Game, states: Array, pairs: Array) -> Array:
        try:
            if not (self._own or game.name in self._shipped):
                checkpoint = shipped("policy", game.name)
                self._shipped[game.name] = Player(checkpoint.mlp(), checkpoint.needs)
            return (self._own or self._shipped[game.name]).logits(game, states, pairs)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
