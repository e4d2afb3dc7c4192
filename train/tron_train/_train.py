"""`train`."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tron_agents._networks.spec import Factory
from tron_agents._parallel.ray import connected
from tron_agents._user_code import identity
from tron_env._util.errors import error_context
from tron_env._util.files import expand_path, file_errors
from tron_train._config import load
from tron_train._config.recipe import code_in
from tron_train._config.resume import with_budget_used
from tron_train._ppo.parallel import follow, leading, with_workers
from tron_train._ppo.ppo import PPO
from tron_train._ranks import launched
from tron_train._run.folder import RunFolder
from tron_train._run.result import Result
from tron_train._trainer import Callback, Progress, Trainer


def train(
    config: load.Source,
    out: str | os.PathLike[str] | None = None,
    *,
    network: Factory | str | None = None,
    method: type[PPO] | str | None = None,
    resume: bool = False,
    overrides: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
    callback: Callback | None = None,
) -> Result:
    """Train an agent by a recipe, and evaluate it.

    Args:
        config: A TOML file, the name of a shipped recipe, or a dict with the same keys. With
            `resume` also a run's folder, which goes on by the recipe that it holds.
        out: The run's folder, by default `runs/<the recipe's name>`.
        network: Your own network, in place of `network.factory`: a function
            `(observation_space, action_space) -> nn.Module`. `load_network` describes the module.
        method: Your own subclass of `PPO`, which takes the place of `ppo` and `league`.
        resume: Whether to continue from the checkpoint in `out`, if there is one.
        overrides: Values under dotted keys, such as `{"ppo.epochs": 4}`. They hold in all stages.
        progress: Called as `progress(task, done, total, scores)` after each update, and during
            the final evaluation.
        callback: Called as `callback(samples, metrics)` after each update, with its row of
            `metrics.csv`. If it returns True, training ends there and the agent is evaluated.
            If it raises, a checkpoint is saved first.

    Returns:
        The run's curves and its final evaluation.

    Raises:
        InputError: If the recipe or the network is invalid, if `out` holds another run, if a
            file cannot be written, or if the loss is not finite. The last checkpoint is intact.
        KeyboardInterrupt: On Ctrl-C or SIGTERM, after a checkpoint is saved.
        SystemExit: Under torchrun, on every rank but the first, when training is over.
    """
    if (ranks := launched()) and ranks.rank:
        follow(ranks)
        raise SystemExit
    overrides = dict(overrides or {})
    if network is not None:
        overrides["network.factory"] = network
    name = load.name_of(config)
    # Without a file or a folder of the user's choice, the run itself says how it goes on.
    is_named = not isinstance(config, Mapping) and out is None
    is_run = is_named and resume and os.path.isdir(expand_path(name)) and name not in load.shipped()
    folder = Path("runs", Path(name).stem) if out is None else expand_path(out)
    with contextlib.ExitStack() as stack:
        run = stack.enter_context(RunFolder(expand_path(name) if is_run else folder, resume))
        stored = run.stored.metadata if run.stored else None
        by_stored = stored and is_named and not os.path.isfile(expand_path(name))
        data = None if by_stored else load.read(config)
        with error_context(name):
            workers = overrides.get("workers", (data or {}).get("workers"))
            fixed = {"workers": 1} if workers == "auto" else {}
            recipe = with_workers(load.load(data, overrides | fixed, stored, method), bool(fixed))
            recipe = with_budget_used(recipe, stored) if stored else recipe
            for ref in (ref for stage in recipe.stages for _, ref in code_in(stage)):
                stack.enter_context(identity.in_use(ref.function))
            trainer = Trainer(recipe, run, progress or _nothing, callback or _nothing)
        if recipe.ray:
            stack.enter_context(connected(recipe.ray, recipe.first.workers))
        with file_errors(run.path, "the last checkpoint is intact: fix the cause and resume"):
            with leading(recipe.first) if recipe.is_data_parallel() else contextlib.nullcontext():
                trainer.learn()
            return trainer.finish()


def _nothing(*_: object) -> None:
    pass
