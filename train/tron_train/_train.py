"""`train`."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tron_agents._networks.spec import Factory
from tron_agents._parallel.ray import connected
from tron_env._util.errors import error_context
from tron_env._util.files import expand_path, file_errors
from tron_train import _recipes, _run_dir
from tron_train._ppo.parallel import follow, leading
from tron_train._ranks import launched
from tron_train._recipes import Recipe
from tron_train._result import Result
from tron_train._trainer import Progress, Trainer


def train(
    config: Recipe,
    out: str | os.PathLike[str] | None = None,
    *,
    network: Factory | str | None = None,
    resume: bool = False,
    overrides: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
) -> Result:
    """Train an agent by a recipe, and evaluate it.

    Args:
        config: A TOML file, the name of a shipped recipe, or a dict with the same keys.
        out: The run's folder, by default `runs/<the recipe's name>`.
        network: Your own network, in place of `network.factory`: a function
            `(observation_space, action_space) -> nn.Module`. `load_network` describes the module.
        resume: Whether to continue from the checkpoint in `out`, if there is one.
        overrides: Values under dotted keys, such as `{"ppo.epochs": 4}`.
        progress: Called as `progress(task, done, total, scores)` after each update, and during
            the final evaluation.

    Returns:
        The run's curves and its final evaluation.

    Raises:
        InputError: If the recipe or the network is invalid, if `out` holds another run, if a
            file cannot be written, or if the loss is not finite. The last checkpoint is intact.
        KeyboardInterrupt: On Ctrl-C or SIGTERM, after a checkpoint is saved.
        SystemExit: Under torchrun, on every rank but the first, when training is over.
    """
    overrides = dict(overrides or {})
    if network is not None:
        overrides["network.factory"] = network
    recipe = _recipes.load(config, overrides)
    if (ranks := launched()) and ranks.rank:
        follow(ranks, recipe.device)
        raise SystemExit
    name = _recipes.name_of(config)
    folder = Path("runs", Path(name).stem) if out is None else expand_path(out)
    with error_context(name):
        trainer = Trainer(recipe, folder, progress or (lambda *_: None))
    with contextlib.ExitStack() as stack:
        if recipe.ray:
            stack.enter_context(connected(recipe.ray, recipe.workers))
        checkpoint = stack.enter_context(_run_dir.claim(folder, recipe, resume))
        with file_errors(folder, "the last checkpoint is intact: fix the cause and resume"):
            with leading(recipe) if recipe.is_data_parallel() else contextlib.nullcontext():
                trainer.learn(checkpoint)
            return trainer.finish()
