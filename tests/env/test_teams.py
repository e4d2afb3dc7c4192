"""Two teams in the environments, under both rule sets."""

import pickle

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import api_test, parallel_api_test

import tron_agents
import tron_env
from tron_env import InputError, Position

BOARD = {"map": "room:9x9", "teams": 2}
N, E, S, W = range(4)
both_rules = pytest.mark.parametrize("game", ["tron", "codingame"])


def board(*rows, crashed=()):
    """A position of classic Tron with teams."""
    seats = []
    for seat in range(4):
        y, x = divmod("".join(rows).index(str(seat + 1)), len(rows[0]))
        status = "crashed waiting" if seat in crashed else "active"
        seats.append(f"seat {seat}: team {seat % 2} start {x},{y} head {x},{y} heading N {status}")
    return Position.from_text("\n".join(["tron", f"{len(rows[0])} {len(rows)}", *rows, *seats]))


def test_a_team_is_out_with_its_last_member():
    start = board("1...", "2...", "3...", "4...")
    one_down = start.play(W, E, E, E)
    assert (one_down.active, one_down.playing) == ((1, 2, 3), (0, 1, 2, 3))
    assert one_down.returns == (0, 0, 0, 0)
    assert one_down.play(W, E, W).returns == (1, -1, 1, -1)
    assert one_down.play(E, W, W).returns == (-1, 1, -1, 1)
    assert one_down.play(W, W, W).returns == (0, 0, 0, 0)
    assert one_down.play(W, W, W).over
    assert start.forfeit(0) == start.forfeit(0).forfeit(0) != start
    assert start.forfeit(1).forfeit(3).returns == (1, -1, 1, -1)


@both_rules
def test_a_batch_pays_both_members_when_the_game_ends(game):
    env = tron_env.BatchEnv(8, game, seed=0, autoreset=False, shaping=0.5, shaping_gamma=1, **BOARD)
    agent = tron_agents.make("random", 0)
    env.reset()
    tracked = list(env.states())
    total = np.zeros((8, 4))
    while not env.states().over.all():
        actions = agent.act_batch(env)
        step = env.step(actions)
        total += step.reward
        assert (step.terminated == step.done[:, None]).all()
        for i, now in enumerate(tracked):
            tracked[i] = now = now if now.over else now.play(*actions[i, list(now.active)])
            assert now == env.position(i) == pickle.loads(pickle.dumps(now))
            assert np.array_equal(step.observation[i, 0], now.observe(0))
            heads = step.observation[i, 0, 1:5].sum(axis=(1, 2))
            assert heads.tolist() == ["crashed" not in line for line in str(now).splitlines()[-4:]]
    returns = env.states().returns
    assert env.states().teams == now.teams == ((0, 2), (1, 3))
    assert np.array_equal(returns, returns[:, :1] * [1, -1, 1, -1])
    assert np.allclose(total[:, :2], total[:, 2:], atol=1e-5)
    assert (total - returns <= 1e-5).all()  # Shaping adds up to minus the first potential.


@both_rules
@pytest.mark.filterwarnings("ignore:Observation")
def test_pettingzoo_conforms(game):
    parallel_api_test(tron_env.parallel_env(game, **BOARD), num_cycles=50)
    api_test(tron_env.env(game, **BOARD), num_cycles=50)


def test_a_learner_that_crashes_gets_its_teams_return():
    env = gymnasium.make("tron_env:Tron-v0", seat=0, **BOARD)
    env.reset(seed=0, options={"position": board("1#2.", "####", "4.##", "####", "3...")})
    assert env.step(N)[1:3] == (1, True)


def test_local_marks_the_partner_and_counts_it_as_no_rival():
    near = board("13...", ".....", "#####", "2...4").observe(0, "local")
    crashed = board("13...", ".....", "#####", "2...4", crashed=[2]).observe(0, "local")
    heads = near[121:242].reshape(11, 11)
    assert (heads[5, 6], heads[8, 5], heads[8, 9]) == (-1, 1, 1)
    players_left = 415
    assert np.flatnonzero(near != crashed).tolist() == [121 + 5 * 11 + 6, players_left]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"teams": 2, "players": 3}, "teams are for 4 players"),
        ({"teams": 4}, "teams must be 2"),
        ({"teams": True}, "teams must be 2"),
        ({"teams": 2, "game": "yinsh"}, "unknown yinsh option"),
    ],
)
def test_other_teams_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        tron_env.BatchEnv(1, **options)


def test_positions_with_and_without_teams_do_not_mix():
    teams = tron_env.new_position(seed=0, **BOARD)
    alone = tron_env.new_position(seed=0, map=BOARD["map"], players=4)
    assert teams != alone
    with pytest.raises(InputError, match="with and without teams"):
        tron_env.States([teams, alone])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("seat 1: team 1", "seat 1: team 0"),
        ("seat 1: team 1", "seat 1:"),
        ("crashed waiting", "crashed active"),
        ("crashed waiting", "return -1.000"),
        ("0,2 heading N active", "0,2 heading N crashed waiting"),
    ],
)
def test_impossible_text_is_refused(old, new):
    text = board("1.", "2.", "3.", "4.", crashed=[0]).to_text()
    with pytest.raises(InputError):
        Position.from_text(text.replace(old, new))
