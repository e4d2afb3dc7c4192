"""Which network an agent plays by: one of its own, or else the shipped one for each game."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tron_agents._networks.model import Model
from tron_agents._networks.shipped import VERSION, shipped_files, shipped_model
from tron_env import InputError, Position, States
from tron_env._util.validate import check_int


@dataclass(frozen=True)
class ModelChoice:
    kind: str = ""  # the agent's name among the shipped weights; empty if it has no network
    version: int | None = None  # of the shipped weights, if one was asked for
    own: Model | None = None

    def __post_init__(self) -> None:
        if self.version is not None:
            check_int("version", self.version, 1, VERSION)

    def with_own(self, model: Model) -> "ModelChoice":
        if self.version is not None:
            raise InputError("version chooses among the shipped weights; leave it out for a run")
        return ModelChoice(self.kind, own=model)

    def shipped_files(self) -> Mapping[str, Path]:
        """By game; none if it has a network of its own."""
        return shipped_files(self.kind, self._version) if self.kind and not self.own else {}

    def covers(self, game: str) -> bool:
        """False if the shipped weights leave it out."""
        return not self.kind or self.own is not None or game in self.shipped_files()

    def check(self, position: Position) -> None:
        """A user's module may be for any game, so refuse an observation that this one lacks."""
        if self.own and not self.own.example:
            self.own.view_in(States([position]))

    def for_game(self, game: str) -> Model:
        model = self.own or shipped_model(self.kind, self._version, game)
        if model.example and game != model.example.game:
            raise InputError(f"it was trained for {model.example.game}; play that, not {game}")
        return model

    @property
    def _version(self) -> int:
        return int(self.version or VERSION)
