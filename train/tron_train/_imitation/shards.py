"""Teacher data on disk: `.npz` files."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tron_agents._storage import archive
from tron_env import BatchEnv, InputError
from tron_env._core.batch_env import engine_of
from tron_env._core.game import View
from tron_env._jit import Array
from tron_env._util.errors import error_context, short_repr

FORMAT = "tron-env teacher data"
VERSION = 1


class Shard(NamedTuple):
    observation: Array  # [B, ...]
    mask: Array  # bool [B, A]
    values: Array  # [B, A] the teacher's value for each action
    action: Array  # [B] the teacher's action
    value: Array  # [B] the position's value target, a TD(lambda) return
    episode: Array  # [B] an id for its game and seat, whose rows are in the order of time
    strategy: Array  # [B, A] the teacher's mixed strategy, or zeros if it has none
    auxiliary: Array  # [B, ...] the observation `teacher.auxiliary`, or [B, 0]


def auxiliary_view(env: BatchEnv, name: str) -> View:
    with error_context("teacher.auxiliary"):
        return engine_of(env).layout.view(name, engine_of(env).view.actions)


def _header(env: BatchEnv) -> dict[str, Any]:
    view = {"observation": engine_of(env).view.observation, "actions": engine_of(env).view.actions}
    return {"format": FORMAT, "version": VERSION, "game": env.game, **view}


def encode(shard: Shard, env: BatchEnv, auxiliary: str | None) -> bytes:
    arrays = shard._asdict()
    exact = ["observation"] if engine_of(env).view.function else []  # It need not fit 16 bits.
    for name, column in arrays.items():
        if column.dtype.kind == "f" and name not in exact:
            arrays[name] = column.astype(np.float16)
    has_strategy = bool(shard.strategy.any())
    if not has_strategy:
        del arrays["strategy"]
    if not auxiliary:
        del arrays["auxiliary"]
    header = {**_header(env), "episodes": True, "strategies": has_strategy, "auxiliary": auxiliary}
    return archive.pack("header", header, arrays)


def read(path: Path, env: BatchEnv, episodes: bool = False, auxiliary: str | None = None) -> Shard:
    """A shard of the game and view of `env`. Without `episodes`, each row is one of its own."""
    with error_context(f"{path}: not a whole shard of teacher data"):
        header, arrays = archive.unpack(path, "header", Shard._fields[:-3])
        episode = np.arange(arrays[-1].size)
        if episodes and header.get("episodes"):
            (episode,) = archive.unpack(path, "header", ["episode"])[1]
        strategy = np.zeros(arrays[1].shape, np.float16)
        if header.get("strategies"):
            (strategy,) = archive.unpack(path, "header", ["strategy"])[1]
        targets = np.zeros((arrays[-1].size, 0), np.float16)
        if auxiliary and header.get("auxiliary") == auxiliary:
            (targets,) = archive.unpack(path, "header", ["auxiliary"])[1]
    if auxiliary and header.get("auxiliary") != auxiliary:
        raise InputError(f"{path}: it was not labelled with teacher.auxiliary = {auxiliary!r}")
    if episodes and not header.get("episodes"):
        raise InputError(f"{path}: a recurrent network needs episodes, which it lacks; label anew")
    shard = Shard._make([*arrays, episode, strategy, targets])
    if (version := header.get("version")) != VERSION:
        raise InputError(
            f"{path}: version {short_repr(version)} is not known here; upgrade tron-env"
        )
    for key, wanted in _header(env).items():
        if (found := header.get(key)) != wanted:
            raise InputError(f"{path}: its {key} is {short_repr(found)}, not {wanted!r} as in env")
    rows = shard.value.shape[:1]
    actions = int(env.action_space.n)
    view = auxiliary_view(env, auxiliary) if auxiliary else None
    shapes = [
        (*rows, *env.observation_space.shape),
        (*rows, actions),
        (*rows, actions),
        *[rows] * 3,
        (*rows, actions),
        (*rows, *(view.shape if view else [0])),
    ]
    kinds = [np.dtype(env.observation_space.dtype).kind, "b", "f", "i", "f", "i", "f"]
    kinds.append(np.dtype(view.dtype).kind if view else "f")
    if not rows or [c.shape for c in shard] != shapes or [c.dtype.kind for c in shard] != kinds:
        raise InputError(f"{path}: its arrays do not fit env; use the same maps and players")
    if not shard.action.size or not 0 <= shard.action.min() <= shard.action.max() < actions:
        raise InputError(f"{path}: it is empty, or has an action out of range")
    return shard
