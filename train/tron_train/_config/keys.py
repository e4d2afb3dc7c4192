"""Recipes as plain nested dicts, under dotted keys such as "ppo.epochs"."""

import functools
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from tron_agents._storage.schema import keys_of
from tron_env import InputError
from tron_train._config.methods import METHODS, OWN_LOOP, Config

Table = dict[str, Any]
_REPLACED = ("opponents", "method")  # They are values, whose keys are never merged.
_STAGES_OWN = ("method", "samples", "seconds")


def flatten(data: Mapping[str, Any]) -> Table:
    """Each key with its value, and also those of each table."""
    flat = dict(data)
    for name, table in data.items():
        if isinstance(table, Mapping) and name not in _REPLACED:
            flat |= {f"{name}.{key}": value for key, value in table.items()}
    return flat


def merge(*layers: Mapping[str, Any]) -> Table:
    """Later layers win. Tables are merged key by key."""
    merged: Table = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
            merged[key] = {**merged[key], **value} if both and key not in _REPLACED else value
    return merged


@functools.cache
def readers(key: str) -> list[str]:
    """The methods that have this key."""
    return [name for name, model in METHODS.items() if key in keys_of(model) and name != OWN_LOOP]


def is_foreign(key: str, model: type[Config]) -> bool:
    """Whether it belongs to other methods only."""
    return bool(readers(key)) and key not in keys_of(model)


def reaching(data: Mapping[str, Any], model: type[Config], prefix: str = "") -> Table:
    """`data` without the keys of other methods."""
    return {
        key: reaching(value, model, f"{key}.") if isinstance(value, dict) and not prefix else value
        for key, value in data.items()
        if not is_foreign(f"{prefix}{key}", model)
    }


def override(data: Table, key: str, value: Any) -> Table:
    """A copy of `data` with this value, which also replaces that of any stage."""
    section, _, inner = key.partition(".")
    stages = data.get("stages")
    if not isinstance(stages, list | tuple) or key == "stages":
        return _set(data, key, value)
    stages = list(stages)
    if section == "stages":
        index, _, inner = inner.partition(".")
        if index not in [str(k) for k, stage in enumerate(stages) if isinstance(stage, Mapping)]:
            raise InputError(f"{key}: there is no such stage; the first is stages.0")
        stages[int(index)] = _set(stages[int(index)], inner, value)
        return {**data, "stages": stages}
    if key == "method" and any(map(_has_stored_code, stages)):  # A resume names it again.
        stages = [_set(one, key, value) if _has_stored_code(one) else one for one in stages]
        return {**data, "stages": stages}
    for k, stage in enumerate(stages):
        if isinstance(stage, Mapping) and section in stage:
            if key in _STAGES_OWN:
                raise InputError(f"{key}: stage {k} has its own; set stages.{k}.{key}")
            stages[k] = _set(stage, key, value)
    return {**_set(data, key, value), "stages": stages}


def _has_stored_code(stage: object) -> bool:
    return isinstance(stage, Mapping) and isinstance(stage.get("method"), Mapping)


def _set(data: Mapping[str, Any], key: str, value: Any) -> Table:
    section, dot, inner = key.partition(".")
    if key == "network.factory" and value is not None:  # It takes the place of the other keys.
        return {**data, section: {inner: value}}
    if not dot:
        return {**data, key: value}
    table = data.get(section) or {}
    if not isinstance(table, Mapping):
        raise InputError(f"{section} is not a table, so {key} cannot be set")
    return {**data, section: {**table, inner: value}}


def plain(value: Any) -> Any:
    """In the types that the schema takes: a `Path` as text, a tuple as a list, 1e6 as an int."""
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, os.PathLike):
        text = os.fspath(value)
        return f"./{text}" if text.isidentifier() else text  # It never names a built-in agent.
    if isinstance(value, np.generic):
        return plain(value.item())
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return int(value)
    return value
