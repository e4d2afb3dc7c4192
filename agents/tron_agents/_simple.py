"""The agents that play every game without a search: `random` and `greedy`."""

from typing import Any

import numpy as np

from tron_agents._compiled import NO_MEMORY, Analysing, Compiled, bot_record, replaces, think
from tron_agents._heuristics import Choice, as_value
from tron_env._game import Game
from tron_env._heuristic import Heuristic
from tron_env._jit import Array, Record, inline, scratch, variant
from tron_env._rules import (
    CERTAIN,
    MAX_CHOICES,
    appraise,
    choices,
    is_legal,
    preference,
    random_choice,
)


class Random(Compiled):
    """Any move that does not crash."""

    def _equip(self, game: Game) -> tuple[Array, Any]:
        return bot_record("random agent"), NO_MEMORY


@variant(think, "random agent")
def _random(bot: Record, memory: Any, state: Record, seat: int, report: Record) -> int:
    return random_choice(state, seat, bot.stream)


class Greedy(Analysing):
    """Looks one move ahead with a heuristic, by default the Voronoi difference."""

    def __init__(self, *, heuristic: Any = None, seed: int | None = None, **weights: float) -> None:
        super().__init__(seed)
        self._heuristic = Choice(heuristic, weights, type(self))

    def _heuristic_for(self, game: Game) -> Heuristic:
        return self._heuristic.chosen(game, game.heuristic)

    def _equip(self, game: Game) -> tuple[Array, Any]:
        weights = self._heuristic_for(game)._weights(self._heuristic.values)
        bot = bot_record("greedy agent", weights=weights.dtype)
        bot["weights"] = weights
        return bot, NO_MEMORY


@variant(think, "greedy agent")
def _greedy(bot: Record, memory: Any, state: Record, seat: int, report: Record) -> int:
    listed = scratch(MAX_CHOICES, np.int16)
    best, best_score, ties = 0, (0.0, 0), 0
    for k in range(choices(state, seat, listed)):
        action = listed[k] + 0
        score = appraise(bot.weights, state, seat, action), preference(state, seat, action)
        better, ties = replaces(score, best_score, ties, bot.stream)
        if better:
            best, best_score = action, score
    if report.wanted:
        _analyse(bot.weights, state, seat, report)
    return best


@inline
def _analyse(weights: Record, state: Record, seat: int, report: Record) -> None:
    report.depth = 1
    for action in range(len(report.values)):
        if is_legal(state, seat, action):
            score = appraise(weights, state, seat, action)
            report.values[action] = score / CERTAIN if abs(score) > 1e12 else as_value(score)
            report.nodes += 1
