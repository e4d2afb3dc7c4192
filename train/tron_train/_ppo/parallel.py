"""Data-parallel PPO. Rank 0 runs the training loop, and the other ranks repeat its updates.

So only rank 0 reads or writes the run's folder, evaluates, and decides when to stop.
"""

import contextlib
import signal
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from tron_agents._networks.checkpoint import Checkpoint, Metadata, TrainState, save_checkpoint
from tron_agents._parallel import payload
from tron_train._algorithm import Metrics
from tron_train._config import Config
from tron_train._ppo.algorithm import Ppo
from tron_train._ranks import Ranks, joined, launched, spawned, threads_each


class Leader(Ppo):
    """PPO on rank 0. With one worker it is plain PPO."""

    def __init__(self, config: Config, folder: Path) -> None:
        super().__init__(config, folder, Ranks(0, config.workers))

    def reset(self, seed: int) -> None:
        if self.ranks.size > 1:
            with tempfile.NamedTemporaryFile() as file:
                metadata = Metadata(plays=self.agent_spec(), config={}, standing=TrainState())
                save_checkpoint(Path(file.name), metadata, self.state_dict())
                checkpoint = Path(file.name).read_bytes()
            config = self.config.model_copy(update={"start_from": None})
            self.ranks.broadcast(payload.pack(_new_follower, (config, checkpoint, seed)))
        super().reset(seed)

    def update(self, iteration: int, progress: float) -> tuple[int, Metrics]:
        self.ranks.broadcast((iteration, progress))
        return super().update(iteration, progress)


@contextlib.contextmanager
def leading(config: Config) -> Iterator[None]:
    """Within it, the other ranks of `config.workers` follow this one."""
    size = config.workers
    threads = torch.get_num_threads()
    if launched():
        group = joined(Ranks(0, size), config.device)
    else:
        group = spawned(size, config.device, "tron_train._ppo.worker")
        torch.set_num_threads(config.threads or threads_each(size))
    try:
        with group:
            yield
            Ranks(0, size).broadcast(None)
    finally:
        torch.set_num_threads(threads)


def follow(ranks: Ranks, device: str, store: str | None = None) -> None:
    """Repeat what rank 0 does, until its run ends. Rank 0 alone handles Ctrl-C and SIGTERM."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    with joined(ranks, device, store):
        while (message := ranks.broadcast(None)) is not None:
            if isinstance(message, bytes):
                ppo = payload.run(message, ranks)
            else:
                ppo.update(*message)


def _new_follower(start: tuple[Config, bytes, int], ranks: Ranks) -> Ppo:
    config, checkpoint, leader_seed = start
    if config.threads:
        torch.set_num_threads(config.threads)
    ppo = Ppo(config, Path(), ranks)
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(checkpoint)
        ppo.restore(Checkpoint(file.name))
    seed = int(np.random.SeedSequence([leader_seed, ranks.rank]).generate_state(1)[0])
    torch.manual_seed(seed)
    ppo.reset(seed)
    return ppo
