"""The agents that play every game without a search: `random` and `greedy`."""

from typing import Any

import numpy as np

from tron_agents._search.heuristics import HeuristicChoice
from tron_agents._search.kernel_agent import (
    NO_MEMORY,
    KernelAgent,
    argmax_update,
    bot_record,
    report_tie,
    select_action,
)
from tron_agents._search.scores import to_value
from tron_env import States
from tron_env._core.game import Game
from tron_env._core.heuristic import Heuristic
from tron_env._core.hooks import (
    MAX_CHOICES,
    WIN_SCORE,
    choices,
    evaluate_action,
    is_legal,
    preference,
    random_choice,
)
from tron_env._jit import Array, Record, inline, scratch, variant, widen

_MAX_EVALUATION = 1e12  # Beyond it, a score is a return x WIN_SCORE.


class Random(KernelAgent):
    """A random move, among those that do not crash.

    Args:
        seed: Makes its choices repeatable.
    """

    min_chunk = 8192
    tag = "random agent"

    def action_probs(self, states: States, pairs: Array) -> Array:
        masks = states[pairs[:, 0]].action_mask()[np.arange(len(pairs)), pairs[:, 1]]
        return np.asarray(masks / masks.sum(axis=1, keepdims=True))


@variant(select_action, Random.tag)
def _random(bot: Record, memory: Any, state: Record, seat: int, report: Record) -> int:
    return random_choice(state, seat, bot.stream)


class Greedy(KernelAgent):
    """One-ply lookahead with a heuristic, in Tron by default the Voronoi difference.

    Args:
        heuristic: A heuristic, its name or its file; by default the game's.
        seed: Makes the tie-breaking repeatable.
        **weights: Parameters of the heuristic.
    """

    analyses = True
    reports_probs = True

    def __init__(self, *, heuristic: Any = None, seed: int | None = None, **weights: float) -> None:
        super().__init__(seed)
        self._heuristic = HeuristicChoice(heuristic, weights, type(self))

    def heuristic_for(self, game: Game) -> Heuristic:
        return self._heuristic.chosen(game, game.heuristic)

    def init_search(self, game: Game) -> tuple[Array, Any]:
        weights = self.heuristic_for(game).weights_record(self._heuristic.values)
        bot = bot_record("greedy agent", weights=weights.dtype)
        bot["weights"] = weights
        return bot, NO_MEMORY


@variant(select_action, "greedy agent")
def _greedy(bot: Record, memory: Any, state: Record, seat: int, report: Record) -> int:
    moves = scratch(MAX_CHOICES, np.int16)
    best, best_score, ties = 0, (0.0, 0), 0
    for k in range(choices(state, seat, moves)):
        action = widen(moves[k])
        score = evaluate_action(bot.weights, state, seat, action), preference(state, seat, action)
        report_tie(report, action, score, best_score, ties)
        better, ties = argmax_update(score, best_score, ties, bot.stream)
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
            score = evaluate_action(weights, state, seat, action)
            decided = abs(score) > _MAX_EVALUATION
            report.values[action] = score / WIN_SCORE if decided else to_value(score)
            report.nodes += 1
