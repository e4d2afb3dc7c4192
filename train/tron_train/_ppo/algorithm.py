"""Proximal policy optimisation (Schulman et al. 2017), with action masks."""

import statistics
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from tron_agents import Agent
from tron_agents._networks.checkpoint import Checkpoint
from tron_agents._networks.spec import ModelSpec
from tron_env import InputError
from tron_env._jit import Array
from tron_train._algorithm import Algorithm, Metrics
from tron_train._config import Config
from tron_train._learner import Learner, State, mean_metrics
from tron_train._ppo.kickstart import Kickstart, distillation_loss
from tron_train._ppo.opponents import League, Opponents
from tron_train._ppo.rollout import Batch, Collector, Rollout
from tron_train._ranks import Ranks
from tron_train._sequences import pack_episodes

_ALSO_UNDER_TRAIN = ("policy_loss", "value_loss", "entropy", "approx_kl")


class Ppo(Algorithm):
    """Each of `ranks` plays its share of the games, and has its share of every minibatch."""

    def __init__(self, config: Config, folder: Path, ranks: Ranks | None = None) -> None:
        super().__init__(config, folder)
        self.ranks = ranks = ranks or Ranks()
        ppo = config.ppo
        if ppo.num_envs < ranks.size:
            raise InputError(f"ppo.num_envs must be at least the {ranks.size} workers")
        seats = ppo.num_envs * self.sample_env.players
        largest_batch = max(seats, min(ppo.minibatch, seats * ppo.rollout))
        self.learner = Learner(config, self.sample_env, "policy", largest_batch, ranks)
        pool = League if config.method == "league" else Opponents
        self._opponents = pool(config, self.learner, self.sample_env, ranks)
        self._kickstart = Kickstart(config.kickstart, self.sample_env) if config.kickstart else None
        self._teacher_weight = 0.0
        self._collector = Collector(
            config, ranks.share(ppo.num_envs), self.learner, self._opponents
        )

    def update(self, iteration: int, progress: float) -> tuple[int, Metrics]:
        ppo = self.config.ppo
        learning_rate = ppo.learning_rate * (self.learner.lr_factor(progress) if ppo.anneal else 1)
        self._teacher_weight = self._kickstart.weight(progress) if self._kickstart else 0.0
        rollout = self._collector.collect(self._kickstart if self._teacher_weight else None)
        metrics = rollout.metrics | self._opponents.update(progress)
        metrics["charts/learning_rate"] = learning_rate
        samples = self.ranks.gather(len(rollout.valid))
        if min(samples) > 1:  # The advantages of a minibatch are normalised.
            count = max(1, min(sum(samples) // ppo.minibatch, min(samples) // 2))
            steps = []
            for _ in range(ppo.epochs):
                for rows, batch_sizes, state in self._minibatches(rollout, count):
                    minibatch = Batch._make(part.index_select(0, rows) for part in rollout.batch)
                    steps.append(self._train_step(minibatch, batch_sizes, state, learning_rate))
            losses = mean_metrics(steps) | _explained_variance(rollout)
            metrics |= {f"losses/{k}": value for k, value in losses.items()}  # CleanRL's names
            metrics |= {name: losses[name] for name in _ALSO_UNDER_TRAIN}
        return sum(samples), _average(self.ranks.gather(metrics))

    def agent(self) -> Agent:
        return self.learner.policy()

    def agent_spec(self) -> ModelSpec:
        return self.learner.spec

    def state_dict(self) -> dict[str, Array]:
        return self.learner.state_dict() | self._opponents.state_dict()

    def restore(self, checkpoint: Checkpoint) -> None:
        self.learner.restore(checkpoint)
        self._opponents.restore(checkpoint)

    def reset(self, seed: int) -> None:
        self._collector.reset(seed)

    def _minibatches(
        self, rollout: Rollout, count: int
    ) -> Iterator[tuple[Tensor, list[int], State]]:
        """One epoch in about `count` parts: shuffled rows, or if recurrent, packed episodes."""
        valid = rollout.valid
        if not self.learner.recurrent:
            for rows in valid[torch.randperm(len(valid), device=valid.device)].tensor_split(count):
                yield rows, [len(rows)], ()
            return
        # Only the last decision of an episode can be invalid, so the rest is unbroken.
        episodes = rollout.episodes()[valid.cpu().numpy()]
        rng = np.random.default_rng(int(torch.randint(1 << 62, ())))
        parts = pack_episodes(episodes, len(valid) // count, rng)
        usable = [part for part in parts if len(part.rows) > 1]
        for step in range(max(self.ranks.gather(len(usable)))):  # All ranks take as many steps.
            packed, batch_sizes = usable[step % len(usable)]
            yield (
                valid[packed],
                batch_sizes,
                rollout.state_before(episodes[packed[: batch_sizes[0]]]),
            )

    def _train_step(
        self, batch: Batch, batch_sizes: list[int], state: State, learning_rate: float
    ) -> dict[str, Tensor]:
        ppo = self.config.ppo
        log_probs, values = self.learner.unroll(batch.obs, batch.masks, batch_sizes, state)
        log_ratio = log_probs.gather(1, batch.actions[:, None])[:, 0] - batch.log_probs
        ratio = log_ratio.exp()
        advantages = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std() + 1e-8)
        clipped_ratio = ratio.clamp(1 - ppo.clip, 1 + ppo.clip)
        policy_loss = -torch.minimum(ratio * advantages, clipped_ratio * advantages).mean()
        value_loss = nn.functional.mse_loss(values, batch.returns)
        entropy = -(log_probs.exp() * log_probs).sum(dim=1).mean()

        loss = policy_loss + ppo.value * value_loss - ppo.entropy * entropy
        metrics = {}
        if self._teacher_weight:
            teacher_loss = distillation_loss(log_probs, batch.teacher_probs)
            loss = loss + self._teacher_weight * teacher_loss
            metrics["distillation_loss"] = teacher_loss.detach()
        self.learner.optimizer_step(loss, learning_rate, ppo.max_grad_norm)
        return metrics | {
            "policy_loss": policy_loss.detach(),
            "value_loss": value_loss.detach(),
            "entropy": entropy.detach(),
            "approx_kl": (ratio - 1 - log_ratio).detach().mean(),
            "clipfrac": (ratio != clipped_ratio).float().mean(),
        }


def _average(ranks: list[Metrics]) -> Metrics:
    """Each metric over the ranks that have it."""
    keys = dict.fromkeys(key for metrics in ranks for key in metrics)
    return {key: statistics.fmean(m[key] for m in ranks if key in m) for key in keys}


def _explained_variance(rollout: Rollout) -> Metrics:
    """Of the returns, by the values that the rollout had. Nothing if all returns are equal."""
    variance = rollout.batch.returns[rollout.valid].var().item()
    unexplained = rollout.batch.advantages[rollout.valid].var().item()
    return {"explained_variance": 1 - unexplained / variance} if variance else {}
