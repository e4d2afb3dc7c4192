"""What the viewer is given: frames, the reasons for a result, the losing move, and GIFs."""

import base64
import functools
import gzip
import io
import itertools
import json
import re

import numpy as np
import pytest
from PIL import Image, ImageColor

import tron_agents
import tron_env
from tron_agents import Replay
from tron_agents._replays.replay import WALKOVER
from tron_app._viewer.commentary import commentary
from tron_app._viewer.frames import frames_of
from tron_app._viewer.gif import animation
from tron_app._viewer.page import replay_page
from tron_env._core.position import drawing_of
from tron_env._util.drawing import SEAT_COLOURS


@pytest.fixture
def without_solver(monkeypatch):
    monkeypatch.setattr("tron_app._viewer.commentary.solution_of", lambda position: None)


def game(start, moves):
    steps = tuple(tuple(map(start.parse, step.split(","))) for step in moves.split())
    return Replay(start, tuple("abcd"[: start.players]), 0, steps)


def on_map(*rows):
    return tron_env.new_position(map=tron_env.Map(list(rows)))


def random_game(start, rng):
    position = start
    moves = []
    while not position.over:
        masks = map(position.action_mask, position.active)
        moves.append(tuple(int(rng.choice(np.flatnonzero(mask))) for mask in masks))
        position = position.play(*moves[-1])
    return Replay(start, ("a", "b"), 0, tuple(moves))


def endings(replay):
    last = frames_of(replay, with_overlays=False)["frames"][-1]
    return last["outcome"], [(ending["text"], ending["point"]) for ending in last["endings"]]


@pytest.mark.parametrize(
    ("rows", "moves", "headline", "causes"),
    [
        (["1#2 "], "E,E", "Seat 2 (b) won.", [("hit a wall", (1.5, 0.5))]),
        (["1 2 "], "N,E", "Seat 2 (b) won.", [("hit a wall", (0.5, 0))]),
        (["1 2  "], "E,E W,E", "Seat 2 (b) won.", [("hit its own trail", (0.5, 0.5))]),
        (["12 "], "E,E", "Seat 2 (b) won.", [("hit another player's trail", (1.5, 0.5))]),
        (["1 2"], "E,W", "A draw.", [("crashed head-on", (1.5, 0.5))] * 2),
        (["12"], "E,W", "A draw.", [("crashed head-on", (x, 0.5)) for x in (1.5, 0.5)]),
    ],
)
def test_a_crash_says_what_was_hit_and_where(rows, moves, headline, causes):
    names = "Seat 1 (a)", "Seat 2 (b)"
    texts = [(f"{name} {text}.", at) for name, (text, at) in zip(names, causes, strict=False)]
    assert endings(game(on_map(*rows), moves)) == (headline, texts)


@pytest.mark.parametrize(
    ("moves", "winner", "cause", "point"),
    [
        ("N N N", "Seat 1 (a)", "Seat 1 (a) scored a goal.", (2.5, 0.5)),
        ("S S S", "Seat 2 (b)", "Seat 1 (a) scored an own goal.", (2.5, 6.5)),
        ("NE NE", "Seat 1 (a)", "Seat 2 (b) moved the puck into a dead end.", (4.5, 1.5)),
    ],
)
def test_paper_hockey_tells_goals_from_dead_ends(moves, winner, cause, point):
    start = tron_env.new_position("paper-hockey", width=5, height=5)
    assert endings(game(start, moves)) == (f"{winner} won.", [(cause, point)])


def test_yinsh_tells_three_rings_from_the_last_marker():
    causes = set()
    for agent in ("random", "greedy"):
        replay = tron_agents.match(agent, "random", game="yinsh", games=2).replays[0]
        ((text, point),) = endings(replay)[1]
        taken = re.search(r"taken (\d) (\d)", replay.end.to_text()).groups()
        by_rings = "3" in taken
        assert (
            "took three rings"
            if by_rings
            else "no marker left; rings taken: {} to {}".format(*taken)
        ) in text
        assert point
        causes.add(by_rings)
    assert causes == {True, False}


