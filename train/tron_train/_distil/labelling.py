"""Games in which a search agent labels every position. One job makes one shard."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import torch

import tron_agents
from tron_agents import Agent, BatchAnalysis
from tron_agents._parallel.pool import cores, map_jobs
from tron_env import BatchEnv, States
from tron_env._core.batch_env import engine_of
from tron_env._core.states import active_pairs, observe_seats, records_of
from tron_env._core.views import sample_bytes
from tron_env._jit import Array
from tron_env._util.files import write_atomically
from tron_env._util.memory import check_memory
from tron_train._algorithm import Stage, make_env
from tron_train._config import methods
from tron_train._config.tables import TeacherConfig, ViewConfig
from tron_train._distil.shards import Shard, auxiliary_view, encode
from tron_train._teacher_policy import strategies_of

R = TypeVar("R")
DATA = "data"
_MIN_LABELS_PER_GAME = 50  # an estimate, to refuse a shard that is too large before it is played
_COPIES = 3  # of a shard's rows, while they are joined and packed


@dataclass(frozen=True)
class LabelJob:
    env: ViewConfig
    config: TeacherConfig
    teacher: Agent
    student: Agent | None = None  # It plays `student_share` of the seats, as in DAgger.
    student_share: float = 0.0
    threads: int = 1
    adjudicate: Callable[[Array], None] | None = None  # as in `Searches`


class _Step(NamedTuple):
    active: Array  # bool [N, P]
    value: Array  # [N, P] by the teacher's search
    off_policy: Array  # bool [N]: whether a seat played another action than the teacher's
    terminated: Array  # bool [N, P]


class Labeller:
    """Has the shards of each update played, by the run's workers."""

    def __init__(self, stage: Stage[methods.Teacher], env: BatchEnv) -> None:
        self._stage = stage
        self._env = env
        name = stage.config.teacher.auxiliary
        self.auxiliary_view = auxiliary_view(env, name) if name else None

    def checked_teacher(self, agent: Agent | None = None) -> Agent:
        """By default `teacher.agent`. One that cannot label these games is refused."""
        config = self._stage.config.teacher
        _check_shard_size(self._env, config.games * _MIN_LABELS_PER_GAME)
        agent = agent or tron_agents.make(config.agent)
        agent.analyse_batch(self._env)
        return agent

    def notes(self) -> list[str]:
        if (radius := engine_of(self._env).view.radius) is None:
            return []
        return [f"the labels are from a search that saw the whole state, not a radius of {radius}"]

    def path(self, index: int) -> Path:
        return self._stage.folder / DATA / f"{index:07}.npz"

    def make(
        self, iteration: int, teacher: Agent, student: Agent | None = None, share: float = 0
    ) -> list[Shard]:
        """A `student` plays this `share` of the seats, as in DAgger."""
        made = dict(self._run(label, iteration, teacher, student, share))
        return [made[index] for index in sorted(made)]

    def store(
        self, iteration: int, teacher: Agent, student: Agent | None = None, share: float = 0
    ) -> tuple[list[Path], int]:
        """`make`, into the run's folder. Returns the files, and the positions in them."""
        self.path(0).parent.mkdir(parents=True, exist_ok=True)
        sizes = {}
        for index, (size, data) in self._run(label_and_encode, iteration, teacher, student, share):
            write_atomically(self.path(index), data)
            sizes[index] = size
        return list(map(self.path, sorted(sizes))), sum(sizes.values())

    def _run(
        self,
        function: Callable[[LabelJob, int], R],
        iteration: int,
        teacher: Agent,
        student: Agent | None,
        share: float,
    ) -> Iterator[tuple[int, R]]:
        """The index of each of this iteration's shards with its result, in any order."""
        config = self._stage.config
        first = iteration * config.teacher.shards
        seeds = [self._stage.seed_for(first + k) for k in range(config.teacher.shards)]
        threads = 1
        if min(config.workers, len(seeds)) == 1 and not config.ray:  # The games are played here.
            threads = min(cores(), max(config.workers, torch.get_num_threads()))
        job = LabelJob(config.env, config.teacher, teacher, student, share, threads)
        for k, result in map_jobs(function, job, seeds, config.workers, config.ray):
            yield first + k, result


