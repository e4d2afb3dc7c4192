"""Data-parallel PPO. All ranks are on this machine, and meet through a file and on loopback."""

import json
import os
import subprocess
import sys

import numpy as np
import psutil
import pytest
import torch

from tron_agents._networks.checkpoint import Checkpoint
from tron_env import InputError
from tron_train import train
from tron_train._config import load
from tron_train._ppo import parallel

RECIPE = {
    "method": "league",
    "workers": 2,
    "threads": 1,
    "samples": 3000,
    "device": "cpu",
    "checkpoint_seconds": 0,
    "env": {"map": "room:9x9", "observation": "local", "actions": "relative"},
    "network": {"hidden": [16]},
    "ppo": {"num_envs": 33, "rollout": 16, "minibatch": 128},
    "league": {"ladder": ["random"], "past": 1},
    "evaluation": {"times": 0, "final_games": 2, "against": ["random"]},
}
# As under torchrun, but the script forms the group, as torchrun's store listens on all addresses.
LAUNCHED = """
import atexit, json, os, sys, torch.distributed as dist, tron_train
rank = int(os.environ["RANK"])
dist.init_process_group("gloo", store=dist.FileStore("store", 2), rank=rank, world_size=2)
atexit.register(dist.destroy_process_group)
if rank:  # Through the command, whose status torchrun reads.
    from tron_app._cli.commands import main

    sys.argv[1:] = "train", "only-on-the-first-node.toml", "--out", f"run{rank}"
    main()
tron_train.train(json.loads(sys.argv[1]), f"run{rank}")
"""


def workers():
    return [
        child
        for child in psutil.Process().children()
        if "tron_train._ppo.worker" in child.cmdline()
    ]


def test_launched_ranks_repeat_the_run_of_spawned_ones(tmp_path):
    def check_sockets(task, *_):
        for process in (psutil.Process(), *workers()) if task == "training" else ():
            addresses.update(one.laddr.ip for one in process.net_connections())

    addresses = set()
    result = train(RECIPE, tmp_path / "spawned", progress=check_sockets)
    assert addresses == {"127.0.0.1"}
    assert (workers(), "GLOO_SOCKET_IFNAME" in os.environ) == ([], False)
    first = result.history[0]["samples"]
    assert 33 * 16 < first < 2 * 33 * 16
    spawned = Checkpoint(tmp_path / "spawned").tensors
    assert spawned["optimizer.1.step"] == pytest.approx(result.samples / 128, rel=0.2)

    env = {**os.environ, "WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
    command = [sys.executable, "-c", LAUNCHED, json.dumps({**RECIPE, "workers": 1})]
    ranks = [subprocess.Popen(command, env={**env, "RANK": k}, cwd=tmp_path) for k in "01"]
    assert [rank.wait(300) for rank in ranks] == [0, 0]
    launched = Checkpoint(tmp_path / "run0").tensors
    assert all(np.array_equal(launched[key], value) for key, value in spawned.items())
    assert not (tmp_path / "run1").exists()


def test_ranks_play_other_games_with_the_same_weights_until_one_dies(tmp_path):
    class Net(torch.nn.Module):
        def __init__(self, obs_space, action_space):
            super().__init__()
            self.cell = torch.nn.GRUCell(obs_space.shape[0], 5)

        def initial_state(self, batch):
            return torch.zeros(batch, 5)

        def forward(self, obs, state):
            if len(obs) > 3 and not torch.is_grad_enabled():
                with (tmp_path / f"{os.getpid()}.log").open("a") as log:
                    print(self.cell.weight_ih.sum().item(), obs.sum().item(), file=log)
            state = self.cell(obs, state)
            return state[:, 1:], state[:, 0], state

    def kill_a_worker(task, done, total, scores):
        if done > 0.7 * total:
            workers()[0].kill()

    shared = {key: RECIPE[key] for key in RECIPE.keys() - {"network", "league"}}
    stages = [{"samples": 1}, {"samples": 6000}]
    recipe = {**shared, "method": "ppo", "ppo": {**RECIPE["ppo"], "num_envs": 32}, "stages": stages}
    with pytest.raises(
        InputError, match=r"exchange between the workers failed .+checkpoint is intact"
    ):
        train(recipe, tmp_path / "run", network=Net, progress=kill_a_worker)
    ours, theirs = (np.loadtxt(log)[: 5 * 17].T for log in tmp_path.glob("*.log"))
    assert (ours[0] == theirs[0]).all()
    assert len(set(ours[0])) == 5
    assert (ours[1] != theirs[1]).mean() > 0.8
    saved = Checkpoint(tmp_path / "run").metadata.standing.samples
    resumed = train({**recipe, "workers": 1}, tmp_path / "run", network=Net, resume=True)
    assert 4000 < saved < 7000 < resumed.samples


def test_workers_are_limited_by_the_games_and_the_cores(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"ppo\.num_envs must be at least the 2 workers"):
        train(RECIPE, tmp_path, overrides={"ppo.num_envs": 1})

    def auto(device="cpu"):
        recipe = load.load(load.read("quick"), {"device": device})
        return parallel.with_workers(recipe, is_auto=True).first.workers

    for cores, expected in ((3, 3), (64, 8)):
        monkeypatch.setattr(parallel, "cores", lambda cores=cores: cores)
        assert auto() == expected
    monkeypatch.setattr(parallel, "device_type", lambda name: name.replace("auto", "cuda")[:4])
    monkeypatch.setattr("torch.cuda.device_count", lambda: 4)
    assert [auto(device) for device in ("auto", "cuda", "cuda:0", "mps")] == [4, 4, 1, 1]
