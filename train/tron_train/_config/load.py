"""Reading a recipe from a TOML file, a dict or a run, and checking it before anything runs."""

import contextlib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tron_agents._networks.checkpoint import Metadata
from tron_agents._networks.stored_recipe import WHOLE_RUN, stages_of
from tron_agents._storage.schema import validated
from tron_agents._user_code.code_ref import CodeRef
from tron_env import InputError
from tron_env._util.errors import did_you_mean, error_context
from tron_env._util.files import expand_path, read_text
from tron_env._util.validate import check_choice
from tron_train._config import defaults, keys, resume, tasks
from tron_train._config.keys import Table
from tron_train._config.methods import METHODS, OWN, OWN_LOOP, Config, NetworkLearning
from tron_train._config.recipe import Recipe
from tron_train._config.tables import EnvConfig

Source = str | os.PathLike[str] | Mapping[str, Any]
_MAX_STAGES = 1000
_SEED_STRIDE = 1_000_003  # between stages, so that they play different games
_RENAMED = {"ppo.anneal": 'for a constant learning rate, say optimizer.schedule = "constant"'}


def shipped() -> dict[str, Path]:
    """The wheel has the recipes inside this package, and a checkout has them at its root."""
    package = Path(__file__).parents[1]
    folder = (package if (package / "configs").is_dir() else package.parents[1]) / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def name_of(source: Source) -> str:
    if not isinstance(source, str | os.PathLike | Mapping):
        raise InputError(f"a recipe is a file, a name or a dict, not {type(source).__name__}")
    return "recipe" if isinstance(source, Mapping) else os.fspath(source)


def read(source: Source) -> Table:
    """A file, a shipped recipe or a dict, not yet checked."""
    name = name_of(source)
    if isinstance(source, Mapping):
        return dict(source)
    path = expand_path(name)
    if not os.path.isfile(path):
        recipes = shipped()
        if name not in recipes:
            raise InputError(
                f"config {name!r}: no such file or shipped recipe; {did_you_mean(name, recipes)}"
                f"Shipped: {', '.join(recipes)}"
            )
        path = recipes[name]
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: not valid TOML: {error}") from None


def load(
    data: Table | None,
    overrides: Mapping[str, Any],
    stored: Metadata | None = None,
    method: object = None,
) -> Recipe:
    """`data` with `overrides` under dotted keys, and with a user's `method` in place of PPO.

    A run that resumes has `stored` settings, which are also its recipe if there is no `data`.
    """
    typed = resume.strings_in(keys.plain([data, overrides]))
    is_typed = data is not None
    if data is None:
        assert stored
        data = {k: v for k, v in stored.config.items() if k not in ("workers", "ray")}
    for key, value in overrides.items():
        data = keys.override(data, key, value)
    shared = prepared(data)
    tables = shared.pop("stages", None) or []
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError("stages must be a list of tables")
    if len(tables) > _MAX_STAGES:
        raise InputError(f"it has {len(tables):,} stages, over the limit of {_MAX_STAGES:,}")
    named = _named(shared, tables) if stored is None else stored.named
    shared = tasks.with_task(shared, len(tables) or 1)
    planned = stages_of(stored.config) if stored else []
    begun = planned[: len(stored.standing.stage_ends) + 1] if stored else []
    if len(begun) > len(tables or [{}]) or (stored and bool(tables) != stored.is_staged):
        raise InputError("the run has other stages; resume it with those, or use another --out")

    if stored:
        shared.setdefault("seed", stored.config["seed"])
    layers = [_with_method(shared, own, method) for own in tables or [{}]]
    if method is not None and not any(isinstance(own["method"], CodeRef) for own in layers):
        raise InputError("method= takes the place of ppo or league, and the recipe has neither")
    if stored:  # Whatever the defaults have become.
        network = resume.network_of(planned[0])
    else:
        network = defaults.for_network([keys.merge(shared, own) for own in layers])
    stages = []
    for index, own in enumerate(layers):
        with error_context(f"stages.{index}") if tables else contextlib.nullcontext():
            before = begun[index] if index < len(begun) else None
            kept = resume.kept(before or resume.pending(planned, index, own["method"]))
            stage = _stage(keys.merge(network, kept), shared, own, index)
            if tables:
                _check_stage(stage, own, index)
            if is_typed:
                _check_used(own, [stage])
            if stored and before:
                resume.check_unchanged(stage, before, has_learned=stored.standing.updates > 0)
            if index + 1 < len(begun):
                stage = _finished(stage, own, begun[index])
            resume.check_named_again(stage, typed)
            stages.append(stage)
    tasks.check_task(stages)
    _check_used(shared if is_typed else {}, stages)
    return Recipe(stages, bool(tables), named)


