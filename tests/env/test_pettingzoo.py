import copy
import functools
import pickle

import numpy as np
import pettingzoo
import pytest
from pettingzoo import test as conformance
from pettingzoo.test.state_test import state_test
from pettingzoo.utils import aec_to_parallel

import tron_env
from tests import reference
from tests.env.test_tasks import features, mobility
from tron_env import InputError

SETTINGS = [
    {},
    {"map": "open:16x4", "players": 4},
    {"map": "generated:size=7-16", "observation": "local", "actions": "relative"},
    {"game": "codingame", "map": "open:5x4", "players": 3},
]


@pytest.mark.parametrize("options", SETTINGS)
def test_conformance_without_warnings(options):
    aec, parallel = (functools.partial(f, **options) for f in (tron_env.env, tron_env.parallel_env))
    conformance.api_test(aec(), num_cycles=200)
    conformance.parallel_api_test(parallel(), num_cycles=200)
    conformance.seed_test(aec)
    conformance.parallel_seed_test(parallel)
    conformance.render_test(aec)
    state_test(aec(), parallel())


def test_the_ids_are_registered():
    assert pettingzoo.make("parallel", "tron_env/tron-v0", players=3).max_num_agents == 3
    assert pettingzoo.make("aec", "tron_env/codingame-v0").state_space.shape == (5, 20, 30)


def test_the_aec_view_hides_moves_already_chosen():
    env = tron_env.env()
    env.reset(seed=0)
    start = env.position
    env.step(0)
    assert env.agent_selection == "player_1"
    assert np.array_equal(env.last()[0], start.observe(1))
    assert np.array_equal(env.state(), start.observe(0))
    env.step(2)
    assert env.position == start.play(0, 2)
    assert np.array_equal(env.observe("player_1"), env.position.observe(1))


def test_aec_shaping_telescopes_over_an_agents_own_steps():
    env = tron_env.env(**SETTINGS[3], shaping=0.5, shaping_gamma=0.9)
    env.reset(seed=0)
    first, rewards = {}, {agent: [] for agent in env.agents}
    for agent in env.agent_iter():
        _, reward, over, _, info = env.last()
        if agent in first:
            rewards[agent].append(reward)
        else:
            plain = reference.Tron(env.position)
            first[agent] = len(plain.voronoi()[int(agent[-1])]) / len(plain.free)
        env.step(None if over else int(info["action_mask"].argmax()))
    for (agent, own), final in zip(rewards.items(), env.position.returns, strict=True):
        discounts = 0.9 ** np.arange(len(own))
        assert discounts @ own == pytest.approx(
            discounts[-1] * final - 0.5 * first[agent], abs=1e-5
        )


def test_a_dying_agent_gets_one_last_entry():
    env = tron_env.parallel_env(map=tron_env.Map(["1 2 3 4", " " * 7, " " * 7]))
    env.reset()
    _, rewards, terminations, _, infos = env.step({**dict.fromkeys(env.agents, 2), "player_0": 0})
    assert (rewards["player_0"], terminations["player_0"]) == (-1, True)
    assert infos["player_0"]["action_mask"].tolist() == [1, 1, 1, 1]
    assert infos["player_1"]["action_mask"].dtype == np.int8
    assert list(env.step(dict.fromkeys(env.agents, 2))[0]) == ["player_1", "player_2", "player_3"]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_round_goes_on_identically_and_independently(duplicate):
    def play(env):
        history = []
        for _ in range(3):
            for _ in env.agent_iter():
                observation, reward, over, _, info = env.last()
                history.append((observation.tobytes(), reward))
                env.step(None if over else int(info["action_mask"].argmax()))
            env.reset()
        return history

    env = tron_env.env(map="room:7x7")
    env.reset(seed=1)
    env.step(1)
    twin = duplicate(env)
    assert play(env) == play(twin)


@pytest.mark.parametrize("actions", [{"player_0": 0}, {"player_0": 0, "player_1": 4}, [0, 0], None])
def test_bad_actions_are_refused_and_change_nothing(actions):
    env = tron_env.parallel_env()
    env.reset(seed=0)
    before = env.position
    with pytest.raises(InputError):
        env.step(actions)
    assert env.position == before


def test_rendering_shows_the_game(capsys):
    frames = {}
    for mode in ("ansi", "rgb_array", "human"):
        env = tron_env.parallel_env(map=tron_env.Map(["1#2"]), render_mode=mode)
        env.reset()
        frames[mode] = env.render()
    assert "\n1#2\n" in frames["ansi"]
    assert frames["ansi"] in capsys.readouterr().out
    assert len({tuple(frames["rgb_array"][25, x]) for x in (25, 185, 345)}) == 3


def first_choice(info):
    return int(info["action_mask"].argmax())


