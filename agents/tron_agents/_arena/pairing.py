"""The results of one line-up, as they come in."""

import numpy as np

from tron_agents._arena.runner import Lineup, Played, rotations
from tron_agents._arena.stats.intervals import Score, score
from tron_env._internal import Array


class Pairing:
    def __init__(self, lineup: Lineup, openings: int) -> None:
        self.lineup = lineup
        self.seating = rotations(lineup)
        self.finished = np.zeros(openings, bool)
        self.returns = np.zeros((openings, *self.seating.shape))  # [openings, rotations, seats]
        self.fingerprints = np.zeros((openings, len(lineup)), np.int64)
        self.errors: list[tuple[int, int, str]] = []  # an opening, an agent, and its error
        self.first_job: Played | None = None

    @property
    def games(self) -> int:
        return self.fingerprints.size

    def record(self, played: Played) -> None:
        numbers = played.numbers
        players = len(self.lineup)
        self.finished[numbers] = True
        self.returns[numbers] = played.returns.reshape(-1, players, players)
        self.fingerprints[numbers] = played.fingerprints().reshape(-1, players)
        for game, seat, text in played.faults:
            at_fault = self.seating[game % players, seat]
            self.errors.append((int(numbers[game // players]), int(at_fault), text))
        if numbers[0] == 0:
            self.first_job = played

    def keep_first(self, openings: int) -> None:
        self.returns = self.returns[:openings]
        self.fingerprints = self.fingerprints[:openings]
        self.errors = [error for error in self.errors if error[0] < openings]

    def errors_of(self, agent: int) -> list[str]:
        return [text for _, at_fault, text in sorted(self.errors) if at_fault == agent]

    def score_of(self, agent: int, name: str) -> Score:
        mine = np.broadcast_to(self.seating == agent, self.returns.shape)
        return score(name, self.returns, mine, self.errors_of(agent))

    def repeats(self, opening_keys: Array) -> int:
        """How many games have the same opening and moves as another before them."""
        games = self.fingerprints + opening_keys[: len(self.fingerprints), None]
        return games.size - len(np.unique(games))
