"""Data-parallel PPO. Rank 0 runs the training loop, and the other ranks repeat its updates.

So only rank 0 reads the recipe and the run's folder, evaluates, and decides when to stop.
"""

import contextlib
import signal
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from tron_agents._parallel import payload
from tron_agents._parallel.pool import cores
from tron_env import InputError
from tron_train._algorithm import Algorithm, Stage, Tensors
from tron_train._config.methods import Config, PolicyGradient
from tron_train._config.recipe import Recipe
from tron_train._learner import device_type
from tron_train._ppo.ppo import PPO
from tron_train._ppo.variants import new_ppo
from tron_train._ranks import Ranks, joined, launched, spawned, threads_each

_MIN_GAMES_PER_RANK = 64


def with_workers(recipe: Recipe, is_auto: bool) -> Recipe:
    """With as many as torchrun has started, or as "auto" stands for."""
    if ranks := launched():
        if recipe.first.workers not in (1, ranks.size):
            raise InputError(f"torchrun has {ranks.size} ranks; leave out workers")
        recipe = recipe.with_workers(ranks.size)
        if not recipe.is_data_parallel():
            raise InputError("only ppo and league run under torchrun; use workers or ray")
    elif is_auto:
        recipe = recipe.with_workers(_auto_workers(recipe))
    if recipe.first.clock == "cpu" and (recipe.first.workers > 1 or recipe.ray):
        raise InputError("clock = 'cpu' times one process; use one worker, without ray")
    return recipe


def _auto_workers(recipe: Recipe) -> int:
    """One for each core, but for PPO one for each device, or as many as have enough games."""
    stages = [stage for stage in recipe.stages if isinstance(stage, PolicyGradient)]
    if not stages:
        return cores()
    device = stages[0].device
    if device_type(device) == "cpu":
        devices = cores()
    else:
        devices = torch.cuda.device_count() if device in ("auto", "cuda") else 1
    games = min(stage.ppo.num_envs for stage in stages)
    return max(1, min(devices, games // _MIN_GAMES_PER_RANK))


@contextlib.contextmanager
def leading(config: Config) -> Iterator[None]:
    """Within it, the other ranks of `config.workers` follow this one."""
    ranks = Ranks(0, config.workers)
    threads = torch.get_num_threads()
    if launched():
        group = joined(ranks)
    else:
        group = spawned(ranks.size, "tron_train._ppo.worker")
        torch.set_num_threads(config.threads or threads_each(ranks.size))
    try:
        with group:
            yield
            ranks.lead(None)
    finally:
        torch.set_num_threads(threads)


def send_stage(algorithm: Algorithm[Any], seed: int) -> None:
    """Have the other ranks copy a PPO: its recipe with the user's code, and its tensors."""
    ranks = algorithm.stage.ranks
    if isinstance(algorithm, PPO) and ranks.size > 1:
        ranks.lead(payload.pack(_new_follower, (algorithm.config, algorithm.tensors(), seed)))
        ranks.connect(algorithm.learner.device)


def follow(ranks: Ranks, store: str | None = None) -> None:
    """Repeat what rank 0 does, until its run ends. Rank 0 alone handles Ctrl-C and SIGTERM."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    with joined(ranks, store):
        while (message := ranks.broadcast(None)) is not None:
            if isinstance(message, bytes):
                ppo = payload.run(message, ranks)
                ranks.connect(ppo.learner.device)
            else:
                ppo.update(*message)


def _new_follower(start: tuple[PolicyGradient, Tensors, int], ranks: Ranks) -> PPO:
    config, tensors, leader_seed = start
    if config.threads:
        torch.set_num_threads(config.threads)
    if config.device in ("auto", "cuda") and device_type(config.device) == "cuda":
        torch.cuda.set_device(ranks.local_rank % torch.cuda.device_count())
    torch.manual_seed(config.seed)
    ppo = new_ppo(Stage(config, start=tensors, ranks=ranks))
    ppo.restore(tensors)
    seed = int(np.random.SeedSequence([leader_seed, ranks.rank]).generate_state(1)[0])
    torch.manual_seed(seed)
    ppo.begin(0, seed)
    return ppo
