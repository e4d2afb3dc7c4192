"""The matches that give a run its scores."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import tron_agents
from tron_agents import Agent, Evaluation
from tron_agents._agents.policy import Policy
from tron_agents._arena.match import check_faults
from tron_agents._tasks.task import PANEL
from tron_env import InputError
from tron_env._util.errors import error_context
from tron_train._algorithm import Metrics, make_agent, sample_env
from tron_train._config.methods import START, Config
from tron_train._config.tables import GameConfig

OUTCOMES = ("win_rate", "draw_rate", "loss_rate")
_CURVE_DIVISOR = 10  # A point on a task's learning curve has that much fewer games.


def play_matches(
    env: GameConfig, agent: Agent, against: Sequence[Any], games: int, **options: Any
) -> Evaluation:
    """Whole games on fair openings, scored by the rules."""
    options = {**env.options, **options}
    result = tron_agents.evaluate(
        agent, against, game=env.game, games=games, suite=False, **options
    )
    check_faults(result)
    return result


class Evaluator:
    """What the table `evaluation` or the task asks for. `start` is the agent as the run began."""

    def __init__(self, config: Config, start: Agent | None = None) -> None:
        self._plan = plan = config.evaluation
        self._task = None if config.task is None else tron_agents.task(config.task)
        self._seed = config.seed
        self._start = start
        self._env = config.env.model_copy(update={} if plan.map is None else {"map": plan.map})
        own_map = {"map": plan.exploit} if isinstance(plan.exploit, str) else {}
        self._exploit_env = self._env.model_copy(update=own_map)

    def check(self, agent: Agent) -> None:
        """Refuse opponents and maps on which the evaluations would fail."""
        plan = self._plan
        if plan.exploit:
            with error_context("evaluation.exploit"):
                env = sample_env(self._exploit_env, self._seed)
                if env.players != 2 or not plan.times:
                    raise InputError("it needs two players, and evaluation.times above 0")
                agent.act_batch(env)
        with error_context("evaluation" if plan.map is None else "evaluation.map"):
            env = sample_env(self._env, self._seed)
            agent.act_batch(env)
        for spec in {*plan.against, *plan.final_against}:
            if not (spec == START and self._start):
                make_agent(spec, env)
        play_matches(self._env, agent, ["random"], games=1)

    def metrics(self, agent: Agent) -> Metrics:
        """One of the evaluations during the run."""
        if self._task:
            shorter = dataclasses.replace(self._task, games=self._task.games // _CURVE_DIVISOR)
            return {f"score/{PANEL}": shorter.score(agent).score}
        metrics = self._exploitability(agent, "exploit/") if self._plan.exploit else {}
        if metrics and isinstance(agent, Policy) and agent.models.own:
            sampling = Policy(temperature=1).with_model(agent.models.own)
            metrics |= self._exploitability(sampling, "exploit/sampled_")
        for result in self._play(agent, self._plan.against, self._plan.games).opponents:
            metrics[f"score/{result.name}"] = result.score
            counts = zip(OUTCOMES, (result.wins, result.draws, result.losses), strict=True)
            metrics |= {f"{name}/{result.name}": count / result.games for name, count in counts}
        return metrics

    def final(
        self, agent: Agent, progress: Callable[[int, int], object] | None = None
    ) -> Evaluation:
        if self._task:
            return self._task.score(agent, progress=progress)
        plan = self._plan
        return self._play(agent, plan.final_against or plan.against, plan.final_games, progress)

    def _exploitability(self, agent: Agent, prefix: str) -> Metrics:
        found = tron_agents.exploit(agent, game=self._exploit_env.game, **self._exploit_env.options)
        return {f"{prefix}exploitability": found.exploitability, f"{prefix}exact": found.exact}

    def _play(
        self, agent: Agent, against: list[str], games: int, progress: Any = None
    ) -> Evaluation:
        opponents = [self._start or name if name == START else name for name in against]
        return play_matches(self._env, agent, opponents, games, progress=progress)
