"""The arguments that `match`, `evaluate` and `tournament` share."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tron_agents._core.agent import Agent
from tron_agents._core.built_in import traits
from tron_agents._external.agent import External
from tron_agents._registry.specs import Spec, make
from tron_env._internal import DEFAULT_GAME

Progress = Callable[[int, int], object]  # called with the games played and the total


@dataclasses.dataclass(frozen=True)
class Settings:
    """`match` documents the fields."""

    game: str | None
    games: int | None
    seed: int
    move_ms: float | None
    first_move_ms: float | None
    workers: int | None
    ray: str | None
    progress: Progress | None
    options: Mapping[str, Any]

    def make_agents(self, specs: Sequence[Spec]) -> list[Agent]:
        """The agents, with the time limits set on those that are programs."""
        return [
            one.with_limits(self.move_ms, self.first_move_ms) if isinstance(one, External) else one
            for one in map(make, specs)
        ]

    def with_defaults(self, agents: Sequence[Agent]) -> "Settings":
        """The game and its players default to those of the first trained agent."""
        trained = (traits(agent).trained_for for agent in agents)
        default, players = next(filter(None, trained), (DEFAULT_GAME, 2))
        game = default if self.game is None else self.game
        options = {"map" if k == "maps" else k: v for k, v in self.options.items() if v is not None}
        if players > 2 and game == default:
            options.setdefault("players", players)
        return dataclasses.replace(self, game=game, options=options)
