"""From each older format of checkpoints and results to the next. The values here never change."""

from typing import Any

from tron_agents._networks.stored_recipe import Table, join_stages, stages_of
from tron_agents._storage.formats import Arrays, Header
from tron_agents._user_code.code_ref import CodeRef

_PPO = ("ppo", "league")
_TAUGHT = ("imitation", "expert", "alphazero")
_NETWORKS = (*_PPO, *_TAUGHT, "treestrap")
_PPO_LOSSES = ("policy_loss", "value_loss", "entropy", "approx_kl")
_KICKSTART = {"agent": "alphabeta:nodes=400", "weight": 1.0, "until": 0.5, "share": 0.25}
_TARGET = {"temperature": 0.03, "hard": 0.5}
_ADDED_IN_2: Table = {
    "clock": "wall",
    "keep_checkpoints": 0,
    "optimizer": {"kind": "adam", "weight_decay": 0.0, "schedule": "linear"},
    "imitation": {"hard": 0.5, "auxiliary": 1.0, "store": True},
    "evaluation": {"exploit": False},
}
# Up to format 2 a recipe had the keys of all methods. These were the ones that read each.
_READERS = {
    **dict.fromkeys(["start_from", "network", "optimizer", "bptt"], _NETWORKS),
    **dict.fromkeys(["ppo", "kickstart", "env.shaping", "env.reward"], _PPO),
    **dict.fromkeys(["env.observation", "env.actions", "env.radius"], (*_NETWORKS, "teacher")),
    **dict.fromkeys(["imitation.data", "imitation.dagger"], ("imitation",)),
    **{name: (name,) for name in ("league", "expert", "alphazero", "treestrap", "evolution")},
    "opponents": ("ppo",),
    "teacher": ("teacher", *_TAUGHT),
    "imitation": _TAUGHT,
    "env.max_steps": (*_PPO, "teacher", *_TAUGHT),
    "keep_checkpoints": (*_NETWORKS, "evolution"),
    "ray": ("teacher", *_TAUGHT, "treestrap", "evolution"),
}


def checkpoint_to_2(header: Header, arrays: Arrays) -> None:
    """Format 2 has more keys in its recipe."""
    header["config"] = _merged(_ADDED_IN_2, header["config"])


def checkpoint_to_3(header: Header, arrays: Arrays) -> None:
    """Each stage has only its method's keys, code is a reference, and the value has a meaning."""
    plays = header["plays"] or {}
    header["config"] = _recipe_to_3(header["config"], bool(plays.get("inputs")))
    standing = header["standing"]
    standing["stage_ends"] = standing.get("stage_ends") or []
    stages = stages_of(header["config"])
    for row in standing.get("history", []):
        if stages[int(row.get("train/stage", 0))]["method"] in _PPO:
            for name in _PPO_LOSSES:
                if f"train/{name}" in row:
                    row[f"losses/{name}"] = row.pop(f"train/{name}")
    if "network" in plays:
        env = stages[len(standing["stage_ends"])]["env"]
        plays["value"] = "reward" if env.get("reward") else "return"
        plays["shaping"] = env.get("shaping", 0.0)
        _to_reference(plays["network"], "factory")
        if plays.get("inputs"):
            _to_reference(plays, "observation")


def results_to_2(header: Header, arrays: Arrays) -> None:
    """Their recipe is that of a checkpoint of format 3."""
    header["config"] = _recipe_to_3(_merged(_ADDED_IN_2, header["config"]))


def _recipe_to_3(config: Table, is_function: bool = False) -> Table:
    """`is_function` says that the observation is the user's, whose name need not show it."""
    tables = config.get("stages") or []
    top = {key: value for key, value in config.items() if key != "stages"}
    stages = []
    for index, own in enumerate(tables or [{}]):
        later = {"seed": (top["seed"] + index * 1_000_003) % 2**32, "start_from": None}
        stages.append(_stage_to_3(_merged(top | later if index else top, own), is_function))
    return join_stages(stages, bool(tables))


def _stage_to_3(stage: Table, is_function: bool) -> Table:
    method = stage["method"]
    if method in (*_PPO, "alphazero"):
        stage["env"]["draw_penalty"] = 0.0
    if method in _PPO:
        if not stage["ppo"].pop("anneal"):
            stage["optimizer"]["schedule"] = "constant"
        if stage.get("kickstart") is not None:
            stage["kickstart"] = _KICKSTART | _TARGET | stage["kickstart"]
    _to_reference(stage["network"], "factory")
    _to_reference(stage["env"], "reward")
    if is_function or CodeRef.is_code(stage["env"].get("observation")):
        _to_reference(stage["env"], "observation")
    for key, methods in _READERS.items():
        table, _, inner = key.rpartition(".")
        if method not in methods:
            (stage.get(table, {}) if table else stage).pop(inner, None)
    return stage


def _merged(base: Table, other: Table) -> Table:
    """A copy, table by table. Opponents were replaced."""
    merged: Table = {}
    for key, value in (base | other).items():
        is_table = isinstance(value, dict) and key != "opponents"
        merged[key] = (base.get(key) or {}) | value if is_table else value
    return merged


def _to_reference(table: dict[str, Any], key: str) -> None:
    if isinstance(table.get(key), str):
        table[key] = CodeRef.parse(table[key]).to_json()
