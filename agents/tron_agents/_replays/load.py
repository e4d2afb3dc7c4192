"""Moved to `_arena.loading`."""

from tron_agents._arena.loading import Loader, games_in, lazy_replays, load_replays

__all__ = ["Loader", "games_in", "lazy_replays", "load_replays"]
