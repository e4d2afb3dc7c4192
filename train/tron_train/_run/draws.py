"""Noticing a run that has stopped learning because nearly all its games are draws."""

import statistics
from collections.abc import Sequence

from tron_train._algorithm import Metrics
from tron_train._config.methods import Config

_NEARLY_ALL = 0.9
_ROWS = 5


def draw_warnings(config: Config, history: Sequence[Metrics]) -> list[str]:
    """By the latest rates of PPO's own games, or else of the evaluations."""
    penalty = getattr(config.env, "draw_penalty", None)
    prefix = "rollout/draw_rate/" if hasattr(config, "ppo") else "draw_rate/"
    rates = [[rate for key, rate in row.items() if key.startswith(prefix)] for row in history]
    latest = [max(row) for row in rates if row][-_ROWS:]
    if penalty is None or config.evaluation.exploit:  # A draw may be the equilibrium that it seeks.
        return []
    if len(latest) < _ROWS or statistics.fmean(latest) < _NEARLY_ALL:
        return []
    limit = " or env.max_steps" if getattr(config.env, "max_steps", None) else ""
    return [
        "nearly all its games are draws, from which it learns little; raise env.draw_penalty "
        f"(now {penalty:g}){limit}, or train on more varied maps"
    ]
