"""The collective operations, between real processes on this machine's loopback interface."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import torch

from tron_train import _ranks
from tron_train._ranks import RankLostError, Ranks, joined, spawned
from tron_train._shared_sum import IS_SUPPORTED, SharedSum

ROUNDS = 200


def averaged(ranks, dtype, max_norm, scale):
    """Rank k's gradient is (k + 1) x `scale` x (0, 1, ..., 5), in two parameters."""
    parameters = [torch.nn.Parameter(torch.zeros(3, dtype=dtype)) for _ in range(2)]
    gradients = (ranks.rank + 1) * scale * torch.arange(6, dtype=dtype).view(2, 3)
    for parameter, gradient in zip(parameters, gradients, strict=True):
        parameter.grad = gradient
    ranks.average_and_clip(parameters, max_norm)
    return torch.cat([parameter.grad for parameter in parameters]).float()


def all_rounds(ranks):
    """float32 goes through shared memory where that is supported, and float64 through gloo."""
    rounds = [averaged(ranks, torch.float32, 1e9, scale) for scale in range(ROUNDS)]
    return rounds, averaged(ranks, torch.float64, 1, 1)


def test_unequal_gradients_are_averaged_and_then_clipped():
    with spawned(2, __name__):
        ranks = Ranks(0, 2)
        rounds, clipped = all_rounds(ranks)
        theirs = ranks.gather(None)[1]
    steps = torch.arange(6.0)
    assert torch.equal(torch.stack(rounds), 1.5 * torch.arange(ROUNDS)[:, None] * steps)
    assert torch.allclose(clipped, steps / steps.norm())
    assert theirs == torch.stack(rounds).tolist()


@pytest.mark.skipif(not IS_SUPPORTED, reason="shared memory is used on x86-64 only")
def test_a_dead_rank_ends_the_wait(tmp_path):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other:
        all_reduce = SharedSum(tmp_path / "sum", 0, [os.getpid(), other.pid], 4)
        other.kill()
        with pytest.raises(psutil.NoSuchProcess):
            all_reduce(torch.zeros(4))


def test_a_failed_exchange_names_its_cause(monkeypatch):
    def fail(*_):
        raise RuntimeError("No backend type associated\nwith device type cpu")

    monkeypatch.setattr("torch.distributed.all_gather_object", fail)
    with pytest.raises(RankLostError, match="No backend type associated with device type cpu"):
        Ranks(0, 2).gather(1)


@pytest.mark.parametrize(
    ("theirs", "uses_nccl"), [(("other", 0), True), (None, False), ("the same", False)]
)
def test_nccl_is_for_distinct_gpus_and_times_out_in_minutes(theirs, uses_nccl, monkeypatch):
    groups = []
    monkeypatch.setattr(_ranks, "_groups", _ranks._Groups())
    monkeypatch.setattr("torch.distributed.is_nccl_available", lambda: True)
    monkeypatch.setattr("torch.distributed.new_group", lambda *given: groups.append(given[1:]))
    monkeypatch.setattr(
        Ranks, "gather", lambda _, own: [own, own if theirs == "the same" else theirs]
    )
    Ranks(0, 2).connect(torch.device("cuda", 0))
    found = [(timeout.total_seconds(), backend) for timeout, backend in groups]
    assert found == ([(300, "nccl")] if uses_nccl else [])


if __name__ == "__main__":
    rank, size, store = sys.argv[1:]
    Path(store).with_name(f"ready-{rank}").touch()
    with joined(ranks := Ranks(int(rank), int(size)), store):
        ranks.gather(torch.stack(all_rounds(ranks)[0]).tolist())
