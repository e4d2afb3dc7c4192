"""PPO's opponents: a fixed mix, or a league."""

from collections.abc import Mapping

import numpy as np

from tron_agents import Agent
from tron_agents._networks.checkpoint import strip_prefix, with_prefix
from tron_agents._registry.specs import ladder
from tron_env import BatchEnv, InputError
from tron_env._jit import Array
from tron_train._algorithm import Metrics, Tensors, make_agent
from tron_train._config.methods import SELF_PLAY
from tron_train._config.tables import LeagueConfig
from tron_train._learner import Learner
from tron_train._ranks import Ranks

_SCORE_WINDOW = 500  # in games: the time constant of the moving average of each score
_MIN_WEIGHT = 0.01


class Opponents:
    """Each game samples one of `agents`, or none for self-play."""

    def __init__(self, weights: Mapping[str, float], env: BatchEnv) -> None:
        fixed = {k: weight for k, weight in weights.items() if weight and k != SELF_PLAY}
        self.agents: list[Agent] = [make_agent(name, env) for name in fixed]
        self._weights = np.array([weights.get(SELF_PLAY, 0), *fixed.values()])

    def weights(self) -> Array:
        """[1 + agents] the sampling weights of self-play and of each agent."""
        return self._weights

    def record(self, agent_ids: Array, scores: Array) -> None:
        """Games against these agents have ended with these scores for the learner."""

    def update(self, progress: float) -> Metrics:
        """Called after each rollout."""
        return {}

    def tensors(self) -> dict[str, Array]:
        return {}

    def restore(self, tensors: Tensors) -> None:
        """The inverse of `tensors`."""


class League(Opponents):
    """A ladder of baselines that join one by one, and snapshots of the learner.

    Each is sampled by (1 - score) squared: prioritised fictitious self-play (Vinyals et al. 2019).
    """

    def __init__(self, config: LeagueConfig, learner: Learner, env: BatchEnv, ranks: Ranks) -> None:
        self._config = config
        self._learner = learner
        self._ranks = ranks
        self._ladder = config.ladder or ladder(env.game)[:-1]
        self._snapshots: dict[int, dict[str, Array]] = {}  # by their index in `agents`
        self.agents = [make_agent(name, env) for name in self._ladder]
        self.agents += [learner.policy()] * config.past
        self._wins, self._games = np.zeros((2, len(self.agents)), np.float32)
        self._joined = np.arange(len(self.agents)) == 0

    def weights(self) -> Array:
        weights = np.maximum(np.square(1 - self._scores()), _MIN_WEIGHT)
        weights[~self._joined] = 0
        self_play = self._config.self_play
        return np.array([self_play, *(1 - self_play) * weights / weights.sum()])

    def record(self, agent_ids: Array, scores: Array) -> None:
        """A game counts once for each rank, since `update` averages over the ranks."""
        games = self._ranks.size * np.bincount(agent_ids, minlength=len(self.agents))
        wins = self._ranks.size * np.bincount(agent_ids, scores, len(self.agents))
        decay = np.exp(-games / _SCORE_WINDOW)
        self._wins[:] = decay * self._wins + wins
        self._games[:] = decay * self._games + games

    def update(self, progress: float) -> Metrics:
        self._wins[:], self._games[:] = np.mean(self._ranks.gather([self._wins, self._games]), 0)
        rungs = len(self._ladder)
        top = int(self._joined[:rungs].sum()) - 1
        score = float(self._scores()[top])
        tested = self._games[top] > _SCORE_WINDOW / 5
        if tested and score >= self._config.promotion and top + 1 < rungs:
            self._joined[top + 1] = True
        taken = len(self._snapshots)
        if taken < self._config.past and progress * (self._config.past + 1) >= taken + 1:
            self._add_snapshot(rungs + taken, self._learner.weights())
        return {"rung": top + 1, "score_on_rung": score}

    def tensors(self) -> dict[str, Array]:
        tensors = {"league": np.stack([self._wins, self._games, self._joined])}
        for index, weights in self._snapshots.items():
            tensors |= with_prefix(f"past.{index}.", weights)
        return tensors

    def restore(self, tensors: Tensors) -> None:
        stats = tensors.get("league", np.zeros(0))
        if stats.shape != (3, len(self.agents)) or stats.min() < 0 or not stats[2, 0]:
            raise InputError("it lacks its league")
        self._wins[:], self._games[:], self._joined[:] = stats
        for index in range(len(self._ladder), len(self.agents)):
            if weights := strip_prefix(f"past.{index}.", tensors):
                self._add_snapshot(index, weights)

    def _add_snapshot(self, index: int, weights: dict[str, Array]) -> None:
        self._snapshots[index] = weights
        self._joined[index] = True
        self.agents[index] = self._learner.policy(weights, temperature=1)
        self.agents[index].name = f"past.{index - len(self._ladder)}"

    def _scores(self) -> Array:
        """With one pseudo-draw, so that an opponent without games has 0.5."""
        return (self._wins + 0.5) / (self._games + 1)


def new_opponents(
    pool: Mapping[str, float] | LeagueConfig, learner: Learner, env: BatchEnv, ranks: Ranks
) -> Opponents:
    if isinstance(pool, LeagueConfig):
        return League(pool, learner, env, ranks)
    return Opponents(pool, env)