@pytest.mark.filterwarnings("ignore:(Observation|Agent's m)")  # of any dict, or unbounded Box
@pytest.mark.parametrize(
    "options",
    [
        {**SETTINGS[1], "keep_dead": True, "mask_in_observation": True, "max_steps": 4},
        {**SETTINGS[3], "keep_dead": True},
        {**SETTINGS[3], "observation": features, "reward": mobility, "max_steps": 5},
    ],
)
def test_tasks_conform(options):
    conformance.api_test(tron_env.env(**options), num_cycles=100)
    conformance.parallel_api_test(tron_env.parallel_env(**options), num_cycles=100)


def test_the_mask_comes_second_in_the_observation():
    env = tron_env.env(mask_in_observation=True)
    env.reset(seed=0)
    env = pickle.loads(pickle.dumps(env))
    env.step(0)
    obs, mask = env.last()[0].values()
    assert env.last()[4] == {"active": True}
    assert np.array_equal(obs, env.position.observe(1))
    assert np.array_equal(mask, env.position.action_mask(1)) and mask.dtype == np.int8


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL")
@pytest.mark.parametrize("make", [tron_env.env, tron_env.parallel_env])
def test_torchrl_finds_the_mask_in_the_observation(make):
    wrapper = pytest.importorskip("torchrl.envs.libs.pettingzoo").PettingZooWrapper
    env = make(map=tron_env.Map(["1  ", "  2"]), mask_in_observation=True)
    rollout = wrapper(env, use_mask=True, done_on_any=False).rollout(20)
    group = "player" if "player" in rollout else "player_0"
    assert rollout[group, "action_mask"][0, 0].tolist() == [False, True, True, False]


def test_supersuit_skips_a_seeded_number_of_frames():
    supersuit = pytest.importorskip("supersuit")
    env = supersuit.frame_skip_v0(
        tron_env.parallel_env(map=tron_env.Map(["1     ", "2     "])), (1, 4)
    )

    def skipped(seed):
        env.reset(seed=seed)
        obs = env.step(dict.fromkeys(env.agents, 1))[0]
        return obs["player_0"][1].argmax()

    first = list(map(skipped, range(20)))
    assert set(first) == {1, 2, 3, 4} and first == list(map(skipped, range(20)))


@pytest.mark.parametrize("max_steps", [None, 2])
@pytest.mark.parametrize(
    "make", [tron_env.parallel_env, lambda **options: aec_to_parallel(tron_env.env(**options))]
)
def test_kept_agents_are_paid_when_they_go_out_and_end_with_the_game(make, max_steps):
    env = make(**SETTINGS[1], keep_dead=True, max_steps=max_steps)
    _, infos = env.reset(seed=0)
    returns = dict.fromkeys(env.agents, 0)
    crash = int(infos["player_0"]["action_mask"].argmin())
    while env.agents:
        assert env.agents == env.possible_agents
        actions = {agent: first_choice(infos[agent]) for agent in env.agents}
        _, rewards, terminated, truncated, infos = env.step({**actions, "player_0": crash})
        returns = {agent: returns[agent] + rewards[agent] for agent in returns}
        assert not infos["player_0"]["active"] and returns["player_0"] < 0
    position = env.unwrapped.position
    assert position.over == (max_steps is None)
    assert tuple(returns.values()) == pytest.approx(position.returns)
    assert list(truncated.values()) == [seat in position.playing for seat in range(4)]
    assert list(terminated.values()) == [seat not in position.playing for seat in range(4)]


def test_aec_shaping_is_potential_based_up_to_a_truncation():
    env = tron_env.env(**SETTINGS[3], shaping=0.5, shaping_gamma=0.9, max_steps=4)
    env.reset(seed=0)
    potentials, rewards = ({agent: [] for agent in env.agents} for _ in range(2))
    for agent in env.agent_iter():
        _, reward, terminated, truncated, info = env.last()
        plain = reference.Tron(env.position)
        potentials[agent].append(len(plain.voronoi()[int(agent[-1])]) / len(plain.free))
        rewards[agent].append(reward)
        assert not terminated
        env.step(None if truncated else first_choice(info))
    assert sum(map(len, rewards.values())) == 4 + 3
    for agent, own in potentials.items():
        expected = 0.5 * (0.9 * np.array(own[1:]) - own[:-1])
        assert rewards[agent][1:] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("make", [tron_env.env, tron_env.parallel_env])
def test_a_map_in_reset_lasts_for_one_game(make):
    env = make()
    env.reset(options={"map": "open:5x4"})
    assert env.position.map_name == "open:5x4" and env.state() in env.state_space
    env.reset()
    assert env.position.map_name == "room:15x15"
    with pytest.raises(InputError, match="does not fit"):
        env.reset(options={"map": "room:20x20"})
    for name in "maps", "starts":
        with pytest.raises(InputError, match=f"unknown option of reset '{name}'"):
            env.reset(options={name: "random"})
    with pytest.warns(UserWarning, match="ignores the option 'minari_autoseed'"):
        env.reset(options={"minari_autoseed": False})
