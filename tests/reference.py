"""Tron in plain Python, slow and obvious, for the kernels to be held to."""

import random
from collections import deque

import numpy as np

import tron_env

STEPS = [(0, -1), (1, 0), (0, 1), (-1, 0)]


def beside(cell):
    return [(cell[0] + dx, cell[1] + dy) for dx, dy in STEPS]


class Tron:
    def __init__(self, position):
        """From the text of a position in which everyone is playing."""
        game, size, *lines = position.to_text().splitlines()
        self.turns = game == "codingame"
        self.width, self.height = map(int, size.split())
        grid = {(x, y): c for y, row in enumerate(lines[: self.height]) for x, c in enumerate(row)}
        self.floor = {cell for cell, c in grid.items() if c != "#"}
        self.players = position.players
        marks = ["a1", "b2", "c3", "d4"][: self.players]
        self.trails = [{cell for cell, c in grid.items() if c in mark} for mark in marks]
        self.heads = [next(cell for cell, c in grid.items() if c == mark[1]) for mark in marks]
        self.headings = ["NESW".index(line.split()[7]) for line in lines[self.height :]]
        self.alive, self.turn = list(range(self.players)), position.active[0]
        self.returns = [0.0] * self.players

    @property
    def free(self):
        return self.floor.difference(*self.trails)

    @property
    def active(self):
        return tuple(seat for seat in self.alive if not self.turns or seat == self.turn)

    def open_moves(self, seat):
        free = self.free
        return [move for move, cell in enumerate(beside(self.heads[seat])) if cell in free]

    def play(self, *actions):
        moves, free = dict(zip(self.active, actions, strict=True)), self.free
        targets = {seat: beside(self.heads[seat])[move] for seat, move in moves.items()}
        crashed = [
            seat for seat, t in targets.items() if t not in free or [*targets.values()].count(t) > 1
        ]
        for seat, target in targets.items():
            if seat not in crashed:
                self.heads[seat], self.headings[seat] = target, moves[seat]
                self.trails[seat] = self.trails[seat] | {target}
            elif self.turns:
                self.trails[seat] = set()
        prizes = np.linspace(1, -1, self.players)[: len(self.alive)]
        for seat in crashed:
            self.returns[seat] = prizes[-len(crashed) :].mean()
        self.alive = [seat for seat in self.alive if seat not in crashed]
        if len(self.alive) == 1:
            self.returns[self.alive.pop()] = 1.0
        self.turn = min(self.alive, key=lambda s: (s - self.turn - 1) % self.players, default=0)

    def planes(self, viewer):
        order = [(viewer + k) % self.players for k in range(self.players)]
        shown = [s for s in order if s in self.alive or self.returns[s] == 1]
        sets = [{self.heads[s]} if s in shown else set() for s in order]
        sets += [self.trails[s] for s in order if self.turns]
        planes = np.zeros((1 + len(sets), self.height, self.width), np.uint8)
        for plane, cells in zip(planes, [self.free, *sets], strict=True):
            for x, y in cells:
                plane[y, x] = 1
        planes[0] ^= 1
        return planes

    def voronoi(self):
        """The cells of each seat."""
        steps = {seat: distances(self.free, self.heads[seat]) for seat in self.alive}
        return {
            seat: {
                cell
                for cell, d in steps[seat].items()
                if d and all(d < steps[o].get(cell, 9999) for o in self.alive if o != seat)
            }
            for seat in self.alive
        }


def distances(free, start):
    found, queue = {start: 0}, deque([start])
    while queue:
        cell = queue.popleft()
        for step in beside(cell):
            if step in free and step not in found:
                found[step] = found[cell] + 1
                queue.append(step)
    return found


def longest_path(free, cell):
    return max((1 + longest_path(free - {s}, s) for s in beside(cell) if s in free), default=0)


def random_map(seed, width, height, players=2, walls=0.2):
    """With open borders, and no care for fairness."""
    rng = random.Random(seed)
    cells = ["#" if rng.random() < walls else " " for _ in range(width * height)]
    for seat, index in enumerate(rng.sample(range(len(cells)), players)):
        cells[index] = str(seat + 1)
    return tron_env.Map(["".join(cells[y * width : (y + 1) * width]) for y in range(height)])


def position(*rows, game="tron"):
    return tron_env.new_position(game, map=tron_env.Map(rows))


def wander(start, seed, steps):
    """The position after up to `steps` random steps, with everyone still playing."""
    rng = random.Random(seed)
    for _ in range(steps):
        after = start.play(
            *(rng.choice(np.flatnonzero(start.action_mask(s))) for s in start.active)
        )
        if len(after.playing) < after.players:
            break
        start = after
    return start


def masked_random(rng, masks):
    return (rng.random(masks.shape) * masks).argmax(-1)
