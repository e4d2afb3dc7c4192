"""Torch modules and SB3 models play as they trained, and playing does not change them."""

import contextlib
import copy
import pickle

import cloudpickle
import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common import vec_env
from stable_baselines3.common.env_util import make_vec_env

import tron_agents
import tron_env
from tests.env.test_tasks import features
from tron_agents import from_function
from tron_agents.sb3 import LadderCallback, VecEnv
from tron_env import InputError

ROOM = {"map": "room:7x7"}
QUICK = {"n_steps": 8, "batch_size": 32, "n_epochs": 1, "seed": 0, "device": "cpu"}


class Image(vec_env.VecMonitor):
    """Declares the planes an image with its channels last, for `VecTransposeImage`."""

    def __init__(self, venv):
        vec_env.VecEnvWrapper.__init__(self, venv, gymnasium.spaces.Box(0, 255, (3, 7, 7), "u1"))

    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        return self.venv.step_wait()


WRAPPERS = {
    "normalized stack": lambda env: vec_env.VecNormalize(vec_env.VecFrameStack(env, 3), clip_obs=2),
    "stack of normalized": lambda env: vec_env.VecFrameStack(vec_env.VecNormalize(env), 2, "first"),
    "transposed": lambda env: vec_env.VecTransposeImage(
        vec_env.VecFrameStack(Image(env), 2, "last")
    ),
}


def recurrent(env):
    settings = {"lstm_hidden_size": 6, "n_lstm_layers": 2, "net_arch": []}
    is_dict = isinstance(env.observation_space, gymnasium.spaces.Dict)
    return RecurrentPPO(
        "MultiInputLstmPolicy" if is_dict else "MlpLstmPolicy", env, policy_kwargs=settings, **QUICK
    )


def record_features(model):
    """What the LSTM hands to the policy head, which shows both its input and its state."""
    calls = []
    model.policy.action_net.register_forward_pre_hook(lambda _, args: calls.append(args[0].numpy()))
    return calls


@pytest.mark.filterwarnings("ignore:Treating image space")
@pytest.mark.parametrize(
    ("wrapper", "options"),
    [
        *((wrapper, {}) for wrapper in WRAPPERS),
        ("normalized stack", {"mask_in_observation": True, "observation": features}),
    ],
)
def test_a_model_sees_what_its_wrappers_and_its_lstm_give_it(wrapper, options, monkeypatch):
    monkeypatch.setattr(vec_env.vec_transpose, "is_image_space_channels_first", lambda _: False)
    env = WRAPPERS[wrapper](VecEnv(4, opponent="self", **options, **ROOM))
    model = recurrent(env).learn(64)
    if normalize := model.get_vec_normalize_env():
        normalize.training = False
    agent = from_function(model)
    calls = record_features(model)
    batch = tron_env.BatchEnv(2, seed=3, **ROOM)
    batch.reset()
    env.seed(3)
    obs = env.reset()
    state = None
    ended = np.ones(4, bool)
    games = 0
    for _ in range(12):
        expected, state = model.predict(obs, state, ended, deterministic=True)
        actions = agent.act_batch(batch)
        agent.act_batch(batch)  # Asking again in the same step must not advance the memory.
        assert actions.ravel().tolist() == expected.tolist()
        assert np.allclose(calls[-3], calls[-2:], atol=1e-6)
        moves = env.action_masks().argmax(1)
        batch.step(moves.reshape(2, 2))
        obs, _, ended, _ = env.step(moves)
        games += ended.sum()
    assert games


def test_act_remembers_each_seats_game_until_on_start():
    model = recurrent(vec_env.VecFrameStack(VecEnv(4, **ROOM), 2))
    agent = from_function(model)
    calls = record_features(model)
    batch = tron_env.BatchEnv(1, seed=3, **ROOM)
    for _ in range(2):
        step = batch.reset()
        for seat in (0, 1):
            agent.on_start(batch.position(0), seat, 0)
        for _ in range(2):
            agent.act_batch(batch)
            for seat in (0, 1):
                agent.act(batch.position(0), seat)
            assert np.allclose(calls[-3], np.concatenate(calls[-2:]), atol=1e-6)
            step = batch.step(step.action_mask.argmax(-1))
    agent.act_batch(batch.states())
    agent.act_batch(batch.states())
    assert np.array_equal(*calls[-2:])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_of_an_environment_keeps_its_opponents_memory(duplicate, monkeypatch):
    model = recurrent(WRAPPERS["normalized stack"](VecEnv(4, **ROOM)))
    agent = from_function(model)
    batch = tron_env.BatchEnv(2, seed=0, **ROOM)
    step = batch.reset()
    for _ in range(3):
        agent.act_batch(batch)
        step = batch.step(step.action_mask.argmax(-1))
    twin, twin_batch = duplicate(duplicate((agent, batch)))
    inputs = []
    predict = RecurrentPPO.predict

    def spy(self, obs, state, **options):
        inputs.append((obs, state))
        return predict(self, obs, state, **options)

    monkeypatch.setattr(RecurrentPPO, "predict", spy)
    agent.act_batch(batch)
    twin.act_batch(twin_batch)
    assert data_equivalence(*inputs, exact=True)
    assert np.any(inputs[1][1])


