"""Pickled positions name `_restore` by this path, so it must stay importable."""

from tron_env._core.position import _restore

__all__ = ["_restore"]
