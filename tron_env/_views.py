"""Seeing and acting through any view, for chosen (game, seat) `pairs` [B, 2] of some `states`."""

import numpy as np

from tron_env import _stepping
from tron_env._game import Game, View
from tron_env._jit import Array
from tron_env._memory import check_memory


def sample_bytes(game: Game, view: View) -> int:
    """Of one observation with its mask."""
    return view.size * view.dtype().itemsize + len(game.action_names)


def check_look(game: Game, view: View, count: int) -> None:
    check_memory("the observations", count * sample_bytes(game, view), "use fewer games")


def look(game: Game, view: View, states: Array, pairs: Array) -> tuple[Array, Array]:
    """Fresh observations [B, ...] and masks [B, A]."""
    check_look(game, view, len(pairs))
    seen = np.empty((len(pairs), view.size), view.dtype)
    masks = np.empty((len(pairs), len(game.action_names)), bool)
    _stepping.observe_each(view.record, states, pairs, seen, masks)
    return seen.reshape(len(pairs), *view.shape), masks


def to_view(game: Game, view: View, states: Array, pairs: Array, actions: Array) -> Array:
    """The game's own action ids [B] or [B, K], in the view's action mode."""
    return _recode(game, view, states, pairs, actions, into_view=True)


def from_view(game: Game, view: View, states: Array, pairs: Array, actions: Array) -> Array:
    """The inverse of `to_view`."""
    return _recode(game, view, states, pairs, actions, into_view=False)


def _recode(
    game: Game, view: View, states: Array, pairs: Array, actions: Array, into_view: bool
) -> Array:
    if view.actions == game.action_modes[0] or not len(pairs):
        return actions
    table = actions.astype(np.int64, order="C").reshape(len(pairs), -1)
    _stepping.recode(view.record, into_view, states, pairs, table)
    return table.reshape(actions.shape)