def _check_shard_size(env: BatchEnv, positions: int) -> None:
    row_bytes = sample_bytes(engine_of(env).game, engine_of(env).view) + 8 * int(env.action_space.n)
    check_memory("labelling a shard", _COPIES * positions * row_bytes, "lower teacher.games")


def label_and_encode(job: LabelJob, seed: int) -> tuple[int, bytes]:
    """The number of positions, and their shard as a file."""
    shard = label(job, seed)
    return len(shard.value), encode(shard, make_env(job.env, 1), job.config.auxiliary)


def label(job: LabelJob, seed: int) -> Shard:
    """Play a batch of games."""
    env = make_env(job.env, job.config.games, threads=job.threads)
    view = auxiliary_view(env, job.config.auxiliary) if job.config.auxiliary else None
    rows: list[tuple[Array, ...]] = []
    positions = 0

    def keep(states: States, active: Array, analysis: BatchAnalysis) -> None:
        nonlocal positions
        positions += int(active.sum())
        _check_shard_size(env, positions)
        pairs = active_pairs(states, active)
        target = observe_seats(states, view, pairs)[0] if view else np.zeros((len(pairs), 0), bool)
        labels = analysis.values[active], analysis.actions[active], np.flatnonzero(active)
        strategy = strategies_of(analysis, active)
        rows.append((*engine_of(env).observe(pairs), *labels, strategy, target))

    returns = play(job, env, seed, keep)
    obs, mask, values, action, episode, *more = map(np.concatenate, zip(*rows, strict=True))
    return Shard(obs, mask, values, action, returns, episode, *more)


def play(
    job: LabelJob, env: BatchEnv, seed: int, keep: Callable[[States, Array, BatchAnalysis], None]
) -> Array:
    """Play each game of `env` once. Returns the value's target for all the seats that were active.

    Before each step, `keep` gets the states, those seats (bool [N, P]) and the teacher's analysis.
    """
    rng = np.random.default_rng(seed)
    explorer = tron_agents.make("random")
    active = env.reset(seed).active.copy()
    is_student = rng.random(active.shape) < job.student_share
    live = engine_of(env).states
    steps = []
    latest = np.zeros(active.shape, np.float32)
    while active.any():
        analysis = job.teacher.analyse_batch(env, active)
        actions = analysis.actions
        if job.student:
            actions = np.where(is_student, job.student.act_batch(env, active & is_student), actions)
        explores = active & (rng.random(active.shape) < job.config.explore)
        actions = np.where(explores, explorer.act_batch(env, explores), actions)
        keep(live, active, analysis)

        value = _search_values(live, analysis, active, latest)
        off_policy = (active & (actions != analysis.actions)).any(axis=1)
        resigned: Array = np.all(~active | (np.abs(value) > job.config.resign), axis=1)
        playing = live.playing
        step = env.step(actions, ~resigned)
        terminated = step.terminated.copy()
        if job.adjudicate:
            job.adjudicate(records_of(live))
            terminated |= playing & ~live.playing
        steps.append(_Step(active, value, off_policy, terminated))
        active = step.active & live.playing & ~resigned[:, None]
    return _lambda_returns(steps, live.returns, job.config.td_lambda)


def _search_values(states: States, analysis: BatchAnalysis, active: Array, latest: Array) -> Array:
    """[N, P] the value of each seat's best action, or of its mixed strategy if it has one.

    Partners share the mean of theirs. `latest` [N, P] keeps each seat's last one, and is updated.

    Seats that move at once, or have several rivals, each assume the worst, so their values add up
    to less than 0. Those are centred to be zero-sum, as the returns are.
    """
    if analysis.strategy is None:
        best = np.where(active, analysis.values.max(axis=2), 0)
    else:
        best = np.where(active, (analysis.strategy * analysis.values).sum(axis=2), 0)
    analysed = np.zeros_like(active)
    for team in map(list, states.teams):
        members = active[:, team].sum(axis=1, keepdims=True)
        best[:, team] = best[:, team].sum(axis=1, keepdims=True) / members.clip(1)
        analysed[:, team] = members > 0
    np.copyto(latest, best, where=analysed)
    playing = states.playing
    seats = playing.sum(axis=1)
    is_centred = (analysed == playing).all(axis=1) | (seats > 2 * len(states.teams[0]))
    total = np.where(playing, latest, states.returns).sum(axis=1)
    excess = np.where(is_centred, total / seats.clip(1), 0)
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
