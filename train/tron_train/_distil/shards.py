"""Teacher data on disk: `.npz` files."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tron_agents._storage import archive
from tron_agents._storage.formats import Arrays, Format, Header
from tron_env import BatchEnv, InputError
from tron_env._core.batch_env import engine_of
from tron_env._core.game import View
from tron_env._jit import Array
from tron_env._util.errors import error_context, short_repr


def _to_2(header: Header, arrays: Arrays) -> None:
    """The header has the observation's version. The first shards of version 1 had no episodes."""
    header["observation_version"] = 1
    header.setdefault("auxiliary", None)
    if not header.setdefault("episodes", False):
        arrays["episode"] = np.arange(arrays["value"].size)


SHARD = Format("teacher data", [_to_2])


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
    view = engine_of(env).view
    observation = {"observation": view.observation, "observation_version": view.version}
    return {"game": env.game, **observation, "actions": view.actions}


def encode(shard: Shard, env: BatchEnv, auxiliary: str | None) -> bytes:
    arrays = shard._asdict()
    exact = ["observation"] if engine_of(env).view.function else []  # It need not fit 16 bits.
    for name, column in arrays.items():
        if column.dtype.kind == "f" and name not in exact:
            arrays[name] = column.astype(np.float16)
    if not shard.strategy.any():
        del arrays["strategy"]
    if not auxiliary:
        del arrays["auxiliary"]
    return archive.encode(SHARD, {**_header(env), "episodes": True, "auxiliary": auxiliary}, arrays)


def read(path: Path, env: BatchEnv, episodes: bool = False, auxiliary: str | None = None) -> Shard:
    """A shard of the game and view of `env`, which must have `episodes` if they are asked for."""
    with error_context(f"{path}: not a whole shard of teacher data"):
        header, arrays = archive.read(SHARD, path)
        arrays.setdefault("strategy", np.zeros(np.shape(arrays.get("mask", ())), np.float16))
        if not auxiliary or header.get("auxiliary") != auxiliary:
            arrays["auxiliary"] = np.zeros((np.size(arrays.get("value", ())), 0), np.float16)
        if missing := set(Shard._fields) - arrays.keys():
            raise InputError(f"it lacks the array {min(missing)}")
    shard = Shard._make(arrays[name] for name in Shard._fields)
    if auxiliary and header.get("auxiliary") != auxiliary:
        raise InputError(f"{path}: it was not labelled with teacher.auxiliary = {auxiliary!r}")
    if episodes and not header.get("episodes"):
        raise InputError(f"{path}: a recurrent network needs episodes, which it lacks; label anew")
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
