"""CMA-ES on the named parameters of a heuristic, with match scores as the fitness."""

from typing import Any, cast

import cmaes
import numpy as np

from tron_agents import Agent
from tron_agents._agents.alphabeta import AlphaBeta
from tron_agents._agents.simple import Greedy
from tron_agents._networks.checkpoint import Tuned
from tron_agents._registry.built_in import split_spec
from tron_agents._registry.trained import tuned_agent
from tron_env import InputError
from tron_env._core.batch_env import engine_of
from tron_env._core.heuristic import MAX_WEIGHT
from tron_env._jit import Array
from tron_env._util.validate import check_choice
from tron_train._algorithm import Algorithm, Metrics, Stage, Tensors, make_agent
from tron_train._config import methods
from tron_train._run.evaluation import play_matches


class Evolution(Algorithm[methods.Evolution]):
    """In each generation every candidate plays the same new openings against the mean."""

    def __init__(self, stage: Stage[methods.Evolution]) -> None:
        super().__init__(stage)
        evolution = self.config.evolution
        self._kind, self._settings = split_spec(evolution.agent)
        if self._kind not in ("greedy", "alphabeta"):
            raise InputError(
                f"evolution.agent must be greedy or alphabeta, not {evolution.agent!r}"
            )
        agent = cast(Greedy | AlphaBeta, make_agent(evolution.agent, self.sample_env))
        self._heuristic = agent.heuristic_for(engine_of(self.sample_env).game)
        self._settings.pop("heuristic", None)
        defaults = self._heuristic.defaults
        what = f"parameter of {self._heuristic.name}"
        self._names = [check_choice(what, name, defaults) for name in evolution.tune or defaults]
        if not self._names:
            raise InputError(f"the heuristic {self._heuristic.name} has no parameter to tune")
        start = np.array([self._settings.get(name, defaults[name]) for name in self._names], float)
        scales = np.maximum(np.abs(start), [abs(defaults[name]) for name in self._names])
        self._scales = np.where(scales > 0, scales, 1)
        mean = np.resize(start / self._scales, max(2, len(start)))  # The library needs two.
        self._cma = cmaes.CMA(mean, evolution.sigma, population_size=evolution.population)
        self._generations = np.zeros((0, evolution.population, len(mean) + 1), np.float32)

    def update(self, iteration: int, progress: float) -> tuple[int, Metrics]:
        evolution = self.config.evolution
        seed = self.stage.seed_for(iteration)
        self._cma.reseed_rng(int(np.random.SeedSequence(seed).generate_state(1)[0]))
        points = [self._cma.ask() for _ in range(evolution.population)]
        candidates = list(map(self._agent_at, points))
        where: dict[str, Any] = {"workers": self.config.workers, "ray": self.config.ray}
        result = play_matches(
            self.config.env, self.agent(), candidates, evolution.games, seed=seed, **where
        )
        losses = [row.score for row in result.opponents]
        self._tell(np.column_stack([points, losses]).astype(np.float32))
        metrics = {f"parameter_{k}": v for k, v in self._values(self._cma.mean).items()}
        return result.games * len(points), {"best_against_mean": 1 - min(losses), **metrics}

    def agent(self) -> Agent:
        return self._agent_at(self._cma.mean)

    def agent_spec(self) -> Tuned:
        return self._tuned(self._cma.mean)

    def tensors(self) -> dict[str, Array]:
        return {"generations": self._generations}

    def restore(self, tensors: Tensors) -> None:
        """The library's state can only be pickled, so every generation is replayed instead."""
        generations = tensors.get("generations", np.zeros(0))
        if generations.shape[1:] != self._generations.shape[1:]:
            raise InputError("its generations do not fit the heuristic's parameters")
        for generation in generations:
            self._tell(generation)

    def _tell(self, generation: Array) -> None:
        self._generations = np.concatenate([self._generations, generation[None]])
        self._cma.tell([(row[:-1], row[-1]) for row in generation.astype(float)])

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
