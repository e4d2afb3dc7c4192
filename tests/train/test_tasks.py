"""Training on a user's observation and reward, with a step limit, a radius, pixels and teams."""

from pathlib import Path

import numpy as np
import pytest
import torch

import tron_agents
import tron_env
from tests.train.helpers import algorithm_of, assert_twins
from tron_agents._core.seating import CALLER
from tron_agents._networks.checkpoint import Checkpoint
from tron_env import InputError
from tron_train import load_network, train

ROOM = "room:9x9"
BASE = {
    "samples": 1000,
    "device": "cpu",
    "network": {"hidden": [16]},
    "evaluation": {"times": 0, "final_games": 4, "against": ["random"]},
}
PPO = {**BASE, "ppo": {"num_envs": 32, "rollout": 16, "minibatch": 128}}
IMITATION = {**BASE, "method": "imitation", "teacher": {"agent": "greedy", "games": 8, "shards": 1}}
TASK = """
import pathlib
import numpy as np

pathlib.Path(__file__).with_name("imported").touch()

def masks(states):
    return 1e5 * states.action_mask()

def wider(states):
    return np.ones((len(states), states.players, 5))

def northward(before, after):
    return (before.play(np.zeros((len(before), 2), int)).keys() == after.keys())[:, None] * [1, 1]
"""


@pytest.mark.parametrize("recipe", [PPO, IMITATION], ids=["ppo", "imitation"])
def test_a_run_plays_by_its_observation_function_once_that_is_named(recipe, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("task.py").write_text(TASK)
    train({**recipe, "env": {"map": ROOM, "observation": "py:task.py:masks"}}, "run")
    Path("task.py").write_text(f"{TASK}\n# edited, so that it would be imported again")
    Path("imported").unlink()
    with pytest.raises(InputError, match=r"run:observation=task\.py:masks$"):
        tron_agents.make("run")
    net = load_network("run")
    assert not Path("imported").exists()
    with pytest.raises(InputError, match=r"trained on Box.*\(4,\).*\(5,\)"):
        tron_agents.make("run:observation=task.py:wider")
    same = tron_agents.from_function(net, lambda states: 1e5 * states.action_mask())
    states = tron_env.States([tron_env.new_position(map="room:12x12", seed=k) for k in range(20)])
    expected = same.act_batch(states)
    assert (tron_agents.make("run:observation=task.py:masks").act_batch(states) == expected).all()
    tron_agents.make("puct:run=run,observation=task.py:masks,nodes=4").act_batch(states[:1])
    monkeypatch.setenv("TRON_PLUGINS", ".")
    assert (tron_agents.make("run").act_batch(states) == expected).all()


def test_ppo_learns_the_users_reward(tmp_path):
    (tmp_path / "task.py").write_text(TASK.replace("pathlib.Path(", "# "))
    env = {"map": "room:12x12", "observation": "local", "max_steps": 2}
    keys = {"env.reward": f"py:{tmp_path}/task.py:northward", "samples": 24_000}
    history = train({**PPO, "env": env}, tmp_path / "run", overrides=keys).history
    assert history[0]["charts/episodic_return"] < 0.3 < 1 < history[-1]["charts/episodic_return"]
    assert history[-1]["charts/episodic_length"] == pytest.approx(2, abs=0.1)
    with pytest.raises(InputError, match="result of reward"):
        train({**PPO, "env": {**env, "reward": lambda before, after: 0}}, tmp_path / "bad")
    assert not (tmp_path / "bad").exists()


class Clock(torch.nn.Module):
    """Its value is 10 more with each decision of an episode."""

    def __init__(self, obs_space, action_space):
        super().__init__()
        self.logits = torch.nn.Parameter(torch.zeros(action_space.n))

    def initial_state(self, batch):
        return torch.zeros(batch)

    def forward(self, obs, state):
        return self.logits.expand(len(obs), -1), state + 10, state + 10


def collector(env, **keys):
    ppo = {"num_envs": 32, "rollout": 9, "gamma": 0.5, "gae_lambda": 1.0}
    recipe = {**BASE, "network": {"factory": Clock}, "env": env, "ppo": ppo, **keys}
    return algorithm_of(recipe)._collector


def test_a_truncated_episode_bootstraps_from_its_final_observation():
    rollout = collector({"game": "pile", "stones": 40, "max_steps": 1}).collect()
    moved_again = rollout.batch.actions == 1  # After any other action the seat waits.
    assert len(rollout.valid) == len(moved_again)
    assert set(rollout.batch.returns[moved_again].tolist()) == {0.5 * 20}
    assert set(rollout.batch.returns[~moved_again].tolist()) == {0.5 * 10}  # its last value
    assert rollout.metrics["rollout/draw_rate/self"] == 1


def test_pixels_are_scaled_alike_in_torch_and_in_numba(tmp_path):
    train({**PPO, "env": {"map": ROOM, "observation": "pixels"}, "samples": 1}, tmp_path)
    obs = tron_env.new_position(map=ROOM, seed=0).observe(0, "pixels")[None]
    assert abs(load_network(tmp_path)(torch.from_numpy(obs))[1].item()) < 5 < obs.max()
    assert_twins(Checkpoint(tmp_path), load_network(tmp_path), obs)


def test_a_run_keeps_its_radius_and_says_that_its_teacher_had_none(tmp_path):
    env = {"map": ROOM, "observation": "ego", "radius": 2, "actions": "relative"}
    result = train({**IMITATION, "env": env}, tmp_path)
    assert "search that saw the whole state" in result.to_dict()["warnings"][-1]
    assert np.load(tmp_path / "data/0000000.npz")["observation"].shape[2:] == (5, 5)
    assert tron_agents.match(tmp_path, "random", map="room:12x12", games=2).agents[0].faults == 0


def test_a_team_is_seated_together_and_a_crashed_member_learns_from_its_partner():
    env = {"map": "room:7x7", "players": 4, "teams": 2, "observation": "local"}
    games = collector(env, opponents={"random": 1})
    seated = {tuple(row) for row in (games._opposition.agent_ids == CALLER).tolist()}
    assert seated == {(True, False, True, False), (False, True, False, True)}
    rollout = games.collect()
    states = games._engine.states
    assert (states.playing & ~states.active & (games._opposition.agent_ids == CALLER)).any()
    assert len(rollout.valid) == len(rollout.batch.obs)
    assert rollout.metrics["rollout/win_rate/random"] > 0.2
