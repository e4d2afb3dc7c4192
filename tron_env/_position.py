"""Positions that tron-env 0.1 pickled name `_restore` by this path."""

from tron_env._core.position import _restore

__all__ = ["_restore"]
