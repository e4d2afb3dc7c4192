"""The recipe of a run as its files hold it: plain JSON, with every default filled in."""

from collections.abc import Mapping, Sequence
from typing import Any

Table = dict[str, Any]
UNLIMITED_SAMPLES = 10**15  # the `samples` of a recipe that gives only `seconds`
WHOLE_RUN = ("clock", "threads", "workers", "ray", "checkpoint_seconds", "keep_checkpoints")


def join_stages(stages: Sequence[Table], is_staged: bool) -> Table:
    """With stages, the top has the seed and what they all share, and each is whole."""
    if not is_staged:
        return {**stages[0], "stages": []}
    whole_run = {key: stage[key] for stage in stages for key in WHOLE_RUN if key in stage}
    own = [{k: v for k, v in stage.items() if k not in WHOLE_RUN} for stage in stages]
    top = _common(own)
    for key, table in own[0].items():
        tables = [stage.get(key) for stage in own]
        if key not in ("method", "opponents") and all(isinstance(one, dict) for one in tables):
            top[key] = _common([table, *filter(None, tables)])
    return {**top, **whole_run, "seed": stages[0]["seed"], "stages": own}


def stages_of(config: Mapping[str, Any]) -> list[Table]:
    """The whole recipe of each stage. One without stages is its own only stage."""
    top = {key: value for key, value in config.items() if key != "stages"}
    whole_run = {key: top[key] for key in WHOLE_RUN if key in top}
    return [{**whole_run, **stage} for stage in config.get("stages", [])] or [top]


def _common(tables: Sequence[Table]) -> Table:
    return {k: v for k, v in tables[0].items() if all(one.get(k, ...) == v for one in tables)}
