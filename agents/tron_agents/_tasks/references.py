"""The reference results, which `python -m benchmarks.references` writes."""

import json
from pathlib import Path
from typing import Any

FILE = Path(__file__).with_name("references.jsonl")


def references() -> list[dict[str, Any]]:
    """A row for each task and method: its `mean`, `ci95`, `scores` by seed, and `command`."""
    return [json.loads(line) for line in FILE.read_text("utf-8").splitlines()]
