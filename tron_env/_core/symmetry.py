"""A game's symmetries, for positions, observations and actions alike."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tron_env._core.game import DEFAULT_GAME, Game, View, find_game
from tron_env._core.position import Position, record_of
from tron_env._jit import Array
from tron_env._util.errors import InputError


@dataclass(frozen=True, eq=False)
class Symmetry:
    """Playing transformed actions in a transformed position gives the transformed result."""

    _game: Game
    _view: View
    _like: Array
    _index: int

    def position(self, position: Position) -> Position:
        if not isinstance(position, Position) or position.game != self._game.name:
            raise InputError(f"this symmetry takes a Position of {self._game.name}")
        state = self._game.transform(record_of(position), self._index)
        return Position(self._game, state, position.map_name)

    def observation(self, observation: Array) -> Array:
        """One observation, or an array of them with any leading axes."""
        seen, shape = np.asarray(observation), self._view.shape
        if seen.shape[-len(shape) :] != shape:
            raise InputError(f"observations must end in shape {shape}, not {seen.shape}")
        moved = self._game.transform_observations(
            self._view, self._index, self._like, seen.reshape(-1, *shape)
        )
        return moved.reshape(*seen.shape[: -len(shape)], *moved.shape[1:]).copy()

    def action(self, action: Any) -> Any:
        """One action, or an array of them."""
        table, given = self._table, np.asarray(action)
        if given.dtype.kind not in "iu" or ((given < 0) | (given >= len(table))).any():
            raise InputError(f"actions must be whole numbers from 0 to {len(table) - 1}")
        return table[given] if given.ndim else int(table[given])

    def per_action(self, values: Array) -> Array:
        """Masks, values or probabilities: any array whose last axis runs over the actions."""
        table, given = self._table, np.asarray(values)
        if given.shape[-1:] != table.shape:
            raise InputError(f"the last axis must have length {len(table)}, not {given.shape}")
        return given[..., np.argsort(table)]

    @property
    def _table(self) -> Array:
        return self._game.transform_actions(self._view, self._index)


def symmetries(
    game: str = DEFAULT_GAME,
    *,
    observation: str | None = None,
    actions: str | None = None,
    **options: Any,
) -> tuple[Symmetry, ...]:
    """The symmetries for an environment with these options. The first is the identity."""
    rules = find_game(game)
    like = rules.checked_setup(options, ("observation", "actions")).state
    view = rules.checked_view(like, observation, actions)
    return tuple(Symmetry(rules, view, like, index) for index in range(rules.symmetries))
