"""Collecting rollouts: in self-play, against other agents, or in a mix of both."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tron_agents._internal import CALLER, Seating
from tron_env._internal import Array, active_pairs, check_memory, engine_of, sample_bytes
from tron_train._algorithm import Metrics, make_env
from tron_train._config import Config
from tron_train._networks import PolicyValue
from tron_train._ppo.advantages import advantages
from tron_train._ppo.opponents import Opponents

_STEP_BYTES = 64  # for each seat: its reward, value, action, advantage and the like


class Batch(NamedTuple):
    """One row for each decision of the learner."""

    obs: Tensor
    masks: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor


class Collector:
    """Each new game samples its opponent. The learner has all seats in self-play, else one."""

    def __init__(self, config: Config, opponents: Opponents, device: torch.device) -> None:
        self._ppo = config.ppo
        self._opponents = opponents
        self._device = device
        self._env = env = make_env(config.env, config.ppo.num_envs, shaping_gamma=config.ppo.gamma)
        self._engine = engine = engine_of(env)
        self._seating = Seating(env, opponents.agents)
        self._rng = np.random.default_rng(0)

        capacity = (config.ppo.rollout + 1) * env.num_envs * env.players
        row_bytes = sample_bytes(engine.game, engine.view) + int(env.action_space.n) + _STEP_BYTES
        check_memory("a rollout", capacity * row_bytes, "lower ppo.num_envs or ppo.rollout")
        obs = np.empty((capacity, *engine.view.shape), engine.view.dtype)
        self._obs = torch.empty_like(torch.from_numpy(obs), device=device)

    def reset(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._start_games(np.ones(self._env.num_envs, bool), int(self._rng.integers(1 << 60)))

    @torch.no_grad()
    def collect(self, network: PolicyValue) -> tuple[Batch, Tensor, Metrics]:
        """Play `ppo.rollout` steps. Returns the batch, its rows to train on, and metrics."""
        ppo = self._ppo
        self._seating.set_agents(self._opponents.agents)
        shape = (ppo.rollout + 1, self._env.num_envs, self._env.players)
        reward, value = np.zeros((2, *shape), np.float32)
        active, terminated = np.zeros((2, *shape), bool)
        steps = []
        size = 0
        for t in range(ppo.rollout + 1):
            pairs = active_pairs(self._engine.states, self._seating.agent_ids == CALLER)
            games, seats = pairs.T
            obs, masks = map(torch.from_numpy, self._engine.observe(pairs))
            obs = self._obs[size : size + len(pairs)].copy_(obs)
            masks = masks.to(self._device)
            log_probs, values = network(obs, masks)
            active[t, games, seats] = True
            value[t, games, seats] = values.cpu().numpy()
            if t < ppo.rollout:  # The last values only bootstrap the returns.
                actions = _sample(log_probs)
                steps.append((masks, actions, log_probs.gather(1, actions[:, None])[:, 0], values))
                reward[t], terminated[t] = self._step(pairs, actions.cpu().numpy())
                size += len(pairs)

        gae = advantages(reward[:-1], value, active, terminated[:-1], ppo.gamma, ppo.gae_lambda)
        advantage, valid = (torch.from_numpy(a[active[:-1]]).to(self._device) for a in gae)
        masks, actions, log_probs, values = map(torch.cat, zip(*steps, strict=True))
        batch = Batch(self._obs[:size], masks, actions, log_probs, advantage, advantage + values)
        metrics = {"decisions_a_game": size / int(terminated.sum())} if terminated.any() else {}
        return batch, valid.nonzero()[:, 0], metrics

    def _step(self, pairs: Array, learner_actions: Array) -> tuple[Array, Array]:
        """`reward` and `terminated` [N, P]. A game restarts once the learner's seats are out."""
        agent_ids = self._seating.agent_ids
        is_learner = agent_ids == CALLER
        actions = np.zeros_like(agent_ids)
        actions[pairs[:, 0], pairs[:, 1]] = learner_actions
        self._seating.act(actions)
        step = self._seating.step(actions)
        reward = step.reward.copy()
        terminated = step.terminated & is_learner
        states = self._engine.states
        done = (states.playing & is_learner) @ np.ones(states.players) == 0  # faster than any()
        if done.any():
            opponent_ids = agent_ids.max(axis=1)
            rated = done & (opponent_ids != CALLER)
            returns = states.returns[rated[:, None] & is_learner]
            self._opponents.record(opponent_ids[rated], (returns + 1) / 2)
            self._start_games(done)
        return reward, terminated

    def _start_games(self, games: Array, seed: int | None = None) -> None:
        self._seating.leave(games)
        self._env.reset(seed, games)
        rows = np.flatnonzero(games)
        cumulative = self._opponents.weights().cumsum()
        sampled = np.searchsorted(cumulative, cumulative[-1] * self._rng.random(len(rows)), "right")
        agent_ids = self._seating.agent_ids.copy()
        agent_ids[rows] = CALLER + sampled[:, None]
        agent_ids[rows, self._rng.integers(self._env.players, size=len(rows))] = CALLER
        self._seating.seat(games, agent_ids)


def _sample(log_probs: Tensor) -> Tensor:
    """One action for each row, by the Gumbel-max trick, which is faster than `Categorical`."""
    gumbel = -torch.empty_like(log_probs).exponential_().clamp_(min=1e-20).log_()
    return (log_probs + gumbel).argmax(dim=1)
