"""Temporary."""

from types import SimpleNamespace
from typing import Any

from tron_agents._games.formats import PROTOCOLS, RECORD_FORMATS  # noqa: F401
from tron_agents._games.overlays import legends, overlays
from tron_agents._games.searches import AGENTS, searches

SPECIALISTS = [SimpleNamespace(agents=AGENTS, **RECORD_FORMATS[0]._asdict())]


def specialist(game: str) -> Any:
    own = searches(game)
    more = {"legends": legends(game), "overlays": overlays, "tree_labeller": own.turns}
    return SimpleNamespace(**own._asdict(), **more)
