"""Games in which a search agent labels every position. One job makes one shard."""

from dataclasses import dataclass

import numpy as np

import tron_agents
from tron_agents import Agent, BatchAnalysis
from tron_env import BatchEnv
from tron_env._internal import Array, active_pairs, check_memory, engine_of, sample_bytes
from tron_train._algorithm import make_env
from tron_train._config import Env, Teacher
from tron_train._imitation.shards import Shard, encode

_COPIES = 3  # of a shard's rows, while they are joined and packed


@dataclass(frozen=True)
class LabelJob:
    env: Env
    settings: Teacher
    teacher: Agent
    student: Agent | None = None  # It plays `student_share` of the seats, as in DAgger.
    student_share: float = 0.0


def check_shard(env: BatchEnv, positions: int) -> None:
    each = sample_bytes(engine_of(env).game, engine_of(env).view) + 4 * int(env.action_space.n)
    check_memory("labelling a shard", _COPIES * positions * each, "lower teacher.games")


def label(lesson: LabelJob, seed: int) -> tuple[int, bytes]:
    """Play a batch of games. Returns the number of positions, and their shard."""
    settings, rng = lesson.settings, np.random.default_rng(seed)
    env, explorer = make_env(lesson.env, settings.games), tron_agents.make("random")
    active = env.reset(seed).active.copy()
    is_student = rng.random(active.shape) < lesson.student_share
    rows, steps, labelled = [], list[tuple[Array, ...]](), 0
    while active.any():
        check_shard(env, labelled := labelled + int(active.sum()))
        analysis = lesson.teacher.analyse_batch(env, active)
        actions = analysis.actions.copy()
        if lesson.student:
            actions = np.where(is_student, lesson.student.act_batch(env, active), actions)
        explores = active & (rng.random(active.shape) < settings.explore)
        actions = np.where(explores, explorer.act_batch(env, explores), actions)
        seen = engine_of(env).observe(active_pairs(engine_of(env).states, active))
        rows.append((*seen, analysis.values[active], analysis.actions[active]))

        worth = _worth(env, analysis, active)
        strayed = (active & (actions != analysis.actions)).any(axis=1)
        decided: Array = np.all(~active | (np.abs(worth) > settings.resign), axis=1)
        step = env.step(actions, ~decided)
        steps.append((active, worth, strayed, step.terminated.copy()))
        active = step.active & ~decided[:, None]
    columns = [np.concatenate(column) for column in zip(*rows, strict=True)]
    value = _lambda_returns(steps, engine_of(env).records["returns"], settings.td_lambda)
    return len(value), encode(Shard._make([*columns, value]), env)


def _worth(env: BatchEnv, analysis: BatchAnalysis, active: Array) -> Array:
    """[N, P] the value of each seat's best move.

    Seats that move at once each assume the worst reply. Where all were asked, that shortfall is
    shared out, so that the values add up to 0 as the returns do.
    """
    best = analysis.values.max(axis=2) * active
    asked = active @ (1 << np.arange(env.players)) == engine_of(env).records["playing"]
    surplus = asked * (best + engine_of(env).records["returns"]).sum(axis=1)
    worth: Array = best - active * (surplus / active.sum(axis=1).clip(1))[:, None]
    return worth.clip(-1, 1)


def _lambda_returns(steps: list[tuple[Array, ...]], returns: Array, weight: float) -> Array:
    """Each label's worth, blended with what followed while all played the teacher's moves."""
    later, known, values = np.zeros(returns.shape), np.zeros(returns.shape, bool), []
    for active, worth, strayed, terminated in reversed(steps):
        later = np.where(terminated, returns, later)
        known = (known | terminated) & ~strayed[:, None]
        later = np.where(active, worth + known * weight * (later - worth), later)
        known |= active
        values.append(later[active])
    return np.concatenate(values[::-1])
