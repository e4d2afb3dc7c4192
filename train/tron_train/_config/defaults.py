"""The defaults that depend on the game, or on the rest of the recipe."""

import functools
import tomllib
from importlib import resources

from tron_agents._networks.checkpoint import Checkpoint
from tron_agents._networks.stored_recipe import UNLIMITED_SAMPLES
from tron_agents._user_code.code_ref import CodeRef
from tron_env._core.game import DEFAULT_GAME
from tron_env._util.errors import error_context
from tron_train._config import keys
from tron_train._config.keys import Table

_VALUE_SEARCHES = ("expert", "treestrap")
_POLICIES = ("ppo", "imitation", "alphazero")


@functools.cache
def by_game() -> dict[str, dict[str, Table]]:
    """For "any" game, and for each game and task, its `inputs`, and the settings of each method."""
    return tomllib.loads(resources.files(__package__).joinpath("defaults.toml").read_text("utf-8"))


def for_stage(typed: Table) -> Table:
    """The settings, for the keys that were `typed`."""
    given = keys.flatten(typed)
    tables = by_game()["any"], _of_game(typed), _of_task(typed)
    settings = keys.merge(*(table.get(_family(typed), {}) for table in tables))
    if given.get("seconds"):
        settings["samples"] = UNLIMITED_SAMPLES
    if given.get("env.reward"):  # Nothing is added to a reward of the user's.
        settings.pop("env", None)
    if given.get("teacher.agent"):
        settings = keys.merge(settings, {"alphazero": {"warmup": 1}})
    return settings


def for_network(stages: list[Table]) -> Table:
    """The observation and the network, which all `stages` share, for the keys that were typed."""
    typed = {key for stage in stages for key, value in keys.flatten(stage).items() if value}
    has_view = bool(typed & {"env.observation", "env.radius", "imitation.data"})
    if isinstance(source := stages[0].get("start_from"), str):
        with error_context("start_from"):
            spec = Checkpoint(source).spec
        view = {"observation": spec.observation, "actions": spec.actions}
        network = spec.network.model_dump()
        return {
            "env": {} if has_view or spec.inputs else view,
            "network": {} if "network.factory" in typed or spec.network.factory else network,
        }
    has_network = bool(typed & {"network.kind", "network.factory"})
    if any(stage["method"] in _VALUE_SEARCHES for stage in stages):
        is_free = stages[0]["method"] == "treestrap" and not has_view
        own = _of_game(stages[0]).get("treestrap inputs", {}) if is_free else {}
        return keys.merge(own, {"network": {"bounded": True}})
    if not has_network and (inputs := _of_task(stages[0]).get("inputs")):
        return inputs
    if has_view or has_network or any(_family(stage) not in _POLICIES for stage in stages):
        return {}
    return _of_game(stages[0]).get("inputs", {})


def _of_game(stage: Table) -> dict[str, Table]:
    return by_game().get(str(keys.flatten(stage).get("env.game", DEFAULT_GAME)), {})


def _of_task(stage: Table) -> dict[str, Table]:
    return by_game().get(f"task {stage.get('task')}", {})


def _family(stage: Table) -> str:
    method = stage["method"]
    return "ppo" if method == "league" or isinstance(method, CodeRef | dict) else str(method)
