"""A game that is nothing like Tron, with illegal actions and repeated turns, on generic code."""

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import api_test

import tron_agents
import tron_env
from tron_agents._gymnasium import SingleEnv
from tron_env import InputError, _rules
from tron_env._drawing import Drawing
from tron_env._game import Game, Setup, View, games
from tron_env._jit import record, variant

STATE = _rules.state_record("pile", players=2, stones=np.int64)


@variant(_rules.is_legal, "pile")
def _is_legal(state, seat, action):
    return action < state.stones


@variant(_rules.choices, "pile")
def _choices(state, seat, out):
    for action in range(3):
        out[action] = action
    return min(3, state.stones)


@variant(_rules.play, "pile")
def _play(state, actions):
    seat = state.active >> 1
    state.stones -= actions[seat] + 1
    if state.stones == 0:
        _rules.place_last(state, 1 << seat)
    elif actions[seat] != 1:
        state.active ^= 3


@variant(_rules.observe, "pile")
def _observe(view, state, seat, out):
    out[0], out[1] = state.stones / 9, 1


@variant(_rules.key, "pile")
def _key(state):
    return state.stones * 4 + state.active


@tron_agents.heuristic("pile")
def no_idea(weights, state, seat):
    return 0.0


class Pile(Game):
    """Take one to three stones; after taking two, move again. Who takes the last one loses."""

    name, action_names, observations, heuristic = "pile", ("1", "2", "3"), ("count",), "no_idea"

    def setup(self, stones=9):
        sources = np.zeros(1, record(state=STATE))
        state = sources["state"]
        state["stones"], state["active"], state["playing"] = stones, 1, 3
        return Setup(sources, ["pile"])

    def view(self, state, observation, actions):
        return View(observation, actions, np.zeros(1, record("count")), (2,), np.float32)

    def to_text(self, state):
        return state.tobytes().hex()

    def from_text(self, text):
        return np.frombuffer(bytearray.fromhex(text), STATE)

    def draw(self, state):
        return Drawing(1, 1, [])

    def broken_rule(self, state, seat, action):
        return "too few stones"


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    monkeypatch.setitem(games(), "pile", Pile())


def test_an_illegal_action_raises_or_loses():
    with pytest.raises(InputError, match="cannot play 3: too few stones"):
        tron_env.new_position("pile", stones=2).play(2)
    batch = tron_env.BatchEnv(2, "pile", stones=2)
    batch.reset()
    with pytest.raises(InputError, match="too few stones"):
        batch.step([[0, 0], [2, 0]])
    assert batch.position(0) == batch.position(1)
    env = tron_env.env("pile", stones=2)
    env.reset()
    env.step(2)
    assert env.rewards == {"player_0": -1, "player_1": 1}


def test_a_seat_may_act_twice_in_a_row():
    env = tron_env.env("pile")
    api_test(env, num_cycles=50)
    env.reset()
    env.step(1)
    assert env.agent_selection == "player_0"


def test_the_learner_is_asked_only_on_its_turn():
    env = gymnasium.wrappers.PassiveEnvChecker(SingleEnv("pile", opponent="greedy"))
    for seed in range(10):
        _, info, over = *env.reset(seed=seed), False
        while not over:
            assert env.unwrapped.position.active == (info["seat"],)
            _, reward, over, _, info = env.step(0)
        assert reward == env.unwrapped.position.returns[info["seat"]]


def test_generic_agents_play_it():
    three = tron_env.new_position("pile", stones=3)
    assert tron_agents.make("uct:nodes=200", seed=0).analyse(three, 0).values[2] == -1
    result = tron_agents.match("uct:nodes=500", "random", game="pile", games=60)
    assert result.agents[0].score > 0.7
    assert result.replays[0].end.over


def test_the_arena_plays_it_and_counts_an_illegal_action_as_a_fault(tmp_path):
    three = tron_agents.from_function(lambda seen, masks: [2] * len(seen), name="three")
    result = tron_agents.tournament([three, "random"], tmp_path, game="pile", stones=7, games=40)
    assert 0 < result.agents[0].faults < 40
    assert "too few stones" in result.agents[0].errors[0]
    assert len(list(tron_agents.load_replays(tmp_path))) == 40
