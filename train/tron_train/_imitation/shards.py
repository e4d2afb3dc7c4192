"""Teacher data on disk: `.npz` files that are read a few at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tron_agents._internal.storage import archive
from tron_env import BatchEnv, InputError
from tron_env._internal import Array, engine_of, error_context, short_repr
from tron_train._sequences import Packed, pack_episodes

FORMAT = "tron-env teacher data"
VERSION = 1
_SHUFFLED_SHARDS = 4


class Shard(NamedTuple):
    observation: Array  # [B, ...]
    mask: Array  # bool [B, A]
    values: Array  # [B, A] the teacher's value for each action
    action: Array  # [B] the teacher's action
    value: Array  # [B] the position's value target, a TD(lambda) return
    episode: Array  # [B] an id for its game and seat, whose rows are in the order of time
    strategy: Array  # [B, A] the teacher's mixed strategy, or zeros if it has none


def _header(env: BatchEnv) -> dict[str, Any]:
    view = {"observation": engine_of(env).view.observation, "actions": engine_of(env).view.actions}
    return {"format": FORMAT, "version": VERSION, "game": env.game, **view}


def encode(shard: Shard, env: BatchEnv) -> bytes:
    arrays = shard._asdict()
    exact = ["observation"] if engine_of(env).view.function else []  # It need not fit 16 bits.
    for name, column in arrays.items():
        if column.dtype.kind == "f" and name not in exact:
            arrays[name] = column.astype(np.float16)
    has_strategy = bool(shard.strategy.any())
    if not has_strategy:
        del arrays["strategy"]
    header = {**_header(env), "episodes": True, "strategies": has_strategy}
    return archive.pack("header", header, arrays)


def read(path: Path, env: BatchEnv, episodes: bool = False) -> Shard:
    """A shard of the game and view of `env`. Without `episodes`, each row is one of its own."""
    with error_context(f"{path}: not a whole shard of teacher data"):
        header, arrays = archive.unpack(path, "header", Shard._fields[:-2])
        episode = np.arange(arrays[-1].size)
        if episodes and header.get("episodes"):
            (episode,) = archive.unpack(path, "header", ["episode"])[1]
        strategy = np.zeros(arrays[1].shape, np.float16)
        if header.get("strategies"):
            (strategy,) = archive.unpack(path, "header", ["strategy"])[1]
    if episodes and not header.get("episodes"):
        raise InputError(f"{path}: a recurrent network needs episodes, which it lacks; label anew")
    shard = Shard._make([*arrays, episode, strategy])
    if (version := header.get("version")) != VERSION:
        raise InputError(
            f"{path}: version {short_repr(version)} is not known here; upgrade tron-env"
        )
    for key, wanted in _header(env).items():
        if (found := header.get(key)) != wanted:
            raise InputError(f"{path}: its {key} is {short_repr(found)}, not {wanted!r} as in env")
    rows = shard.value.shape[:1]
    actions = int(env.action_space.n)
    shapes = [
        (*rows, *env.observation_space.shape),
        (*rows, actions),
        (*rows, actions),
        *[rows] * 3,
        (*rows, actions),
    ]
    kinds = [np.dtype(env.observation_space.dtype).kind, "b", "f", "i", "f", "i", "f"]
    if not rows or [c.shape for c in shard] != shapes or [c.dtype.kind for c in shard] != kinds:
        raise InputError(f"{path}: its arrays do not fit env; use the same maps and players")
    if not shard.action.size or not 0 <= shard.action.min() <= shard.action.max() < actions:
        raise InputError(f"{path}: it is empty, or has an action out of range")
    return shard


def minibatches(
    paths: Sequence[Path], env: BatchEnv, size: int, rng: np.random.Generator, episodes: bool
) -> Iterator[tuple[Shard, list[int]]]:
    """An endless shuffled stream of rows, or of packed `episodes`, each with its `batch_sizes`.

    Memory depends on the size of a shard, not on their number.
    """
    while True:
        order = rng.permutation(len(paths))
        for group in np.array_split(order, -(-len(paths) // _SHUFFLED_SHARDS)):
            mixed = _join([read(paths[k], env, episodes) for k in group])
            if episodes:
                batches = list(pack_episodes(mixed.episode, size, rng))
            else:
                shuffled = rng.permutation(len(mixed.value))
                parts = np.array_split(shuffled, max(1, len(shuffled) // size))
                batches = [Packed(rows, [len(rows)]) for rows in parts]
            for rows, batch_sizes in batches:
                yield Shard._make(column[rows] for column in mixed), batch_sizes


def _join(shards: list[Shard]) -> Shard:
    """With the episodes of different shards kept apart."""
    apart = [one._replace(episode=one.episode * len(shards) + k) for k, one in enumerate(shards)]
    return Shard._make(map(np.concatenate, zip(*apart, strict=True)))
