"""The shards that imitation learns from: a stored dataset, or a window of its own latest."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tron_env import BatchEnv
from tron_env._util.memory import check_memory
from tron_train._config import Config
from tron_train._imitation import shards
from tron_train._imitation.examples import Examples, Minibatch, examples_of, minibatches
from tron_train._imitation.shards import Shard


class ReplayBuffer:
    """Each shard is a file, which is read whenever it is drawn, or is held in memory."""

    def __init__(self, config: Config, env: BatchEnv, episodes: bool, capacity: int) -> None:
        self._config = config
        self._env = env
        self._episodes = episodes
        self._capacity = capacity
        self._shards: deque[Path | Examples] = deque(maxlen=capacity)

    def add(self, shard: Path | Shard) -> None:
        if isinstance(shard, Path):
            self._shards.append(shard)
            return
        examples = examples_of(shard, self._config.imitation)
        size = self._capacity * sum(column.nbytes for column in examples)
        check_memory("the replay window", size, "lower imitation.window, or set imitation.store")
        self._shards.append(examples)

    def load(self, shard: Path | Examples) -> Examples:
        if isinstance(shard, Examples):
            return shard
        stored = shards.read(shard, self._env, self._episodes, self._config.teacher.auxiliary)
        return examples_of(stored, self._config.imitation)

    def minibatches(self, rng: np.random.Generator) -> Iterator[Minibatch]:
        size = self._config.imitation.minibatch
        return minibatches(self._shards, self.load, size, rng, self._episodes)
