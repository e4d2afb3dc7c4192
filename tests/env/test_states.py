"""`States` against `Position`, which does the same for one game at a time."""

import copy
import pickle

import numpy as np
import pytest

import tron_agents
import tron_env
from tron_env import BatchEnv, InputError, States

GAMES = {
    "tron": {"map": "room:7x7"},
    "codingame": {"map": "room:7x7", "players": 3},
    "yinsh": {"blitz": True},
    "paper-hockey": {"width": 7, "height": 7},
    "pile": {"stones": 12},
}
every_game = pytest.mark.parametrize("game", GAMES)


def started(game="tron", count=6, **options):
    env = BatchEnv(count, game, seed=0, autoreset=False, **{**GAMES[game], **options})
    env.reset()
    return env


def midgames(count=6):
    states = started(count=count).states()
    return states.play(tron_agents.make("random", 0).act_batch(states))


@every_game
def test_whole_games_agree_with_positions(game):
    states = started(game, 3).states()
    agent = tron_agents.make("random", 0)
    while not states.over.all():
        before = list(states)
        actions = agent.act_batch(states)
        actions[~states.active] = 10**6
        after = states.play(actions)
        assert list(states) == before
        obs, masks = after.observe(), after.action_mask()
        for i, old in enumerate(before):
            new = old if old.over else old.play(*actions[i, list(old.active)])
            assert after[i] == new and after[i].map_name == old.map_name != ""
            assert tuple(np.flatnonzero(after.active[i])) == new.active
            assert tuple(np.flatnonzero(after.playing[i])) == new.playing
            assert (after.over[i], tuple(after.returns[i])) == (new.over, new.returns)
            for seat in range(new.players):
                assert np.array_equal(obs[i, seat], new.observe(seat))
                assert np.array_equal(masks[i, seat], new.action_mask(seat))
        states = after


@pytest.mark.parametrize(("game", "observation"), [("tron", "local"), ("paper-hockey", "planes")])
def test_relative_actions_agree_with_the_environment(game, observation):
    env = started(game, observation=observation, actions="relative")
    states = env.states()
    for _ in range(6):
        actions = tron_agents.make("random").act_batch(env)
        step = env.step(actions)
        one = states[0]
        states = states.play(actions, mode="relative")
        assert list(states) == list(env.states())
        assert one.over or one.play(*actions[0, list(one.active)], mode="relative") == states[0]
        assert np.array_equal(states.observe(observation, "relative"), step.observation)
        assert np.array_equal(states.action_mask("relative"), step.action_mask)


@pytest.mark.parametrize(
    "index", [[4, 0, 4, -1], slice(1, None, 2), np.arange(6) % 3 == 0, np.zeros(0, int)]
)
def test_gather_copies_as_a_numpy_array_would_select(index):
    states = midgames()
    positions = np.fromiter(states, object)
    picked = states[index]
    assert list(picked) == list(positions[index])
    assert picked.observe().shape == (len(picked), 2, 3, 7, 7)
    picked[:] = tron_env.new_position(map="room:7x7", seed=9)
    assert list(states) == list(positions)


def test_scatter_takes_states_or_a_position_and_pads_smaller_boards():
    states = midgames()
    wanted = list(states)
    states[[0, 1]] = states[[5, 4]]
    wanted[:2] = wanted[5], wanted[4]
    assert list(states) == wanted
    small = tron_env.new_position(map="room:5x5", seed=0)
    states[2] = small
    assert states[2] == tron_env.new_position(map="room:5x5", pad_to=(7, 7), seed=0)
    assert (states[2].map_name, states[3].map_name) == ("room:5x5", "room:7x7")
    assert States([small, wanted[0]])[0] == states[2]


def test_copies_are_independent():
    env = started()
    states = env.states()
    twins = copy.copy(states), copy.deepcopy(states), pickle.loads(pickle.dumps(states))
    start = list(states)
    states[:] = midgames()
    assert all(list(twin) == start for twin in [*twins, env.states()])
    env.step(tron_agents.make("random").act_batch(env))
    assert list(twins[0]) == start


def test_keys_join_transpositions_and_tell_results_apart():
    def pile(*actions):
        now = tron_env.new_position("pile", stones=5)
        for action in actions:
            now = now.play(action)
        return now

    same, other = [pile(0, 2), pile(2, 0)], [pile(0), pile(1), pile(0, 2, 0), pile(1, 2)]
    assert other[2].over and other[3].over and other[2].returns == other[3].returns
    keys = States([*same, *other, pile(2, 1)]).keys()
    assert keys.dtype == np.uint64
    assert keys[0] == keys[1] and keys[4] == keys[5] and len(set(keys)) == 5


def test_an_environment_starts_from_states():
    env, states = started(), midgames()
    assert not states.over.any()
    step = env.reset(positions=states)
    assert list(env.states()) == list(states)
    assert np.array_equal(step.observation, states.observe())
    mask = np.arange(6) >= 4
    env.reset(mask=mask, positions=states[:2])
    assert list(env.states()) == [*states[:4], *states[:2]]
    states[3] = states[3].forfeit(0)
    with pytest.raises(InputError, match=r"positions\[3\] must be .* unfinished"):
        env.reset(positions=states)


def test_agents_answer_states_in_absolute_actions():
    class FirstAllowed(tron_agents.Agent):
        def on_start(self, position, seat, seed):
            self.seat = seat

        def act(self, position, seat):
            return position.action_mask(self.seat).argmax()

    states = midgames()
    assert np.array_equal(FirstAllowed().act_batch(states), states.action_mask().argmax(2))
    greedy, seats = tron_agents.make("greedy"), np.tile([False, True], (6, 1))
    found = greedy.analyse_batch(states, seats)
    assert not found.values[:, 0].any()
    for i, position in enumerate(states):
        values = greedy.analyse(position, 1).values
        assert np.array_equal(found.values[i, 1], values)
        assert values[greedy.act_batch(states)[i, 1]] == values.max()


def test_a_gather_that_would_not_fit_in_memory_is_refused():
    states = States([tron_env.new_position(map="open:64x64")])
    with pytest.raises(InputError, match=r"8,388,608 states.*GiB"):
        states[np.zeros(2**23, np.int8)]


def test_bad_input_is_named():
    states, yinsh = midgames(), started("yinsh", 2).states()
    cases = {
        "takes a list of Positions": lambda: States([]),
        r"positions\[1\]: it is yinsh": lambda: States([states[0], yinsh[0]]),
        "shape": lambda: states.play(np.zeros((5, 2), int)),
        "seat 0 in game 0 must be .* 0 to 3": lambda: states.play(np.full((6, 2), 4)),
        "game 0: seat 1 cannot play": lambda: yinsh.play([[0, 0]] * 2).play([[0, 0]] * 2),
        "action mode": lambda: yinsh.play([[0, 0]] * 2, mode="relative"),
        "bad index": lambda: states[6],
        "or 2 States": lambda: states.__setitem__([0, 1], states),
        "it is yinsh": lambda: states.__setitem__([0, 1], yinsh),
        "does not fit": lambda: states.__setitem__(0, tron_env.new_position(map="room:9x9")),
    }
    before = list(states)
    for message, call in cases.items():
        with pytest.raises(InputError, match=message):
            call()
    assert list(states) == before
