"""A search gets the game's own value from a run, whatever its reward was."""

import numpy as np
import pytest
import torch

import tron_agents
import tron_env
from tests.train.test_networks import Linear
from tron_agents._agents.puct import Puct
from tron_agents._networks.checkpoint import Checkpoint, save_checkpoint
from tron_env import InputError
from tron_train import load_network, train

# The first player has 16 cells, and the second 4.
APART = tron_env.Map(["1   ", *["    "] * 3, "####", "2   "])


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "apart.txt").write_text(APART.to_text())
    return {
        "samples": 24_000,
        "device": "cpu",
        "env": {"map": tmp_path / "apart.txt", "observation": "local", "actions": "relative"},
        "network": {"hidden": [16]},
        "ppo": {"num_envs": 32, "rollout": 8, "minibatch": 64, "learning_rate": 0.01, "gamma": 1},
        "optimizer": {"schedule": "constant"},
        "evaluation": {"times": 0, "against": ["random"], "final_games": 2},
    }


def with_a_bonus(before, after):
    return (after.returns + 3) * ~after.playing


@pytest.mark.parametrize("reward", [{"env.shaping": 3}, {"env.reward": with_a_bonus}])
def test_puct_sees_a_sure_win_and_a_sure_loss(reward, recipe, tmp_path):
    run = train(recipe, tmp_path / "run", overrides=reward).folder
    search = tron_agents.make(f"puct:run={run},nodes=2")
    start = tron_env.new_position(map=APART)
    model = Checkpoint(run).model()
    states = tron_env.States([start])
    output = model.predict(states, states.observe("local", "relative")[0])
    values = model.game_values(output, states, torch.tensor([[0, 0], [0, 1]]).numpy())
    assert values == pytest.approx([1, -1], abs=0.3)
    assert search.analyse(start, 0).values.max() > 0.7


def test_a_penalty_for_draws_stays_out_of_the_searchs_values(recipe, tmp_path):
    """Each player has four cells, so the game is a sure draw."""
    even = tron_env.Map(["1   ", "####", "2   "])
    (tmp_path / "apart.txt").write_text(even.to_text())
    run = train(recipe, tmp_path / "run", overrides={"env.draw_penalty": 0.8}).folder
    start = tron_env.new_position(map=even)
    obs = torch.from_numpy(start.observe(0, "local", "relative"))
    assert load_network(run)(obs[None])[1].item() < -0.6
    analysis = tron_agents.make(f"puct:run={run},nodes=2").analyse(start, 0)
    assert analysis.values.max() == pytest.approx(0, abs=0.15)


def test_a_users_network_that_learned_another_reward_is_refused(recipe, tmp_path):
    overrides = {"samples": 1, "env.reward": with_a_bonus, "network.factory": Linear}
    run = train(recipe, tmp_path / "run", overrides=overrides).folder
    with pytest.raises(InputError, match="not the game's result"):
        Puct(run=run, network=Linear)


def test_another_version_of_the_observation_is_refused(recipe, tmp_path):
    stored = Checkpoint(train(recipe, tmp_path / "run", overrides={"samples": 1}).folder)
    plays = stored.spec.model_copy(update={"observation_version": 2})
    save_checkpoint(
        stored.path, stored.metadata.model_copy(update={"plays": plays}), stored.tensors
    )
    with pytest.raises(InputError, match="trained on version 2 of the observation local"):
        tron_agents.make(stored.path)


@pytest.mark.parametrize("bounded", [True, False])
def test_a_search_reports_the_networks_value_of_the_mover(bounded, tmp_path):
    recipe = {
        "method": "expert",
        "samples": 1,
        "env": {"game": "pile", "stones": 40},
        "network": {"hidden": [8], "bounded": bounded},
        "teacher": {"agent": "greedy", "games": 2, "shards": 1},
        "expert": {"nodes": 10, "games": 2},
        "evaluation": {"times": 0, "against": ["random"], "final_games": 2},
    }
    stored = Checkpoint(train(recipe, tmp_path).folder)
    shifted = {**stored.tensors, "network.value.bias": stored.tensors["network.value.bias"] + 0.4}
    save_checkpoint(stored.path, stored.metadata, shifted)
    network = load_network(tmp_path)
    position = tron_env.new_position("pile", stones=40)
    values = tron_agents.make(f"{tmp_path}:depth=1").analyse(position, 0).values
    for action, mover, sign in ((0, 1, -1), (1, 0, 1), (2, 1, -1)):
        value = network(torch.from_numpy(position.play(action).observe(mover))[None])[1].item()
        assert 0.02 < abs(value) < 0.99
        assert values[action] == pytest.approx(sign * value, abs=5e-4)


def test_contempt_avoids_a_draw_and_stays_out_of_the_analysis():
    def eastward(obs):
        return np.tile([0.0, 1.0, 0.0, 0.0], (len(obs), 1)), np.zeros(len(obs))

    start = tron_env.new_position(map=tron_env.Map(["        1 2", *["######### #"] * 8]))
    plain, averse = (tron_agents.puct(eastward, nodes=6, contempt=c) for c in (0, 1))
    assert [start.name(agent.act(start, 0)) for agent in (plain, averse)] == ["E", "W"]
    assert averse.analyse(start, 0).values[start.parse("E")] == 0
