"""Every method on a device that is not the CPU: a stand-in, and CUDA where there is one.

Registering the stand-in changes torch for the whole process, so it runs in one of its own.
"""

import contextlib
import pickle
import subprocess
import sys
import warnings

import pytest
import torch

import tron_train
from tron_agents._networks.checkpoint import Checkpoint
from tron_train import _learner


class Own(torch.nn.Module):
    def __init__(self, obs_space, action_space):
        super().__init__()
        self.body = torch.nn.Sequential(
            torch.nn.Linear(*obs_space.shape, 5), torch.nn.BatchNorm1d(5)
        )

    def initial_state(self, batch):
        return torch.zeros(batch, 5)

    def forward(self, obs, state):
        state = (self.body(obs) + state).tanh()
        return state[:, 1:], state[:, 0], state


class Anchored(tron_train.PPO):
    def setup(self):
        self.anchor = self.copy_network()

    def annotate(self, env, seats, masks):
        return {"weight": seats[seats] / 2}

    def loss(self, batch):
        loss, metrics = super().loss(batch)
        gap = (self.forward(batch)[1] - self.forward(batch, self.anchor)[1]).square()
        return loss + (batch.extras["weight"] * gap).mean(), metrics

    def state_dict(self):
        return self.anchor.state_dict()

    def load_state_dict(self, state):
        self.anchor.load_state_dict(state)


def env(observation="local", **more):
    return {"env": {"map": "room:7x7", "observation": observation, **more}}


def network(kind="mlp", **more):
    return {"network": {"kind": kind, "hidden": [4], **more}}


PPO = {"ppo": {"num_envs": 2, "rollout": 8, "epochs": 1}}
TEACHER = {"agent": "greedy", "games": 1, "shards": 1}
IMITATION = {"method": "imitation", "teacher": TEACHER}
CONV = {**env("planes"), **network("conv", channels=2, blocks=1)}
RECIPES = {
    "ppo": {**PPO, **env(max_steps=3, draw_penalty=0.5), **network()},
    "league": {**PPO, **CONV, "method": "league", "league": {"ladder": ["random"], "past": 1}},
    "kickstart": {**PPO, **env(), **network("gru"), "kickstart": {"agent": "greedy", "until": 1}},
    "subclass": {**PPO, **env(), "method": Anchored, "network": {"factory": Own}},
    "graph": {
        **PPO,
        "env": {"game": "yinsh", "observation": "flat"},
        **network("graph", channels=2, blocks=1),
        "optimizer": {"kind": "rmsprop"},
    },
    "imitation": {**IMITATION, **env(), **network("lstm"), "optimizer": {"kind": "sgd"}},
    "in memory": {
        **IMITATION,
        **env("ego", radius=5, actions="relative"),
        **network("foveal"),
        "teacher": {**TEACHER, "auxiliary": "ownership"},
        "imitation": {"store": False},
    },
    "expert": {
        **IMITATION,
        **env("regions"),
        **network(),
        "method": "expert",
        "expert": {"nodes": 5, "games": 2},
    },
    "alphazero": {
        **CONV,
        "method": "alphazero",
        "teacher": {"games": 1, "shards": 1},
        "alphazero": {"nodes": 2},
    },
    "treestrap": {
        "method": "treestrap",
        "env": {"game": "paper-hockey", "width": 7, "height": 7, "observation": "distances"},
        **network(),
        "treestrap": {"nodes": 2, "positions": 20, "minibatch": 64, "reuse": 1},
        "optimizer": {"kind": "adamw"},
    },
}


def train_save_and_resume(on_device, folder, device):
    """Each run takes a step on the device, another after a resume, and a third on the CPU."""
    for name, recipe in RECIPES.items():
        evaluation = {"times": 0, "against": ["random"], "final_games": 2}
        samples = 0
        stored = []
        for place, where in ((on_device, device), (on_device, device), (None, "cpu")):
            more = {"samples": samples + 1, "device": where, "evaluation": evaluation}
            with (place or contextlib.nullcontext)():
                result = tron_train.train(recipe | more, f"{folder}/{name}", resume=True)
            samples = result.samples
            stored.append(Checkpoint(result.folder).tensors["optimizer.0." + state_name(recipe)])
        assert (stored[0] != stored[1]).any() and (stored[1] != stored[2]).any(), name


def state_name(recipe):
    return "momentum_buffer" if recipe.get("optimizer") == {"kind": "sgd"} else "step"


def test_every_method_on_the_stand_in(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", __name__, tmp_path], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_every_method_on_cuda(tmp_path):
    train_save_and_resume(None, tmp_path, "cuda")


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a build of torch without CUDA")
def test_auto_trains_on_the_cpu_if_the_gpu_cannot_be_used(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr(_learner, "_auto_device", _learner._auto_device.__wrapped__)
    with pytest.warns(UserWarning, match="training on the CPU, as torch cannot use .*: .+"):
        assert _learner.device_type("auto") == "cpu"


if __name__ == "__main__":
    from tests.train import stand_in
    from tests.train.helpers import algorithm_of

    warnings.simplefilter("error", UserWarning)
    with stand_in.training_on_it():
        ours = torch.ones(2, device=stand_in.DEVICE)
        for misuse in (
            lambda: ours + torch.ones(2),
            ours.numpy,
            ours.double,
            lambda: pickle.dumps(ours),
        ):
            with pytest.raises((TypeError, RuntimeError), match="device"):
                misuse()
        league = algorithm_of(RECIPES["league"])
        assert next(league.network.parameters()).device == stand_in.DEVICE
        pickle.dumps((league.agent(), league.tensors()))  # as for workers, Ray and other ranks
    train_save_and_resume(stand_in.training_on_it, sys.argv[1], "auto")
