"""The decisions of a rollout, and the minibatches that are cut from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tron_agents._networks.network import State
from tron_env._jit import Array
from tron_train._algorithm import Metrics
from tron_train._ppo.episodes import RecurrentState
from tron_train._ranks import Ranks
from tron_train._sequences import pack_episodes


class Batch(NamedTuple):
    """B decisions, as tensors on the network's device.

    Attributes:
        obs: [B, ...] in the observation's own dtype.
        masks: bool [B, A]: the legal actions.
        actions: int [B].
        log_probs: [B] of those actions, as they were played.
        advantages: [B] by GAE, not normalised.
        returns: [B] the value's targets.
        extras: [B, ...] by name, from `PPO.annotate`.
        batch_sizes: For a recurrent network the rows are packed episodes, step after step, and
            this is the number of episodes that have each step.
        state: The recurrent state before each of those episodes.
    """

    obs: Tensor
    masks: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    extras: dict[str, Tensor]
    batch_sizes: tuple[int, ...] = ()
    state: State = ()


@dataclass(frozen=True)
class Rollout:
    batch: Batch
    valid: Tensor  # the rows to train on
    metrics: Metrics
    active: Array  # bool [T, N, P]: the decisions, which in this order are the rows
    ended: Array  # bool [T, N, P]
    start_state: RecurrentState

    def minibatches(self, count: int, ranks: Ranks) -> Iterator[Batch]:
        """One epoch in about `count` parts: shuffled rows, or if recurrent, packed episodes."""
        valid = self.valid
        if not self.start_state.is_used:
            for rows in valid[torch.randperm(len(valid), device=valid.device)].tensor_split(count):
                yield self._select(rows)
            return
        # Only the last decision of an episode can be invalid, so the rest is unbroken.
        episodes = self._episodes()[valid.cpu().numpy()]
        rng = np.random.default_rng(int(torch.randint(1 << 62, ())))
        parts = pack_episodes(episodes, len(valid) // count, rng)
        usable = [part for part in parts if len(part.rows) > 1]
        for step in range(max(ranks.gather(len(usable)))):  # All ranks take as many steps.
            packed, batch_sizes = usable[step % len(usable)]
            earlier, slots = np.divmod(episodes[packed[: batch_sizes[0]]], self.ended[0].size)
            state = self.start_state.read(slots, is_new=earlier > 0)
            yield self._select(valid[packed])._replace(batch_sizes=tuple(batch_sizes), state=state)

    def explained_variance(self) -> Metrics:
        """Of the returns, by the values that the rollout had. Nothing if all returns are equal."""
        variance = self.batch.returns[self.valid].var().item()
        unexplained = self.batch.advantages[self.valid].var().item()
        return {"explained_variance": 1 - unexplained / variance} if variance else {}

    def _episodes(self) -> Array:
        """An id for each row: its slot + N x P for each episode that the slot had before it."""
        slots = np.arange(self.ended[0].size).reshape(self.ended.shape[1:])
        earlier = self.ended.cumsum(axis=0) - self.ended
        return np.asarray((slots + slots.size * earlier)[self.active])

    def _select(self, rows: Tensor) -> Batch:
        columns = {k: v.index_select(0, rows) for k, v in self._columns().items()}
        extras = {k: v.index_select(0, rows) for k, v in self.batch.extras.items()}
        return self.batch._replace(**columns, extras=extras)  # type: ignore[arg-type]

    def _columns(self) -> dict[str, Tensor]:
        return {k: v for k, v in self.batch._asdict().items() if isinstance(v, Tensor)}
