"""Collecting rollouts: in self-play, against other agents, or in a mix of both."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tron_agents._core.seating import CALLER, Seating
from tron_agents._networks.torch_module import evaluating
from tron_agents._parallel.pool import cores
from tron_env._core.batch_env import engine_of
from tron_env._core.states import active_pairs
from tron_env._core.views import sample_bytes
from tron_env._jit import Array
from tron_env._util.memory import check_memory
from tron_train._algorithm import Metrics, make_env
from tron_train._config import SELF_PLAY, Config
from tron_train._learner import Learner, State
from tron_train._ppo.advantages import advantages
from tron_train._ppo.episodes import EpisodeStats, RecurrentState
from tron_train._ppo.kickstart import Kickstart
from tron_train._ppo.opponents import Opponents
from tron_train._ranks import threads_each

_STEP_BYTES = 64  # for each seat: its reward, value, action, advantage and the like
_LABEL_BYTES = 8  # for each action: a float32, and its copy while the steps are joined
_STILL_PLAYING = 2  # above every return


class Batch(NamedTuple):
    """One row for each decision of the learner."""

    obs: Tensor
    masks: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    teacher_probs: Tensor  # [B, A] with zeros where unlabelled, or [B, 0] without a teacher


class _Outcome(NamedTuple):
    """Of one step, each [N, P] and only for the learner's seats."""

    reward: Array
    terminated: Array
    truncated: Array
    final_value: Array | float


@dataclass(frozen=True)
class Rollout:
    batch: Batch
    valid: Tensor  # the rows to train on
    metrics: Metrics
    active: Array  # bool [T, N, P]: the decisions, which in this order are the rows
    ended: Array  # bool [T, N, P]
    start_state: RecurrentState

    def episodes(self) -> Array:
        """An id for each row: its slot + N x P for each episode that the slot had before it."""
        slots = np.arange(self.ended[0].size).reshape(self.ended.shape[1:])
        earlier = self.ended.cumsum(axis=0) - self.ended
        return np.asarray((slots + slots.size * earlier)[self.active])

    def state_before(self, episodes: Array) -> State:
        """The recurrent state before the first row of each of these episodes."""
        earlier, slots = np.divmod(episodes, self.ended[0].size)
        return self.start_state.read(slots, is_new=earlier > 0)


