"""Labelled positions in the form that the losses take, and shuffled minibatches of them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from tron_env._jit import Array
from tron_train._config.tables import TargetConfig
from tron_train._distil.shards import Shard
from tron_train._sequences import pack_episodes
from tron_train._teacher_policy import teacher_policy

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


Minibatch = tuple[Examples, list[int]]  # with the `batch_sizes` of its packed sequences


def examples_of(shard: Shard, config: TargetConfig) -> Examples:
    actions = _columns(shard.mask)
    mask, values, strategy = (
        np.take_along_axis(column, actions, axis=1)
        for column in (shard.mask, shard.values, shard.strategy)
    )
    best = (actions == shard.action[:, None]).argmax(axis=1)
    q_values, action, mixed, legal = map(torch.from_numpy, (values, best, strategy, mask))
    policy = teacher_policy(q_values, action, mixed, legal, config).numpy()
    value = shard.value.astype(np.float32)
    return Examples(
        shard.observation, actions, mask, policy, best, value, shard.auxiliary, shard.episode
    )


def values_only(observation: Array, value: Array) -> Examples:
    """With no columns for a policy."""
    none = np.zeros((len(value), 0), np.int8)
    return Examples(observation, none, none, none, none, value, none, none)


def _columns(mask: Array) -> Array:
    """int [B, K]: all actions, or each row's legal ones followed by one that is not."""
    if mask.shape[1] <= _FEW_ACTIONS:
        return np.tile(np.arange(mask.shape[1], dtype=np.int8), (len(mask), 1))
    counts = np.count_nonzero(mask, axis=1)
    actions: Array = mask.argmin(axis=1)[:, None].repeat(counts.max(), axis=1).astype(np.int32)
    actions[np.arange(counts.max()) < counts[:, None]] = np.flatnonzero(mask) % mask.shape[1]
    return actions


def minibatches(
    sources: Sequence[Source],
    load: Callable[[Source], Examples],
    size: int,
    rng: np.random.Generator,
    episodes: bool,
) -> Iterator[Minibatch]:
    """An endless shuffled stream of rows, or of packed `episodes`.

    It loads only a few of `sources` at a time.
    """
    while True:
        order = rng.permutation(len(sources))
        for group in np.array_split(order, -(-len(sources) // _SHUFFLED_SHARDS)):
            parts = [load(sources[k]) for k in group]
            yield from (_episodes if episodes else _rows)(parts, size, rng)


def _rows(parts: list[Examples], size: int, rng: np.random.Generator) -> Iterator[Minibatch]:
    """Each minibatch takes its share of every part, so that the parts are never copied whole."""
    count = max(1, sum(len(part.value) for part in parts) // size)
    splits = [np.array_split(rng.permutation(len(part.value)), count) for part in parts]
    for shares in zip(*splits, strict=True):
        batch = _join(list(map(_take, parts, shares)))
        yield batch, [len(batch.value)]


def _episodes(parts: list[Examples], size: int, rng: np.random.Generator) -> Iterator[Minibatch]:
    mixed = _join([p._replace(episode=p.episode * len(parts) + k) for k, p in enumerate(parts)])
    for rows, batch_sizes in list(pack_episodes(mixed.episode, size, rng)):
        yield _take(mixed, rows), batch_sizes


def _take(examples: Examples, rows: Array) -> Examples:
    return Examples._make(column.take(rows, axis=0) for column in examples)


def _join(parts: list[Examples]) -> Examples:
    width = max(part.actions.shape[1] for part in parts)
    alike = [part if part.actions.shape[1] == width else _widened(part, width) for part in parts]
    return Examples._make(map(np.concatenate, zip(*alike, strict=True)))


def _widened(part: Examples, width: int) -> Examples:
    """With masked columns added."""
    padding = (0, 0), (0, width - part.actions.shape[1])
    actions, mask, policy = (np.pad(c, padding) for c in (part.actions, part.mask, part.policy))
    return part._replace(actions=actions, mask=mask, policy=policy)