@functools.cache
def forces_a_win(position, seat):
    """By exhaustive search. In a simultaneous step the opponent sees this seat's move."""
    if position.over:
        return position.returns[seat] == 1
    replies = {}
    for step in itertools.product(*map(position.legal, position.active)):
        own = dict(zip(position.active, step, strict=True)).get(seat)
        replies.setdefault(own, []).append(step)
    return any(
        all(forces_a_win(position.play(*step), seat) for step in steps)
        for steps in replies.values()
    )


@pytest.mark.parametrize("with_solver", [True, False])
@pytest.mark.parametrize("name", ["tron", "codingame"])
def test_the_losing_move_is_that_of_exhaustive_search(name, with_solver, request):
    if not with_solver:
        request.getfixturevalue("without_solver")
    rng = np.random.default_rng(0)
    analyst = tron_agents.make("alphabeta:depth=1")
    mistakes = 0
    for seed in range(20):
        start = tron_env.new_position(name, seed=seed, map="open:4x4", starts="random")
        replay = random_game(start, rng)
        found = commentary(replay, analyst, None)
        lost = found["lost"]
        returns = replay.end.returns
        winner = int(np.argmax(returns))
        positions = enumerate(replay.positions())
        holdable = [step for step, now in positions if not forces_a_win(now, winner)]
        if returns[winner] < 1 or not holdable:
            assert lost is None
        else:
            assert (lost["seat"], lost["step"], lost["proven"]) == (1 - winner, holdable[-1], True)
            (note,) = (one for one in found["notes"][lost["step"]] if one["seat"] != winner)
            is_first = f" with {note['moves'][0]['name']} " in lost["text"]
            assert not is_first or "guess" in lost["text"]
            assert name == "tron" or "guess" not in lost["text"]
            mistakes += 1
    assert mistakes >= 7


def test_beyond_the_proofs_the_analysts_values_place_the_losing_move():
    """With its second move, seat 1 turns into the smaller of two halls, both too large to solve."""
    hall = " " * 5 + "#" + " " * 9
    rows = [*[hall] * 5, " " * 15, "    #1#        ", *[hall] * 7, hall[:-1] + "2"]
    replay = game(on_map(*rows), "N,N W,N W,N W,N E,N")
    lost = commentary(replay, tron_agents.make("expert"), None)["lost"]
    assert lost["text"] == "Seat 1 probably lost it with W after step 1"


class Scripted(tron_agents.Agent):
    """An analyst that gives seat 1 these values for east and south, in one step after another."""

    def __init__(self, replay, rows):
        self.rows = dict(zip(replay.positions(), rows, strict=False))

    def analyse(self, position, seat):
        east, south = self.rows[position] if seat == 0 else [-max(self.rows[position])] * 2
        values = np.array([-1, east, south, -1])
        return tron_agents.Analysis(int(values.argmax()), values, np.zeros(4, bool), 1, 1, ())


@pytest.mark.parametrize(
    ("rows", "lost", "drops"),
    [
        ([(0.1, 0), (-0.4, -0.5), (-0.6, -0.7), (-0.95, -0.95)], None, [0, 2]),
        ([(0.6, 0), (0.1, 0), (-0.7, 0), (-0.95, -0.95)], 2, [0]),
        ([(-0.4, 0), (0, 0), (-0.3, -0.4), (-0.95, -0.95)], None, [1, 2]),  # It is won back.
    ],
)
def test_only_a_move_that_the_analyst_faults_probably_lost(rows, lost, drops, without_solver):
    """Seat 1 goes east along the top of a hall, and then resigns."""
    start = on_map("1" + " " * 11, *[" " * 12] * 10, " " * 11 + "2")
    replay = Replay(start, ("a", "b"), 0, ((1, 3), (1, 3), (1, 3), (-1, 3)))
    found = commentary(replay, Scripted(replay, rows), None)
    assert (found["lost"] and found["lost"]["step"]) == lost
    assert ("no single move" in found.get("remark", "")) == (lost is None)
    assert [drop["step"] for drop in found["drops"]] == drops


