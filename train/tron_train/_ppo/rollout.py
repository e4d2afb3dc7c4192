"""Playing games to learn from: against itself, fixed agents, or a mix."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tron_agents._internal import CALLER, Seating
from tron_env._internal import Array, active_pairs, check_memory, engine_of, sample_bytes
from tron_train._algorithm import make_env
from tron_train._config import Config
from tron_train._networks import PolicyValue
from tron_train._ppo.advantages import advantages
from tron_train._ppo.opponents import Opponents

_BYTES_A_STEP = 64  # for each seat: its reward, value, action, advantage and the like


class Samples(NamedTuple):
    observations: Tensor
    masks: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor


class Rollouts:
    """Each new game draws its opponent. In self-play the network has every seat, else one."""

    def __init__(self, config: Config, opponents: Opponents, device: torch.device) -> None:
        self._ppo, self._opponents, self._device = config.ppo, opponents, device
        self.env = env = make_env(config.env, config.ppo.num_envs, shaping_gamma=config.ppo.gamma)
        self._table = Seating(env, opponents.agents)
        self._rng = np.random.default_rng(0)

        room = (config.ppo.rollout + 1) * env.num_envs * env.players
        kind = torch.from_numpy(np.zeros(0, engine_of(env).view.dtype)).dtype
        each = (
            sample_bytes(engine_of(env).game, engine_of(env).view)
            + int(env.action_space.n)
            + _BYTES_A_STEP
        )
        check_memory("a rollout", room * each, "lower ppo.num_envs or ppo.rollout")
        self._seen = torch.empty((room, *engine_of(env).view.shape), dtype=kind, device=device)

    def restart(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._begin(np.ones(self.env.num_envs, bool), int(self._rng.integers(1 << 60)))

    @torch.no_grad()
    def collect(self, network: PolicyValue) -> tuple[Tensor, Samples, dict[str, float]]:
        """The next `rollout` steps: which of the samples to train on, the samples, and figures."""
        env, engine, steps = self.env, self._table.engine, self._ppo.rollout
        self._table.set_agents(self._opponents.agents)
        shape = (steps + 1, env.num_envs, env.players)
        reward, value = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        decided, terminated = np.zeros(shape, bool), np.zeros(shape, bool)
        parts, used = [], 0
        for t in range(steps + 1):
            pairs = active_pairs(engine.states, self._table.agent_ids == CALLER)
            games, seats = pairs.T
            seen, allowed = engine.observe(pairs)
            stored = self._seen[used : used + len(pairs)].copy_(torch.from_numpy(seen))
            masks = torch.from_numpy(allowed).to(self._device)
            log_probs, values = network(stored, masks)
            decided[t, games, seats], value[t, games, seats] = True, values.cpu().numpy()
            if t < steps:  # The last values only bootstrap the returns.
                noise = torch.empty_like(log_probs).exponential_().clamp_(min=1e-20).log_()
                actions = (log_probs - noise).argmax(dim=1)
                parts.append((masks, actions, log_probs.gather(1, actions[:, None])[:, 0], values))
                reward[t], terminated[t] = self._step(pairs, actions.cpu().numpy())
                used += len(pairs)

        gamma, gae_lambda = self._ppo.gamma, self._ppo.gae_lambda
        both = advantages(reward[:-1], value, decided, terminated[:-1], gamma, gae_lambda)
        gain, known = (torch.from_numpy(a[decided[:-1]]).to(self._device) for a in both)
        masks, actions, log_probs, values = map(torch.cat, zip(*parts, strict=True))
        samples = Samples(self._seen[:used], masks, actions, log_probs, gain, gain + values)
        figures = {"decisions_a_game": used / int(terminated.sum())} if terminated.any() else {}
        return known.nonzero()[:, 0], samples, figures

    def _step(self, pairs: Array, chosen: Array) -> tuple[Array, Array]:
        """The rewards, and which of the network's seats went out. Games without any begin anew."""
        actions, ours = np.zeros_like(self._table.agent_ids), self._table.agent_ids == CALLER
        actions[pairs[:, 0], pairs[:, 1]] = chosen
        self._table.act(actions)
        step = self._table.step(actions)
        reward, terminated = step.reward.copy(), step.terminated & ours
        our_bits = ours @ (1 << np.arange(self.env.players))
        if (finished := self._table.engine.records["playing"] & our_bits == 0).any():
            rivals = self._table.agent_ids.max(axis=1)
            rated = finished & (rivals != CALLER)
            returns = self._table.engine.records["returns"][rated[:, None] & ours]
            self._opponents.record(rivals[rated], (returns + 1) / 2)
            self._begin(finished)
        return reward, terminated

    def _begin(self, games: Array, seed: int | None = None) -> None:
        self._table.leave(games)
        self.env.reset(seed, games)
        seating, chosen = self._table.agent_ids.copy(), np.flatnonzero(games)
        odds = self._opponents.weights().cumsum()
        drawn = np.searchsorted(odds, odds[-1] * self._rng.random(len(chosen)), side="right")
        seating[chosen] = CALLER + drawn[:, None]
        seating[chosen, self._rng.integers(self.env.players, size=len(chosen))] = CALLER
        self._table.seat(games, seating)
