"""The copies of a user's agent in a batch that the user steps."""

import copy
import pickle

import numpy as np
import pytest

import tron_agents
import tron_env

IN_TURNS = {"game": "codingame", "map": "open:5x4", "players": 3}


class Follower(tron_agents.Agent):
    """Knows its game only from the calls that it gets."""

    def __init__(self):
        endings = self.endings = []
        self.report = lambda position: endings.append(position)  # Copies share a function.

    def on_start(self, position, seat, seed):
        self.position = position

    def on_step(self, position, actions):
        self.position = self.position.play(*actions.values())
        assert self.position == position

    def act(self, position, seat):
        assert self.position == position
        return position.action_mask(seat).argmax()

    def on_end(self, position):
        assert self.position == position
        self.report(position)


@pytest.mark.parametrize(
    "options",
    [
        {"map": "room:7x7", "actions": "relative"},
        {"map": "room:7x7", "max_steps": 2},
        IN_TURNS,
    ],
)
def test_they_are_told_of_every_step_and_of_each_end(options):
    env, agent, ended = tron_env.BatchEnv(3, seed=0, **options), Follower(), 0
    env.reset()
    for _ in range(30):
        ended += env.step(agent.act_batch(env)).done.sum()
    assert len(agent.endings) == ended * env.players > 0
    assert all(position.over != ("max_steps" in options) for position in agent.endings)


def test_a_copy_follows_the_steps_that_others_take():
    env, agent = tron_env.BatchEnv(2, seed=0, autoreset=False, **IN_TURNS), Follower()
    last_seat = np.tile([False, False, True], (2, 1))
    step = env.reset()
    agent.act_batch(env, last_seat)
    for k in range(60):  # The games take turns to wait.
        actions = tron_agents.make("random", seed=k).act_batch(env)
        if step.active[:, 2].any():
            actions[:, 2] = agent.act_batch(env, last_seat)[:, 2]
        step = env.step(actions, np.arange(2) == k % 2)
    assert set(agent.endings) == set(env.states())
    assert len(agent.endings) == 2


def test_a_reset_ends_the_copies_of_its_games_only():
    env, agent = tron_env.BatchEnv(2, seed=0, map="room:9x9"), Follower()
    env.reset()
    env.step(agent.act_batch(env))
    abandoned = env.position(1)
    env.reset(None, np.array([False, True]))
    assert agent.endings == [abandoned] * 2
    env.step(agent.act_batch(env))


def test_a_copy_of_the_batch_leaves_them_behind():
    env, agent = tron_env.BatchEnv(2, seed=0, map="room:9x9"), Follower()
    env.reset()
    actions = agent.act_batch(env)
    for other in copy.deepcopy(env), pickle.loads(pickle.dumps(env)):
        other.step(actions)
        other.reset()
    assert not agent.endings
