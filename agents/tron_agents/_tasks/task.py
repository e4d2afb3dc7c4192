"""`Task`: what training may use, and how its result is scored."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from tron_agents._agents.policy import Policy
from tron_agents._arena.match import Evaluation, check_faults, evaluate
from tron_agents._arena.settings import Progress
from tron_agents._arena.stats.intervals import interval
from tron_agents._core.agent import Agent
from tron_agents._ground_truth.exploit import exploit
from tron_agents._registry.specs import Spec, make
from tron_env import Position, States
from tron_env._core.game import split_radius

PANEL = "panel"  # in logs and reports, the opponent of a task's score
_VIEW = "observation", "radius", "actions"
_OVERSHOOT = 1.05  # A run ends with a whole update.


@dataclass(frozen=True)
class TaskResult(Evaluation):
    """The result of `Task.score`: an `Evaluation` against the panel, and one score.

    Attributes:
        task: The task's name.
        task_version: Its version.
        score: From 0 to 1.
        ci95: Its 95% interval, with each opening as one sample. An exact score has no width.
        openings: The score in each opening; empty if it comes from exploitability.
        budget: For a run, the least of 1, 10, 100 and so on times the budget that it kept to.
        teacher: For a run of `train`, whether it learned from a search.
    """

    task: str
    task_version: int
    score: float
    ci95: tuple[float, float]
    openings: tuple[float, ...]
    budget: int | None = None
    teacher: bool | None = None

    @property
    def summary(self) -> str:
        """The score with its labels, in one line."""
        low, high = self.ci95
        name = label(self.task, self.task_version, self.budget or 1)
        taught = ", with a teacher" if self.teacher else ""
        return f"{name}{taught}: {self.score:.3f} ({low:.3f} to {high:.3f})"

    def __str__(self) -> str:
        return f"{super().__str__()}\n{self.summary}"

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to plain values.

        Returns:
            What `tron eval --task --json` prints.
        """
        own = {name: getattr(self, name) for name in TaskResult.__annotations__}
        return super().to_dict() | own


def label(name: str, version: int, budget: int) -> str:
    return f"{name} v{version}" + (f" at {budget} times the budget" if budget > 1 else "")


@dataclass(frozen=True)
class Task:
    """A task of the benchmark, from `task`.

    Attributes:
        name: Its name.
        options: The training environment, with `game`, as the keywords of any of ours.
        samples: The budget: the learner's decisions, or the positions that a teacher labels.
        opponents: Those that training may play, beside the learner and its earlier selves.
        teachers: The searches that training may learn from.
        panel: The opponents of the score.
        games: The games against each of those.
        test_map: The maps of the score, unless they are those of `options`.
        by_exploitability: Whether the score is 1 - exploitability, and not that against the panel.
        version: Scores compare only within one version.
    """

    name: str
    options: dict[str, Any]
    samples: int
    opponents: tuple[str, ...]
    teachers: tuple[str, ...]
    panel: tuple[str, ...]
    games: int
    test_map: str | None = None
    by_exploitability: bool = False
    version: int = 1

    @property
    def test_options(self) -> dict[str, Any]:
        """The game of the score, as keywords of `match`."""
        options = {key: value for key, value in self.options.items() if key not in _VIEW}
        return options | ({"map": self.test_map} if self.test_map else {})

    def budget_of(self, samples: int) -> int:
        """The label of a run.

        Args:
            samples: Those that it trained on. Its last update may pass the budget by 5%.

        Returns:
            The least of 1, 10, 100 and so on times the budget that holds them.
        """
        times = 1
        while samples > _OVERSHOOT * times * self.samples:
            times *= 10
        return times

    def score(
        self,
        agent: Spec,
        *,
        workers: int | None = 1,
        ray: str | None = None,
        progress: Progress | None = None,
    ) -> TaskResult:
        """Score any agent. The result does not depend on the workers.

        Args:
            agent: A spec or an agent. For exploitability, a run's policy samples its moves unless
                its spec has a `temperature`.
            workers: As in `match`.
            ray: As in `match`.
            progress: As in `match`.

        Returns:
            The `score` with its `ci95`, and the matches against the panel.

        Raises:
            InputError: If the agent cannot play the game, or fails in every game.
        """
        player = _sampling(make(agent)) if self.by_exploitability else make(agent)
        how: dict[str, Any] = {"workers": workers, "ray": ray, "progress": progress}
        played = evaluate(
            player, self.panel, games=self.games, suite=False, **how, **self.test_options
        )
        check_faults(played)
        played.facts["warnings"] += self._view_warnings(player, played.replays[0].start)
        common: dict[str, Any] = {**vars(played), "task": self.name, "task_version": self.version}
        if not self.by_exploitability:
            scores = np.mean([one.openings for one in played.opponents], axis=0)
            mean = float(scores.mean())
            return TaskResult(
                **common, score=mean, ci95=interval(scores), openings=tuple(scores.tolist())
            )
        found = exploit(player, **self.test_options)
        score = 1 - found.exploitability
        if found.exact:
            return TaskResult(**common, score=score, ci95=(score, score), openings=())
        played.facts["warnings"].append(
            f"the action probabilities of {player.name} are not known, so its score is only an "
            "upper bound"
        )
        return TaskResult(**common, score=score, ci95=(0.0, 1 - found.ci95[0]), openings=())

    def _view_warnings(self, agent: Agent, start: Position) -> list[str]:
        if not isinstance(agent, Policy):
            return []
        view = agent.models.for_game(start.game).view_in(States([start]))
        allowed = self.options["observation"], self.options.get("radius")
        if not view.function and split_radius(view.observation) == allowed:
            return []
        return [f"{agent.name} observes otherwise than the task, so its score does not compare"]


def _sampling(agent: Agent) -> Agent:
    if not isinstance(agent, Policy) or agent.temperature is not None:
        return agent
    sampling = copy.copy(agent)
    sampling.temperature = 1
    return sampling
