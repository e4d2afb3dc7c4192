"""`Recipe`: the checked settings of all stages of a run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import tron_agents
from tron_agents._networks.stored_recipe import join_stages
from tron_agents._registry.built_in import ALIASES, BUILT_IN
from tron_agents._registry.specs import files_of
from tron_agents._user_code import identity
from tron_agents._user_code.code_ref import CodeRef
from tron_train._config.methods import SELF_PLAY, START, Config, OwnLoop, PolicyGradient

_PLAIN_SPEC = re.compile(r"(\w+)([:,]\w+=([-+\d.e]+|true|false))*", re.IGNORECASE)


@dataclass(frozen=True)
class Recipe:
    stages: list[Config]
    is_staged: bool  # A recipe without `stages` is its own only one.
    named: list[str]  # the dotted keys that the user set

    @property
    def first(self) -> Config:
        """It has the keys that are for the whole run, as all stages do."""
        return self.stages[0]

    @property
    def ray(self) -> str | None:
        return next(filter(None, (getattr(stage, "ray", None) for stage in self.stages)), None)

    def is_data_parallel(self) -> bool:
        return self.first.workers > 1 and any(isinstance(s, PolicyGradient) for s in self.stages)

    def has_teacher(self) -> bool | None:
        """None for a user's own loop."""
        if isinstance(self.first, OwnLoop):
            return None
        return any(stage.has_teacher() for stage in self.stages)

    def with_workers(self, workers: int) -> "Recipe":
        stages = [stage.model_copy(update={"workers": workers}) for stage in self.stages]
        return Recipe(stages, self.is_staged, self.named)

    def to_json(self) -> dict[str, Any]:
        """With all defaults filled in."""
        return join_stages([stage.model_dump(mode="json") for stage in self.stages], self.is_staged)


def code_in(table: Any, prefix: str = "") -> Iterator[tuple[str, CodeRef]]:
    """The user's functions in a stage, by dotted key."""
    for key, value in table:
        if isinstance(value, CodeRef):
            yield prefix + key, value
        elif key in ("env", "network"):
            yield from code_in(value, f"{key}.")


def is_plain(spec: str) -> bool:
    """Whether this agent is built in, with settings that can name no file and no plug-in."""
    parts = _PLAIN_SPEC.fullmatch(spec)
    return bool(parts and parts[1].lower() in (*BUILT_IN, *ALIASES, SELF_PLAY, START))


def agent_digests(stage: Config) -> dict[str, str]:
    """The identity of each of the user's agents that it learns from or against."""
    agents = {spec: tron_agents.make(spec) for spec in stage.agent_specs() if not is_plain(spec)}
    return {spec: identity.digest(agent, files_of(agent)) for spec, agent in agents.items()}
