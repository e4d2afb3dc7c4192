"""Labelled positions in the form that the losses take, and shuffled minibatches of them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from tron_env._internal import Array
from tron_train._config import ImitationConfig
from tron_train._distillation import teacher_policy
from tron_train._imitation.shards import Shard
from tron_train._sequences import Packed, pack_episodes

_SHUFFLED_SHARDS = 4
_FEW_ACTIONS = 32  # With more, only the legal ones get a column.
Source = TypeVar("Source")


class Examples(NamedTuple):
    """The K columns are the `actions` of each row, which include all its legal ones."""

    observation: Array  # [B, ...]
    actions: Array  # int [B, K]
    mask: Array  # bool [B, K]
    policy: Array  # [B, K] the policy's target
    best: Array  # [B] the column of the teacher's action
    value: Array  # [B] the value's target
    auxiliary: Array  # [B, ...] the auxiliary target
    episode: Array  # [B]


def examples_of(shard: Shard, config: ImitationConfig) -> Examples:
    actions = _columns(shard.mask)
    mask, values, strategy = (
        np.take_along_axis(column, actions, axis=1)
        for column in (shard.mask, shard.values, shard.strategy)
    )
    best = (actions == shard.action[:, None]).argmax(axis=1)
    tensors = map(torch.from_numpy, (values, best, strategy, mask))
    policy = teacher_policy(*tensors, config.temperature, config.hard).numpy()
    value = shard.value.astype(np.float32)
    return Examples(
        shard.observation, actions, mask, policy, best, value, shard.auxiliary, shard.episode
    )


def _columns(mask: Array) -> Array:
    """int [B, K]: all actions, or each row's legal ones followed by one that is not."""
    if mask.shape[1] <= _FEW_ACTIONS:
        return np.broadcast_to(np.arange(mask.shape[1], dtype=np.int8), mask.shape)
    counts = np.count_nonzero(mask, axis=1)
    actions = mask.argmin(axis=1)[:, None].repeat(counts.max(), axis=1).astype(np.int32)
    actions[np.arange(counts.max()) < counts[:, None]] = np.flatnonzero(mask) % mask.shape[1]
    return actions


def minibatches(
    sources: Sequence[Source],
    load: Callable[[Source], Examples],
    size: int,
    rng: np.random.Generator,
    episodes: bool,
) -> Iterator[tuple[Examples, list[int]]]:
    """An endless shuffled stream of rows, or of packed `episodes`, each with its `batch_sizes`.

    It loads only a few of `sources` at a time.
    """
    while True:
        order = rng.permutation(len(sources))
        for group in np.array_split(order, -(-len(sources) // _SHUFFLED_SHARDS)):
            mixed = _join([load(sources[k]) for k in group])
            if episodes:
                batches = list(pack_episodes(mixed.episode, size, rng))
            else:
                shuffled = rng.permutation(len(mixed.value))
                parts = np.array_split(shuffled, max(1, len(shuffled) // size))
                batches = [Packed(rows, [len(rows)]) for rows in parts]
            for rows, batch_sizes in batches:
                yield Examples._make(column.take(rows, axis=0) for column in mixed), batch_sizes


def _join(parts: list[Examples]) -> Examples:
    """With as many columns in each, and their episodes kept apart."""
    width = max(part.actions.shape[1] for part in parts)

    def widened(column: Array) -> Array:
        return np.pad(column, ((0, 0), (0, width - column.shape[1])))

    alike = [
        part._replace(
            actions=widened(part.actions),
            mask=widened(part.mask),
            policy=widened(part.policy),
            episode=part.episode * len(parts) + k,
        )
        for k, part in enumerate(parts)
    ]
    return Examples._make(map(np.concatenate, zip(*alike, strict=True)))
