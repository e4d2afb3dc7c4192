"""The observations `zones` and `afterstates`, against distances in plain Python."""

import itertools

import numpy as np
import pytest

import tron_env
from tests import reference
from tests.env.test_teams import board

FAR = 9999
SAFE, RINGS, TURNING, STANDINGS = slice(44, 56), slice(64, 92), slice(92, 153), slice(153, None)


def squash(value):
    return value / (abs(value) + 8)


def positions(game, players, width, height, count):
    for seed in range(count):
        start = tron_env.new_position(game, map=reference.random_map(seed, width, height, players))
        now = reference.wander(start, seed, seed % 15)
        if len(now.playing) == players:
            yield now


class Floods:
    def __init__(self, now):
        plain = reference.Tron(now)
        self.seat = seat = now.active[-1]
        self.head = plain.heads[seat]
        rivals = [plain.heads[(seat + k) % plain.players] for k in range(1, plain.players)]
        self.rival = min(rivals, key=lambda head: np.abs(np.subtract(head, self.head)).sum())
        self.own = reference.distances(plain.free, self.head)
        steps = [reference.distances(plain.free, head) for head in rivals]
        self.other = {cell: min(one.get(cell, FAR) for one in steps) for cell in plain.free}
        self.reachable = {c for c in plain.free if c in self.own or self.other[c] < FAR}
        self.lead = {c: self.other[c] - self.own.get(c, FAR) for c in self.reachable}
        self.ours = {c for c, lead in self.lead.items() if lead > 0 or (plain.turns and not lead)}
        self.theirs = {c for c, lead in self.lead.items() if lead < 0}
        self.front = self.reachable - self.ours - self.theirs
        for area in self.ours, self.theirs:
            self.front |= {c for c in area if set(reference.beside(c)) & (self.reachable - area)}
        self.total = len(self.reachable) + 8

    def safe(self, margin):
        return {cell for cell, lead in self.lead.items() if abs(lead) > margin}

    def pairs(self):
        scale = 4 / self.total**0.5
        for safe in map(self.safe, (2, 4, 8)):
            a, b = len(self.ours & safe), len(self.theirs & safe)
            yield from (squash(scale * (a - b)), 2 * (a + b) / self.total - 1)
            yield from (squash(scale * (2 * side - self.total)) for side in (a, b))

    def rings(self):
        for steps in 1, 2, 3, 5, 8, 12, 18:
            a = {cell for cell in self.ours if self.own[cell] <= steps}
            b = {cell for cell in self.theirs if self.other[cell] <= steps}
            yield from (len(a) / (len(self.ours) + 8), len(b) / (len(self.theirs) + 8))
            yield from (squash(2 * len(side & self.front)) for side in (a, b))

    def turning(self, frame):
        """`frame` is a matrix that takes (x, y) into the observation's axes."""
        low, high = frame @ self.head, frame @ self.rival
        planes = self.ours, self.theirs, self.ours - self.safe(4), self.theirs - self.safe(4)
        for cells, scale in [*((one, 32 / self.total) for one in planes), (self.front, 1)]:
            grid = np.zeros((3, 3))
            for cell in cells:
                x, y = 1 + (frame @ cell > high).astype(int) - (frame @ cell < low)
                grid[y, x] += 1
            yield from squash(scale * grid.ravel())
        for head, own in (self.head, self.ours), (self.rival, self.theirs):
            lines = []
            for step in reference.STEPS:
                cells = [tuple(head + k * frame.T @ step) for k in range(1, 65)]
                lines.append(set(itertools.takewhile(self.reachable.__contains__, cells)))
            yield from (squash(2 * len(line)) for line in lines)
            yield from (squash(4 * len(line - own)) for line in lines)

    def frames(self):
        for swap, x, y in itertools.product((1, -1), repeat=3):
            frame = np.diag([x, y])[::swap]
            east, south = frame @ np.subtract(self.rival, self.head)
            if east >= south >= 0:
                yield frame


@pytest.mark.parametrize(
    ("game", "players", "size", "count"),
    [("tron", 2, (16, 9), 80), ("tron", 2, (64, 5), 20), ("codingame", 3, (9, 16), 40)],
)
def test_it_has_what_the_floods_give(game, players, size, count):
    for now in positions(game, players, *size, count):
        floods = Floods(now)
        obs = now.observe(floods.seat, "zones")
        assert np.array_equal(obs[:44], now.observe(floods.seat, "regions"))
        assert obs[SAFE] == pytest.approx(list(floods.pairs()), abs=1e-6)
        assert obs[RINGS] == pytest.approx(list(floods.rings()), abs=1e-6)
        expected = max(list(floods.turning(frame)) for frame in floods.frames())
        assert obs[TURNING] == pytest.approx(expected, abs=1e-6)
        assert obs[STANDINGS].any() == (players > 2)
        assert np.abs(obs).max() <= 1


def test_the_partner_has_a_slot_of_its_own():
    """The nearest rival can fill 2 cells, the partner 5 and the other rival 3."""
    now = board("1....###", "########", "4..#####", "########", "2...####", "########", "3.....##")
    slots = now.observe(0, "zones")[STANDINGS][:30].reshape(3, 10)
    assert slots[:, 1] * (14 + 8) == pytest.approx([2, 5, 3])
    assert now.observe(0, "zones")[-2] == pytest.approx(squash(2 * (5 - 3)))


def test_a_seat_that_is_out_sees_zeros():
    now = board("1..2", "3..4", crashed=[2])
    assert [now.observe(seat, "zones").any() for seat in range(4)] == [True, True, False, True]


def moved(now, seat, direction):
    """The position in which only this head has moved."""
    (x, y), (dx, dy) = reference.Tron(now).heads[seat], reference.STEPS[direction]
    game, size, *lines = now.to_text().splitlines()
    rows = [list(row) for row in lines[: int(size.split()[1])]]
    rows[y + dy][x + dx], rows[y][x] = rows[y][x], "abcd"[seat]
    lines[: len(rows)] = map("".join, rows)
    text = "\n".join([game, size, *lines]).replace(f"head {x},{y} ", f"head {x + dx},{y + dy} ")
    return tron_env.Position.from_text(text)


@pytest.mark.parametrize(("game", "players"), [("tron", 2), ("codingame", 3)])
def test_afterstates_are_the_zones_after_each_move(game, players):
    for now in positions(game, players, 16, 9, 20):
        seat = now.active[-1]
        obs, chambers = now.observe(seat, "afterstates"), now.observe(seat, "chambers")
        zones, local, bounds = np.split(obs[:-6].reshape(4, -1), [153, 165], axis=1)
        assert np.array_equal(np.r_[local.ravel(), obs[-6:], bounds.ravel()], chambers[363:])
        for move, is_open in enumerate(local[:, 0]):
            expected = moved(now, seat, move).observe(seat, "zones") if is_open else np.zeros(189)
            assert np.array_equal(zones[move], expected[:153])
