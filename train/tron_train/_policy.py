"""A trained network as an agent."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from tron_agents._agent import Batched
from tron_env import InputError, Position
from tron_env._errors import one_of, real
from tron_env._game import Game
from tron_env._jit import Array
from tron_env._rules import players_of
from tron_env._views import from_view, look
from tron_train._checkpoint import Checkpoint, Needs
from tron_train._networks import PolicyValue


class Policy(Batched):
    """One forward pass a move. It plays its best move, or samples at a `temperature` above 0."""

    _trusted = True
    _seconds_a_move = 1e-5

    def __init__(
        self, network: PolicyValue, needs: Needs, temperature: float = 0.0, seed: int | None = None
    ) -> None:
        super().__init__(seed)
        self._network, self._needs = network, needs
        self._temperature = real("temperature", temperature, 0, 100)
        example = Position.from_text(needs.example)
        self._home, self._like, self._view = (
            (needs.game, example.players),
            example._state,
            needs.view(),
        )

    @torch.no_grad()
    def _decide(self, game: Game, states: Array, pairs: Array, noise: Array) -> Array:
        states = self._fitted(game, states)
        view = game.view(states[:1], self._needs.observation, self._needs.actions)
        device = next(self._network.parameters()).device
        seen, masks = (torch.from_numpy(a).to(device) for a in look(game, view, states, pairs))
        log_probs = self._network(seen, masks)[0].cpu().numpy()
        if self._temperature:
            odds = np.exp((log_probs - log_probs.max(1, keepdims=True)) / self._temperature).cumsum(
                1
            )
            uniform = (noise & 0xFFFFFFFF) / 2**32
            chosen = (odds > uniform[:, None] * odds[:, -1:]).argmax(1)
        else:
            chosen = log_probs.argmax(1)
        return from_view(game, view, states, pairs, chosen)

    def _fitted(self, game: Game, states: Array) -> Array:
        """The states in a size that the network takes."""
        needs = self._needs
        if game.name != needs.game:
            raise InputError(
                f"{self.name} was trained for {needs.game}; play that, not {game.name}"
            )
        if not self._view.whole_board:
            return states
        if players_of(states) != players_of(self._like):
            raise InputError(
                f"{self.name} sees {players_of(self._like)} players; play with as many"
            )
        if needs.network.kind == "conv" or game.options_like(states[:1]) == game.options_like(
            self._like
        ):
            return states
        try:
            fitted = [game.fit(states[i : i + 1], self._like) for i in range(len(states))]
        except InputError as error:
            raise InputError(f"{self.name} has a network of a fixed size: {error}") from None
        return np.concatenate(fitted, dtype=self._like.dtype)


def load_agent(path: Path, settings: dict[str, Any]) -> Policy:
    """The entry point by which a path is an agent spec."""
    for name in settings:
        one_of("setting", name, ("temperature", "seed"))
    checkpoint = Checkpoint(path)
    return Policy(checkpoint.network(), checkpoint.description.needs, **settings)
