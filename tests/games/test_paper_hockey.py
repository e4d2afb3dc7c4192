import numpy as np
import pytest

import tron_agents
import tron_env
from tron_env import InputError, Position


def play(moves, **options):
    now = tron_env.new_position("paper-hockey", **{"width": 7, "height": 5, **options})
    for move in moves.split():
        now = now.play(now.parse(move))
    return now


@pytest.mark.parametrize(
    ("moves", "active", "returns"),
    [
        ("N", (1,), (0, 0)),
        ("N E SW", (0,), (0, 0)),  # a visited point
        ("N N", (0,), (0, 0)),  # the middle of the mouth gives no bounce
        ("N NE", (1,), (0, 0)),  # a post does
        ("N N NW", (), (1, -1)),
        ("N NE NW", (), (1, -1)),  # an own goal
        ("E NE NE", (), (-1, 1)),  # a corner has no way out
    ],
)
def test_bounces_goals_and_dead_ends(moves, active, returns):
    assert (play(moves).active, play(moves).returns) == (active, returns)


@pytest.mark.parametrize(
    ("moves", "rule"), [("N S", "twice"), ("N NE E", "along a wall"), ("N NE N", "along a wall")]
)
def test_the_message_names_the_rule(moves, rule):
    with pytest.raises(InputError, match=rule):
        play(moves)


def test_a_typed_game_may_have_a_digit_for_each_step(tmp_path):
    def end(text):
        (tmp_path / "game.txt").write_text(text)
        return next(tron_agents.load_replays(tmp_path / "game.txt", "paper-hockey", width=9)).end

    for text in ("0 0 0 0 17", "0/0/0/0/17", "1. 0, 0\n2. 0 / 0\n3. 17\n"):
        assert end(text) == play("N N N N NE NW", width=9, height=11)
    for text, word in [("1 N 2 E resign", "1"), ("0 18", "18")]:
        with pytest.raises(InputError, match=f"unknown action '{word}'"):
            end(text)


def test_rinks_are_checked():
    for options, message in [
        ({"width": 8}, "odd"),
        ({"height": 33}, "31"),
        ({"players": 3}, "for 2"),
    ]:
        with pytest.raises(InputError, match=message):
            play("", **options)
    env = tron_env.BatchEnv(1, "paper-hockey")
    with pytest.raises(InputError, match="rink must have"):
        env.reset(positions=play(""))
    with pytest.raises(InputError, match="out of place"):
        Position.from_text(play("N").to_text().replace(":. .", ":.-.", 1))


def test_with_relative_actions_both_seats_attack_the_top():
    first, second = play("E"), play("W")
    obs = first.observe(0, actions="relative"), second.observe(1, actions="relative")
    assert (obs[0][:-1] == obs[1][:-1]).all()
    assert np.argwhere(obs[1][8]).tolist() == [[3, 4]]  # the puck, east of the centre
    assert np.argwhere(obs[1][9]).tolist() == [[0, 2], [0, 3], [0, 4]]  # the goal
    assert obs[1][:8, 3, 4].tolist() == [1, 1, 1, 1, 1, 1, 0, 1]  # the way back is used
    assert (obs[0][10].any(), obs[1][10].all()) == (False, True)


def test_shaping_rewards_each_row_gained():
    env = tron_env.BatchEnv(1, "paper-hockey", width=7, height=5, shaping=1, shaping_gamma=1)
    env.reset()
    assert env.step([[0, 0]]).reward[0] == pytest.approx([1 / 3, -1 / 3])


@pytest.mark.parametrize(
    ("spec", "moves", "options", "choices"),
    [
        ("greedy", "", {}, {"N"}),
        ("greedy", "NE W", {}, {"NE", "NW"}),  # a bank shot, though the mouth is nearer
        ("greedy", "NE W NE", {}, {"NW"}),
        ("greedy", "E NE", {"height": 11}, {"NW"}),
        ("greedy", "NE S", {"height": 11}, {"NW"}),
        ("greedy:bounces=true", "NE S", {"height": 11}, {"W"}),
    ],
)
def test_greedy_is_the_winner_of_the_contest(spec, moves, options, choices):
    now = play(moves, **options)
    assert {now.name(tron_agents.make(spec, seed).act(now, 0)) for seed in range(12)} == choices


def test_manhattan_distance_is_an_option():
    now = play("E E", height=11)
    values = (
        tron_agents.make(s).analyse(now, 0).values for s in ("greedy", "greedy:manhattan=true")
    )
    north, north_east, north_west = (now.parse(name) for name in ("N", "NE", "NW"))
    euclid, manhattan = values
    assert euclid[north_east] > euclid[now.parse("SW")]
    assert manhattan[north_east] == manhattan[now.parse("SW")]
    assert manhattan[north_west] > manhattan[north]
