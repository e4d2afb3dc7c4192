"""A resumed run keeps the settings that it was stored with."""

import dataclasses
import math
from collections.abc import Collection, Mapping
from typing import Any

from tron_agents._networks.checkpoint import Metadata
from tron_agents._networks.stored_recipe import WHOLE_RUN
from tron_agents._user_code.code_ref import CodeRef
from tron_env import InputError
from tron_train._config.keys import Table, flatten
from tron_train._config.methods import Config
from tron_train._config.recipe import Recipe, code_in, is_plain
from tron_train._config.tables import ViewConfig

BUDGET = ("samples", "seconds")
MAY_CHANGE = (*BUDGET, *WHOLE_RUN, "device", "evaluation")
_HINT = "resume it with the same settings, or use another --out"


def kept(stored: Mapping[str, Any]) -> Table:
    """What a stage that has begun takes from its stored recipe, in place of the defaults."""
    return {key: value for key, value in stored.items() if key not in MAY_CHANGE}


def pending(planned: list[Table], index: int, method: object) -> Table:
    """The stored recipe of a stage that has not begun, unless it is new or has another method."""
    return planned[index] if index < len(planned) and planned[index]["method"] == method else {}


def network_of(stored: Table) -> Table:
    """The keys that all stages have in common with this one."""
    view = {key: value for key, value in stored["env"].items() if key in ViewConfig.model_fields}
    return {"env": view, "network": stored["network"]} if "network" in stored else {}


def with_budget_used(recipe: Recipe, stored: Metadata) -> Recipe:
    """A lower budget ends the current stage, but its recipe never says less than it has had."""
    index = len(stored.standing.stage_ends)
    in_stage = stored.standing.since(stored.standing.stage_ends)
    stages = list(recipe.stages)
    for key in BUDGET:
        used = getattr(in_stage, key)
        had = min(used, stored.stage[key] or used)
        if (getattr(stages[index], key) or math.inf) < had:
            stages[index] = stages[index].model_copy(update={key: had})
    return dataclasses.replace(recipe, stages=stages)


def check_unchanged(stage: Config, stored: Mapping[str, Any], has_learned: bool) -> None:
    """Until a run has learned, the code of its method may be corrected."""
    before = flatten(kept(stored))
    after = flatten(kept(stage.model_dump(mode="json")))
    for key, ref in code_in(stage):
        if isinstance(old := before.get(key), dict) and "digest" in old:
            old = before[key] = CodeRef(old["file"], old["name"], old["digest"])
            is_same = old.is_same(ref) or (key == "method" and not has_learned)
            if old.name == ref.name and not is_same:
                raise InputError(
                    f"{key}: the run began with other code or values than {ref} has now, in its "
                    "file or in what it imports; restore them, or train in a new folder"
                )
            after[key] = old if is_same else str(ref)
    for key in sorted(
        before.keys() | after.keys(), key=lambda key: (key not in ("method", "task"), key)
    ):
        old, new = before.get(key), after.get(key)
        has_keys = any(other.startswith(f"{key}.") for other in before)  # They are compared.
        if old != new and not (has_keys and new is not None):
            shown = str(old) if isinstance(old, CodeRef) else old
            raise InputError(f"the run has {key} = {shown!r}, not {new!r}; {_HINT}")


def check_named_again(stage: Config, typed: Collection[str]) -> None:
    """Opening a run executes no code: what can, the user must have `typed` or passed."""
    for key, ref in code_in(stage):
        if not ref.function:
            raise InputError(f"the run has {key} = {str(ref)!r}. If you trust it, name it again")
    plan = stage.evaluation
    for spec in (*stage.agent_specs(), *plan.against, *plan.final_against):
        if not is_plain(spec) and spec not in typed:
            raise InputError(f"the run plays the agent {spec!r}. If you trust it, name it again")


def strings_in(value: object) -> set[str]:
    if isinstance(value, Mapping):
        return strings_in([*value, *value.values()])
    if isinstance(value, list | tuple):
        return set().union(*map(strings_in, value))
    return {value} if isinstance(value, str) else set()
