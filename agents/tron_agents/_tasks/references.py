"""The reference results, which `python -m benchmarks.references` writes."""

import json
from pathlib import Path
from typing import Any

from tron_agents._tasks.task import Task

FILE = Path(__file__).with_name("references.jsonl")
BOTS = "random", "novice", "expert"


def references() -> list[dict[str, Any]]:
    """A row for each task and method: its `mean`, `ci95`, `scores` by seed, and `command`."""
    return [json.loads(line) for line in FILE.read_text("utf-8").splitlines()]


def caveat(row: dict[str, Any], task: Task) -> str:
    """Why a bot's score is not like a learner's, if it is not."""
    if row["method"] in BOTS and "radius" in task.options:
        return "sees the whole board"
    return "an upper bound" if task.by_exploitability and row["ci95"][0] == 0 else ""
