import itertools
import pickle
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tron_env
from tests import reference
from tests.reference import position
from tron_env import InputError, Position
from tron_env._core.position import game_of, record_of
from tron_env.gamekit import Game

N, E, S, W = range(4)
SHAPES = [  # Each rule set meets each number of players and each size class.
    ("tron", 2, 2, 16),
    ("tron", 2, 17, 32),
    ("tron", 2, 60, 64),
    ("tron", 3, 3, 16),
    ("tron", 4, 3, 16),
    ("codingame", 2, 17, 32),
    ("codingame", 3, 3, 16),
    ("codingame", 4, 60, 64),
]


@pytest.mark.parametrize(("game", "players", "low", "high"), SHAPES)
@given(seed=st.integers(0, 10**6), data=st.data())
def test_kernels_follow_the_plain_rules(game, players, low, high, seed, data):
    sides = [data.draw(st.integers(low, high)), data.draw(st.integers(2, 6))]
    rng = random.Random(seed)
    rng.shuffle(sides)
    now = tron_env.new_position(game, map=reference.random_map(seed, *sides, players))
    plain = reference.Tron(now)
    while not now.over:
        actions = [
            rng.choice(plain.open_moves(seat) * 9 + [rng.randrange(4)]) for seat in plain.active
        ]
        now = now.play(*actions)
        plain.play(*actions)
        assert now.active == plain.active
        assert now.returns == pytest.approx(plain.returns)
        for seat in range(players):
            assert np.array_equal(now.observe(seat), plain.planes(seat))
            moves = plain.open_moves(seat) if seat in now.active else []
            assert np.flatnonzero(now.action_mask(seat)).tolist() == (moves or [N, E, S, W])
        assert Position.from_text(now.to_text()) == now
    assert sum(now.returns) == pytest.approx(0)


@pytest.mark.parametrize(
    ("rows", "actions", "returns"),
    [
        (["1 2"], (E, W), (0, 0)),
        (["12"], (E, W), (0, 0)),
        (["12 "], (E, E), (-1, 1)),
        (["1 ", "2 "], (N, E), (-1, 1)),
        ([" 1 ", "2 3", " 4 "], (S, E, W, N), (0, 0, 0, 0)),
        ([" 1 ", "2 3", " 4 "], (S, E, W, E), (-1 / 3, -1 / 3, -1 / 3, 1)),
    ],
)
def test_collisions(rows, actions, returns):
    assert position(*rows).play(*actions).returns == pytest.approx(returns)


def test_a_crashed_head_claims_no_cell_and_its_trail_stays():
    after = position("1 2", "   ", "3 4").play(E, W, N, N)
    assert after.active == (2, 3)
    assert after.observe(2)[0, 0].tolist() == [1, 0, 1]


def test_a_codingame_trail_vanishes_at_once():
    after = position("123", game="codingame").play(N)
    assert after.returns == (-1, 0, 0)
    assert after.play(W).active == (2,)


def test_forfeit_passes_the_turn_on():
    after = position("1 2 3", game="codingame").forfeit(0)
    assert (after.active, after.returns) == ((1,), (-1, 0, 0))


def test_a_position_is_a_value():
    start = tron_env.new_position(seed=3)
    text = start.to_text()
    start.play(N, S)
    assert start.to_text() == text
    assert len({start, pickle.loads(pickle.dumps(start)), tron_env.new_position(seed=3)}) == 1
    assert start != start.play(N, S)
    assert (start.legal(0), start.parse(" e "), start.name(W)) == ((N, E, S, W), E, "W")
    named = [tron_env.new_position(map=tron_env.Map(["1 2"], name)) for name in "ab"]
    assert named[0] == named[1]
    assert named[1].map_name == "b"
    assert Position.from_text("\ufeff\n" + text.replace("\n", "  \r\n")) == start


@pytest.mark.parametrize(
    "actions", [(), (0,), (0, 0, 0), (0, 4), (-1, 0), (0.0, 0), ("N", 0), (True, 0)]
)
def test_bad_actions_are_refused(actions):
    with pytest.raises(InputError):
        tron_env.new_position().play(*actions)


@pytest.mark.parametrize(
    ("game", "players", "observation", "actions"),
    [
        ("tron", 2, "flat", "absolute"),
        ("tron", 2, "local", "absolute"),
        ("tron", 2, "local", "relative"),
        ("codingame", 3, "planes", "absolute"),
        ("codingame", 3, "flat", "relative"),
        ("codingame", 3, "local", "absolute"),
    ],
)
def test_symmetries_commute_with_play_and_observation(game, players, observation, actions):
    view = {"observation": observation, "actions": actions}
    for seed in range(6):
        options = {"map": reference.random_map(seed, 13, 9, players)}
        now = reference.wander(tron_env.new_position(game, **options), seed, 3 * seed)
        symmetries = tron_env.symmetries(game, **options, **view)
        assert len({symmetry.position(now) for symmetry in symmetries}) == 8
        for symmetry, seat in itertools.product(symmetries, range(players)):
            turned = symmetry.position(now)
            obs = symmetry.observation(now.observe(seat, **view))
            assert np.array_equal(obs, turned.observe(seat, **view))
            mask = now.action_mask(seat, actions)
            assert np.array_equal(symmetry.per_action(mask), turned.action_mask(seat, actions))
            if actions == "absolute":
                moves = [seed % 4] * len(now.active)
                assert turned.play(*map(symmetry.action, moves)) == symmetry.position(
                    now.play(*moves)
                )


@pytest.mark.parametrize(
    ("game", "players", "size"),
    [("tron", 2, (16, 9)), ("codingame", 3, (5, 16)), ("codingame", 4, (64, 3))],
)
def test_the_canonical_kernel_agrees_with_numpy_and_the_generic_version(game, players, size):
    for seed in range(12):
        start = tron_env.new_position(game, map=reference.random_map(seed, *size, players))
        now = reference.wander(start, seed, 4 * seed)
        rules, state, planes = game_of(now), record_of(now), now.observe(0)
        assert rules.canonical(state).tobytes() == Game.canonical(rules, state).tobytes()
        images = [Position(rules, rules.transform(state, k)) for k in range(8)]
        assert all(Position.from_text(image.to_text()) == image for image in images)
        turned = [np.rot90(p, k, (1, 2)) for p in (planes, planes[:, ::-1]) for k in range(4)]
        assert sorted(i.observe(0).tolist() for i in images) == sorted(p.tolist() for p in turned)


@pytest.mark.parametrize(("width", "height"), [(16, 16), (7, 5), (32, 20), (64, 64)])
def test_local_shows_the_window_and_the_territory(width, height):
    for seed in range(12):
        start = tron_env.new_position(map=reference.random_map(seed, width, height))
        now = reference.wander(start, seed, 5)
        plain, obs = reference.Tron(now), now.observe(0, "local")
        (x, y), free, ours = plain.heads[0], plain.free, plain.voronoi()[0]
        cells = [(x + i, y + j) for j in range(-5, 6) for i in range(-5, 6)]
        window = [[c not in free for c in cells], [c == plain.heads[1] for c in cells]]
        assert obs[:363].reshape(3, -1).tolist() == [*window, [c in ours for c in cells]]
        assert obs[-6] == pytest.approx(len(ours) / len(free))
        assert np.flatnonzero(obs[363:411:12]).tolist() == plain.open_moves(0)
        assert abs(obs).max() <= 1
        turned = now.observe(0, "local", "relative")[:363].reshape(3, 11, 11)
        assert np.array_equal(
            turned, np.rot90(obs[:363].reshape(3, 11, 11), plain.headings[0], (1, 2))
        )
