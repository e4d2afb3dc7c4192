"""Observing and acting through a view, for chosen (game, seat) `pairs` [B, 2] of some records."""

import numpy as np

from tron_env._core import batch_kernels
from tron_env._core.game import Game, View
from tron_env._core.rows import min_chunk, run_rows
from tron_env._jit import Array
from tron_env._util.memory import check_memory


def sample_bytes(game: Game, view: View) -> int:
    """The size of one observation with its mask."""
    return view.size * view.dtype().itemsize + len(game.action_names)


def check_observations(game: Game, view: View, count: int) -> None:
    check_memory("the observations", count * sample_bytes(game, view), "use fewer games")


def observe_pairs(
    game: Game, view: View, records: Array, pairs: Array, threads: int = 1, masked: bool = True
) -> tuple[Array, Array]:
    """One of the game's own observations [B, ...], and masks [B, A] if `masked`. Both are new."""
    check_observations(game, view, len(pairs))
    obs = np.empty((len(pairs), view.size), view.dtype)
    masks = np.empty((len(pairs), len(game.action_names) if masked else 0), bool)
    rows = pairs, obs, masks
    run_rows(
        batch_kernels.observe_each, (view.record, records), rows, threads, min_chunk(game, view)
    )
    return obs.reshape(len(pairs), *view.shape), masks


def to_view(game: Game, view: View, records: Array, pairs: Array, actions: Array) -> Array:
    """Absolute actions [B] or [B, K], in the view's action mode."""
    return _recode(game, view, records, pairs, actions, into_view=True)


def from_view(game: Game, view: View, records: Array, pairs: Array, actions: Array) -> Array:
    """The inverse of `to_view`."""
    return _recode(game, view, records, pairs, actions, into_view=False)


def _recode(
    game: Game, view: View, records: Array, pairs: Array, actions: Array, into_view: bool
) -> Array:
    if view.actions == game.action_modes[0] or not len(pairs):
        return actions
    table = actions.astype(np.int64, order="C").reshape(len(pairs), -1)
    batch_kernels.recode(view.record, into_view, records, pairs, table)
    return table.reshape(actions.shape)
