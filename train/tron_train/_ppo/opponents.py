"""Whom PPO plays against: fixed shares, or a league."""

import numpy as np

import tron_agents
from tron_agents import Agent
from tron_agents._internal import ladder
from tron_agents._internal.storage import Checkpoint
from tron_env._internal import Array
from tron_train._algorithm import Metrics
from tron_train._config import SELF_PLAY, Config
from tron_train._learner import Learner, prefixed

_MEMORY_GAMES = 500  # A running score forgets over about this many games.
_LEAST_WEIGHT = 0.01


class Opponents:
    """Each game draws one of `agents`, or none for self-play."""

    def __init__(self, config: Config, student: Learner) -> None:
        fixed = {k: weight for k, weight in config.opponents.items() if weight and k != SELF_PLAY}
        self.agents: list[Agent] = [tron_agents.make(name) for name in fixed]
        self._weights = np.array([config.opponents.get(SELF_PLAY, 0), *fixed.values()])

    def weights(self) -> Array:
        """[1 + agents] for self-play, and for each agent."""
        return self._weights

    def record(self, agents: Array, scores: Array) -> None:
        """Games against these agents have ended with these scores for the student."""

    def review(self, progress: float) -> Metrics:
        """Called after each update."""
        return {}

    def tensors(self) -> dict[str, Array]:
        return {}

    def restore(self, checkpoint: Checkpoint) -> None:
        """The inverse of `tensors`."""


class League(Opponents):
    """Baselines that join in turn, and past versions. Those that win more are drawn more.

    The weight (1 - score) squared is the prioritised fictitious self-play of Vinyals et al. 2019.
    """

    def __init__(self, config: Config, student: Learner) -> None:
        self._settings, self._student = config.league, student
        self._rungs = config.league.ladder or ladder(config.env.game)[:-1]
        self._past: dict[int, dict[str, Array]] = {}  # by their places among the agents
        self.agents = [tron_agents.make(name) for name in self._rungs]
        self.agents += [student.policy()] * config.league.past
        self._wins, self._games = np.zeros((2, len(self.agents)), np.float32)
        self._joined = np.arange(len(self.agents)) == 0

    def weights(self) -> Array:
        weights = np.maximum(np.square(1 - self._scores()), _LEAST_WEIGHT) * self._joined
        share = self._settings.self_play
        return np.array([share, *(1 - share) * weights / weights.sum()])

    def record(self, agents: Array, scores: Array) -> None:
        games = np.bincount(agents, minlength=len(self.agents))
        kept = np.exp(-games / _MEMORY_GAMES)
        self._wins[:] = kept * self._wins + np.bincount(agents, scores, len(self.agents))
        self._games[:] = kept * self._games + games

    def review(self, progress: float) -> Metrics:
        settings, rungs = self._settings, len(self._rungs)
        top = int(self._joined[:rungs].sum()) - 1
        tested = self._games[top] > _MEMORY_GAMES / 5
        if tested and self._scores()[top] >= settings.promotion and top + 1 < rungs:
            self._joined[top + 1] = True
        if (
            progress * (settings.past + 1) >= len(self._past) + 1
            and len(self._past) < settings.past
        ):
            self._admit(rungs + len(self._past), self._student.weights())
        return {"rung": top + 1, "score_on_rung": float(self._scores()[top])}

    def tensors(self) -> dict[str, Array]:
        tensors = {"league": np.stack([self._wins, self._games, self._joined])}
        for place, weights in self._past.items():
            tensors |= prefixed(f"past.{place}.", weights)
        return tensors

    def restore(self, checkpoint: Checkpoint) -> None:
        table = checkpoint.tensors.get("league", np.zeros(0))
        if table.shape != (3, len(self.agents)) or table.min() < 0 or not table[2, 0]:
            raise checkpoint.damaged("it lacks its league")
        self._wins[:], self._games[:], self._joined[:] = table
        for place in range(len(self._rungs), len(self.agents)):
            if weights := self._student.stored(checkpoint, f"past.{place}."):
                self._admit(place, weights)

    def _admit(self, place: int, weights: dict[str, Array]) -> None:
        self._past[place], self._joined[place] = weights, True
        self.agents[place] = self._student.policy(weights, temperature=1)

    def _scores(self) -> Array:
        return (self._wins + 0.5) / (self._games + 1)
