"""A fair sample of a tournament's games, for each cell of its cross table."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from tron_agents import Replay
from tron_agents._arena.store import StoredJob

Games = dict[int, Callable[[], Replay]]  # by the numbers that `tron replay` gives them
_RESULTS = (1, 0, -1)


@dataclass
class Meetings:
    """The games of two agents. Each list is in the order of the first one's wins, draws, losses."""

    counts: list[int] = field(default_factory=lambda: [0, 0, 0])
    earliest: list[Games] = field(default_factory=lambda: [{}, {}, {}])

    def sample(self, size: int) -> Games:
        """About `size` games: each result in its share, and at least once if it occurred."""
        chosen: Games = {}
        for count, games in zip(self.counts, self.earliest, strict=True):
            share = max(1, round(size * count / sum(self.counts)))
            chosen.update(itertools.islice(games.items(), share))
        return chosen


def meetings(jobs: Iterable[StoredJob], size: int) -> dict[tuple[int, int], Meetings]:
    """For each two agents that met, the lower number first. `size` bounds the samples."""
    found = defaultdict[tuple[int, int], Meetings](Meetings)
    first_number = 1
    for job in jobs:
        best = {
            agent: np.where(job.agent_ids == agent, job.returns, -np.inf).max(axis=1)
            for agent in np.unique(job.agent_ids).tolist()
        }
        for one, other in itertools.combinations(best, 2):
            pair = found[one, other]
            for k, result in enumerate(_RESULTS):
                games = np.flatnonzero(np.sign(best[one] - best[other]) == result)
                pair.counts[k] += len(games)
                for game in games[: size - len(pair.earliest[k])].tolist():
                    pair.earliest[k][first_number + game] = functools.partial(job.replay, game)
        first_number += len(job.returns)
    return dict(found)
