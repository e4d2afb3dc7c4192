"""`with_opponents`, against the environments that it wraps and against Gymnasium's."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import tron_agents
import tron_env
from tests.reference import masked_random
from tron_agents import with_opponents
from tron_agents._envs.opposition import Opposition
from tron_env import BatchEnv, InputError
from tron_env._core.batch_env import DrivenBatch

ROOM = {"map": "room:7x7"}
TEAMS = {**ROOM, "teams": 2}
IN_TURNS = {"game": "codingame", "map": "open:5x4", "players": 3}


class FirstAllowed(tron_agents.Agent):
    def act(self, position, seat):
        return position.action_mask(seat).argmax()


@pytest.mark.parametrize(
    ("options", "opponent"),
    [
        ({**ROOM, "draw_penalty": 0.5}, ["random", "greedy"]),
        ({**ROOM, "players": 4}, "random"),
        ({**IN_TURNS, "shaping": 0.5, "max_steps": 4}, ["random", FirstAllowed()]),
        ({"game": "pile", "stones": 9}, "random"),
    ],
)
def test_with_one_learner_it_plays_as_gymnasium_does(options, opponent):
    batch = BatchEnv(8, seed=2, final_observation=True, **options)
    env = with_opponents(batch, opponent, seats=np.delete(np.arange(batch.players), 1))
    single = gymnasium.make_vec(
        "tron_env:Tron-v0", 8, autoreset_mode="SameStep", opponent=opponent, seat=1, **options
    )
    rng = np.random.default_rng(0)
    step, (obs, _), ended = env.reset(), single.reset(seed=2), 0
    for _ in range(40):
        assert np.array_equal(step.observation[:, 1], obs)
        assert step.active[:, 1].all() and step.active.sum() == 8
        actions = masked_random(rng, step.action_mask)
        step = env.step(actions)
        obs, reward, terminated, truncated, info = single.step(actions[:, 1])
        assert step.reward.sum(axis=1) == pytest.approx(reward, abs=1e-6)
        assert step.terminated.sum(axis=1).tolist() == terminated.tolist()
        assert step.truncated.sum(axis=1).tolist() == (truncated & ~terminated).tolist()
        assert step.done.tolist() == (terminated | truncated).tolist()
        for i in step.done.nonzero()[0]:
            assert np.array_equal(step.final_observation[i, 1], info["final_obs"][i])
        ended += step.done.sum()
    assert ended > 8


def test_a_team_plays_as_if_the_caller_had_merged_the_actions():
    env = with_opponents(BatchEnv(6, seed=0, **TEAMS), FirstAllowed())
    plain = BatchEnv(6, seed=0, **TEAMS)
    rng = np.random.default_rng(0)
    step, expected, ended = env.reset(), plain.reset(), 0
    for turn in range(30):
        if turn == 9:
            env = pickle.loads(pickle.dumps(env))
        actions = masked_random(rng, step.action_mask)
        step = env.step(actions)
        actions[:, 1::2] = expected.action_mask[:, 1::2].argmax(axis=2)
        expected = plain.step(actions)
        assert np.array_equal(env.state(), plain.state())
        assert np.array_equal(step.observation, expected.observation)
        for field in "active", "reward", "terminated":
            assert np.array_equal(getattr(step, field), getattr(expected, field) * [1, 0, 1, 0])
        ended += step.done.sum()
    assert ended > 6


def test_without_autoreset_a_game_waits_once_the_learner_is_out():
    lanes = tron_env.Map(["1    ", "2    ", "3    ", "4    "])
    east = tron_agents.from_function(lambda obs, masks: [1] * len(obs))
    env = with_opponents(BatchEnv(2, map=lanes, autoreset=False), east)
    env.reset()
    step = env.step([[3, 0, 0, 0], [1, 0, 0, 0]])
    assert (step.done.tolist(), step.reward[0, 0]) == ([True, False], -1)
    left = env.position(0)
    later = env.step([[1, 0, 0, 0]] * 2)
    assert env.position(0) == left and not left.over
    assert (later.active.sum(axis=1).tolist(), later.done.any()) == ([0, 1], False)
    assert env.reset(mask=step.done).active[:, 0].all()


@pytest.mark.parametrize(
    ("options", "seats", "agents"),
    [
        (TEAMS, [1, 3], ["player_0", "player_2"]),
        ({**IN_TURNS, "keep_dead": True}, [0], ["player_1", "player_2"]),
        ({"game": "pile"}, None, ["player_0"]),
    ],
)
def test_a_parallel_environment_conforms_without_those_agents(options, seats, agents):
    def make():
        return with_opponents(tron_env.parallel_env(**options), "random", seats)

    parallel_api_test(make(), num_cycles=50)
    parallel_seed_test(make)
    env = make()
    _, infos = env.reset(seed=0)
    env = copy.deepcopy(env)
    assert env.agents == env.possible_agents == list(env.action_spaces) == agents
    returns = dict.fromkeys(agents, 0)
    while env.agents:
        assert any(info["active"] for info in infos.values())
        actions = {agent: infos[agent]["action_mask"].argmax() for agent in env.agents}
        _, rewards, _, _, infos = env.step(actions)
        returns = {agent: total + rewards.get(agent, 0) for agent, total in returns.items()}
    assert list(returns.values()) == [env.position.returns[int(agent[-1])] for agent in agents]
    assert env.state() in env.state_space


@pytest.mark.parametrize(
    ("env", "arguments", "message"),
    [
        (tron_env.env, [], "not TurnByTurn"),
        (lambda: with_opponents(BatchEnv(1)), [], "has opponents already"),
        (tron_env.parallel_env, ["gredy"], "greedy"),
        (tron_env.parallel_env, ["random", [0, 1]], "but not all"),
        (tron_env.parallel_env, ["random", []], "some of the 2 seats"),
        (tron_env.parallel_env, ["random", [2]], "from 0 to 1"),
        (tron_env.parallel_env, ["random", 1], "a list such as"),
    ],
)
def test_bad_input_is_refused(env, arguments, message):
    with pytest.raises(InputError, match=message):
        with_opponents(env(), *arguments)


def test_a_mix_gives_each_game_one_opponent_or_self_play_by_the_weights():
    partners = np.array([[1, 0, 1, 0], [0, 1, 0, 1]], bool)
    opposition = Opposition(DrivenBatch(4000, "tron", TEAMS), partners, hide_opponents=False)
    opposition.set_mix([tron_agents.make("random")] * 3, np.array([2, 5, 0, 3]))
    opposition.start(np.ones(4000, bool), seed=0)
    drawn = opposition.agent_ids.max(axis=1)
    assert np.bincount(drawn + 1) / 4000 == pytest.approx([0.2, 0.5, 0, 0.3], abs=0.03)
    expected = np.where(partners[opposition.side], -1, drawn[:, None])
    assert np.array_equal(opposition.agent_ids, expected)
    assert opposition.side.mean() == pytest.approx(0.5, abs=0.03)