@pytest.mark.filterwarnings("ignore:.*heading")
@pytest.mark.parametrize("native", [True, False])
def test_a_wrapped_model_is_its_own_opponent_and_is_evaluated(native):
    options = {"map": ["room:7x7", "room:5x5"], "observation": "flat", "actions": "relative"}
    env = (
        VecEnv(4, **options) if native else make_vec_env("tron_env:Tron-v0", 4, env_kwargs=options)
    )
    env = vec_env.VecNormalize(vec_env.VecFrameStack(env, 2))
    model = PPO("MlpPolicy", env, **QUICK)
    env.env_method("set_opponent", model)
    callback = LadderCallback(32, "random", 8)
    model.learn(32, callback)
    agent = from_function(model, "flat", "relative")
    expected = tron_agents.evaluate(agent, "random", games=8, map=options["map"], pad_to=(7, 7))
    callback.on_step()
    assert callback.history[-1][1].opponents == expected.opponents
    assert not expected.opponents[0].faults


@pytest.mark.parametrize(
    ("wrap", "missing"),
    [(vec_env.VecNormalize, "VecNormalize"), (lambda env: vec_env.VecFrameStack(env, 2), "Stack")],
)
def test_a_model_that_is_loaded_without_its_wrappers_is_refused(wrap, missing, tmp_path):
    env = wrap(VecEnv(4, **ROOM))
    PPO("MlpPolicy", env, **QUICK).learn(32).save(tmp_path / "model")
    with pytest.raises(InputError, match=missing):
        env.set_opponent(PPO.load(tmp_path / "model", device="cpu"))
    env.set_opponent(PPO.load(tmp_path / "model", env, device="cpu"))


def test_a_score_from_nothing_but_faults_is_an_error():
    model = PPO("MlpPolicy", VecEnv(4, **ROOM), **QUICK)
    model.predict = lambda *args, **kwargs: 1 / 0
    callback = LadderCallback(32, "random", 2)
    with pytest.raises(InputError, match=r"(?s)Traceback.*ZeroDivisionError"):
        model.learn(32, callback)
    assert not callback.history


class Negated(gymnasium.ObservationWrapper):
    def observation(self, obs):
        return -obs


class Bonus(gymnasium.Wrapper):
    def step(self, action):
        obs, reward, *rest = self.env.step(action)
        return obs, reward + 0.01, *rest


class Doubled(gymnasium.Wrapper):
    """It changes observations without being an `ObservationWrapper`."""

    def step(self, action):
        obs, *rest = self.env.step(action)
        return 2 * obs, *rest


class Peeking(gymnasium.ObservationWrapper):
    def observation(self, obs):
        return self.unwrapped.position.observe(0, "local")


class Mirrored(gymnasium.ActionWrapper):
    def action(self, action):
        return -action % 4


def wrapped(wrap, **options):
    return wrap(gymnasium.make("tron_env:Tron-v0", observation="local", **ROOM, **options))


@pytest.mark.parametrize(
    ("wrap", "options"),
    [
        (lambda env: Bonus(Negated(env)), {}),
        (gymnasium.wrappers.FlattenObservation, {"mask_in_observation": True}),
    ],
)
def test_a_model_plays_behind_its_observation_wrappers(wrap, options):
    env = wrapped(wrap, starts="random", seat=0, **options)
    model = PPO("MlpPolicy", env, **{**QUICK, "batch_size": 8})
    agent = cloudpickle.loads(cloudpickle.dumps(from_function(model)))
    expected = []
    for seed in range(30):
        expected.append(int(model.predict(env.reset(seed=seed)[0], deterministic=True)[0]))
        assert agent.act(env.unwrapped.position, 0) == expected[-1]
    assert len(set(expected)) > 1


@pytest.mark.parametrize(
    "wrap",
    [
        Doubled,
        Peeking,
        Mirrored,
        gymnasium.wrappers.NormalizeObservation,
        lambda env: gymnasium.wrappers.FrameStackObservation(env, 2),
    ],
)
def test_a_wrapper_that_cannot_be_applied_is_refused(wrap):
    env = wrapped(wrap)
    with pytest.raises(InputError, match=f"cannot play behind its {type(env).__name__}"):
        from_function(PPO("MlpPolicy", env, **{**QUICK, "batch_size": 8}))


def test_wrappers_that_cannot_be_tried_are_refused():
    class Own(vec_env.VecEnvWrapper):
        reset = step_wait = None

    with pytest.raises(InputError, match="behind its Own"):
        from_function(PPO("MlpPolicy", Own(VecEnv(4, **ROOM)), **QUICK))
    remote = vec_env.SubprocVecEnv([lambda: wrapped(Negated)], "fork")
    with contextlib.closing(remote), pytest.raises(InputError, match="Negated: it is in another"):
        from_function(PPO("MlpPolicy", remote, **{**QUICK, "batch_size": 8}))


def test_a_match_leaves_a_module_and_the_mode_of_each_part_as_they_were():
    parts = [torch.nn.Flatten(), torch.nn.BatchNorm1d(147), torch.nn.Dropout().eval()]
    module = torch.nn.Sequential(*parts, torch.nn.Linear(147, 4)).double()
    before = copy.deepcopy(module.state_dict())
    result = tron_agents.match(from_function(module), "random", games=4, **ROOM)
    assert not result.agents[0].faults
    assert [part.training for part in module.modules()] == [True, True, True, False, True]
    assert all(torch.equal(value, before[name]) for name, value in module.state_dict().items())
