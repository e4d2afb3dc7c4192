"""Moved to `_replays.replay`."""

from tron_agents._replays.replay import Replay, after, from_line, to_line, to_lines

__all__ = ["Replay", "after", "from_line", "to_line", "to_lines"]