def test_resigning_out_of_turn_is_no_fault_of_the_last_move():
    start = tron_env.new_position(
        "codingame", map=tron_env.Map(["1   ", "####", "2 ##"]), starts="map"
    )
    replay = Replay(start, ("a", "b"), 0, ((1,), (WALKOVER,)))
    assert endings(replay) == ("Seat 2 (b) won.", [("Seat 1 (a) forfeited.", (1.5, 0.5))])
    assert commentary(replay, tron_agents.make("alphabeta:depth=1"), None)["lost"] is None


def test_a_gif_has_the_players_and_ends_with_the_result():
    replay = game(on_map("1  #   2"), "E,W E,W E,W")
    with Image.open(io.BytesIO(animation(replay))) as gif:
        assert gif.n_frames == 4
        assert gif.info["comment"] == b"Seat 2 (b) won. Seat 1 (a) hit a wall."
        board = len(drawing_of(replay.start).pixels())
        first = np.array(gif.convert("RGB"), int)[board:]
        gif.seek(3)
        last = np.array(gif.convert("RGB"), int)[board:]
    for colour in SEAT_COLOURS[:2]:
        assert (abs(first - ImageColor.getrgb(colour)).max(axis=2) < 40).sum() > 100
    assert (first.min(axis=2) > 200).sum() == 0
    assert (last.min(axis=2) > 200).sum() > 100


def test_a_gif_shows_the_whole_of_long_names_and_reasons():
    def last_frame(name, error):
        faults = ((0, f"ValueError: {'long ' * 20}{error}"),)
        replay = Replay(
            on_map("1  2"), (f"{'runs/' * 20}{name}{'/x' * 30}", "b"), 0, ((-1, 3),), faults
        )
        with Image.open(io.BytesIO(animation(replay))) as gif:
            gif.seek(1)
            return gif.convert("RGB").tobytes()

    assert len({last_frame(*texts) for texts in ("aa", "ba", "ab")}) == 3


def test_frames_add_up_to_each_drawing():
    for name in ("codingame", "yinsh", "paper-hockey"):
        replay, shapes = tron_agents.match("random", "random", game=name, games=2).replays[0], []
        for frame, now in zip(frames_of(replay)["frames"], replay.positions(), strict=True):
            shapes = [shape for k, shape in enumerate(shapes) if k not in frame["drop"]]
            for place, shape in frame["add"]:
                shapes.insert(place, shape)
            assert shapes == [shape.svg() for shape in drawing_of(now).shapes]


class Noisy(tron_agents.Agent):
    """Its values compress worse than a search's."""

    rng = np.random.default_rng(0)

    def analyse(self, position, seat):
        values = self.rng.uniform(-1, 1, 4)
        line = (tuple(self.rng.integers(4, size=2).tolist()),)
        return tron_agents.Analysis(int(values.argmax()), values, np.zeros(4, bool), 9, 1, line)


def test_a_thousand_moves_on_50x50_fit_in_a_megabyte(without_solver, monkeypatch):
    monkeypatch.setattr("tron_app._viewer.page.policy_for", lambda *_: None)
    start = tron_env.new_position(
        map=tron_env.Map(["1" + " " * 49, *[" " * 50] * 48, " " * 49 + "2"])
    )
    ways = ([1] * 49 + [2] + [3] * 49 + [2]) * 10 + [0]
    replay = tron_agents.Replay(start, ("a", "b"), 0, tuple((way, way ^ 2) for way in ways))
    page = replay_page({1: replay}, Noisy())
    packed = re.search(r'"([\w+/=]{1000,})"', page)[1]
    assert len(json.loads(gzip.decompress(base64.b64decode(packed)))[0]["frames"]) > 1000
    assert len(page.encode()) < 1e6
