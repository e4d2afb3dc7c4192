import numpy as np
import pytest

import tron_agents
import tron_env
import tron_train
from tron_env import InputError

NETWORK = """
import torch

class Linear(torch.nn.Module):
    def __init__(self, inputs, actions):
        super().__init__()
        self.layer = torch.nn.Linear(inputs, actions + 1)

    def forward(self, obs):
        out = self.layer(obs)
        return out[:, 1:], out[:, 0]

def make(observation_space, action_space):
    return Linear(observation_space.shape[0], int(action_space.n))
"""


def recipe(**more):
    return {
        "method": "alphazero",
        "samples": 1,
        "device": "cpu",
        "env": {"game": "pile", "stones": 21},
        "teacher": {"games": 32, "shards": 1},
        "alphazero": {"nodes": 8},
        "evaluation": {"times": 0, "against": ["random"], "final_games": 2},
        **more,
    }


def test_self_play_finds_a_winning_strategy(tmp_path):
    settings = recipe(samples=12_000, imitation={"minibatch": 64, "window": 4})
    tron_train.train(settings, tmp_path)
    perfect, policy = tron_agents.make("alphabeta:depth=30"), tron_agents.make(tmp_path)
    won = 0
    for stones in range(2, 19):
        position = tron_env.new_position("pile", stones=stones)
        values = perfect.analyse(position, 0).values
        won += values.max() == 1
        assert values[policy.act(position, 0)] == values.max(), stones
    assert won > 8


def test_a_teacher_labels_the_warmup_and_a_resume_goes_on_by_self_play(tmp_path):
    settings = recipe(alphazero={"nodes": 8, "warmup": 1}, imitation={"store": True})
    first = tron_train.train(settings, tmp_path)
    tron_train.train({**settings, "samples": first.samples + 1}, tmp_path, resume=True)
    warmup, self_play = (dict(np.load(path)) for path in sorted((tmp_path / "data").iterdir()))
    assert "strategy" not in warmup
    assert self_play["strategy"].sum(axis=1) == pytest.approx(1, abs=2e-3)
    assert not self_play["strategy"][~self_play["mask"]].any()


def test_a_run_with_its_own_network_is_searched_once_the_factory_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.py").write_text(NETWORK)
    tron_train.train(recipe(network={"factory": "py:net.py:make"}), "run")
    with pytest.raises(InputError, match=r"network=net\.py:make"):
        tron_agents.make("puct:run=run")
    by_spec = tron_agents.make("puct:run=run,network=net.py:make,nodes=9")
    by_module = tron_agents.puct(tron_train.load_network("run", network="net.py:make"), nodes=9)
    position = tron_env.new_position("pile", stones=21)
    assert np.array_equal(*(agent.analyse(position, 0).values for agent in (by_spec, by_module)))


def test_a_recurrent_network_is_refused_at_once(tmp_path):
    with pytest.raises(InputError, match="recurrent"):
        tron_train.train(recipe(network={"kind": "gru"}), tmp_path / "run")
    assert not (tmp_path / "run").exists()
