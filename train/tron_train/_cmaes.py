"""CMA-ES on the named parameters of a heuristic, with games as the measure."""

from pathlib import Path
from typing import cast

import cmaes
import numpy as np

import tron_agents
from tron_agents import Agent
from tron_agents._internal import AlphaBeta, Greedy, split_spec
from tron_agents._internal.storage import Checkpoint, Tuned, tuned_agent
from tron_env import InputError
from tron_env._internal import MAX_WEIGHT, Array, check_choice, engine_of
from tron_train._algorithm import Algorithm, Metrics
from tron_train._config import Config


class Evolution(Algorithm):
    """In each generation every candidate plays the same new openings against the mean."""

    def __init__(self, config: Config, folder: Path) -> None:
        super().__init__(config, folder)
        settings = config.evolution
        self._kind, self._settings = split_spec(settings.agent)
        if self._kind not in ("greedy", "alphabeta"):
            raise InputError(f"evolution.agent must be greedy or alphabeta, not {settings.agent!r}")
        agent = cast(Greedy | AlphaBeta, tron_agents.make(settings.agent))
        self._heuristic = agent.heuristic_for(engine_of(self.sample_env).game)
        self._settings.pop("heuristic", None)
        defaults = self._heuristic.defaults
        what = f"parameter of {self._heuristic.name}"
        self._names = [check_choice(what, name, defaults) for name in settings.tune or defaults]
        if not self._names:
            raise InputError(f"the heuristic {self._heuristic.name} has no parameter to tune")
        start = np.array([self._settings.get(name, defaults[name]) for name in self._names], float)
        scales = np.maximum(np.abs(start), [abs(defaults[name]) for name in self._names])
        self._scales = np.where(scales > 0, scales, 1)
        mean = np.resize(start / self._scales, max(2, len(start)))  # The library needs two.
        self._search = cmaes.CMA(mean, settings.sigma, population_size=settings.population)
        self._told = np.zeros((0, settings.population, len(mean) + 1), np.float32)

    def update(self, number: int, progress: float) -> tuple[int, Metrics]:
        config, seed = self.config, self.seed_of(number)
        self._search.reseed_rng(int(np.random.SeedSequence(seed).generate_state(1)[0]))
        points = [self._search.ask() for _ in range(config.evolution.population)]
        rivals = list(map(self._agent_at, points))
        result = self.evaluate(self.agent(), rivals, config.evolution.games, **self.jobs(number))
        losses = [row.score for row in result.opponents]
        self._tell(np.column_stack([points, losses]).astype(np.float32))
        figures = {f"parameter_{k}": v for k, v in self._values(self._search.mean).items()}
        return result.games * len(points), {"best_against_mean": 1 - min(losses), **figures}

    def agent(self) -> Agent:
        return self._agent_at(self._search.mean)

    def plays(self) -> Tuned:
        return self._tuned(self._search.mean)

    def tensors(self) -> dict[str, Array]:
        return {"generations": self._told}

    def restore(self, checkpoint: Checkpoint) -> None:
        """The library stores itself only as a pickle, so it is told every generation again."""
        told = checkpoint.tensors.get("generations", np.zeros(0))
        if told.shape[1:] != self._told.shape[1:]:
            raise checkpoint.damaged("its generations do not fit the heuristic's parameters")
        for generation in told:
            self._tell(generation)

    def _tell(self, generation: Array) -> None:
        self._told = np.concatenate([self._told, generation[None]])
        self._search.tell([(row[:-1], row[-1]) for row in generation.astype(float)])

    def _values(self, point: Array) -> dict[str, float]:
        values = (point[: len(self._names)] * self._scales).clip(-MAX_WEIGHT, MAX_WEIGHT)
        return dict(zip(self._names, values.tolist(), strict=True))

    def _tuned(self, point: Array) -> Tuned:
        settings = {**self._heuristic.defaults, **self._settings, **self._values(point)}
        example = self.sample_env.position(0).to_text()
        names = {"agent": self._kind, "heuristic": self._heuristic.name}
        return Tuned.model_validate({**names, "settings": settings, "example": example})

    def _agent_at(self, point: Array) -> Agent:
        return tuned_agent(self._tuned(point), {"heuristic": self._heuristic})
