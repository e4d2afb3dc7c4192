"""`sweep`: a run for each combination of settings and each seed."""

import contextlib
import hashlib
import itertools
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from tron_agents import TASKS
from tron_agents._networks.checkpoint import FILE_NAME, Checkpoint
from tron_agents._networks.spec import Factory
from tron_agents._networks.stored_recipe import stages_of
from tron_agents._parallel.pool import check_workers, cores, map_jobs
from tron_agents._parallel.ray import LOCAL
from tron_agents._user_code.code_ref import CodeRef
from tron_agents._user_code.loader import describe
from tron_env import InputError
from tron_env._util.errors import error_context
from tron_env._util.files import expand_path, locked
from tron_env._util.validate import check_int
from tron_train._config import keys, load
from tron_train._config.keys import Table
from tron_train._ppo.ppo import PPO
from tron_train._train import train

_MAX_RUNS = 10_000
_LONGEST_NAME = 120
_BY_THE_CORES = {"threads": 0, "workers": "auto"}  # The weights would depend on the machine.


def sweep(
    config: load.Source,
    out: str | os.PathLike[str],
    *,
    grid: Mapping[str, Sequence[Any]] | None = None,
    seeds: int = 5,
    network: Factory | str | None = None,
    method: type[PPO] | str | None = None,
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = 1,
    ray: str | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> dict[Path, str | None]:
    """Train each combination of settings with several seeds, or resume doing so.

    Args:
        config: A TOML file, the name of a shipped recipe, or a dict with the same keys.
        out: The folder for the runs. Finished ones are skipped, and the others resume.
        grid: The values of each dotted key, such as `{"params.beta": [0, 0.1]}`. Those of
            "task" may be "all".
        seeds: The runs of each combination. Their seeds count up from the recipe's.
        network: As in `train`.
        method: As in `train`.
        overrides: As in `train`, for all runs.
        workers: The runs at a time, each in its own process if over 1. None uses every core.
        ray: The address of a Ray cluster to train on, or "local" to start one.
        progress: Called with the number of runs that have ended, and the total.

    Returns:
        For each run's folder, None if it is finished, and else the error that ended it.

    Raises:
        InputError: Before any training, if a recipe is invalid, or if `out` is in use or holds
            one of the runs with other settings.
    """
    if ray not in (None, LOCAL) and workers not in (None, 1):
        raise InputError("an existing Ray cluster uses all its cores; leave out workers")
    workers = cores() if workers is None else check_workers(workers)
    fixed = {**(overrides or {}), **({} if network is None else {"network.factory": network})}
    own = None if method is None else CodeRef.of(method)
    top = expand_path(out)
    recipes = {}
    for name, data in _recipes(load.read(config), fixed, grid or {}, seeds):
        if top / name in recipes:
            raise InputError(f"grid: it has {name.parent} twice; give each value once")
        with error_context(top / name):
            recipes[top / name] = _checked(data, top / name, own)
    errors: dict[Path, str | None] = dict.fromkeys(recipes)
    with locked(top), contextlib.ExitStack() as stack:
        left = [folder for folder in recipes if not os.path.exists(folder / "results.json")]
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        shared = recipes, own, Path.cwd(), top
        ended = map_jobs(_train, shared, left, workers, ray, lambda: "its process keeps dying")
        stack.callback(ended.close)
        show = progress or (lambda done, total: None)
        show(len(recipes) - len(left), len(recipes))
        for done, (index, error) in enumerate(ended, len(recipes) - len(left) + 1):
            errors[left[index]] = error
            show(done, len(recipes))
    return errors


def _recipes(
    base: Table, fixed: Table, grid: Mapping[str, Sequence[Any]], seeds: int
) -> Iterator[tuple[Path, Table]]:
    """Seed after seed, so that an unfinished sweep can be compared."""
    if grid.get("task") in ("all", ["all"], ("all",)):
        grid = {**grid, "task": TASKS}
    for key, values in grid.items():
        if key == "seed" or key in fixed:
            raise InputError(f"grid: {key} is also set by seeds or for all runs; keep one")
        if not isinstance(values, list | tuple | range) or not values:
            raise InputError(f"grid: give {key} a list of one or more values")
    seeds = check_int("seeds", seeds, 1, _MAX_RUNS)
    check_int("the runs in all", seeds * math.prod(map(len, grid.values())), 1, _MAX_RUNS)
    first = check_int("seed", keys.plain((base | fixed).get("seed", 0)), 0, None)
    for seed, *values in itertools.product(range(first, first + seeds), *grid.values()):
        point = dict(zip(grid, keys.plain(values), strict=True))
        data = base
        for key, value in {**fixed, **point, "seed": seed}.items():
            data = keys.override(data, key, value)
        data = data | {key: 1 for key, free in _BY_THE_CORES.items() if data.get(key, free) == free}
        yield Path(_folder_name(point), f"seed-{seed}"), data


def _folder_name(point: Table) -> str:
    """KEY=VALUE for each. One that a file system or a spec may not take gets a hash."""
    parts = []
    for key, value in point.items():
        text = f"{key}={getattr(value, '__name__', value)}"
        safe = re.sub(r"[^\w.=+-]+|\.$", "_", text, flags=re.ASCII)[: _LONGEST_NAME // len(point)]
        digest = hashlib.sha256(ascii(text).encode()).hexdigest()[:6]
        parts.append(text if safe == text else f"{safe}-{digest}")
    return ",".join(parts)


def _checked(recipe: Table, folder: Path, method: CodeRef | None) -> Table:
    """With the user's code loaded, so that all runs have it as it is now, in any process."""
    data: Table = load.prepared(recipe)
    stored = Checkpoint(folder).metadata if os.path.exists(folder / FILE_NAME) else None
    stages = stages_of(load.load(data, {}, stored, method).to_json())
    for before, stage in zip(stages_of(stored.config) if stored else [], stages, strict=False):
        for key in ("samples", "seconds", "evaluation"):  # `train` would let them change.
            if before[key] != stage[key]:
                raise InputError(f"the run has {key} = {before[key]}; use another --out")
    return data


def _train(shared: tuple[dict[Path, Table], Any, Path, Path], folder: Path) -> str | None:
    recipes, method, cwd, top = shared
    if not (os.path.isdir(cwd) and os.path.isdir(cwd / top)):
        return f"its machine lacks {cwd} or {top}; put them on a shared file system"
    try:
        with contextlib.chdir(cwd):
            train(recipes[folder], folder, method=method, resume=True)
    except (Exception, SystemExit) as error:
        return str(error) if isinstance(error, InputError) else describe(error)
    return None
