"""Agents that play by a network: one of their own, or else the shipped one for each game."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from tron_agents._core.built_in import BuiltIn
from tron_agents._networks.model import Model
from tron_agents._networks.shipped import VERSION, shipped_files, shipped_model
from tron_env import InputError, Position, States
from tron_env._core.game import Game, find_game, split_radius
from tron_env._util.errors import error_context
from tron_env._util.validate import check_int


class Learned(BuiltIn):
    _kind: str  # its name among the shipped weights
    _own: Model | None = None
    _version: int | None = None  # of the shipped weights, if one was asked for

    def set_version(self, version: int | None) -> None:
        self._version = None if version is None else check_int("version", version, 1, VERSION)

    def pinned(self, version: int) -> Self:
        """A copy that plays this version of the shipped weights, unless it names other weights."""
        agent = copy.copy(self)
        agent.set_version(self._version or version)
        return agent

    def with_model(self, model: Model) -> Self:
        """With this network in place of the shipped ones."""
        if self._version is not None:
            raise InputError("version chooses among the shipped weights; leave it out for a run")
        self._own = model
        if model.example:
            self.set_trained_for(model.example)
        self.radius = model.view.radius if model.example else split_radius(model.observation)[1]
        return self

    def with_network(self, network, observation):  # type: ignore[no-untyped-def]
        return self.with_model(network[0].model(network[1], observation))

    def plays(self, game: str) -> bool:
        return super().plays(game) if self._own else game in self.shipped_files()

    def check(self, position: Position) -> None:
        if self._own and not self._own.example:  # It may be for any game, with any observation.
            with error_context(self.name):
                self._own.view_in(States([position]))

    def weights_digest(self, game: str) -> str | None:
        """The SHA-256 of the weights that it plays this game with, if they are from a file."""
        return self._model(find_game(game)).digest

    def shipped_files(self) -> Mapping[str, Path]:
        """The weights that it plays each game with; none if it has a network of its own."""
        return {} if self._own else shipped_files(self._kind, self._version or VERSION)

    def _model(self, game: Game) -> Model:
        model = self._own or shipped_model(self._kind, self._version or VERSION, game.name)
        if model.example and game.name != model.example.game:
            raise InputError(f"it was trained for {model.example.game}; play that, not {game.name}")
        return model