def _named(shared: Table, stages: list[Table]) -> list[str]:
    given = [keys.flatten(table) for table in (shared, *stages)]
    return sorted({str(key) for table in given for key in table})


def prepared(data: Any) -> Any:
    """A recipe or stage in the types that the schema takes, with the user's functions loaded."""
    if not isinstance(data, Mapping):
        return data
    result = {
        key: value if key in ("env", "params", "stages") else keys.plain(value)
        for key, value in data.items()
    }
    if isinstance(env := data.get("env"), Mapping):  # The game checks its own options.
        own = EnvConfig.model_fields
        result["env"] = {k: keys.plain(v) if k in own else v for k, v in env.items()}
    if isinstance(data.get("stages"), list | tuple):
        result["stages"] = list(map(prepared, data["stages"]))
    flat = keys.flatten(result)
    for key in flat.keys() & _RENAMED:
        raise InputError(f"{key} is gone: {_RENAMED[key]}")
    for key in ("method", "env.observation", "env.reward", "network.factory"):
        given = flat.get(key)
        is_name = isinstance(given, str) and key in ("env.reward", "network.factory")
        if is_name or CodeRef.is_code(given):
            table, _, inner = key.rpartition(".")
            with error_context(key):
                (result[table] if table else result)[inner] = CodeRef.of(given)
    return result


def _with_method(shared: Table, own: Table, method: object) -> Table:
    """A stage's own keys with its method, for which the user's class may stand in."""
    name = own.get("method", shared.get("method", "ppo"))
    is_own = isinstance(name, CodeRef | dict)
    if method is None or not (is_own or name in ("ppo", "league")):
        return {**own, "method": name}
    # A user's method plays in a league if it has that table.
    pool: Table = {"league": {}} if name == "league" else {}
    if name == "ppo" and own:  # The recipe's league is for another stage.
        pool = {"league": None}
    with error_context("method"):
        return {**pool, **own, "method": CodeRef.of(method)}


def _model(method: object) -> type[Config]:
    if isinstance(method, CodeRef | dict):
        return METHODS[OWN]
    if method == OWN_LOOP:
        return METHODS[OWN_LOOP]
    return METHODS[check_choice("method", method, [k for k in METHODS if k not in (OWN, OWN_LOOP)])]


def _stage(kept: Table, shared: Table, own: Table, index: int) -> Config:
    model = _model(own["method"])
    for key, value in keys.flatten(own).items():
        if value is not None and keys.is_foreign(key, model):
            raise _for_other_methods(key)
    inherited = dict(shared)
    if index:
        inherited.pop("start_from", None)
    seed = shared.get("seed", 0)
    if type(seed) is int and index and 0 <= seed < 2**32:
        inherited["seed"] = (seed + index * _SEED_STRIDE) % 2**32
    typed = keys.merge(inherited, own)
    given = keys.merge(kept, typed)
    data = keys.merge(defaults.for_stage(given), tasks.default_agents(given), given)
    return validated(model, keys.reaching(data, model))


def _finished(stage: Config, own: Table, before: Table) -> Config:
    """With the budget that it had."""
    for key in own.keys() & resume.BUDGET:
        if own[key] != before[key]:
            raise InputError(f"it has ended, with {key} = {before[key]}; extend the last stage")
    return stage.model_copy(update={key: before[key] for key in resume.BUDGET})


def _check_stage(stage: Config, own: Table, index: int) -> None:
    if not isinstance(stage, NetworkLearning):
        raise InputError(f"a stage must train a network, by {' or '.join(keys.readers('bptt'))}")
    for key in own.keys() & {*WHOLE_RUN, "stages"}:
        raise InputError(f"{key} is for the whole run; move it out of the stage")
    if index and own.get("start_from"):
        raise InputError("it starts from the stage before it; remove start_from")


def _check_used(given: Table, stages: list[Config]) -> None:
    """Each key must have an effect in one of `stages`, or else leave its default as it is."""
    for key, value in keys.flatten(given).items():
        readers = [stage for stage in stages if not keys.is_foreign(key, type(stage))]
        if value is not None and not readers:
            raise _for_other_methods(key)
        if readers and all(key in stage.unused_keys() for stage in readers):
            blank = type(readers[0]).model_construct().model_dump()
            if value != keys.flatten(blank)[key]:
                raise InputError(f"{key} is not used, as {readers[0].unused_keys()[key]}")


def _for_other_methods(key: str) -> InputError:
    return InputError(f"{key} is for the method {' or '.join(keys.readers(key))}; remove it")
