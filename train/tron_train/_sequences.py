"""Minibatches of whole episodes, for recurrent networks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tron_env._jit import Array


class Packed(NamedTuple):
    """A minibatch in the order of torch's `PackedSequence`: step after step, the longest first."""

    rows: Array
    batch_sizes: list[int]  # the number of sequences that have each step


def pack_episodes(episodes: Array, size: int, rng: np.random.Generator) -> Iterator[Packed]:
    """Shuffle the episodes into minibatches of about `size` rows.

    `episodes` [R] has an id for each row. The rows of one episode are in the order of time.
    """
    total = len(episodes)
    _, episode, lengths = np.unique(episodes, return_inverse=True, return_counts=True)
    step = np.empty(total, np.int64)
    step[episode.argsort(kind="stable")] = np.arange(total) - _offsets(lengths).repeat(lengths)
    shuffled = rng.permutation(len(lengths))
    minibatch = np.empty_like(lengths)
    minibatch[shuffled] = _offsets(lengths[shuffled]) * max(1, total // size) // total
    order = np.lexsort((episode, -lengths[episode], step, minibatch[episode]))
    for rows in np.split(order, np.flatnonzero(np.diff(minibatch[episode[order]])) + 1):
        yield Packed(rows, np.bincount(step[rows]).tolist())


def _offsets(lengths: Array) -> Array:
    return np.asarray(lengths.cumsum() - lengths)
