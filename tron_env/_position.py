"""Positions that tron-env 0.1 pickled name `_restore` by this path."""

from tron_env._core.position import Position

_restore = Position.from_text
