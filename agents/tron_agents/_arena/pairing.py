"""The results of one line-up, as they come in."""

from collections.abc import Sequence

import numpy as np

from tron_agents._arena.runner import Played
from tron_agents._arena.seatings import Lineup
from tron_agents._arena.stats.intervals import Score, score
from tron_env._jit import Array


class Pairing:
    """K openings, each played in the R `seatings` [R, P]."""

    def __init__(self, lineup: Lineup, seatings: Array, openings: int) -> None:
        self.lineup = lineup
        self.seatings = seatings
        self.finished = np.zeros((openings, len(seatings)), bool)
        self.returns = np.zeros((openings, *seatings.shape))  # [K, R, P]
        self.fingerprints = np.zeros((openings, len(seatings)), np.int64)
        self.errors: list[tuple[int, int, str]] = []  # an opening, an agent, and its error
        self.late_errors: dict[int, str] = {}  # by agent, one of those that forfeited no game
        self.tracebacks: dict[int, str] = {}  # the first of each agent
        self.first_job: Played | None = None

    @property
    def games(self) -> int:
        return self.fingerprints.size

    def record(self, played: Played) -> None:
        numbers = played.numbers
        columns = list(map(self.seatings.tolist().index, played.seatings.tolist()))
        games = np.ix_(numbers, columns)
        self.finished[games] = True
        self.returns[games] = played.returns.reshape(-1, *played.seatings.shape)
        self.fingerprints[games] = played.fingerprints().reshape(-1, len(columns))
        for game, seat, text in played.faults:
            k, seating = divmod(game, len(columns))
            agent = int(played.seatings[seating, seat])
            if played.forfeited(game, seat):
                self.errors.append((int(numbers[k]), agent, text))
            else:
                self.late_errors[agent] = min(text, self.late_errors.get(agent, text))
        self.tracebacks = {**played.tracebacks, **self.tracebacks}
        if numbers[0] == 0:
            self.first_job = played

    def keep_first(self, openings: int) -> None:
        self.returns = self.returns[:openings]
        self.fingerprints = self.fingerprints[:openings]
        self.errors = [error for error in self.errors if error[0] < openings]

    def errors_of(self, agent: int) -> list[str]:
        return [text for _, at_fault, text in sorted(self.errors) if at_fault == agent]

    def score_of(self, agent: int, name: str, partners: Sequence[int] = ()) -> Score:
        mine = np.broadcast_to(np.isin(self.seatings, [agent, *partners]), self.returns.shape)
        traceback = self.tracebacks.get(agent) or next(iter(self.tracebacks.values()), None)
        return score(name, self.returns, mine, self.errors_of(agent), traceback)

    def repeats(self, opening_keys: Array) -> int:
        """How many games have the same opening and moves as another before them."""
        games = self.fingerprints + opening_keys[: len(self.fingerprints), None]
        return games.size - len(np.unique(games))
