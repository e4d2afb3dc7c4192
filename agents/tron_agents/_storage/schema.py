"""Checking settings, from recipes and from stored files, against pydantic models.

`import tron_agents` does not import this, nor what builds on it: that waits until a checkpoint or a
tournament is opened, as pydantic would use up a part of a bot's time for its first move.
"""

from typing import TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from tron_env import InputError
from tron_env._util.errors import did_you_mean, short_repr

M = TypeVar("M", bound=BaseModel)


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)


def validated(model: type[M], data: object, source: object) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            keys = _keys(model)
            hint = did_you_mean(key, keys) or f"Known: {', '.join(keys)}"
            raise InputError(f"{source}: unknown key {short_repr(key)}: {hint}".strip()) from None
        is_complete = problem["type"] in ("missing", "too_short", "too_long")
        given = "" if is_complete else f", not {short_repr(problem['input'])}"
        raise InputError(f"{source}: {key}: {problem['msg']}{given}") from None


def _keys(model: type[BaseModel]) -> list[str]:
    keys = []
    for name, field in model.model_fields.items():
        keys.append(name)
        for kind in (field.annotation, *get_args(field.annotation)):  # A table may be optional.
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                keys += [f"{name}.{inner}" for inner in _keys(kind)]
    return keys
