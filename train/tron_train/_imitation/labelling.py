"""Games in which a search agent labels every position. One job makes one shard."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import tron_agents
from tron_agents import Agent, BatchAnalysis
from tron_env import BatchEnv, States
from tron_env._core.batch_env import engine_of
from tron_env._core.states import active_pairs, observe_seats
from tron_env._core.views import sample_bytes
from tron_env._jit import Array
from tron_env._util.memory import check_memory
from tron_train._algorithm import make_env
from tron_train._config import EnvConfig, TeacherConfig
from tron_train._distillation import strategies_of
from tron_train._imitation.shards import Shard, auxiliary_view, encode

_COPIES = 3  # of a shard's rows, while they are joined and packed


@dataclass(frozen=True)
class LabelJob:
    env: EnvConfig
    config: TeacherConfig
    teacher: Agent
    student: Agent | None = None  # It plays `student_share` of the seats, as in DAgger.
    student_share: float = 0.0
    threads: int = 1


class _Step(NamedTuple):
    active: Array  # bool [N, P]
    value: Array  # [N, P] by the teacher's search
    off_policy: Array  # bool [N]: whether a seat played another action than the teacher's
    terminated: Array  # bool [N, P]


def check_shard_size(env: BatchEnv, positions: int) -> None:
    row_bytes = sample_bytes(engine_of(env).game, engine_of(env).view) + 8 * int(env.action_space.n)
    check_memory("labelling a shard", _COPIES * positions * row_bytes, "lower teacher.games")


def label_and_encode(job: LabelJob, seed: int) -> tuple[int, bytes]:
    """The number of positions, and their shard as a file."""
    shard = label(job, seed)
    return len(shard.value), encode(shard, make_env(job.env, 1), job.config.auxiliary)


def label(job: LabelJob, seed: int) -> Shard:
    """Play a batch of games."""
    rng = np.random.default_rng(seed)
    env = make_env(job.env, job.config.games, threads=job.threads)
    view = auxiliary_view(env, job.config.auxiliary) if job.config.auxiliary else None
    explorer = tron_agents.make("random")
    active = env.reset(seed).active.copy()
    is_student = rng.random(active.shape) < job.student_share
    rows, steps, strategies, targets = [], [], [], []
    positions = 0
    while active.any():
        positions += int(active.sum())
        check_shard_size(env, positions)
        analysis = job.teacher.analyse_batch(env, active)
        actions = analysis.actions
        if job.student:
            actions = np.where(is_student, job.student.act_batch(env, active & is_student), actions)
        explores = active & (rng.random(active.shape) < job.config.explore)
        actions = np.where(explores, explorer.act_batch(env, explores), actions)
        states = env.states()
        pairs = active_pairs(states, active)
        obs, masks = engine_of(env).observe(pairs)
        rows.append((obs, masks, analysis.values[active], analysis.actions[active]))
        strategies.append(strategies_of(analysis, active))
        targets.append(observe_seats(states, view, pairs)[0] if view else np.zeros((len(pairs), 0)))

        value = _search_values(states, analysis, active)
        off_policy = (active & (actions != analysis.actions)).any(axis=1)
        resigned: Array = np.all(~active | (np.abs(value) > job.config.resign), axis=1)
        step = env.step(actions, ~resigned)
        steps.append(_Step(active, value, off_policy, step.terminated.copy()))
        active = step.active & ~resigned[:, None]
    columns = [np.concatenate(column) for column in zip(*rows, strict=True)]
    returns = _lambda_returns(steps, env.states().returns, job.config.td_lambda)
    episodes = np.concatenate([np.flatnonzero(step.active) for step in steps])
    return Shard._make([*columns, returns, episodes, *map(np.concatenate, (strategies, targets))])


def _search_values(states: States, analysis: BatchAnalysis, active: Array) -> Array:
    """[N, P] the value of each seat's best action, or of its mixed strategy if it has one.

    Seats that move simultaneously each assume the worst reply, so their values add up to less than
    0. Where all seats were analysed, the values are centred to be zero-sum, as the returns are.
    """
    if analysis.strategy is None:
        best = np.where(active, analysis.values.max(axis=2), 0)
    else:
        best = (analysis.strategy * analysis.values).sum(axis=2)
    all_analysed = (active == states.playing).all(axis=1)
    total = np.where(all_analysed, (best + states.returns).sum(axis=1), 0)
    excess = total / active.sum(axis=1).clip(1)
    return np.where(active, best - excess[:, None], 0).clip(-1, 1)


def _lambda_returns(steps: list[_Step], returns: Array, td_lambda: float) -> Array:
    """TD(lambda) targets for all labels. An off-policy step cuts the trace, as in Watkins's Q."""
    target = np.zeros(returns.shape)
    has_target = np.zeros(returns.shape, bool)
    targets = []
    for active, value, off_policy, terminated in reversed(steps):
        target = np.where(terminated, returns, target)
        has_target = (has_target | terminated) & ~off_policy[:, None]
        blended = np.where(has_target, value + td_lambda * (target - value), value)
        target = np.where(active, blended, target)
        has_target |= active
        targets.append(target[active])
    return np.concatenate(targets[::-1])
