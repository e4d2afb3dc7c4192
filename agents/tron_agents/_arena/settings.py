"""The arguments that `match`, `evaluate` and `tournament` share."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from tron_agents._core.agent import Agent
from tron_agents._core.built_in import traits
from tron_agents._external.agent import External
from tron_agents._parallel.ray import LOCAL
from tron_agents._registry.specs import Spec, make
from tron_agents._search.budget import MAX_MS
from tron_env._core.game import DEFAULT_GAME
from tron_env._util.validate import check_float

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

    def __post_init__(self) -> None:
        for name, ms in self._time_limits().items():
            check_float(name, ms, 1, MAX_MS)

    def make_agents(self, specs: Sequence[Spec]) -> list[Agent]:
        """The agents, with the time limits set on those that are programs."""
        return [
            one.with_limits(self.move_ms, self.first_move_ms) if isinstance(one, External) else one
            for one in map(make, specs)
        ]

    def with_defaults(self, agents: Sequence[Agent]) -> "Settings":
        """The game, and its players with their teams, default to the first trained agent's."""
        example = next(filter(None, (traits(agent).trained_for for agent in agents)), None)
        default = example.game if example else DEFAULT_GAME
        game = default if self.game is None else self.game
        options = {k: v for k, v in self.options.items() if v is not None}
        if example and example.players > 2 and game == default and "players" not in options:
            options["players"] = example.players
            if len(example.teams) < example.players:
                options.setdefault("teams", len(example.teams))
        return dataclasses.replace(self, game=game, options=options)

    def warnings(self, agents: Sequence[Agent]) -> Iterator[str]:
        """A warning for each argument that has no effect."""
        if not any(isinstance(agent, External) for agent in agents):
            for name in self._time_limits():
                yield (
                    f"{name} limits only exec: agents, and none plays here; give a search its time "
                    "in its spec, as in alphabeta:ms=20"
                )
        if self.ray not in (None, LOCAL) and self.workers not in (None, 1):
            yield "workers has no effect on an existing Ray cluster, whose cores are all used"

    def _time_limits(self) -> dict[str, float]:
        limits = {"move_ms": self.move_ms, "first_move_ms": self.first_move_ms}
        return {name: ms for name, ms in limits.items() if ms is not None}