class Collector:
    """Each new game samples its opponent. The learner has all seats in self-play, else a team."""

    def __init__(
        self, config: Config, num_envs: int, learner: Learner, opponents: Opponents
    ) -> None:
        self._ppo = config.ppo
        self._learner = learner
        self._opponents = opponents
        threads = config.threads or min(torch.get_num_threads(), threads_each(config.workers))
        options = {"shaping_gamma": config.ppo.gamma, "threads": min(threads, cores())}
        self._env = env = make_env(config.env, num_envs, **options)
        self._engine = engine = engine_of(env)
        self._seating = Seating(env, opponents.agents)
        self._rng = np.random.default_rng(0)
        self._main_seats = np.zeros(env.num_envs, np.int64)  # whose outcome counts in self-play
        self._partners = np.zeros((env.players, env.players), bool)  # Each seat is its own too.
        for team in engine.states.teams:
            self._partners[np.ix_(team, team)] = True
        self._stats = EpisodeStats(env.num_envs, env.players, len(opponents.agents))
        self._state = RecurrentState(learner, env.num_envs * env.players)

        capacity = config.ppo.rollout * env.num_envs * env.players
        row_bytes = sample_bytes(engine.game, engine.view) + int(env.action_space.n) + _STEP_BYTES
        if config.kickstart:
            row_bytes += _LABEL_BYTES * int(env.action_space.n)
        check_memory("a rollout", capacity * row_bytes, "lower ppo.num_envs or ppo.rollout")
        obs = np.empty(
            (capacity + env.num_envs * env.players, *engine.view.shape), engine.view.dtype
        )
        self._obs = torch.empty_like(torch.from_numpy(obs), device=learner.device)
        self._size = 0  # the rows of `_obs` that are in use

    def reset(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._start_games(np.ones(self._env.num_envs, bool), int(self._rng.integers(1 << 60)))

    def collect(self, teacher: Kickstart | None = None) -> Rollout:
        """Play `ppo.rollout` steps of every game, of which a `teacher` labels some."""
        with evaluating(self._learner.network):
            return self._collect(teacher)

    def _collect(self, teacher: Kickstart | None) -> Rollout:
        ppo = self._ppo
        self._seating.set_agents(self._opponents.agents)
        self._size = 0
        start_state = self._state.copy()
        shape = (ppo.rollout + 1, self._env.num_envs, self._env.players)
        reward, value, final_value = np.zeros((3, *shape), np.float32)
        active, terminated, truncated = np.zeros((3, *shape), bool)
        steps, estimates, labels = [], [], []
        for t in range(ppo.rollout + 1):
            pairs = active_pairs(self._engine.states, self._seating.agent_ids == CALLER)
            games, seats = pairs.T
            masks, log_probs, values, state = self._forward(pairs)
            active[t, games, seats] = True
            estimates.append(values)
            if t < ppo.rollout:  # The last values only bootstrap the returns.
                actions = _sample(log_probs)
                steps.append((masks, actions, log_probs.gather(1, actions[:, None])[:, 0], values))
                if teacher:
                    labels.append(teacher.label(self._env, pairs, masks, self._rng))
                self._size += len(pairs)
                self._state.write(games * self._env.players + seats, state)
                reward[t], terminated[t], truncated[t], final_value[t] = self._step(pairs, actions)

        value[active] = torch.cat(estimates).cpu().numpy()
        value[-1] = self._with_partners(np.where(active[-1], value[-1], np.nan))
        active[-1] = ~np.isnan(value[-1])
        inputs = reward[:-1], value, active, terminated[:-1], ppo.gamma, ppo.gae_lambda
        gae = advantages(*inputs, truncated=truncated[:-1], final_value=final_value[:-1])
        ended = terminated | truncated
        advantage, valid = (torch.from_numpy(a[active[:-1]]).to(self._obs.device) for a in gae)
        masks, actions, log_probs, values = map(torch.cat, zip(*steps, strict=True))
        obs = self._obs[: self._size]
        teacher_probs = torch.cat(labels) if teacher else values.new_zeros(len(values), 0)
        batch = Batch(obs, masks, actions, log_probs, advantage, advantage + values, teacher_probs)
        names = [SELF_PLAY, *(agent.name for agent in self._opponents.agents)]
        metrics = self._stats.report(reward[:-1], active[:-1], ended[:-1], names)
        return Rollout(batch, valid.nonzero()[:, 0], metrics, active[:-1], ended[:-1], start_state)

    def _forward(self, pairs: Array) -> tuple[Tensor, Tensor, Tensor, State]:
        """Masks, log-probabilities, values and next states. The observations go to the buffer."""
        obs, masks = map(torch.from_numpy, self._engine.observe(pairs))
        if is_pinned := self._obs.is_cuda:
            obs, masks = map(Tensor.pin_memory, (obs, masks))
        obs = self._obs[self._size : self._size + len(pairs)].copy_(obs, non_blocking=is_pinned)
        masks = masks.to(obs.device, non_blocking=is_pinned)
        state = self._state.read(pairs[:, 0] * self._env.players + pairs[:, 1])
        if not len(pairs):  # A user's network need not take an empty batch.
            return masks, masks.float(), masks[:, 0].float(), state
        return masks, *self._learner.forward(obs, masks, state)

    def _step(self, pairs: Array, learner_actions: Tensor) -> _Outcome:
        """A game restarts once the learner's seats are out, or it is truncated."""
        is_learner = self._seating.agent_ids == CALLER
        actions = np.zeros(is_learner.shape, np.int64)
        self._seating.act(actions)  # A GPU is still running the network meanwhile.
        actions[pairs[:, 0], pairs[:, 1]] = learner_actions.cpu().numpy()
        step = self._seating.step(actions)
        truncated = step.truncated & is_learner
        outcome = _Outcome(
            reward=np.where(is_learner, step.reward, 0),
            terminated=step.terminated & is_learner,
            truncated=truncated,
            final_value=self._final_values(truncated) if truncated.any() else np.nan,
        )
        self._state.reset((outcome.terminated | truncated).ravel())
        playing = self._engine.states.playing & is_learner & ~truncated
        done = playing @ np.ones(self._env.players) == 0  # faster than any()
        if done.any():
            self._record(np.flatnonzero(done))
            self._start_games(done)
        return outcome

    def _final_values(self, seats: Array) -> Array:
        """[N, P] for `seats`, but NaN for one that waits, as the network never learns its value."""
        pairs = active_pairs(self._engine.states, seats)
        values = np.full(seats.shape, np.nan, np.float32)
        values[pairs[:, 0], pairs[:, 1]] = self._forward(pairs)[2].cpu().numpy()
        return self._with_partners(values)

    def _with_partners(self, values: Array) -> Array:
        """A seat whose value is NaN, as after its crash, gets that of a partner who plays on."""
        of_team = np.fmax.reduce(np.where(self._partners, values[:, None], np.nan), axis=2)
        return np.where(np.isnan(values), of_team, values)

    def _record(self, games: Array) -> None:
        """Count the results of these games for the learner. A truncated one is a draw."""
        states = self._engine.states
        seats = self._main_seats[games]
        places = np.where(states.playing[games], _STILL_PLAYING, states.returns[games])
        ours = places[np.arange(len(games)), seats]
        theirs = np.where(self._partners[seats], -1, places).max(axis=1)
        opponent_ids = self._seating.agent_ids[games].max(axis=1)
        self._stats.add_outcomes(opponent_ids - CALLER, ours, theirs)
        rated = opponent_ids != CALLER
        self._opponents.record(opponent_ids[rated], (states.returns[games, seats][rated] + 1) / 2)

    def _start_games(self, games: Array, seed: int | None = None) -> None:
        self._seating.leave(games)
        self._env.reset(seed, games)
        rows = np.flatnonzero(games)
        cumulative = self._opponents.weights().cumsum()
        sampled = np.searchsorted(cumulative, cumulative[-1] * self._rng.random(len(rows)), "right")
        self._main_seats[rows] = self._rng.integers(self._env.players, size=len(rows))
        agent_ids = self._seating.agent_ids.copy()
        is_learner = self._partners[self._main_seats[rows]]
        agent_ids[rows] = np.where(is_learner, CALLER, CALLER + sampled[:, None])
        self._seating.seat(games, agent_ids)


def _sample(log_probs: Tensor) -> Tensor:
    """One action for each row, by the Gumbel-max trick, which is faster than `Categorical`."""
    gumbel = -torch.empty_like(log_probs).exponential_().clamp_(min=1e-20).log_()
    return (log_probs + gumbel).argmax(dim=1)
