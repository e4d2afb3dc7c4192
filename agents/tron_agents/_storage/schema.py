"""Checking settings, from recipes and from stored files, against pydantic models.

`import tron_agents` does not import this, nor what builds on it: that waits until a checkpoint or a
tournament is opened, as pydantic's models would use up a part of a bot's time for its first move.
"""

import functools
from typing import TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from tron_env import InputError
from tron_env._util.errors import did_you_mean, short_repr

M = TypeVar("M", bound=BaseModel)


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)


def validated(model: type[M], data: object, source: object = None) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problem = error.errors()[0]
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        hint = did_you_mean(key, keys_of(model)) or f"Known: {', '.join(keys_of(model))}"
        message = f"unknown key {short_repr(key)}: {hint}".strip()
    else:
        message = problem["msg"].removeprefix("Value error, ")
        if key and problem["type"] not in ("missing", "too_short", "too_long"):
            message += f", not {short_repr(problem['input'])}"
        message = f"{key}: {message}" if key else message
    raise InputError(message if source is None else f"{source}: {message}")


@functools.cache
def keys_of(model: type[BaseModel]) -> list[str]:
    """Its keys, and with dots those of its tables."""
    keys = []
    for name, field in model.model_fields.items():
        keys.append(name)
        for kind in (field.annotation, *get_args(field.annotation)):  # A table may be optional.
            if isinstance(kind, type) and issubclass(kind, BaseModel) and kind is not model:
                keys += [f"{name}.{inner}" for inner in keys_of(kind)]
    return keys
