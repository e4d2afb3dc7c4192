"""What the learner's seats carry from step to step: statistics, and recurrent state."""

from collections.abc import Sequence

import numpy as np
import torch

from tron_agents._networks.network import State
from tron_env._jit import Array
from tron_train._algorithm import Metrics
from tron_train._learner import Learner
from tron_train._run.evaluation import OUTCOMES


class EpisodeStats:
    """The returns, lengths and outcomes of the episodes that ended since the last `report`."""

    def __init__(self, num_envs: int, players: int, opponents: int) -> None:
        self._returns = np.zeros((num_envs, players))
        self._lengths = np.zeros((num_envs, players), np.int64)
        self._outcomes = np.zeros((1 + opponents, len(OUTCOMES)))  # self-play first

    def add_outcomes(self, opponents: Array, ours: Array, theirs: Array) -> None:
        """For G games: the opponent, 0 in self-play, the learner's return and the best other."""
        np.add.at(self._outcomes, (opponents, 1 - np.sign(ours - theirs).astype(int)), 1)

    def report(self, reward: Array, active: Array, ended: Array, names: Sequence[str]) -> Metrics:
        """For a rollout. The arrays are [T, N, P], and zero for the opponents' seats."""
        metrics = {}
        if episodes := int(ended.sum()):
            finished = np.logical_or.accumulate(ended[::-1])[::-1]  # steps of episodes that ended
            total_return = self._returns[finished[0]].sum() + reward[finished].sum()
            total_length = self._lengths[finished[0]].sum() + active[finished].sum()
            metrics["charts/episodic_return"] = total_return / episodes
            metrics["charts/episodic_length"] = total_length / episodes
            self._returns[finished[0]] = self._lengths[finished[0]] = 0
            reward = np.where(finished, 0, reward)
            active = active & ~finished
        self._returns += reward.sum(axis=0)
        self._lengths += active.sum(axis=0)
        for name, counts in zip(names, self._outcomes, strict=True):
            if counts.any():
                rates = zip(OUTCOMES, counts / counts.sum(), strict=True)
                metrics |= {f"rollout/{outcome}/{name}": rate for outcome, rate in rates}
        self._outcomes[:] = 0
        return metrics


class RecurrentState:
    """A row of the network's state for each slot, which is a game x P + a seat."""

    def __init__(self, learner: Learner, slots: int) -> None:
        self._learner = learner
        self._state = tuple(part.detach().clone() for part in learner.initial_state(slots))
        self.is_used = learner.recurrent
        self._is_new = np.ones(slots, bool)  # whether its episode has had no decision yet

    def reset(self, slots: Array) -> None:
        self._is_new[slots] = True

    def read(self, slots: Array, is_new: Array | bool = False) -> State:
        """The state of `slots` [B], or the initial one in a new episode and where `is_new`."""
        if not self._state:
            return ()
        restarts = torch.from_numpy(self._is_new[slots] | is_new).to(self._learner.device)
        parts = zip(self._learner.initial_state(len(slots)), self._state, strict=True)
        return tuple(
            torch.where(restarts.view(-1, *[1] * (part.ndim - 1)), initial, part[slots])
            for initial, part in parts
        )

    def write(self, slots: Array, state: State) -> None:
        self._is_new[slots] = False
        for part, rows in zip(self._state, state, strict=True):
            part[slots] = rows

    def copy(self) -> "RecurrentState":
        other = RecurrentState(self._learner, len(self._is_new))
        slots = np.flatnonzero(~self._is_new)
        other.write(slots, tuple(part[slots] for part in self._state))
        return other
