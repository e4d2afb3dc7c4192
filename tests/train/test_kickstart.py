import pytest

import tron_agents
import tron_env
import tron_train
from tron_env import InputError

RECIPE = {
    "samples": 8000,
    "device": "cpu",
    "env": {"game": "pile", "stones": 12},
    "ppo": {"num_envs": 32, "rollout": 16, "minibatch": 64, "epochs": 2, "entropy": 0.01},
    "evaluation": {"times": 0, "against": ["random"], "final_games": 2},
}
TAKES_ONE = """
import numpy as np
import tron_agents

class TakesOne(tron_agents.Agent):
    def analyse(self, position, seat):
        return tron_agents.Analysis(0, np.array([1.0, -1, -1]), np.zeros(3, bool), 1, 1, ())
"""


def moves(run):
    policy = tron_agents.make(run)
    return {policy.act(tron_env.new_position("pile", stones=n), 0) for n in range(2, 13)}


def test_the_policy_follows_even_a_bad_teacher_until_the_weight_is_gone(tmp_path):
    (tmp_path / "teacher.py").write_text(TAKES_ONE)
    kickstart = {"agent": f"py:{tmp_path}/teacher.py", "weight": 100, "until": 1}
    tron_train.train({**RECIPE, "kickstart": kickstart}, tmp_path / "taught")
    assert moves(tmp_path / "taught") == {0}

    brief = {**kickstart, "weight": 0.01, "until": 0.1}
    result = tron_train.train({**RECIPE, "kickstart": brief}, tmp_path / "free")
    taught = [row["samples"] for row in result.history if "losses/distillation_loss" in row]
    assert len(taught) == 2 and max(taught) < 1100
    assert moves(tmp_path / "free") != {0}


def test_an_agent_that_cannot_teach_is_refused_at_once(tmp_path):
    with pytest.raises(InputError, match="cannot analyse"):
        tron_train.train({**RECIPE, "kickstart": {"agent": "random"}}, tmp_path / "run")
    assert not (tmp_path / "run").exists()
