"""What a score was measured on. Only scores on one task are averaged, or share a chart."""

import contextlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import tron_agents
from tron_agents._registry.built_in import ALIASES, BUILT_IN, split_spec
from tron_agents._tasks.task import PANEL, label
from tron_env import InputError
from tron_env._core.game import DEFAULT_GAME, find_game

# The keys of `env` that are part of a recipe. The others are the game and its options.
LEARNERS_OWN = "observation", "radius", "actions", "reward", "max_steps", "shaping", "draw_penalty"


@dataclass(frozen=True)
class Task:
    games: str  # the game, its options and its maps, in words
    identity: str  # the opponent's, which is the same under each of its names
    opponent: str = field(compare=False)
    options: Mapping[str, Any] = field(compare=False)

    @classmethod
    def of(cls, options: Mapping[str, Any], opponent: str) -> Self:
        identity = os.path.normpath(opponent)
        if opponent.partition(":")[0].strip().lower() in (*BUILT_IN, *ALIASES):
            name, settings = split_spec(opponent)
            identity = repr((name, sorted(settings.items())))
        return cls(describe(options), identity, opponent, options)

    @classmethod
    def of_benchmark(cls, task: tron_agents.Task, budget: int, opponent: str = PANEL) -> Self:
        return cls(label(task.name, task.version, budget), opponent, opponent, task.test_options)

    def __str__(self) -> str:
        return self.games if self.opponent == PANEL else f"{self.games}, against {self.opponent}"


def game_options(stage: Mapping[str, Any], measure: str = "") -> dict[str, Any]:
    """The game and its options in a stage's training, or where it logs `measure`."""
    env = {"game": DEFAULT_GAME, **stage.get("env", {})}
    plan = stage.get("evaluation", {})
    is_exploit = measure.startswith("exploit/")
    if is_exploit or measure in ("score", "win_rate", "draw_rate", "loss_rate"):
        env["map"] = plan.get("map") or env.get("map")
    if is_exploit and isinstance(plan.get("exploit"), str):
        env["map"] = plan["exploit"]
    defaults = {}
    with contextlib.suppress(InputError):  # A plug-in game need not be installed.
        game = find_game(env["game"])
        defaults = dict(game.options)
        env["map"] = env.get("map") or next(iter(game.maps), None)
    own = sorted(env.keys() - LEARNERS_OWN)
    return {key: env[key] for key in own if env[key] not in (None, defaults.get(key))}


def describe(options: Mapping[str, Any]) -> str:
    return ", ".join([options["game"], *(f"{k} = {v}" for k, v in options.items() if k != "game")])
