import shlex
import sys

import numpy as np
import psutil
import pytest

import tron_env
from tests import reference
from tron_agents import Agent, make, match
from tron_agents._external.agent import answers
from tron_agents._games.formats import PROTOCOLS
from tron_env import InputError

LIMITS = {"move_ms": 5000, "first_move_ms": 200_000}


def test_the_2010_prompt_shows_the_bot_as_player_1():
    now = reference.position("1  ", "# 2").play(1, 0)
    assert PROTOCOLS["2010"].prompt(now, 1) == "3 2\n#21\n# #\n"
    lines = ["3 2\n", "#21\n", "  #\n", "\n", "3 2\n", "1\n", "# 2"]
    assert list(answers(make("hugger"), "2010", iter(lines), 0))[1:] == ["2"]


@pytest.mark.parametrize("players", [2, 4])
def test_a_codingame_bot_rebuilds_the_board_from_heads_alone(players):
    protocol, agent = PROTOCOLS["codingame"], make("random", seed=0)
    for seed in range(12):
        seat = seed % players
        now = reference.wander(
            tron_env.new_position("codingame", players=players, seed=seed), seed, 3 * players
        )
        prompts, views = list(protocol.catch_up(now, seat)), []
        while seat in now.playing:
            if now.active == (seat,):
                prompts.append(protocol.prompt(now, seat))
                views.append(now)
            now = now.play(agent.act(now, now.active[0]))
        rebuilt = list(protocol.turns(iter("".join(prompts).splitlines())))[-len(views) :]
        for view, (seen, own_seat) in zip(views, rebuilt, strict=True):
            assert (own_seat, seen.active, seen.returns) == (seat, view.active, view.returns)
            assert np.array_equal(seen.observe(seat), view.observe(seat))


def test_a_head_may_stand_on_a_trail_that_has_just_vanished():
    lines = "3 0,0 0 0 0,5 5 5 5,6 5 6 5,3 0,0 0 1 0,-1 -1 -1 -1,6 5 5 5"
    *_, (seen, _) = PROTOCOLS["codingame"].turns(iter(lines.split(",")))
    assert seen.observe(0)[0, 5, 5:7].tolist() == [1, 1]


class Listener(Agent):
    def __init__(self):
        self.told = []
        self.returns = None

    def act(self, position, seat):
        return 1

    def on_step(self, position, actions):
        self.told.append((actions, position.active))

    def on_end(self, position):
        self.returns = position.returns


@pytest.mark.parametrize(
    ("protocol", "text", "expected", "told", "returns"),
    [
        (
            "codingame",
            "2 1,4 4 4 3,28 0 28 0,2 1,-1 -1 -1 -1,28 0 29 0,2 1,-1 -1 -1 -1,28 0 29 1",
            ["RIGHT", "DOWN", "DOWN"],
            [({1: 1}, (0,)), ({}, ())],
            (-1, 1),
        ),
        ("codingame", "2 1,-1 -1 -1 -1,0 0 0 0", ["RIGHT"], [], None),
        ("2010", "3 2,1 #,# 2,3 2,#1#,# #,3 2,###, 1#", ["2", "3", "4"], [({0: 1}, ())], (1, -1)),
    ],
)
def test_the_last_survivor_goes_on_answering(protocol, text, expected, told, returns):
    listener = Listener()
    assert list(answers(listener, protocol, iter(text.split(",")), 0)) == expected
    assert (listener.told, listener.returns) == (told, returns)


def test_a_command_may_begin_at_home_or_be_a_bare_path(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "answer").write_text("2\n")
    program = tmp_path / "ann's bot"
    program.write_text('#!/bin/sh\nread size; read row; cat "${1:-$HOME/answer}"; read size\n')
    program.chmod(0o700)
    now = reference.position("1 2")
    for command in (program, "~/ann's bot", '"~/ann\'s bot" ~/answer'):
        bot = make(f"exec:{command}").with_limits(**LIMITS)
        assert bot.act(now, 0) == 1
        bot.on_end(now)


@pytest.mark.parametrize(
    ("protocol", "text", "message"),
    [
        ("2010", "3 x", "line 1: expected WIDTH HEIGHT"),
        ("2010", "3 2\n1 2", "ends in the middle of the turn"),
        ("2010", "3 1\n   ", "show the players 1 and 2"),
        ("2010", "3 1\n1  ", "the starts are 1"),
        ("codingame", "2 2", "the bot's seat"),
        ("codingame", "2 0\n0 0 0 0\n30 0 30 0", "a coordinate of seat 1"),
        ("codingame", "2 0\n-1 -1 -1 -1\n3 0 3 0", "this bot is out"),
        ("2011", "", "did you mean '2010'"),
    ],
)
def test_bad_input_to_a_bot_is_refused(protocol, text, message):
    with pytest.raises(InputError, match=message):
        list(answers(make("random"), protocol, iter(text.splitlines()), 0))


@pytest.mark.parametrize(("game", "protocol"), [("tron", "2010"), ("codingame", "codingame")])
def test_the_bot_command_plays_as_the_agent_itself_does(game, protocol):
    command = f"exec:{shlex.quote(sys.executable)} -m tron_app bot rules --protocol {protocol}"
    outside, inside = (match(a, "hugger", game=game, games=2, **LIMITS) for a in (command, "rules"))
    assert outside.agents[0].faults == 0
    assert [replay.moves for replay in outside.replays] == [
        replay.moves for replay in inside.replays
    ]
    assert outside.agents[0].openings == inside.agents[0].openings


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ("sleep 100", "did not answer within 300 ms"),
        ("read size; echo north; sleep 100", "answered 'north'"),
        ("read size; yes 1", "flooded"),
        ("read size; yes | tr -d '\\n'", "flooded"),
        ("yes oops >&2", "did not answer"),
        ("exit 3", "exited"),
    ],
)
def test_a_misbehaving_bot_loses_and_is_ended_with_its_children(tmp_path, script, error):
    children = f"sleep 100 >/dev/null 2>&1 & echo $! $$ >> {shlex.quote(str(tmp_path))}/pids"
    spec = f"exec:sh -c {shlex.quote(f'{children}; {script}')}"
    ms = 300 if "did not answer" in error else 5000
    bot = match(spec, "random", games=2, move_ms=ms, first_move_ms=ms).agents[0]
    assert (bot.faults, bot.losses) == (2, 2)
    assert error in bot.errors[0]
    pids = list(map(int, (tmp_path / "pids").read_text().split()))
    assert len(pids) == 4
    _, alive = psutil.wait_procs([p for p in psutil.process_iter() if p.pid in pids], timeout=0.5)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_a_bot_may_write_a_great_deal_to_stderr():
    script = "while read size; do read row; head -c 300000 /dev/zero >&2; echo 2; done"
    result = match(
        f"exec:sh -c '{script}'", "hugger", map=tron_env.Map(["1   #2 "]), games=2, **LIMITS
    )
    assert (result.agents[0].faults, result.agents[0].wins) == (0, 1)


def test_a_bot_is_told_the_steps_between_its_turns():
    listener = Listener()
    lines = "3 0,0 0 0 0,5 5 5 5,6 5 6 5,3 0,0 0 1 0,-1 -1 -1 -1,6 5 5 5"
    assert list(answers(listener, "codingame", iter(lines.split(",")), 0)) == ["RIGHT"] * 2
    assert listener.told == [({0: 1}, (1,)), ({}, (2,)), ({2: 3}, (0,))]
