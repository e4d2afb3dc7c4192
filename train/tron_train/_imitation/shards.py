"""Teacher data on disk: `.npz` files that are read a few at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tron_agents._internal.storage import archive
from tron_env import BatchEnv, InputError
from tron_env._internal import Array, engine_of, error_context, short_repr

FORMAT = "tron-env teacher data"
VERSION = 1
_SHUFFLED_SHARDS = 4


class Shard(NamedTuple):
    observation: Array  # [B, ...]
    mask: Array  # bool [B, A]
    values: Array  # [B, A] the teacher's value for each action
    action: Array  # [B] the teacher's action
    value: Array  # [B] the position's value target, a TD(lambda) return


def _header(env: BatchEnv) -> dict[str, Any]:
    view = {"observation": engine_of(env).view.observation, "actions": engine_of(env).view.actions}
    return {"format": FORMAT, "version": VERSION, "game": env.game, **view}


def encode(shard: Shard, env: BatchEnv) -> bytes:
    arrays = {
        name: column.astype(np.float16) if column.dtype.kind == "f" else column
        for name, column in shard._asdict().items()
    }
    return archive.pack("header", _header(env), arrays)


def read(path: Path, env: BatchEnv) -> Shard:
    """A shard, which must be of the game and view of `env`."""
    with error_context(f"{path}: not a whole shard of teacher data"):
        header, arrays = archive.unpack(path, "header", Shard._fields)
    shard = Shard(*arrays)
    if (version := header.get("version")) != VERSION:
        raise InputError(
            f"{path}: version {short_repr(version)} is not known here; upgrade tron-env"
        )
    for key, wanted in _header(env).items():
        if (found := header.get(key)) != wanted:
            raise InputError(f"{path}: its {key} is {short_repr(found)}, not {wanted!r} as in env")
    rows = shard.value.shape[:1]
    actions = int(env.action_space.n)
    shapes = [(*rows, *env.observation_space.shape), (*rows, actions), (*rows, actions), rows, rows]
    kinds = [np.dtype(env.observation_space.dtype).kind, "b", "f", "i", "f"]
    if not rows or [c.shape for c in shard] != shapes or [c.dtype.kind for c in shard] != kinds:
        raise InputError(f"{path}: its arrays do not fit env; use the same maps and players")
    if not shard.action.size or not 0 <= shard.action.min() <= shard.action.max() < actions:
        raise InputError(f"{path}: it is empty, or has an action out of range")
    return shard


def minibatches(
    paths: Sequence[Path], env: BatchEnv, size: int, rng: np.random.Generator
) -> Iterator[Shard]:
    """An endless shuffled stream. Memory depends on the size of a shard, not on their number."""
    while True:
        order = rng.permutation(len(paths))
        for group in np.array_split(order, -(-len(paths) // _SHUFFLED_SHARDS)):
            shards = (read(paths[k], env) for k in group)
            mixed = Shard(*map(np.concatenate, zip(*shards, strict=True)))
            rows = rng.permutation(len(mixed.value))
            for indices in np.array_split(rows, max(1, len(rows) // size)):
                yield Shard(*(column[indices] for column in mixed))
