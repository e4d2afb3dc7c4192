import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

import tron_env
from tests.reference import masked_random
from tron_agents import from_function
from tron_agents.sb3 import LadderCallback, VecEnv
from tron_env import InputError

SMALL = {"map": "room:7x7"}


def same(one, other):
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    return np.array_equal(one, other)


@pytest.mark.parametrize(
    "options",
    [
        {**SMALL, "opponent": ["random", "greedy"]},
        {"game": "paper-hockey", "shaping": 0.5},
        {**SMALL, "max_episode_steps": 5, "mask_in_observation": True},
    ],
)
def test_it_equals_a_dummy_vec_env_over_monitors(options):
    native = VecEnv(3, **options)
    rng = np.random.default_rng(0)
    ended = 0
    loop = DummyVecEnv([lambda: Monitor(gymnasium.make("tron_env:Tron-v0", **options))] * 3)
    native.seed(7)
    loop.seed(7)
    assert same(native.reset(), loop.reset())
    for _ in range(80):
        masks = np.stack(native.env_method("action_masks"))
        assert np.array_equal(masks, loop.env_method("action_masks"))
        actions = masked_random(rng, masks)
        *ours, infos = native.step(actions)
        *theirs, their_infos = loop.step(actions)
        assert all(map(same, ours, theirs))
        for info, other in zip(infos, their_infos, strict=True):
            assert same(info.get("terminal_observation"), other.get("terminal_observation"))
            assert info["TimeLimit.truncated"] == other["TimeLimit.truncated"]
            assert ("episode" in info) == ("episode" in other)
            if "episode" in other:
                assert info["episode"]["l"] == other["episode"]["l"]
                assert info["episode"]["r"] == pytest.approx(other["episode"]["r"], abs=1e-5)
                ended += 1
    assert ended > 2


def test_in_self_play_two_learners_share_a_game():
    env = VecEnv(4, opponent="self", **SMALL)
    batch = tron_env.BatchEnv(2, seed=3, **SMALL)
    env.seed(3)
    assert np.array_equal(env.reset(), batch.reset().observation.reshape(4, 3, 7, 7))
    for actions in np.random.default_rng(0).integers(4, size=(30, 4)):
        obs, reward, ended, _ = env.step(actions)
        step = batch.step(actions.reshape(2, 2))
        assert np.array_equal(obs, step.observation.reshape(obs.shape))
        assert (reward.tolist(), ended.tolist()) == (
            step.reward.ravel().tolist(),
            step.terminated.ravel().tolist(),
        )
    with pytest.raises(InputError, match="set_opponent"):
        VecEnv(4, "yinsh", opponent="self")


@pytest.mark.parametrize("algorithm", [PPO, DQN, MaskablePPO])
def test_a_seed_repeats_training(algorithm):
    def weights(seed):
        settings = {"learning_starts": 32} if algorithm is DQN else {"n_steps": 16}
        model = algorithm("MlpPolicy", VecEnv(8, **SMALL), seed=seed, device="cpu", **settings)
        return torch.cat([p.flatten() for p in model.learn(400).policy.parameters()])

    assert torch.equal(weights(1), weights(1))
    assert not torch.equal(weights(1), weights(2))


def test_a_model_plays_itself_in_turns_and_is_rated_as_it_learns():
    env = VecEnv(8, "paper-hockey", width=7, height=7, render_mode="rgb_array")
    model = MaskablePPO("MlpPolicy", env, n_steps=16)
    callback = LadderCallback(128, ["random", "greedy"], games=2)
    env.set_opponent(model)
    model.learn(256, callback)
    assert [steps for steps, _ in callback.history] == [128, 256]
    result = callback.history[0][1]
    assert (result.facts["maps"], result.opponents[-1].name) == (["7x7"], "greedy")
    assert env.render().ndim == 3
    returns, _ = evaluate_policy(model, env, 8, return_episode_rewards=True)
    assert [abs(value) for value in returns] == [1] * 8


def test_each_environment_has_its_own_seed_and_options():
    position = tron_env.new_position(seed=1, starts="random", **SMALL)
    native = VecEnv(3, **SMALL)
    loop = DummyVecEnv([lambda: gymnasium.make("tron_env:Tron-v0", **SMALL)] * 3)
    for env in (native, loop):
        env.seed(2**64 - 2)
        env.set_options([{}, {"position": position}, {}])
    assert np.array_equal(native.reset(), loop.reset())
    assert [one == position for one in native.get_attr("position")] == [False, True, False]
    ours, theirs = (env.env_method("reset", seed=5, indices=[2]) for env in (native, loop))
    assert data_equivalence(ours, theirs)
    assert native.get_attr("position") == loop.get_attr("position")


def test_indices_choose_the_environments():
    asked = []

    def spy(obs, masks):
        asked.append(len(obs))
        return masks.argmax(1)

    env = VecEnv(4, **SMALL)
    env.env_method("set_opponent", from_function(spy), indices=[1, 3])
    env.env_method("set_opponent", "greedy", indices=np.int64(3))
    env.reset()
    env.step(env.action_masks().argmax(1))
    assert asked == [1]
    env.set_attr("level", 1)
    env.set_attr("level", 2, indices=-1)
    assert env.get_attr("level") == env.env_method("get_wrapper_attr", "level") == [1, 1, 1, 2]
    with pytest.raises(InputError, match="indices"):
        env.env_method("close", indices=0)


def test_self_play_truncates_both_learners():
    env = VecEnv(4, opponent="self", max_steps=2, **SMALL)
    env.seed(0)
    env.reset()
    for expected in (False, True, False, True):
        obs, rewards, dones, infos = env.step(env.action_masks().argmax(1))
        assert dones.tolist() == [info["TimeLimit.truncated"] for info in infos] == [expected] * 4
    assert not rewards.any() and not np.array_equal(infos[0]["terminal_observation"], obs[0])


def test_each_environment_has_its_own_map_for_one_game():
    env = VecEnv(3, **SMALL)
    env.set_options([{"map": "open:4x4"}, {}, {"map": "open:5x4"}])
    for names in (["open:4x4", "room:7x7", "open:5x4"], ["room:7x7"] * 3):
        env.reset()
        assert [one.map_name for one in env.get_attr("position")] == names
    env = VecEnv(2, opponent="self", **SMALL)
    env.set_options([{"map": "open:4x4"}, {}])
    with pytest.raises(InputError, match="the same map"):
        env.reset()
