"""The observations that take shortcuts, against the obvious ways to get them."""

import numpy as np
import pytest

import tron_env
from tests import reference


@pytest.mark.parametrize(
    ("game", "view", "options"),
    [
        ("yinsh", ("planes", None), {"blitz": True}),
        ("paper-hockey", ("planes", "absolute"), {"width": 5, "height": 7}),
        ("paper-hockey", ("flat", "relative"), {"width": 9, "height": 5}),
    ],
)
def test_updates_in_place_agree_with_observing_afresh(game, view, options):
    env = tron_env.BatchEnv(16, game, seed=0, observation=view[0], actions=view[1], **options)
    rng = np.random.default_rng(0)
    step, ended = env.reset(), 0
    while ended < 32:
        step = env.step(reference.masked_random(rng, step.action_mask), rng.random(16) < 0.9)
        ended += step.done.sum()
        assert np.array_equal(step.observation, env.states().observe(*view))
        assert np.array_equal(step.action_mask, env.states().action_mask(view[1]))


def plain_move_features(plain, seat, head):
    """The shares of the free cells that are ours, theirs and reachable, and whether alone."""
    free = plain.free - {head}
    own = reference.distances(free, head)
    rivals = [plain.heads[other] for other in plain.alive if other != seat]
    others = [reference.distances(free, rival) for rival in rivals]
    leads = [min(d.get(cell, 999) for d in others) - own.get(cell, 999) for cell in free]
    counts = sum(lead > 0 for lead in leads), sum(lead < 0 for lead in leads), len(own) - 1
    alone = not any(cell in own for rival in rivals for cell in reference.beside(rival))
    return [*np.divide(counts, len(plain.free)), int(alone)]


@pytest.mark.parametrize(("game", "players"), [("tron", 2), ("codingame", 3)])
def test_local_has_the_voronoi_regions_after_each_move(game, players):
    for seed in range(150):
        start = tron_env.new_position(game, map=reference.random_map(seed, 9, 7, players))
        now = reference.wander(start, seed, seed % 15)
        plain = reference.Tron(now)
        for seat in plain.alive:
            moves = now.observe(seat, "local")[363:411].reshape(4, 12)
            for move in plain.open_moves(seat):
                expected = plain_move_features(
                    plain, seat, reference.beside(plain.heads[seat])[move]
                )
                assert moves[move, [1, 2, 4, 7]].tolist() == pytest.approx(expected)


def test_ownership_marks_who_reaches_each_cell_first():
    for seed in range(60):
        start = tron_env.new_position(map=reference.random_map(seed, 9, 7, 2))
        now = reference.wander(start, seed, seed % 15)
        plain = reference.Tron(now)
        if len(plain.alive) < 2:
            continue
        own, other = (reference.distances(plain.free, plain.heads[seat]) for seat in (0, 1))
        x, y = plain.heads[0]
        cells = [(x + dx, y + dy) for dy in range(-5, 6) for dx in range(-5, 6)]
        leads = [(other.get(c, 99) - own.get(c, 99)) * (c in plain.free) for c in cells]
        assert now.observe(0, "ownership").ravel().tolist() == np.sign(leads).tolist()
