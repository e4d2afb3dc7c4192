"""What `task` puts into a recipe, and what it forbids."""

from collections.abc import Sequence

import tron_agents
from tron_agents import Task
from tron_agents._registry.built_in import split_spec
from tron_env import InputError
from tron_env._util.errors import short_repr
from tron_train._config import keys, methods
from tron_train._config.keys import Table
from tron_train._config.methods import Config
from tron_train._config.recipe import is_plain
from tron_train._config.tables import EvaluationConfig, ViewConfig

_BUDGETS = 10, 100  # the larger ones, in multiples of a task's
_POLICY_METHODS = methods.PolicyGradient, methods.Imitation, methods.AlphaZero, methods.OwnLoop
_FORBIDDEN = {
    "seconds": "its budget is in samples",
    "start_from": "all training counts toward its budget",
    "imitation.data": "all training counts toward its budget",
    **{f"evaluation.{key}": "it has its own score" for key in EvaluationConfig.model_fields},
}
del _FORBIDDEN["evaluation.times"]


def with_task(shared: Table, stages: int) -> Table:
    """The top of a recipe, with its task's environment, and an equal budget for each stage."""
    if shared.get("task") is None:
        return shared
    task = tron_agents.task(shared["task"])
    return keys.merge({"env": task.options, "samples": task.samples // stages}, shared)


def default_agents(typed: Table) -> Table:
    """The opponents and the teacher of a stage that names none."""
    if typed.get("task") is None:
        return {}
    task = tron_agents.task(typed["task"])
    settings: Table = {"teacher": {"agent": task.teachers[0]}}
    if typed["method"] == "league" or typed.get("league") is not None:
        settings["league"] = {"ladder": list(task.opponents)}
    if typed.get("kickstart") is not None:
        settings["kickstart"] = {"agent": task.teachers[0]}
    return settings


def check_task(stages: Sequence[Config]) -> None:
    """Refuse a recipe that contradicts its task."""
    if len({stage.task for stage in stages}) > 1:
        raise InputError("task is for the whole run; move it out of the stage")
    if stages[0].task is None:
        return
    task = tron_agents.task(stages[0].task)
    for stage in stages:
        _check_settings(stage, task)
        _check_agents(stage, task)
    samples = sum(stage.samples for stage in stages)
    if samples > task.samples and round(samples / task.samples, 3) not in _BUDGETS:
        raise InputError(
            f"the task {task.name} has a budget of {task.samples:,} samples, not {samples:,}; "
            "keep within it, or say 10 or 100 times as many"
        )


def _check_settings(stage: Config, task: Task) -> None:
    if not isinstance(stage, _POLICY_METHODS):
        raise InputError(f"a task is for a policy on its observation, so not for {stage.method}")
    for key in sorted({*task.options, *stage.env.options, *ViewConfig.model_fields}):
        if (value := getattr(stage.env, key, None)) != task.options.get(key):
            raise InputError(
                f"env.{key} is {short_repr(value)}, but the task {task.name} has "
                f"{short_repr(task.options.get(key))}; remove it"
            )
    given = keys.flatten(stage.model_dump(exclude_defaults=True, mode="json"))
    for key in sorted(given.keys() & _FORBIDDEN):
        raise InputError(f"{key} contradicts the task {task.name}: {_FORBIDDEN[key]}; remove it")


def _check_agents(stage: Config, task: Task) -> None:
    specs = stage.agent_specs()
    if stage.has_teacher():
        _check_allowed("teacher", specs.pop(), task.teachers, task)
    if (league := getattr(stage, "league", None)) and not league.ladder:
        raise InputError(f"league.ladder is empty; the task {task.name} has {task.opponents}")
    for spec in specs:
        _check_allowed("opponent", spec, (methods.SELF_PLAY, *task.opponents), task)


def _check_allowed(role: str, spec: str, allowed: Sequence[str], task: Task) -> None:
    if not is_plain(spec) or split_spec(spec) not in map(split_spec, allowed):
        raise InputError(
            f"the task {task.name} does not allow the {role} {spec}; use {' or '.join(allowed)}"
        )
